"""The OpenMP hook on GCC's and LLVM's runtimes, and what each hook of marks costs."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from region_files import Tare, by_path, calls_of, clean_environment

PROGRAMS = Path(__file__).parent / "marks"
SETTINGS = {"OMP_WAIT_POLICY": "passive", "OMP_NUM_THREADS": "5"}
END = "omp barrier at end"


def build(compiler, stage, source, output, *flags):
    link = [f"-I{stage}/include", f"-L{stage}/lib", f"-Wl,-rpath,{stage}/lib", "-ltare"]
    subprocess.run([compiler, "-O2", "-fopenmp", source, "-o", output, *link, *flags], check=True)
    return output


def named(function, label):
    lines = (PROGRAMS / "teams.c").read_text().splitlines()
    line = next(n for n, text in enumerate(lines, 1) if f"line: {label} " in text)
    return f"omp {function} teams.c:{line}"


@pytest.fixture(scope="module", params=["gcc", "clang"])
def compiler(request):
    probe = [request.param, "-fopenmp", "-xc", "-", "-o", "/dev/null"]
    text = b"#include <omp.h>\nint main(void) { return omp_get_thread_num(); }"
    if not shutil.which(request.param) or subprocess.run(probe, input=text, check=False).returncode:
        pytest.skip(f"{request.param} with OpenMP is not installed")
    return request.param


@pytest.fixture(scope="module")
def teams(compiler, stage, tmp_path_factory):
    return build(compiler, stage, PROGRAMS / "teams.c", tmp_path_factory.mktemp("t") / "t", "-g")


@pytest.fixture
def run(tare, tmp_path):
    return Tare(tare, tmp_path)


@pytest.fixture
def measure(run):
    def measure(*command, **variables):
        words = ["run", "--auto", "openmp", "-e", "task-clock", "--", *command]
        result = run(*words, **SETTINGS | variables)
        assert result.stderr == ""
        return run.json("report", "--by", "thread"), result.stdout

    return measure


def test_workers_stand_under_the_starters_path(measure, teams):
    document, _ = measure(teams, "paths")
    region = "step/" + named("paths", "paths")
    inside = {f"{region}/{name}": 12 for name in ("kernel", "omp barrier", END)}
    assert calls_of(document) == {"step": 1, region: 12} | inside
    assert by_path(document)[f"{region}/kernel"]["threads"] == 4


def test_nested_teams(measure, teams):
    outer = named("nested", "outer")
    inner = f"{outer}/{named('nested', 'inner')}"
    calls = {outer: 2, f"{outer}/between": 2, f"{outer}/{END}": 2}
    calls |= {inner: 6, f"{inner}/kernel": 6, f"{inner}/{END}": 6}
    assert calls_of(measure(teams, "nested")[0]) == calls


def test_a_worker_waits_only_while_the_region_lasts(measure, teams):
    document, output = measure(teams, "late")
    (end,) = (row for row in document["regions"] if row["region"] == END)
    waits = [member["values"]["elapsed"]["raw"] for member in end["members"]]
    assert len(waits) == 2
    # Each wait lies inside what the program timed. The 2% are for the two clocks.
    assert 0 < max(waits) < 1.02e9 * float(output.split()[0])


def test_the_imbalance_does_not_blame_the_starter_for_starting_the_team(run, teams):
    words = ["--auto", "openmp", "-e", "faults", "--by", "thread", "--", teams, "uneven"]
    rows = by_path(run.json("run", *words, **SETTINGS))
    region = named("uneven", "uneven")
    (slow,) = rows[f"{region}/slow"]["members"]
    assert rows[region]["spread"]["faults"]["max_in"]["tid"] == slow["tid"]


def test_tasks_are_not_part_of_a_wait(measure, teams):
    calls = calls_of(measure(teams, "tasks")[0])
    assert calls[named("tasks", "tasks") + "/task"] == 15


def test_every_form_gives_its_result_and_its_region(measure, teams):
    document, output = measure(teams, "forms")
    assert output.startswith("18200 10 25 91\n")
    assert [calls for path, calls in calls_of(document).items() if "/" not in path] == [5] * 7


def test_a_cancelled_region_ends(measure, teams):
    document, output = measure(teams, "cancelled", OMP_CANCELLATION="true")
    assert output.startswith("0\n")
    assert [calls for path, calls in calls_of(document).items() if "/" not in path] == [3]


def test_two_regions_on_one_line_stay_apart(measure, teams):
    calls = calls_of(measure(teams, "twins")[0])
    assert {path for path in calls if "/" not in path} == {
        f"{named('twins', 'twins')} #{number}" for number in (1, 2)
    }


def test_a_forked_child_has_its_own_regions(measure, teams):
    calls = calls_of(measure(teams, "forked")[0])
    assert sorted(path.split("/")[1] for path in calls if "/" in path and END not in path) == [
        "child",
        "parent",
    ]


def test_the_calls_of_old_compilers(measure, teams):
    calls = calls_of(measure(teams, "split")[0])
    assert sorted(calls.values()) == [3] * 6
    assert sum("/" not in path for path in calls) == 1


def test_a_process_without_regions_leaves_nothing(run, teams, tmp_path):
    run("run", "--auto", "openmp", "--no-report", "--", "sh", "-c", f"{teams}; true")
    assert list(tmp_path.glob("tare-output/*")) == []


SMALL = "volatile int n;\nvoid work(void) {\n#pragma omp parallel\n  n = 1;\n}\n"
MAIN = "int main(void) { work(); }\n"


@pytest.mark.parametrize(("build_id", "launched"), [("sha1", {}), ("none", {"PMI_RANK": "0"})])
def test_names_outlast_a_rebuild_and_are_never_another_builds(
    run, stage, tmp_path, build_id, launched
):
    source, flags = tmp_path / "a.c", ["-g", f"-Wl,--build-id={build_id}"]
    source.write_text(SMALL + MAIN)
    program = build("gcc", stage, source, tmp_path / "a", *flags)
    run("run", "--auto", "openmp", "--no-report", "--", program, **SETTINGS | launched)
    source.write_text("\n" + SMALL.replace("work", "other") + MAIN.replace("work", "other"))
    build("gcc", stage, source, tmp_path / "a", *flags)
    assert "omp work a.c:3" in calls_of(run.json("report"))
    for kept in tmp_path.glob("tare-output/*.names"):
        kept.unlink()
    result = run("report", "--json")
    assert "has changed or gone" in result.stderr
    assert re.search(r'"omp a\+0x\w+ of build ', result.stdout)
    assert "other" not in re.findall(r'"omp (\w+)', result.stdout)


def test_templates_without_debug_information(measure, stage, tmp_path):
    (tmp_path / "a.cpp").write_text(
        "namespace n { template <class T> struct S { volatile T v; const T *operator()(int) {\n"
        "#pragma omp parallel\nv = 1;\nreturn nullptr; } }; }\n"
        "int main() { n::S<int>()(1); n::S<n::S<int> *>{}; n::S<long>()(1); }\n"
    )
    document, _ = measure(build("g++", stage, tmp_path / "a.cpp", tmp_path / "a"))
    names = [path for path in calls_of(document) if "/" not in path]
    assert [re.sub(r"0x\w+", "", name) for name in names] == ["omp n::S::operator() a+"] * 2


HOST = """
#include <dlfcn.h>
#include <stdio.h>
int main(int count, char **words) {
  for (int i = 1; i < count; i++) {
    void *library = dlopen(words[i], RTLD_NOW);
    if (i == 1) dlopen("libgomp.so.1", RTLD_NOW | RTLD_GLOBAL);
    printf("%d ", ((int (*)(void))dlsym(library, "work"))());
    if (i > 1) dlclose(library);
  }
}
"""
PLUGIN = """#include <omp.h>
int work(void) { int sum = 0;
#pragma omp parallel reduction(+ : sum)
  sum += omp_get_thread_num();
  return sum; }
