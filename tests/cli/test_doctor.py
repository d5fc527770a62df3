"""`tare doctor`, on this machine and on the emulated and the simulated PMU."""

import errno
import json
import re
import subprocess
from pathlib import Path

import pytest
import stepped_kernels

TOPICS = {"hypervisor", "pmu", "paranoid", "seccomp", "user-access", "nmi-watchdog"}
TOPICS |= {"locked-memory", "precise-sampling", "read-path", "loop-check", "fault-check"}
TOPICS |= {"branch-check", "clock"}


def findings(text):
    return {finding["topic"]: finding for finding in json.loads(text)["findings"]}


def commands(finding):
    return [remedy["command"] for remedy in finding["remedies"]]


def failed(text):
    return {topic for topic, finding in findings(text).items() if finding["verdict"] == "failed"}


def doctor(tare, *words):
    return subprocess.run([tare, "doctor", *words], capture_output=True, text=True, check=False)


def test_this_machine_is_healthy_with_or_without_a_pmu(tare):
    result = doctor(tare, "--json")
    report, found = json.loads(result.stdout), findings(result.stdout)
    assert (result.returncode, result.stderr, report["healthy"]) == (0, "", True)
    assert (report["format"], report["version"]) == ("tare-doctor", 1)
    assert found.keys() >= TOPICS
    level = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    assert report["machine"]["paranoid"] == level
    assert found["fault-check"]["verdict"] == "ok"
    if not any(pmu["kind"] == "core" for pmu in report["machine"]["pmus"]):
        assert "no hardware counters" in found["pmu"]["text"] and commands(found["pmu"])
        assert found["loop-check"]["verdict"] == "limited"


def test_the_text_has_each_finding_and_each_command_on_a_line_of_its_own(tare):
    found, text = findings(doctor(tare, "--json").stdout), doctor(tare).stdout
    assert re.findall(r"^(ok|limited) +(\S+)", text, re.M) == [
        (finding["verdict"], topic) for topic, finding in found.items()
    ]
    lines = [line.strip() for line in text.splitlines()]
    assert all(command in lines for finding in found.values() for command in commands(finding))


@pytest.mark.parametrize("error", [errno.EPERM, errno.EACCES, errno.ENOSYS])
def test_a_filter_that_blocks_counting_is_blamed(filtered, error):
    result = filtered(error, "doctor", "--json")
    assert (result.returncode, failed(result.stdout)) == (1, {"counting", "seccomp"})
    assert "docker run --cap-add PERFMON ..." in commands(findings(result.stdout)["seccomp"])


def test_a_filter_that_allows_counting_is_not_blamed(filtered):
    result = filtered(0, "doctor", "--json")
    assert result.returncode == 0
    assert "allows counting" in findings(result.stdout)["seccomp"]["text"]


@pytest.mark.parametrize("start", [0, 7, 17], ids=["always", "once", "once-by-read"])
def test_a_counter_sixteen_times_too_high_fails_and_is_named(miscounting, start):
    result = miscounting("doctor", start=start)
    assert result.returncode == 1
    assert re.search(
        r'FAILED loop-check "instructions" counted 16,000,000 for a loop of 1,000,000.*16.00 times',
        " ".join(result.stdout.split()),
    )


ARM64_TOOLS = "aarch64-linux-gnu-"


@pytest.fixture(scope="module")
def arm64_stepper(tmp_path_factory):
    return stepped_kernels.build(tmp_path_factory.mktemp("stepper"), ARM64_TOOLS)


