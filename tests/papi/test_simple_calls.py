"""Rates and counter arrays, and what of them and of regions needs a PMU."""

import json
import subprocess

import pytest
from papi_programs import SOURCES, build, drop_in, environment

FAULTS_FOR_FLOPS = """tare-presets 1
[cpu any]
PAPI_FP_OPS = page-faults
PAPI_FP_INS = 2 * page-faults
"""


@pytest.fixture(scope="module")
def program(stage, tmp_path_factory):
    program = tmp_path_factory.mktemp("papi") / "simple_calls"
    return build("simple_calls.c", program, drop_in(stage), "-Wall", "-Werror")


@pytest.mark.parametrize("group", ["arrays", "flops"])
def test_natively(stage, program, group, tmp_path):
    presets = tmp_path / "own.presets"
    presets.write_text(FAULTS_FOR_FLOPS)
    variables = environment(LD_LIBRARY_PATH=drop_in(stage).lib, TARE_PRESETS=presets)
    result = subprocess.run(
        [program, group], env=variables, capture_output=True, text=True, check=False
    )
    assert result.stdout == f"{group} passed\n", result.stderr


@pytest.fixture(scope="module")
def out(guest, stage_arm64, tmp_path_factory):
    """What several commands leave, all from one boot."""
    out, ours = tmp_path_factory.mktemp("out"), drop_in(stage_arm64)
    for name in ("simple_calls", "marked"):
        command = ["aarch64-linux-gnu-gcc", "-O2", f"-I{ours.include}", SOURCES / f"{name}.c"]
        command += ["-o", out / name, f"-L{ours.lib}", "-lpapi"]
        subprocess.run([*command, f"-Wl,-rpath-link,{ours.lib.parent}"], check=True)
    crowd = "PAPI_TOT_INS,instructions,instructions:u,r8,r08,r008,r0008,r00008"
    script = f"""export LD_LIBRARY_PATH=/opt/tare/lib/tare-papi PAPI_REPORT=1
        TARE_CPU=0x41-0xfff ./simple_calls per-cycle >/out/unknown 2>&1
        ./marked +a spin=100000 -a +b spin=100000 -b >/out/defaults
        ./marked +a spin=100000 -a stop low-level +b spin=100000 -b >/out/stopped
        /opt/tare/bin/tare stat -a -e {crowd} -o /dev/null -- \\
          ./marked +a spin=10000000 -a >/out/monitored 2>/out/monitored.errors
        export PAPI_EVENTS={crowd}
        ./marked +a spin=10000000 -a 2>/out/crowded
        PAPI_MULTIPLEX=1 ./marked +a spin=10000000 -a 2>/out/multiplexed"""
    guest(script, [out / "simple_calls", out / "marked"], out=out)
    return out


def test_ipc_works_on_an_unknown_cpu_and_other_presets_say_why_not(out):
    text = (out / "unknown").read_text()
    assert "per-cycle passed" in text
    assert 'cannot count "PAPI_FP_OPS"' in text


@pytest.mark.parametrize("case", ["defaults", "stopped"])
def test_regions_count_hardware_events_and_give_way_at_a_stop(out, case):
    for entry in json.loads((out / case).read_text())["threads"]["0"]["regions"].values():
        defaults = ["perf::TASK-CLOCK", "PAPI_TOT_INS", "PAPI_TOT_CYC"]
        assert list(entry)[5:] == defaults
        assert 500_000 <= int(entry["PAPI_TOT_INS"]) < 750_000


def test_regions_are_exact_beside_a_monitor(out):
    (entry,) = json.loads((out / "monitored").read_text())["threads"]["0"]["regions"].values()
    assert 50_000_000 <= int(entry["PAPI_TOT_INS"]) < 75_000_000
    assert (out / "monitored.errors").read_text() == ""


def test_estimates_are_named_unless_they_were_asked_for(out):
    assert "is an estimate" in (out / "crowded").read_text()
    assert (out / "multiplexed").read_text() == ""
