"""Programs that were built for the distribution's PAPI, run on the drop-in."""

import os
import re
import shutil
import subprocess

import pytest
from papi_programs import build_for_guest

ON_DROP_IN = "export LD_LIBRARY_PATH=/opt/tare/lib/tare-papi"

# Those of PAPI's own tests that end within a second or two. `make papi-suite` runs them all.
QUICK = [
    "all_events",
    "all_native_events",
    "attach_validate",
    "cmpinfo",
    "code2name",
    "describe",
    "disable_component",
    "eventname",
    "exec",
    "failed_events",
    "fork2",
    "forkexec",
    "get_event_component",
    "hwinfo",
    "johnmay2",
    "max_multiplex",
    "thrspecific",
    "version",
]

MOST_INSTRUCTIONS = {
    "read": 56,
    "read_ts": 68,
    "accum": 90,
    "reset": 75,
    "start_stop": 170,
    "counted_in_empty_start_stop": 85,
    "hl_region": 260,
    "init_to_first_read": 550_000,
}

UTILITIES = {
    "papi_avail": r"PAPI_TOT_INS +0x80000032 +Yes",
    "papi_native_avail": r"INST_RETIRED[\s\S]*task-clock",
    "papi_component_avail": r"Active components:\s+Name: +perf_event .*\s+Native: \d+, Preset: 2,",
    "papi_command_line PAPI_TOT_INS perf::TASK-CLOCK": r"PAPI_TOT_INS : \s+[1-9]\d{5}",
    "papi_event_chooser PRESET PAPI_TOT_CYC": r"PAPI_TOT_INS +0x80000032",
    "papi_mem_info": r"Cache Information",
    "papi_cost -t 100": r"PAPI_start/stop[\s\S]*PAPI_accum[\s\S]*PAPI_reset",
}


@pytest.fixture(scope="module")
def in_guest(guest, tmp_path_factory):
    """The status and output of each command, all from one boot."""
    program = build_for_guest("instructions.c", tmp_path_factory.mktemp("papi") / "instructions")
    commands = ["./instructions", *UTILITIES]
    out = tmp_path_factory.mktemp("out")
    lines = [f"{line} >/out/{i} 2>&1; echo $?" for i, line in enumerate(commands)]
    statuses = guest("\n".join([ON_DROP_IN, *lines]), [program], out=out).stdout.split()
    return {c: (int(statuses[i]), (out / str(i)).read_text()) for i, c in enumerate(commands)}


@pytest.mark.parametrize(("call", "most"), MOST_INSTRUCTIONS.items())
def test_a_call_retires_few_instructions(in_guest, call, most):
    status, output = in_guest["./instructions"]
    assert status == 0, output
    assert 0 < int(dict(line.split() for line in output.splitlines())[call]) <= most


@pytest.mark.parametrize(("command", "expected"), UTILITIES.items())
def test_a_utility_runs(in_guest, command, expected):
    status, output = in_guest[command]
    assert status == 0, output
    assert re.search(expected, output), output


@pytest.mark.usefixtures("guest")  # the tool boots one, so the test belongs to that tier
def test_papis_quick_tests_pass(root, stage_arm64):
    command = [root / "tools/papi-suite", "--lib", stage_arm64 / "lib", *QUICK]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.splitlines()[-1] == f"{len(QUICK)} passed, 0 failed, 0 skipped"


def run_natively(stage, *command):
    if not shutil.which(command[0]):
        pytest.skip("papi-tools is not installed")
    environment = os.environ | {"LD_LIBRARY_PATH": str(stage / "lib/tare-papi")}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    return result.stdout


def test_papi_avail_claims_only_what_counts_here(stage):
    listing = run_natively(stage, "papi_avail")
    verdicts = dict(re.findall(r"^(PAPI_\w+) +0x\w+ +(Yes|No)", listing, re.MULTILINE))
    assert len(verdicts) == 108
    for name in {"PAPI_TOT_CYC", *(name for name in verdicts if verdicts[name] == "Yes")}:
        added = f"Successfully added: {name}" in run_natively(stage, "papi_command_line", name)
        assert added == (verdicts[name] == "Yes"), name


def test_software_events_count_natively(stage):
    output = run_natively(stage, "papi_command_line", "perf::TASK-CLOCK")
    assert re.search(r"perf::TASK-CLOCK : \s+[1-9]\d{5}", output), output


def test_each_library_finds_libtare_in_a_moved_stage(stage, tmp_path):
    shutil.copytree(stage / "lib", tmp_path / "lib", symlinks=True)
    for version in ("6.0", "7.0", "7.1", "7.2", "7.3"):
        library = tmp_path / f"lib/tare-papi/libpapi.so.{version}"
        assert f"[{library.name}]" in subprocess.check_output(["readelf", "-d", library], text=True)
        assert f"=> {tmp_path}/lib/" in subprocess.check_output(["ldd", library], text=True)
