"""The MPI hook: on Debian's two MPIs, and on a mock for what those cannot show."""

import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from mpi_launchers import SETTINGS, launcher
from region_files import Tare, by_path

SOURCES = Path(__file__).parent / "mpi"
AUTO = ["run", "--auto", "mpi", "-e", "task-clock"]
CANNOT_TRACE = 77


@pytest.fixture
def run(tare, tmp_path):
    return Tare(tare, tmp_path)


@pytest.fixture
def build(tmp_path):
    """Compiles a file of mpi/, or C given as text, to a file in the test's folder."""

    def compiled(compiler, source, output, *flags):
        if not shutil.which(compiler):
            pytest.skip(f"{compiler} is not installed; `tools/setup tests` installs it")
        is_text = "\n" in source
        words = ["-xc++" if compiler == "c++" else "-xc", "-", "-xnone"]
        command = [compiler, *(words if is_text else [SOURCES / source]), "-o", output, *flags]
        subprocess.run(command, input=source, text=True, cwd=tmp_path, check=True)
        return tmp_path / output

    return compiled


@pytest.fixture(scope="module")
def lister(compile_c):
    return compile_c(SOURCES / "list_bytes.c", "list_bytes")


@pytest.fixture
def paths(lister, tmp_path):
    """Gives the rank, parent, name, calls and bytes of each path of each thread."""

    def read():
        text = subprocess.check_output([lister, *tmp_path.glob("tare-output/*")], text=True)
        rows = [line.split("\t") for line in text.splitlines()]
        return [(int(row[0]), row[1], row[2], int(row[3]), int(row[4])) for row in rows]

    return read


def totals(rows):
    calls, sent = Counter(), Counter()
    for _, parent, name, count, size in rows:
        assert not parent
        calls[name] += count
        sent[name] += size
    return {name: (calls[name], sent[name]) for name in calls}


each_mpi = pytest.mark.parametrize("mpi", ["openmpi", "mpich"])


@each_mpi
def test_each_call_has_its_name_and_its_bytes(mpi, run, build, paths, stage):
    libtare = [f"-I{stage}/include", f"-L{stage}/lib", f"-Wl,-rpath,{stage}/lib", "-ltare"]
    program = build(f"mpicc.{mpi}", "calls.c", "calls", *libtare)
    run(*AUTO, "--", *launcher(mpi), "-n", "3", program, **SETTINGS)
    rows = paths()
    cases = [(rank, name) for rank, _, name, _, _ in rows if name[0].isdigit()]
    assert len(cases) > 3 * 55
    expected = [(rank, case, case.split()[1], 1, int(case.split()[2])) for rank, case in cases]
    assert [row for row in rows if row[1]] == expected


@each_mpi
def test_fortran_gives_the_regions_that_c_would(mpi, run, build, paths):
    program = build(f"mpif90.{mpi}", "calls.F90", "calls", "-w", "-fallow-argument-mismatch")
    run(*AUTO, "--", *launcher(mpi), "-n", "2", program, **SETTINGS)
    assert totals(paths()) == {
        **dict.fromkeys(("MPI_Init", "MPI_Finalize"), (2, 0)),
        **dict.fromkeys(("MPI_Irecv", "MPI_Wait"), (12, 0)),
        "MPI_Barrier": (6, 0),
        "MPI_Send": (18, 120),
        "MPI_Allgather": (6, 72),
    }


@each_mpi
def test_a_late_rank_shows_as_waiting_in_the_others(mpi, run, build, tmp_path):
    program = build(f"mpicc.{mpi}", "late.c", "late")
    command = [*launcher(mpi), "-n", "3", "sh", "-c", f"{program}; true"]
    printed = run(*AUTO, "--no-report", "--", *command, **SETTINGS).stdout
    own_ns = {int(rank): float(time) * 1e9 for rank, time in map(str.split, printed.splitlines())}
    waits = by_path(run.json("report", "--by", "rank"))["MPI_Sendrecv"]["members"]
    assert [wait["rank"] for wait in waits] == [1, 2]
    for wait in waits:
        assert 0.98 * own_ns[0] < wait["values"]["elapsed"]["raw"] < 1.02 * own_ns[wait["rank"]]
    # None is the launcher's, a daemon's or a shell's.
    assert len(list(tmp_path.glob("tare-output/*"))) == 3


@each_mpi
def test_the_hook_adds_at_most_150_instructions(mpi, run, build):
    program = build(f"mpicc.{mpi}", "steps.c", "steps", "-fPIE", "-pie", "-ldl")
    script = f"{program} || echo $?"
    command = [*launcher(mpi), "-n", "1", "sh", "-c", script]
    printed = run(*AUTO, "--no-report", "--", *command, **SETTINGS).stdout
    if printed == f"{CANNOT_TRACE}\n":
        pytest.skip("ptrace is forbidden here")
    counts = [int(line.split()[1]) for line in printed.splitlines()]
    print(printed)  # for docs/hooks.md, with pytest -s
    assert len(counts) == 14, printed
    assert all(30 < count <= 150 for count in counts), printed