"""


def test_libraries_with_their_own_runtime_or_at_a_used_address(measure, stage, tmp_path, compile_c):
    (tmp_path / "p.c").write_text(PLUGIN)
    one, two, wheel = (tmp_path / f"{name}.so" for name in ("one", "two", "wheel"))
    build("gcc", stage, tmp_path / "p.c", one, "-g", "-shared", "-fPIC", f"-Wl,-rpath,{tmp_path}")
    (tmp_path / "p.c").write_text("\n" + PLUGIN)
    build("gcc", stage, tmp_path / "p.c", two, "-g", "-shared", "-fPIC")
    # A wheel's runtime is a copy under another name.
    runtime = subprocess.check_output(["gcc", "-print-file-name=libgomp.so.1"], text=True).strip()
    for source, copy in ((Path(runtime), tmp_path / "libcopy.so.1"), (one, wheel)):
        copy.write_bytes(source.read_bytes().replace(b"libgomp.so.1\0", b"libcopy.so.1\0"))
    document, output = measure(compile_c(HOST, flags=["-ldl"]), wheel, two, one)
    assert output.startswith("10 10 10 ")
    calls = calls_of(document)
    assert (calls["omp work p.c:3 in wheel"], calls["omp work p.c:4 in two"]) == (10, 5)


@pytest.fixture(scope="module")
def steps(compiler, stage, tmp_path_factory):
    output = tmp_path_factory.mktemp("steps") / "steps"
    return build(compiler, stage, PROGRAMS / "steps.c", output, "-w", "-rdynamic", "-ldl")


@pytest.mark.parametrize(
    ("compiler", "hook", "kind", "pairs"),
    [
        *((name, "openmp", kind, 2) for name in ("gcc", "clang") for kind in ("starter", "worker")),
        ("gcc", "kokkos", "-", 1),
        ("gcc", "likwid", "-", 1),
    ],
    indirect=["compiler"],
    scope="module",
)
def test_a_hook_adds_at_most_150_instructions_to_a_pair(steps, stage, tmp_path, hook, kind, pairs):
    environment = clean_environment(
        LD_PRELOAD=f"{stage}/lib/tare-hooks/{hook}.so", TARE_EVENTS="task-clock", **SETTINGS
    )
    result = subprocess.run(
        [steps, kind], cwd=tmp_path, env=environment, capture_output=True, timeout=120, check=False
    )
    if result.returncode == 77:
        pytest.skip("this process may not trace its child")
    assert result.returncode == 0, result.stderr
    print(hook, kind, int(result.stdout))
    assert 20 < int(result.stdout) / pairs <= 150