@pytest.fixture(scope="module")
def arm64_outputs(guest, arm64_stepper, tmp_path_factory):
    out = tmp_path_factory.mktemp("doctor")
    result = guest(
        """set -e
        sudo() { "$@"; }
        examine() { su user -c 'ulimit -l 0; tare doctor --json' >/out/$1; }
        tare doctor --json >/out/root
        tare doctor --validate --json >/out/validation || [ $? = 1 ]
        ./stepped_kernels >/out/steps
        sysctl -w kernel.perf_user_access=0 kernel.perf_event_paranoid=2
        sysctl -w kernel.perf_event_mlock_kb=0
        examine before
        eval "$(sed -n 's/.*"command": "\\(.*sudo.*\\)"/\\1/p' /out/before)"
        examine after
        """,
        [arm64_stepper],
        out=out,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return {path.name: path.read_text() for path in out.iterdir()}


@pytest.fixture(scope="module")
def emulated(arm64_outputs):
    """Reports before and after the doctor's own commands have put a restricted machine right."""
    return {name: findings(arm64_outputs[name]) for name in ("root", "before", "after")}


def test_the_arm64_kernels_do_what_they_claim(arm64_outputs, arm64_stepper):
    names = stepped_kernels.check(arm64_outputs["steps"], arm64_stepper, ARM64_TOOLS)
    assert names >= {"taken", "calls", "stores", "neon-fma-sp", "code-in-l2", "barriers"}


def test_only_instructions_and_cycles_are_valid_on_the_arm64_emulator(arm64_outputs):
    [core] = json.loads(arm64_outputs["validation"])["cores"]
    verdicts = {preset["name"]: preset["verdict"] for preset in core["presets"]}
    passed = {name for name, verdict in verdicts.items() if verdict == "passed"}
    assert passed == {"PAPI_TOT_INS", "PAPI_TOT_CYC"}
    assert (verdicts["PAPI_BR_INS"], verdicts["PAPI_LD_INS"]) == ("failed", "failed")


def test_the_loop_is_counted_on_a_real_pmu_driver(emulated):
    for found in emulated.values():
        count = re.search(r"counted ([\d,]+)", found["loop-check"]["text"])[1]
        assert 1_000_000 <= int(count.replace(",", "")) < 1_001_000


def test_an_event_that_the_emulator_only_accepts_is_exposed(emulated):
    finding = emulated["root"]["branch-check"]
    assert finding["verdict"] == "limited"
    assert "opens and stays at zero" in finding["text"]


def test_the_remedies_work(emulated):
    for topic in ("paranoid", "user-access", "locked-memory", "read-path"):
        assert [emulated[when][topic]["verdict"] for when in ("before", "after")] == [
            "limited",
            "ok",
        ]
    assert emulated["before"]["read-path"]["text"].startswith("syscall")
    assert emulated["after"]["read-path"]["text"].startswith("mrs")


CLOCK_SOURCE = "/sys/devices/system/clocksource/clocksource0/current_clocksource"


def test_a_slow_clock_is_named_and_its_remedy_works(x86_guest, tmp_path):
    result = x86_guest("skylake-6.1-kvm")(
        f"""set -e
        sudo() {{ "$@"; }}
        for source in kvm-clock acpi_pm; do
          echo $source >{CLOCK_SOURCE}
          tare doctor --json >/out/$source
        done
        tare doctor >/out/text
        eval "$(sed -n 's/.*"command": "\\(.*clocksource.*\\)"/\\1/p' /out/acpi_pm)"
        tare doctor --json >/out/tsc
        umount /sys
        tare doctor --json >/out/hidden || true
        """,
        out=tmp_path,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    for source, verdict in {"kvm-clock": "ok", "acpi_pm": "limited", "tsc": "ok"}.items():
        report = (tmp_path / source).read_text()
        machine, finding = json.loads(report)["machine"], findings(report)["clock"]
        assert (machine["clock_source"], finding["verdict"]) == (source, verdict)
        assert bool(machine["clock_cause"]) == (verdict == "limited")
        assert source in finding["text"]
    text = " ".join((tmp_path / "text").read_text().split())
    assert re.search(r"limited clock slow\..* acpi_pm: .* echo tsc \| sudo tee", text)
    hidden = findings((tmp_path / "hidden").read_text())["clock"]
    assert "cannot be read" in hidden["text"] and "mount" in commands(hidden)[0]


# A kernel with a periodic tick goes on listing a source that it has found unstable.
@pytest.mark.parametrize("tick", ["", "nohz=off highres=off"], ids=["one-shot", "periodic"])
def test_an_unstable_tsc_is_not_used(x86_guest, tick):
    boot = x86_guest("skylake-6.1-kvm")
    result = boot("tare doctor --json", options=["--append", f"tsc=unstable {tick}"])
    finding = findings(result.stdout)["clock"]
    assert (result.returncode, finding["verdict"]) == (0, "limited")
    assert "kvm-clock: the kernel does not list the TSC as stable" in finding["text"]
    assert "dmesg" in commands(finding)[0]
