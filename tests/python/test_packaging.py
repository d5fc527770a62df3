"""The wheel and the git URL, as installed on a machine with no compiler."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
import zipfile

import pytest

TOUCH_PAGES = """
import mmap, tare
pages = mmap.mmap(-1, 1000 * mmap.PAGESIZE)
with tare.measure("page-faults") as counts:
    for page in range(1000):
        pages[page * mmap.PAGESIZE] = 1
print(counts["page-faults"], counts["page-faults"].status, tare.__file__)
"""

EXTENSION = """
#include <Python.h>
#include <tare/region.h>
static PyObject *mark(PyObject *self, PyObject *unused) {
  tare_region_begin("in C");
  return PyLong_FromLong(tare_region_end("in C"));
}
static PyMethodDef methods[] = {{"mark", mark, METH_NOARGS, NULL}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "marked", NULL, -1, methods};
PyMODINIT_FUNC PyInit_marked(void) { return PyModule_Create(&module); }
"""

PAPI_PROGRAM = """
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
int main(void) {
  int set = PAPI_NULL;
  long long faults;
  long page = sysconf(_SC_PAGESIZE);
  volatile char *pages = mmap(0, 1000 * page, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || PAPI_create_eventset(&set) ||
      PAPI_add_named_event(set, "perf::PAGE-FAULTS") || PAPI_start(set))
    return 1;
  for (int i = 0; i < 1000; i++) pages[i * page] = 1;
  return PAPI_stop(set, &faults) || printf("%lld\\n", faults) < 0;
}
"""


@pytest.fixture(params=["from_wheel", "from_git"])
def either(request):
    return request.getfixturevalue(request.param)


def flags_from(folder, package):
    query = ["pkg-config", "--cflags", "--libs", package]
    found = {**os.environ, "PKG_CONFIG_PATH": str(folder / "pkgconfig")}
    return subprocess.check_output(query, env=found, text=True).split()


def test_counts_a_fault_for_each_touched_page(either):
    assert not shutil.which("cc", path=either.bin)
    faults, status, file = either.python(TOUCH_PAGES).stdout.split()
    assert 1000 <= int(faults) <= 1050
    assert status == "exact"
    assert file.startswith(str(either.folder))


def test_runs_tare_stat(either):
    done = either.run("tare", "stat", "-x,", "-e", "page-faults", "--", "python", "-c", TOUCH_PAGES)
    count, _, name, *_ = done.stderr.split(",")
    assert name.startswith("page-faults")
    assert 1000 < int(count) < 10_000


def test_runs_an_unchanged_papi_program_on_the_drop_in(either, tmp_path):
    (tmp_path / "program.c").write_text(PAPI_PROGRAM)
    flags = flags_from(either.packages / "tare/lib/tare-papi", "papi")
    flags = [flag for flag in flags if "-rpath," not in flag]  # only the command may find it
    subprocess.run(["cc", "program.c", "-o", "program", *flags], cwd=tmp_path, check=True)
    done = either.run("tare", "run", "--papi", "--", "./program", cwd=tmp_path)
    assert 1000 <= int(done.stdout.split()[0]) <= 1050


def test_one_file_of_the_drop_ins_regions_loads(from_git, root, tmp_path):
    flags = flags_from(from_git.packages / "tare/lib/tare-papi", "papi")
    subprocess.run(["cc", root / "tests/papi/marked.c", "-o", tmp_path / "a", *flags], check=True)
    from_git.run(
        *["tare", "run", "--papi", "--", "./a", "+x", "-x"],
        env={"PMI_RANK": "0", "PAPI_EVENTS": "cs"},
        cwd=tmp_path,
    )
    code = "import tare.frames as f; print(*f.regions('papi_hl_output/rank_000000.json').path)"
    assert from_git.python(code, cwd=tmp_path).stdout == "x x\n"


def test_lists_the_same_events_as_the_command(from_wheel):
    code = "import json, tare; print(json.dumps([event.name for event in tare.events()]))"
    listed = json.loads(from_wheel.run("tare", "list", "--json").stdout)["events"]
    names = json.loads(from_wheel.python(code).stdout)
    assert "page-faults" in names
    assert names == [event["name"] for event in listed]


def test_errors_name_the_event_and_the_reason(from_wheel):
    done = from_wheel.python("import tare; tare.measure('page-falts')", status=1)
    message = done.stderr.partition("TareError: ")[2]
    assert '"page-falts"' in message
    assert "page-faults" in message


def test_needs_only_the_c_and_cpp_runtimes_of_the_system(from_wheel):
    prefix = from_wheel.packages / "tare"
    runtimes = ("libc.", "libm.", "libdl.", "libpthread.", "librt.", "libgcc_s.", "libstdc++.")
    binaries = [
        prefix / "bin/tare",
        *prefix.glob("_native*.so"),
        *prefix.glob("lib/tare-papi/*.so*"),
        *(prefix / f"lib/tare-hooks/{name}.so" for name in ("mpi", "openmp", "kokkos", "likwid")),
    ]
    listing = subprocess.check_output(["ldd", *binaries], text=True, env={"PATH": os.defpath})
    needs = [line.split()[::2][:2] for line in listing.splitlines() if "=>" in line]
    assert {"libtare.so.0"} < {name for name, _ in needs}
    assert [
        name for name, path in needs if not name.startswith(runtimes) and str(prefix) not in path
    ] == []
    code = "import tare; tare.events('skx::*'); print(open('/proc/self/maps').read())"
    assert str(prefix / "lib/libpfm.so.4") in from_wheel.python(code).stdout


def test_the_wheel_has_one_libtare_its_types_and_the_licences(installed):
    with zipfile.ZipFile(next(installed.glob("*.whl"))) as wheel:
        names = wheel.namelist()
        shared = [name for name in names if "/libtare.so" in name]
        assert [name for name in shared if wheel.read(name)[:4] == b"\x7fELF"] == [
            "tare/lib/libtare.so.0"
        ]
    assert {"tare/py.typed", "tare/_native.pyi", "tare/licenses/nanobind.txt"} <= set(names)
    bundled = [name.rpartition("/")[2] for name in names if "/tare-command/lib" in name]
    assert bundled
    assert all(f"tare/licenses/{name}.txt" in names for name in bundled)


@pytest.mark.skipif(not shutil.which("man"), reason="man is not installed")
def test_the_manual_and_completion_are_found_from_the_commands(from_wheel):
    path = {"PATH": f"{from_wheel.bin}:{os.defpath}", "LC_ALL": "C.UTF-8"}
    found = from_wheel.run("man", "-w", "tare-stat", "tare_open", "tare-plot", env=path).stdout
    assert [line.startswith(str(from_wheel.folder)) for line in found.splitlines()] == [True] * 3
    page = from_wheel.run("man", "--warnings=w", "tare-plot", env=path)
    assert page.stderr == ""
    options = re.findall(r"--\w+|(?<=\n  )\w+", from_wheel.run("tare-plot", "--help").stdout)
    assert {"--slowest", "flame"} < set(options)
    assert [option for option in options if option not in page.stdout] == []
    assert (from_wheel.folder / "share/bash-completion/completions/tare").is_file()


@pytest.mark.parametrize("imports", ["tare, marked", "marked, tare"])
def test_a_c_extension_shares_the_modules_regions(from_wheel, tmp_path, imports):
    lib = from_wheel.packages / "tare/lib"
    (tmp_path / "marked.c").write_text(EXTENSION)
    flags = [f"-I{sysconfig.get_path('include')}", f"-Wl,-rpath,{lib}", *flags_from(lib, "tare")]
    subprocess.run(
        ["cc", "-shared", "-fPIC", "marked.c", "-omarked.so", *flags], cwd=tmp_path, check=True
    )
    code = f"import {imports}\nwith tare.region('in Python'): assert marked.mark() == 0"
    from_wheel.python(code, cwd=tmp_path)
    report = json.loads(from_wheel.run("tare", "report", "--json", cwd=tmp_path).stdout)
    assert [(row["region"], row["depth"]) for row in report["regions"]] == [
        ("in Python", 0),
        ("in C", 1),
    ]


def test_the_script_passes_on_nothing_of_pythons_start_up(from_wheel):
    show = ["/bin/sh", "-c", 'echo "[$LC_CTYPE]"; /bin/grep SigIgn /proc/self/status; exit 7']
    direct = from_wheel.run(*show, status=7).stdout
    assert (
        from_wheel.run("tare", "stat", "-e", "task-clock", "--", *show, status=7).stdout == direct
    )


def test_a_missing_extra_gives_the_command_that_installs_it(from_wheel):
    plot = from_wheel.run("tare-plot", "tare.rec", "-o", "page.html", status=1).stderr
    assert f"{from_wheel.bin}/python -m pip install pandas matplotlib jinja2\n" in plot
    assert "Traceback" not in plot
    code = "try: import tare.frames\nexcept ImportError as error: print(error)"
    assert "-m pip install pandas\n" in from_wheel.python(code).stdout
    assert "flame" in from_wheel.run("tare-plot", "--help").stdout


def test_a_source_install_names_all_that_it_lacks(root, tmp_path):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("CLI11", "fmt", "Python")]
    command = ["cmake", "-S", root, "-B", tmp_path, "-DTARE_BUILD_PYTHON=ON", *hidden]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "apt-get install python3-dev libcli11-dev libfmt-dev\n" in done.stderr
    assert "dnf install python3-devel cli11-devel fmt-devel\n" in done.stderr
