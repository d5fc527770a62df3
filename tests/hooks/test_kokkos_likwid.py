"""The hooks for Kokkos's tools interface and LIKWID's markers, and the header for those."""

import shutil
import subprocess
from pathlib import Path

import pytest
from region_files import Tare, calls_of

KOKKOS = r"""
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
struct space { char name[64]; };
#define CALL(name, ...) ((void (*)())dlsym(tool, "kokkosp_" name))(__VA_ARGS__)
int main(void) {
  void *tool = dlopen(getenv("KOKKOS_TOOLS_LIBS"), RTLD_NOW | RTLD_GLOBAL);
  char label[] = "kernel 0";
  uint64_t id, fence;
  CALL("push_profile_region", "step");
  for (int i = 0; i < 3; i++) {
    label[7] = '0' + i % 2;
    CALL("begin_parallel_for", label, 0, &id);
    label[7] = '?';
#pragma omp parallel num_threads(2)
    __asm__ volatile("");
    CALL("begin_fence", "Kokkos::Tools::endParallelFor: Tool Fence", 0, &fence);
    CALL("end_fence", fence);
    CALL("end_parallel_for", id);
  }
  CALL("begin_parallel_reduce", "dot", 0, &id), CALL("end_parallel_reduce", id);
  CALL("begin_parallel_scan", "sums", 0, &id), CALL("end_parallel_scan", id);
  CALL("begin_deep_copy", (struct space){"Host"}, "a", &id, (struct space){"Host"}, "b", &id, 80L);
  CALL("begin_fence", "before the copy", 0, &fence), CALL("end_fence", fence);
  CALL("end_deep_copy");
  CALL("pop_profile_region"), CALL("pop_profile_region");
}
"""

MARKED = r"""
#include <likwid-marker.h>
#include <stdio.h>
#include <string.h>
static void show(const char *tag) {
  int event_count = 4, calls = -1;
  double events[4], seconds = -1;
  LIKWID_MARKER_GET(tag, &event_count, events, &seconds, &calls);
  printf("%d %d %d\n", event_count, calls, seconds > 0);
}
int main(int count, char **words) {
  LIKWID_MARKER_INIT;
  LIKWID_MARKER_THREADINIT;
  LIKWID_MARKER_REGISTER("a");
  for (int i = 0; i < 3; i++) {
    LIKWID_MARKER_START("a");
    LIKWID_MARKER_START("b");
    for (volatile int n = 0; n < 100000; n++) {}
    if (count == 1) LIKWID_MARKER_STOP("b");
    LIKWID_MARKER_STOP("a");
    if (count > 1) LIKWID_MARKER_STOP("b");
    if (count > 1 && i == 0) LIKWID_MARKER_RESET("a");
    LIKWID_MARKER_SWITCH;
  }
  show("a"), show("b"), show("never");
  LIKWID_MARKER_CLOSE;
}
"""

FORTRAN = """
character(len=20) :: tag = "solve"
integer :: event_count = 1, calls
double precision :: events(1), seconds
call likwid_markerInit()
call likwid_markerStartRegion(tag)
call likwid_markerStopRegion("solve")
call likwid_markerGetRegion(tag, event_count, events, seconds, calls)
call likwid_markerClose()
print '(i1, i2)', event_count, calls
end
"""


@pytest.fixture
def run(tare, tmp_path):
    return Tare(tare, tmp_path)


@pytest.fixture(scope="module")
def with_likwid(compile_c):
    if not Path("/usr/include/likwid-marker.h").exists():
        pytest.skip("LIKWID is not installed")
    return compile_c(MARKED, flags=["-DLIKWID_PERFMON", "-llikwid"])


def test_kokkos_regions_hold_the_parallel_regions_of_their_kernels(run, compile_c):
    program = compile_c(KOKKOS, flags=["-std=gnu11", "-fopenmp", "-ldl"])
    run("run", "--auto", "openmp,kokkos", "-e", "task-clock", "--", program)
    calls = calls_of(run.json("report"))
    team = "omp main program.c:16"
    assert {path: n for path, n in calls.items() if "barrier" not in path} == {
        "step": 1,
        "step/kernel 0": 2,
        f"step/kernel 0/{team}": 4,
        "step/kernel 1": 1,
        f"step/kernel 1/{team}": 2,
        "step/dot": 1,
        "step/sums": 1,
        "step/Kokkos::deep_copy": 1,
        "step/Kokkos::deep_copy/Kokkos::fence": 1,
    }


def test_a_program_linked_to_likwid_gives_its_regions(run, with_likwid):
    result = run("run", "--likwid", "-e", "task-clock", "--", with_likwid)
    assert result.stdout.startswith("0 3 1\n0 3 1\n0 0 0\n")
    assert result.stderr == ""
    assert calls_of(run.json("report")) == {"a": 3, "a/b": 3}


def test_overlaps_and_resets_lose_nothing_and_are_named(run, with_likwid):
    result = run("run", "--likwid", "-e", "task-clock", "--", with_likwid, "overlap")
    assert result.stdout.startswith("0 2 1\n0 3 1\n")
    assert (result.stderr.count("overlap"), result.stderr.count("was reset")) == (1, 1)
    assert calls_of(run.json("report")) == {"a": 3, "a/b": 3, "b": 3}


@pytest.mark.usefixtures("with_likwid")
def test_fortran_tags_lose_their_padding(run, tmp_path):
    if not shutil.which("gfortran"):
        pytest.skip("gfortran is not installed")
    (tmp_path / "a.f90").write_text(FORTRAN)
    subprocess.run(["gfortran", "a.f90", "-llikwid"], cwd=tmp_path, check=True)
    assert run("run", "--likwid", "-e", "task-clock", "--", "./a.out").stdout.startswith("0 1\n")
    assert calls_of(run.json("report")) == {"solve": 1}


@pytest.mark.parametrize("header", ["likwid-marker.h", "likwid.h"])
def test_the_header_builds_marked_source_without_likwid(run, compile_c, stage, header):
    flags = ["-DLIKWID_PERFMON", f"-I{stage}/include/tare-likwid", "-Werror"]
    program = compile_c(MARKED.replace("likwid-marker.h", header), flags=flags)
    assert run("run", "-e", "task-clock", "--", program).stdout.startswith("0 0 0\n")
    assert calls_of(run.json("report")) == {"a": 3, "a/b": 3}
