"""Recording, planning and calibrating by PEBS and IBS, on emulated x86 PMUs."""

import json
import os
import subprocess
from pathlib import Path

import pytest

# Some tests choose their machine as they run, which would hide from the runner that they boot one.
pytestmark = pytest.mark.usefixtures("x86_guest")

WORK = Path(__file__).parent / "programs/x86_work.c"

# `keep NAME COMMAND...` saves its output, and the kernel's limit on samples afterwards.
PRELUDE = """
export XDG_CACHE_HOME=/tmp/cache LD_LIBRARY_PATH=/opt/tare/lib
limit=/proc/sys/kernel/perf_event_max_sample_rate
keep() { n=$1; shift; "$@" >/out/$n 2>/out/$n.err; cat $limit >/out/$n.limit; }
as_user() { su user -c "LD_LIBRARY_PATH=$LD_LIBRARY_PATH $*"; }
slowest() {
  name=$1-$2 kind=$2; shift 2
  tare record -f -c 100000 --json "$@" ./x86_work $kind 2>/out/$name.summary
  keep $name tare report tare.rec --slowest 3 --json
}
both() { by=$1; shift; slowest $by tags --tag "$@"; slowest $by marks --tag "$@"; }
calibrate() {
  keep batched tare calibrate --json
  keep unbatched tare calibrate --json --unbatched
}
"""

# A plan takes the median of three runs, as the kernel's own chores can add 3 ms to one.
# It leaves out the recorder's waking for each batch, which alone is 2% at a period of 20,000.
ON_SKYLAKE = """
calibrate
keep record tare record -f ./x86_work exit 200000000
keep hurried tare record -f -c 20000 ./x86_work exit
keep plan-batched tare plan -c 30000 --batch 100 --verify -r 3 --json ./x86_work exit 40000000
keep plan-unbatched tare plan -c 20000 --verify -r 3 --json ./x86_work exit 40000000
keep tuning tare plan --tune-buffer --json ./x86_work exit 1000000
keep doctor tare doctor --json
slowest untagged marks --batch 100
both batched --batch 100
keep chains tare record -f -g ./x86_work exit
keep tags tare record -f --tag -F 5000 ./x86_work exit
both pebs -e cycles
both timer -e cpu-clock
echo 1000 >$limit
keep lowered tare calibrate --json --unbatched
"""

ON_ZEN = """
keep doctor tare doctor --json
keep user-doctor as_user tare doctor --json
keep plan-ibs tare plan -e ibs_op// -b 8 --verify -r 3 --json ./x86_work exit 40000000
both ibs
both overflow -e cycles:H
"""

# The recorder has a CPU of its own, or each of its turns would empty the batch.
LEAVING = """
leave='-f -c 1000000 taskset 1 ./x86_work leave'
taskset 2 tare record -o cpus.rec $leave
taskset 2 tare record -o threads.rec --per-thread $leave
chmod -R a+rX /tmp/cache
as_user XDG_CACHE_HOME=/tmp/cache taskset 2 tare record -o user.rec $leave
for at in cpus threads user; do keep $at tare report $at.rec --json; done
"""


class Outputs:
    def __init__(self, folder):
        self.folder = folder

    def __getitem__(self, name):
        text = (self.folder / name).read_text()
        assert text, (self.folder / f"{name}.err").read_text()
        return json.loads(text.splitlines()[-1] if name.endswith(".summary") else text)

    def precision(self, name):
        (finding,) = (row for row in self[name]["findings"] if row["topic"] == "precise-sampling")
        return finding["verdict"], finding["text"]


@pytest.fixture(scope="module")
def boot(x86_guest, compile_c, tmp_path_factory):
    def library(name):
        return compile_c(WORK, f"{name}.so", flags=["-shared", "-fPIC", f"-DLIBRARY={name}"])

    probe = [os.environ.get("CC", "cc"), "-ffixed-r15", "-fsyntax-only", "-xc", os.devnull]
    if subprocess.run(probe, capture_output=True, check=False).returncode:
        pytest.skip("this compiler cannot set r15 aside")
    files = [compile_c(WORK, "x86_work", flags=["-ffixed-r15"]), *map(library, ["first", "second"])]

    def run(machine, script, **settings):
        out = tmp_path_factory.mktemp(machine)
        result = x86_guest(machine)(PRELUDE + script, files, out=out, **settings)
        assert result.returncode == 0, result.stdout + result.stderr
        return Outputs(out)

    return run