def test_each_wrapper_has_as_many_arguments_as_mpichs_header_says(root, build):
    def arities(text, pattern):
        return {name: words.count(",") + 1 for name, words in re.findall(pattern, text)}

    header = build("mpicc.mpich", "#include <mpi.h>\n", "header", "-E").read_text()
    flags = ["-E", f"-I{root}/hooks", f"-I{root}/include"]
    wrappers = build("cc", '#include "mpi/wrappers.c"\n', "wrappers", *flags).read_text()
    theirs = arities(header, r"int (MPI_\w+)\(([^()]*)\)")
    ours = arities(wrappers, r"int (MPI_\w+)\((.*?)\) \{")
    if "MPI_Send_c" not in theirs:
        pytest.skip("this MPICH is older than MPI 4")
    assert len(ours) > 300
    assert ours == {name: theirs.get(name) for name in ours}


@pytest.fixture
def mock(build, tmp_path):
    """The flags that link to the mock."""
    build("cc", "mock.c", "libmock.so", "-shared", "-fPIC", "-fexceptions")
    return ["-L.", "-lmock", f"-Wl,-rpath,{tmp_path}", "-pthread"]


MOCKED = {
    "MPI_Init": (1, 0),
    "MPI_Send": (2, 8 << 30),
    "MPI_Send_init": (4000, 0),
    "MPI_Start": (4000, 4 * sum(range(1000))),
    "MPI_Request_free": (4000, 0),
}


@pytest.mark.parametrize("flags", [[], ["-fno-plt", "-Wl,-z,now"], ["-fsanitize=address"]])
def test_results_and_errno_are_the_calls_own(flags, run, build, mock, paths):
    program = build("cc", "mock_user.c", "user", *flags, *mock)
    assert run(*AUTO, "--", program, ASAN_OPTIONS="detect_leaks=0").stderr == ""
    assert totals(paths()) == MOCKED


def test_an_mpi_that_is_opened_later_and_privately_is_hooked(run, build, mock, paths):
    plugin = build("cc", "mock_user.c", "plugin.so", "-shared", "-fPIC", *mock)
    host = """#include <dlfcn.h>
        int main(int argc, char **argv) {
          int (*plugin)(void) = dlsym(dlopen(argv[1], RTLD_NOW | RTLD_LOCAL), "main");
          return plugin() || dlerror();
        }"""
    run(*AUTO, "--", build("cc", host, "host", "-ldl"), plugin)
    assert totals(paths()) == MOCKED


@pytest.mark.parametrize("way", ["inherited", "env"])
def test_another_tool_still_gets_its_calls(way, run, build, mock, paths):
    source = """#include <unistd.h>
        int PMPI_Send(void *, int, int, int, int, int);
        int MPI_Send(void *buffer, int count, int type, int rank, int tag, int comm) {
          return write(1, "seen\\n", 5), PMPI_Send(buffer, count, type, rank, tag, comm);
        }"""
    tool = build("cc", source, "tool.so", "-shared", "-fPIC", *mock)
    program = build("cc", "mock_user.c", "user", *mock)
    if way == "env":
        result = run(*AUTO, "--no-report", "--", "env", "A=b", f"LD_PRELOAD={tool}", program)
    else:
        result = run(*AUTO, "--no-report", "--", program, LD_PRELOAD=str(tool))
    assert result.stdout == "seen\n" * 2
    assert totals(paths()) == MOCKED


def test_an_error_handler_may_throw(run, build, mock, paths):
    source = """extern "C" int MPI_Barrier(void (*handler)());
        int main() {
          try { return MPI_Barrier([] { throw 1; }) + 1; } catch (int) {}
          return MPI_Barrier([] {});
        }"""
    run(*AUTO, "--", build("c++", source, "thrower", *mock))
    assert totals(paths()) == {"MPI_Barrier": (2, 0)}


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({"MOCK_VERSION": "Acme\x1bMPI 7\nlike MPICH"}, "Acme MPI 7."),
        ({"MOCK_STANDARD_ABI": "1"}, "MPICH Version: 3.0, built for the ABI of MPI 5."),
    ],
)
def test_an_unknown_mpi_is_named_and_runs_unmeasured(variables, named, run, build, mock, paths):
    result = run(*AUTO, "--", build("cc", "mock_user.c", "user", *mock), **variables)
    assert result.stderr.count(f"does not know this MPI: {named}") == 1
    assert paths() == []


def test_a_weak_reference_stays_null_without_mpi(run, build, paths):
    source = "int MPI_Init(void) __attribute__((weak));\nint main(void) { return !!MPI_Init; }"
    result = run(*AUTO, "--", build("cc", source, "serial", "-fPIC", "-Wl,-z,relro,-z,now"))
    assert 'the hook "mpi" gave no regions' in result.stderr
    assert paths() == []
