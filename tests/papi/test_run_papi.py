"""tare run --papi."""

import shutil
import subprocess

import pytest
from papi_programs import Papi, build, drop_in, installed_papi
from region_files import Tare, by_path

MPI_AS_ANYONE = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


@pytest.fixture
def run(tare, tmp_path):
    return Tare(tare, tmp_path)


def decoy(folder, version, *flags):
    """Another libpapi, which refuses to start."""
    names = "library_init event_name_to_code get_event_info get_component_info create_eventset"
    names += " add_event start stop strerror"
    source = "".join(f"int PAPI_{name}(void) {{ return -1; }}" for name in names.split())
    library = folder / f"libpapi.so.{version}"
    command = ["cc", "-shared", "-fPIC", f"-Wl,-soname,{library.name}", "-o", library, "-xc", "-"]
    subprocess.run([*command, *flags], input=source, text=True, check=True)
    return library


@pytest.mark.parametrize("tags", ["--disable-new-dtags", "--enable-new-dtags"])
@pytest.mark.parametrize("version", ["6.0", "7.0", "7.1", "7.2", "7.3"])
def test_it_wins_over_a_path_in_the_program(run, stage, tmp_path, version, tags):
    flags = [f"-DTARE_PAPI_ABI={version.replace('.', '0')}", f"-Wl,{tags},-rpath,{tmp_path}"]
    headers = Papi(drop_in(stage).include, None)
    library = decoy(tmp_path, version)
    program = build("count_pages.c", tmp_path / "program", headers, library, *flags, "-ldl")
    assert subprocess.run(program, capture_output=True, check=False).stdout == b"refused\n"
    script = f"LD_LIBRARY_PATH={tmp_path} exec ./program"
    result = run("run", "--papi", "--", "sh", "-c", script)
    faults, used = result.stdout.split()
    assert 1000 <= int(faults) < 1020
    assert used == f"{drop_in(stage).lib}/{library.name}"
    assert result.stderr == ""


def test_a_version_that_is_not_served_is_named(run, stage, tmp_path):
    headers, library = Papi(drop_in(stage).include, None), decoy(tmp_path, "5")
    build("count_pages.c", tmp_path / "old", headers, library, f"-Wl,-rpath,{tmp_path}", "-ldl")
    assert "libpapi.so.5 is not replaced" in run("run", "--papi", "./old", status=1).stderr


LOADER = """
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
int main(int count, char **words) {
  if (count > 2) dup2(open(words[2], O_WRONLY | O_CREAT, 0600), 2);
  Dl_info found;
  void *library = dlopen(words[1], RTLD_NOW);
  if (!library || !dladdr(dlsym(library, "PAPI_library_init"), &found)) return 1;
  puts(found.dli_fname);
}
"""


@pytest.fixture
def loader(tmp_path):
    """Prints the file that it got for a name. A second word takes standard error's place."""
    command = ["cc", "-D_GNU_SOURCE", "-o", tmp_path / "loader", "-xc", "-", "-ldl"]
    subprocess.run([*command, "-Wl,-rpath,$ORIGIN"], input=LOADER, text=True, check=True)
    return "./loader"


@pytest.mark.parametrize("name", ["libpapi.so", "./libpapi.so", "libpapi.so.7", "libpapi64.so"])
@pytest.mark.parametrize("version", ["7.0", "7.1"])
def test_a_link_is_served_in_its_targets_version(run, stage, tmp_path, loader, name, version):
    (tmp_path / name).symlink_to(decoy(tmp_path, f"{version}.0.0"))
    result = run("run", "--papi", loader, name)
    assert result.stdout == f"{drop_in(stage).lib}/libpapi.so.{version}\n"
    assert "not replaced" not in result.stderr


@pytest.mark.parametrize("table", ["gnu", "sysv"])
@pytest.mark.parametrize("name", ["libpapi.so", "libpapi-1a2b.so.7.0", "libcounters.so"])
def test_a_copy_under_another_name_is_named(run, tmp_path, loader, name, table):
    decoy(tmp_path, "7.0", f"-Wl,--hash-style={table}").rename(tmp_path / name)
    assert run("run", "--papi", loader, name).stderr.count(f"/{name} is not replaced") == 1


def test_a_file_in_place_of_standard_error_is_not_written_to(run, tmp_path, loader):
    decoy(tmp_path, "7.0").rename(tmp_path / "libcounters.so")
    run("run", "--papi", loader, "libcounters.so", "data")
    assert (tmp_path / "data").read_text() == ""


def test_a_static_papi_is_named(run, tmp_path):
    papi = installed_papi()
    flags = [papi.lib / "libpapi.a", "-lpfm", "-ldl", "-s"]
    build("marked.c", tmp_path / "static", Papi(papi.include, None), *flags)
    result = run("run", "--papi", "--", "env", "./static")
    assert '"./static" has PAPI linked in statically' in result.stderr


def test_ranks_run_on_it_and_are_reported(run, tmp_path):
    if not shutil.which("mpirun"):
        pytest.skip("mpirun is not installed")
    program = build("marked.c", tmp_path / "marked", installed_papi())
    command = ["mpirun", "--oversubscribe", "-n", "2", program, "+a", "touch=100", "-a"]
    options = ["--papi", "-o", "out", "-e", "page-faults"]
    region = by_path(run.json("run", *options, "--", *command, **MPI_AS_ANYONE))["a"]
    assert 200 <= region["values"]["page-faults"]["raw"] < 220
    written = sorted(file.name for file in (tmp_path / "out/papi_hl_output").iterdir())
    assert written == ["rank_000000.json", "rank_000001.json"]
