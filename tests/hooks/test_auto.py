"""How `tare run --auto` and `--likwid` choose the hooks and hand them to the command."""

import shutil

import pytest
from region_files import Tare

SHOW = ["sh", "-c", 'printf "%s\\n" "$LD_PRELOAD" "$KOKKOS_TOOLS_LIBS" "$KOKKOS_PROFILE_LIBRARY"']


@pytest.fixture
def run(tare, tmp_path):
    return Tare(tare, tmp_path)


@pytest.mark.parametrize(
    ("words", "preloaded", "has_kokkos"),
    [
        (["--auto", "mpi"], ["mpi"], False),
        (["--auto", "OpenMP,", "MPI", "-e", "cs", "--"], ["mpi", "openmp"], False),
        (["--auto", " mpi, kokkos ,mpi", "--auto=MPI"], ["mpi"], True),
        (["--auto", "mpi,"], ["mpi"], False),
        (["--auto", "all"], ["mpi", "openmp"], True),
        (["--likwid", "--auto", "mpi"], ["mpi", "likwid"], False),
    ],
)
def test_hooks_are_chosen_as_people_type_them(run, stage, words, preloaded, has_kokkos):
    result = run("run", "--no-report", *words, *SHOW)
    hooks = stage / "lib/tare-hooks"
    kokkos = f"{hooks}/kokkos.so" if has_kokkos else ""
    preload = ":".join(f"{hooks}/{name}.so" for name in preloaded)
    assert (result.stdout.splitlines(), result.stderr) == ([preload, kokkos, kokkos], "")


def test_an_unknown_hook_is_named_and_the_program_runs(run, stage):
    result = run("run", "--no-report", "--auto", "mpi,", "opnmp,\x1b,opnmp", *SHOW)
    assert result.stdout.split() == [f"{stage}/lib/tare-hooks/mpi.so"]
    assert result.stderr.count('there is no hook "opnmp"') == 1
    assert 'Did you mean "openmp"?' in result.stderr
    assert 'no hook "\\x1b"' in result.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [(["--auto", ", "], "--auto needs a hook"), (["--likwid", "--papi"], "--papi cannot go with")],
)
def test_mistakes_are_refused(run, words, message):
    assert message in run("run", *words, "--", "true", status=2).stderr


def test_the_users_kokkos_tool_is_kept(run):
    result = run("run", "--auto", "kokkos", *SHOW, KOKKOS_TOOLS_LIBS="/own.so")
    assert result.stdout.split() == ["/own.so"]
    assert 'Kokkos loads only one tool, and KOKKOS_TOOLS_LIBS names "/own.so"' in result.stderr


def test_a_hook_that_gave_no_regions_says_why(run, compile_c):
    source = """#include <tare/region.h>
        int main(void) { return tare_region_begin("own") || tare_region_end("own"); }"""
    program = compile_c(source)
    warnings = run("run", "--auto", "mpi,openmp", program).stderr
    assert 'the hook "mpi" gave no regions' in warnings
    assert 'the hook "openmp" gave no regions' in warnings
    assert run("run", "--auto", "all", program).stderr == ""
    assert "-DLIKWID_PERFMON" in run("run", "--likwid", "true").stderr


def test_a_static_program_is_named(run, compile_c):
    program = compile_c("int main(void) { return 7; }", flags=["-static"])
    result = run("run", "--auto", "mpi", "--", "env", program, status=7)
    assert f'"{program}" is linked statically, so it is not hooked' in result.stderr
    assert result.stderr.count("is linked statically") == 1


@pytest.mark.parametrize(("name", "is_loaded"), [("a space", True), ("a:colon", False)])
def test_an_installation_in_an_awkward_folder(stage, tmp_path, name, is_loaded):
    prefix = tmp_path / name
    shutil.copytree(stage / "lib", prefix / "lib", symlinks=True)
    shutil.copytree(stage / "bin", prefix / "bin")
    words = ["run", "--no-report", "--auto", "mpi", "cat", "/proc/self/maps"]
    result = Tare(prefix / "bin/tare", tmp_path)(*words)
    assert (f"{prefix}/lib/tare-hooks/mpi.so" in result.stdout) == is_loaded
    assert result.stderr == "" if is_loaded else "because of the colon" in result.stderr
