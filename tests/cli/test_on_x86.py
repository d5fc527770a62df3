"""The command on emulated x86 PMUs, with the kernel's settings changed around it."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pytest

# Some tests choose their machine as they run, which would hide from the runner that they boot one.
pytestmark = pytest.mark.usefixtures("x86_guest")

# Moves itself to CPU 1 after a quarter of its 40 million instructions.
TWO_STAYS = """
#define _GNU_SOURCE
#include <sched.h>
static void loop(long turns) { __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc"); }
int main(void) {
  cpu_set_t second = {0};
  CPU_SET(1, &second);
  loop(5000000);
  if (sched_setaffinity(0, sizeof second, &second)) return 1;
  loop(15000000);
  return 0;
}
"""

# `keep NAME COMMAND...` saves its outputs and status. `count_opens` counts by the kernel's tracer.
PRELUDE = """
keep() { n=$1; shift; "$@" >/out/$n.out 2>/out/$n.err; echo $? >/out/$n.status; }
as_user() { su user -c "$*"; }
level() { echo $1 >/proc/sys/kernel/perf_event_paranoid; }
count_opens() {
  cd /sys/kernel/tracing
  echo 1 >events/syscalls/sys_enter_perf_event_open/enable
  echo >trace
  "$@"
  grep -c sys_perf_event_open trace >&2
  cd /work
}
"""

ON_SKYLAKE = """
level 0
keep doctor tare doctor --json
keep list tare list --json
keep flops tare run --json -M dp_gflops ./known_flops
keep flops-group tare run --json -M flops ./known_flops
keep flops-in-turn tare run --json -e dp_gflops ./known_flops threads
keep flops-ranks tare run --json --by rank -M dp_gflops sh -c \\
  'for rank in 0 1; do PMI_RANK=$rank PMI_SIZE=2 ./known_flops & done; wait'
keep modes tare stat -x, -e cycles:k,instructions:u,branches,branch-misses true
for n in 1 2; do level $n; keep doctor-level-$n as_user tare doctor --json; done
level 4
for who in "" as_user; do
  keep doctor-level-4$who $who tare doctor --json
  keep stat-level-4$who $who tare stat -e instructions true
done
keep list-level-4 tare list --json
keep list-level-4as_user as_user tare list
keep list-one-level-4as_user as_user tare list instructions
level 0
echo 0 >/sys/bus/event_source/devices/cpu/rdpmc
keep doctor-no-rdpmc tare doctor --json
echo 1 >/sys/bus/event_source/devices/cpu/rdpmc
mount -t tracefs none /sys/kernel/tracing
keep opens-list count_opens tare list --json
keep opens-verify count_opens tare list --json --verify
keep opens-stat count_opens tare stat -o /dev/null -e task-clock,faults true
"""

ON_ALDER_LAKE = """
keep doctor tare doctor --json
keep split taskset 1 tare stat -x, -e instructions:u,faults --per-core-type ./two_stays
keep whole taskset 1 tare stat -x, -e instructions:u,faults ./two_stays
"""


class Run(NamedTuple):
    status: int
    out: str
    err: str

    def findings(self) -> dict[str, Any]:
        return {finding["topic"]: finding for finding in json.loads(self.out)["findings"]}

    def listed(self, section: str = "events") -> list[str]:
        return [entry["name"] for entry in json.loads(self.out)[section]]

    def rows(self) -> list[list[str]]:
        """Of `stat -x,`: value, unit, event, runtime, percent, metric and its unit."""
        return [line.split(",") for line in self.err.splitlines() if line and line[0] != "#"]


Runs = dict[str, Run]


def runs_of(boot: Callable[..., Any], script: str, out: Path, files: tuple[Path, ...] = ()) -> Runs:
    result = boot(PRELUDE + script, files, out=out)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    return {
        path.stem: Run(
            int(path.read_text()), *(path.with_suffix(s).read_text() for s in (".out", ".err"))
        )
        for path in out.glob("*.status")
    }


@pytest.fixture(scope="module")
def skylake(
    x86_guest: Callable[..., Any],
    compile_c: Callable[..., Path],
    tmp_path_factory: pytest.TempPathFactory,
) -> Runs:
    boot = x86_guest("skylake-6.1")
    source = Path(__file__).parent / "programs/known_flops.c"
    files = (compile_c(source, "known_flops", flags=["-Wl,-rpath,/opt/tare/lib"]),)
    return runs_of(boot, ON_SKYLAKE, tmp_path_factory.mktemp("skylake"), files)


@pytest.fixture(scope="module")
def alder_lake(
    x86_guest: Callable[..., Any],
    compile_c: Callable[..., Path],
    tmp_path_factory: pytest.TempPathFactory,
) -> Runs:
    files = (compile_c(TWO_STAYS, "two_stays"),)
    out = tmp_path_factory.mktemp("alder_lake")
    return runs_of(x86_guest("alderlake-6.12"), ON_ALDER_LAKE, out, files)


def remedies(finding: dict[str, Any]) -> list[str]:
    return [remedy["command"] for remedy in finding["remedies"]]


@pytest.mark.parametrize("machine", ["skylake", "alder_lake"])
def test_a_sound_counter_passes_the_doctor(machine: str, request: pytest.FixtureRequest) -> None:
    run = request.getfixturevalue(machine)["doctor"]
    found = run.findings()
    assert run.status == 0
    assert (found["loop-check"]["verdict"], found["branch-check"]["verdict"]) == ("ok", "ok")
    assert re.search(r"counted 1,000,\d\d\d for a loop of 1,000,000", found["loop-check"]["text"])
    assert ("cpu_atom" in found["pmu"]["text"]) == (machine == "alder_lake")


def test_the_doctor_blames_paranoid_level_four_only_if_it_denies(skylake: Runs) -> None:
    denied = skylake["doctor-level-4as_user"]
    found = denied.findings()
    failed = {topic for topic, finding in found.items() if finding["verdict"] == "failed"}
    assert (denied.status, failed) == (1, {"counting", "paranoid"})
    assert remedies(found["paranoid"]) == ["sudo sysctl kernel.perf_event_paranoid=2"]
    assert skylake["doctor-level-4"].status == 0


@pytest.mark.parametrize(
    ("name", "topic", "command"),
    [
        ("doctor", "nmi-watchdog", "sudo sysctl kernel.nmi_watchdog=0"),
        (
            "doctor-no-rdpmc",
            "user-access",
            "echo 1 | sudo tee /sys/bus/event_source/devices/cpu/rdpmc",
        ),
        ("doctor-level-2", "paranoid", "sudo sysctl kernel.perf_event_paranoid=1"),
        ("doctor-level-1", "paranoid", "sudo sysctl kernel.perf_event_paranoid=0"),
    ],
)
def test_a_restriction_has_its_remedy_and_is_no_failure(
    skylake: Runs, name: str, topic: str, command: str
) -> None:
    finding = skylake[name].findings()[topic]
    assert (skylake[name].status, finding["verdict"]) == (0, "limited")
    assert remedies(finding)[0] == command


def test_at_paranoid_level_four_the_listing_says_denied(skylake: Runs) -> None:
    text = " ".join(skylake["list-level-4as_user"].out.split())
    assert "page-faults or faults" not in text
    assert re.search(r"\[denied\] Why: [^[]*kernel.perf_event_paranoid is 4", text)
    assert "[denied]" in skylake["list-one-level-4as_user"].out
    assert {"instructions", "PAPI_TOT_INS"} <= set(skylake["list-level-4"].listed())


def test_a_generic_event_that_the_cpu_lacks_is_not_offered(skylake: Runs) -> None:
    assert "stalled-cycles-backend" in skylake["list"].listed("unavailable")
    assert "ref-cycles" in skylake["list"].listed()


def test_a_listing_does_not_open_each_event(skylake: Runs) -> None:
    assert len(skylake["opens-list"].listed()) > 300
    assert 0 < int(skylake["opens-list"].err) < 100
    assert int(skylake["opens-verify"].err) > 300


def test_stat_opens_only_the_events_asked_for_and_a_few_probes(skylake: Runs) -> None:
    assert 2 <= int(skylake["opens-stat"].err) <= 5


def test_stat_takes_no_ratio_across_modes(skylake: Runs) -> None:
    assert [row[6] for row in skylake["modes"].rows()] == ["", "", "", "of all branches"]


def test_at_paranoid_level_four_the_kernels_answer_decides_for_stat(skylake: Runs) -> None:
    assert re.search(r"[1-9][\d,]{5,} +instructions", skylake["stat-level-4"].err)
    assert "kernel.perf_event_paranoid is 4" in skylake["stat-level-4as_user"].err


@pytest.mark.parametrize(
    ("name", "processes"), [("flops", 1), ("flops-in-turn", 1), ("flops-ranks", 2)]
)
def test_known_operations_show_their_rate(skylake: Runs, name: str, processes: int) -> None:
    own_rates = sorted(map(float, skylake[name].err.split()))
    (kernel,) = json.loads(skylake[name].out)["regions"]
    rates = [row["metrics"]["dp_gflops"]["value"] for row in kernel.get("members", [kernel])]
    assert len(own_rates) == processes
    assert sorted(rates) == pytest.approx(own_rates, rel=0.01)
    assert kernel["metrics"]["dp_gflops"]["value"] == pytest.approx(sum(own_rates), rel=0.01)


def test_a_rate_whose_events_took_turns_is_an_estimate(skylake: Runs) -> None:
    run = skylake["flops-group"]
    found = json.loads(run.out)["regions"][0]["metrics"]["dp_gflops"]
    assert found["status"] == "estimated"
    assert found["value"] == pytest.approx(float(run.err), rel=0.05)


def test_the_split_by_core_type_adds_up_and_is_not_scaled(alder_lake: Runs) -> None:
    rows = alder_lake["split"].rows()
    names = [row[2] for row in rows]
    assert names == [
        "instructions:u",
        "cpu_core/instructions:u/",
        "cpu_atom/instructions:u/",
        "faults",
    ]
    total, large, small = (int(row[0]) for row in rows[:3])
    assert total == large + small
    # The program also starts on the large core, and exits on the small one.
    assert 10_000_000 <= large < 10_500_000 and 30_000_000 <= small < 30_010_000
    assert [row[4] for row in rows[:3]] == ["100.00"] * 3
    assert len(alder_lake["whole"].rows()) == 2