@pytest.fixture(scope="module")
def skylake(boot):
    return boot("skylake-6.1", ON_SKYLAKE)


@pytest.fixture(scope="module")
def zen(boot):
    return boot("zen2-6.1", ON_ZEN)


def test_the_kernels_limit_on_samples_stays_as_it_was(skylake, zen):
    names = ["batched", "unbatched", "record", "hurried", "plan-batched", "tuning", "doctor"]
    names += ["chains", "tags"]
    assert [skylake[f"{name}.limit"] for name in names] == [100_000] * len(names)
    assert "by batched PEBS" in (skylake.folder / "record.err").read_text()
    assert zen["ibs-marks.limit"] == 100_000


def test_calibration_finds_the_same_under_a_low_limit(skylake):
    lowered = skylake["lowered"]
    assert lowered["kept"]
    assert lowered["alpha_ns"] == pytest.approx(skylake["unbatched"]["alpha_ns"], rel=0.02)


def test_calibration_finds_what_a_record_costs(boot, skylake):
    dearer = boot("skylake-6.1", "calibrate", options=["--pebs-ns", "1000"])
    for name, mechanism in (("batched", "batched PEBS"), ("unbatched", "PEBS")):
        assert (dearer[name]["sampling"]["mechanism"], dearer[name]["kept"]) == (mechanism, True)
        difference = dearer[name]["alpha_ns"] - skylake[name]["alpha_ns"]
        assert difference == pytest.approx(1000 - 232, rel=0.03)


@pytest.mark.parametrize(
    ("machine", "name", "mechanism"),
    [
        ("skylake", "batched", "batched PEBS"),
        ("skylake", "unbatched", "PEBS"),
        ("zen", "ibs", "IBS"),
    ],
)
def test_the_time_is_predicted_within_two_percent(request, machine, name, mechanism):
    plan = request.getfixturevalue(machine)[f"plan-{name}"]
    assert plan["sampling"]["mechanism"] == mechanism
    assert plan["measured_ns"] > 1.06 * plan["base_ns"]
    assert abs(plan["error"]) < 0.02


def test_tuning_tries_sizes_of_batch(skylake):
    batches = {row["batch"] for row in skylake["tuning"]["tuning"]["runs"]}
    assert sorted(batches) == [0, 6, 25, 51, 102]


@pytest.mark.parametrize(
    ("machine", "name", "mechanism"),
    [
        ("skylake", "untagged-marks", "batched PEBS"),
        *(
            (machine, f"{name}-{kind}", mechanism)
            for kind in ("tags", "marks")
            for machine, name, mechanism in [
                ("skylake", "batched", "batched PEBS"),
                ("skylake", "pebs", "PEBS"),
                ("skylake", "timer", "timer"),
                ("zen", "ibs", "IBS"),
                ("zen", "overflow", "overflow"),
            ]
        ),
    ],
)
def test_a_slow_system_call_is_blamed_on_its_caller(request, machine, name, mechanism):
    outputs = request.getfixturevalue(machine)
    assert outputs[f"{name}.summary"]["sampling"]["mechanism"] == mechanism
    blamed = {row["id"]: row["function"] for row in outputs[name]["requests"]}
    assert blamed == {100: "read_zeros", 200: "slow_in_user", 300: "read_zeros"}
    assert {row["cause"] for row in outputs[name]["requests"]} == {"cpu"}


def test_the_doctor_tries_precise_sampling(skylake, zen):
    assert skylake.precision("doctor")[0] == "ok"
    verdict, text = zen.precision("doctor")
    assert verdict == "ok" and "by IBS" in text
    verdict, text = zen.precision("user-doctor")
    assert verdict == "limited" and "only whole CPUs" in text


def test_a_batch_is_named_by_the_code_that_was_there(boot):
    outputs = boot("icelake-6.12", LEAVING, cpus=2)
    for name in ("cpus", "threads", "user"):
        samples = {row["function"]: row["samples"] for row in outputs[name]["functions"]}
        loops = ["first", "second", "before_thread_exit", "before_exec", "before_exit"]
        assert [samples.get(loop, 0) for loop in loops] == pytest.approx([10] * 5, abs=1), name
