"""The module on hardware counters: the distribution's arm64 Python, in the emulated machine."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from commands import must

PROGRAMS = Path(__file__).parent / "programs"
SPIN = """
void spin(long rounds) { __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(rounds) : : "cc"); }
"""


def build_package(root, stage, interpreter, folder):
    """Compiles by hand, since pip builds only for the Python that runs it."""
    must(sys.executable, "-m", "venv", folder / "venv")
    must(folder / "venv/bin/pip", "install", "--target", folder, "nanobind>=2.4,<4")
    nanobind = folder / "nanobind"
    package = shutil.copytree(root / "python/tare", folder / "tare")
    unit = folder / "module.cpp"
    unit.write_text("".join(f'#include "{path}"\n' for path in root.glob("python/native/*.cpp")))
    headers = [*interpreter.glob("usr/include/python3*"), stage / "include"]
    headers += [nanobind / "include", nanobind / "ext/robin_map/include"]
    compiler = ["aarch64-linux-gnu-g++", "-std=c++17", "-fPIC", "-fvisibility=hidden", "-DNDEBUG"]
    compiler += [f"-I{path}" for path in headers] + [f"-idirafter{interpreter}/usr/include"]
    must(*compiler, "-c", nanobind / "src/nb_combined.cpp", "-o", folder / "nanobind.o")
    linking = ["-shared", f"-L{stage}/lib", "-Wl,-rpath,/opt/tare/lib", "-ltare"]
    must(*compiler, "-O2", unit, folder / "nanobind.o", *linking, "-o", package / "_native.so")
    return package


@pytest.fixture(scope="module")
def seen(root, stage_arm64, guest, compile_c, tmp_path_factory):
    interpreter = Path(must(root / "tools/guest", "--python").strip())
    package = build_package(root, stage_arm64, interpreter, tmp_path_factory.mktemp("arm64"))
    spin = compile_c(SPIN, "spin.so", arm64=True, flags=["-shared", "-fPIC"])
    result = guest(
        "export LD_LIBRARY_PATH=$(echo /work/usr/lib/*-linux-gnu) TARE_OUTPUT=out; "
        "usr/bin/python3 hardware_counts.py ./spin.so && tare report out --json",
        files=[interpreter / "usr", package, spin, PROGRAMS / "hardware_counts.py"],
    )
    assert result.returncode == 0, result.stdout + result.stderr
    counts, _, report = result.stdout.partition("\n")
    return {**json.loads(counts), "report": json.loads(report)}


@pytest.mark.parametrize("thread", ["main", "thread"])
def test_a_million_rounds_of_two_instructions_are_counted(seen, thread):
    assert seen[thread] == pytest.approx(2_000_000, abs=100)


def test_net_leaves_out_the_interpreters_work(seen):
    """Of an empty block, an empty start and stop, and the same with a read between them."""
    assert min(seen["net=False"]) > 150
    assert max(seen["net=True"]) <= 50


def test_a_forked_child_gets_an_error_and_does_not_trap(seen):
    assert seen["child_status"] == 0


def test_a_ratio_of_hardware_events(seen):
    assert seen["ipc"] == pytest.approx(1, abs=0.01)


def test_more_events_than_counters_are_estimated(seen):
    assert seen["crowded"] == [pytest.approx(200_000_000, rel=0.02), "estimated"]


def test_regions_hold_their_instructions_and_a_little_of_the_interpreter(seen):
    (region,) = seen["report"]["regions"]
    assert (region["path"], region["calls"]) == ("spin", 10)
    assert 20_000_000 <= region["values"]["instructions"]["net"] <= 20_100_000
