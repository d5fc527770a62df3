"""tare record, plan and calibrate: natively by timer, and on the emulated PMU."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from calibrations import store_calibration

PROGRAMS = Path(__file__).parent / "programs/sampled.c"

# Prints what a recording holds: its ending, then the samples and the requests in it.
READER = r"""
#include <stdio.h>
#include <tare/recording.h>
int main(int count, char **words) {
  struct tare_recording *recording;
  const struct tare_record *record;
  long samples = 0, requests = 0;
  if (count < 2 || tare_recording_open(&recording, words[1]) < 0) return 1;
  while (tare_recording_next(recording, &record) > 0) {
    samples += record->type == TARE_RECORD_SAMPLE;
    requests += record->type == TARE_RECORD_BEGIN;
  }
  printf("%d %ld %ld\n", tare_recording_ending(recording), samples, requests);
  return 0;
}
"""
COMPLETE, CUT_SHORT = 1, 2


@pytest.fixture(scope="module")
def sampled(compile_c):
    return compile_c(PROGRAMS, "sampled")


@pytest.fixture(scope="module")
def contents(compile_c):
    reader = compile_c(READER, "reader")
    return lambda path: tuple(map(int, subprocess.check_output([reader, path]).split()))


@pytest.fixture(scope="module")
def fit(tare, cache):
    return store_calibration(tare, cache)


pytestmark = pytest.mark.usefixtures("own_folders", "fit")


def run(*words, **options):
    return subprocess.run(
        words, capture_output=True, text=True, check=False, timeout=120, **options
    )


def record(tare, *words):
    result = run(tare, "record", "--json", "--force", *words)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stderr.splitlines()[-1])


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_grown_to(size):
    return lambda: os.path.exists("tare.rec") and os.path.getsize("tare.rec") > size


def start(*words, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(words, text=True, **pipes, **options)


def test_a_recording_holds_what_the_summary_says(tare, sampled, contents):
    summary = record(tare, "-b", "20", "--", sampled, "requests", "30")
    assert contents("tare.rec") == (COMPLETE, summary["samples"], 3000)
    assert summary["samples"] > 0
    assert summary["spent"] > 0
    assert summary["bytes"] == os.path.getsize("tare.rec")


@pytest.mark.parametrize("budget", ["2", "2%", "2.0 %", " +2 "])
def test_a_budget_may_be_typed_in_several_ways(tare, budget):
    assert record(tare, "--budget", budget, "--", "true")["budget"] == 0.02


@pytest.mark.parametrize("budget", ["0", "0%", "-1%", "101", "two", "nan", "1e999", "2%%", "%"])
def test_a_bad_budget_is_refused(tare, budget):
    for command in ("record", "plan"):
        result = run(tare, command, f"--budget={budget}", "--", "touch", "ran")
        assert result.returncode == 2
        assert "--budget" in result.stderr
    assert os.listdir() == []


def test_an_earlier_recording_is_kept_unless_a_new_one_is_asked_for_and_starts(tare, contents):
    Path("tare.rec").write_text("earlier")
    refused = run(tare, "record", "--", "touch", "ran")
    assert refused.returncode == 1
    assert "--force" in refused.stderr
    assert run(tare, "record", "-f", "--", "./absent").returncode == 127
    assert run(tare, "record", "-f", "-e", "cycels", "--", "true").returncode == 1
    assert os.listdir() == ["tare.rec"]
    assert Path("tare.rec").read_text() == "earlier"
    assert run(tare, "record", "-f", "--", "sh", "-c", "exit 7").returncode == 7
    assert contents("tare.rec")[0] == COMPLETE


def test_standard_output_is_refused_as_the_recording(tare):
    refused = run(tare, "record", "-o", "-", "--", "touch", "ran")
    assert refused.returncode == 2
    assert "standard output" in refused.stderr
    assert os.listdir() == []


def test_marks_are_recorded_across_exec_and_fork(tare, sampled):
    summary = record(tare, "--", "sh", "-c", f"{sampled} forked-requests; {sampled} unbalanced")
    assert (summary["requests"], summary["unbalanced_marks"]) == (302, 2)
    assert any("2 marks were unbalanced" in note for note in summary["notes"])


def test_a_full_mark_buffer_is_counted(tare, sampled):
    summary = record(tare, "--mark-buffer", "16", "--", sampled, "tiny-requests", "1")
    assert summary["dropped_marks"] > 0
    assert summary["marks"] + summary["dropped_marks"] == 40_000
    assert any("dropped" in note for note in summary["notes"])


def test_a_running_process_is_recorded_until_it_ends(tare, sampled, contents):
    with start(sampled, "service") as service:
        assert service.stdout.readline() == "ready\n"
        assert record(tare, "-p", str(service.pid), "--duration", "0.2")["elapsed_ns"] >= 2e8
        os.remove("tare.rec")
        with start(tare, "record", "-p", str(service.pid), "-c", "200000") as recorder:
            wait_for(has_grown_to(20_000))
            service.stdin.close()
            assert recorder.wait(60) == 0
    ending, samples, requests = contents("tare.rec")
    assert ending == COMPLETE
    assert min(samples, requests) > 0


def test_the_program_outlives_a_killed_recorder_and_the_recording_opens(tare, sampled, contents):
    with start(tare, "record", "--mark-buffer", "256", "--", sampled, "service") as recorder:
        wait_for(has_grown_to(20_000))
        recorder.kill()
        recorder.wait()
        time.sleep(0.1)
        recorder.stdin.close()
        assert int(recorder.stdout.read().split()[1]) > 0
    ending, _, requests = contents("tare.rec")
    assert ending == CUT_SHORT
    assert requests > 0


def test_a_killed_program_leaves_a_whole_recording(tare, sampled, contents):
    result = run(tare, "record", "--", "sh", "-c", f"{sampled} requests 1; kill -9 $$")
    assert result.returncode == 128 + signal.SIGKILL
    assert contents("tare.rec")[::2] == (COMPLETE, 100)


def test_when_the_file_can_grow_no_more_the_program_runs_on(tare, sampled, contents):
    limit = 100_000
    script = f"{sampled} requests 1; read line; {sampled} flooded-service"
    with start(
        *(tare, "record", "--", "sh", "-c", script),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    ) as recorder:
        wait_for(lambda: has_grown_to(2000)() and contents("tare.rec")[2] == 100)
        print(file=recorder.stdin, flush=True)
        wait_for(has_grown_to(limit - 1))
        output, errors = recorder.communicate()
    assert recorder.returncode == 1
    assert "opens up to its last whole drain" in errors
    assert [int(ns) > 0 for ns in output.split()] == [True, True]
    ending, _, requests = contents("tare.rec")
    assert (ending, os.path.getsize("tare.rec")) == (CUT_SHORT, limit)
    assert requests >= 100


def test_the_recorders_memory_does_not_grow_with_the_recording(tare, sampled):
    # A small buffer bounds what one late drain can hold.
    words = ["-b", "50", "--mark-buffer", "8192", "--", sampled, "flooded-service"]
    with start(tare, "record", *words) as recorder:

        def peak_kib_at(size):
            wait_for(has_grown_to(size))
            status = Path(f"/proc/{recorder.pid}/status").read_text()
            return int(re.search(r"VmHWM:\s*(\d+)", status)[1])

        early = peak_kib_at(200_000)
        assert peak_kib_at(os.path.getsize("tare.rec") + 4_000_000) < early + 1500


def test_a_calibration_is_kept_for_its_layout_and_a_damaged_one_is_made_again(
    tare, fit, cache, monkeypatch
):
    def calibrates(*words):
        said = run(tare, "record", "-f", *words, "--", "true").stderr
        return bool(re.search("calibrated: |cannot calibrate: the machine is too busy", said))

    assert fit["alpha_low_ns"] <= fit["alpha_ns"] <= fit["alpha_high_ns"]
    assert fit["points"][0]["samples"] / fit["points"][0]["elapsed_ns"] * 1e9 < 100_000
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.abspath(shutil.copytree(cache, "own")))
    assert not calibrates()
    assert calibrates("-g")
    for stored in Path("own/tare").iterdir():
        stored.write_bytes(stored.read_bytes()[:-20] + b"x" * 20)
    assert calibrates()


def test_tuning_recommends_options_that_record_takes(tare, sampled):
    result = run(tare, "plan", "-b", "5", "--tune-buffer", "--json", sampled, "arithmetic", "5")
    tuning = json.loads(result.stdout)["tuning"]
    assert len({(row["ring_bytes"], row["watermark_bytes"]) for row in tuning["runs"]}) >= 6
    assert all(row["wakeups"] > 0 and row["bytes_written"] > 0 for row in tuning["runs"])
    record(tare, *tuning["options"].split(), "--", "true")


def test_a_program_that_fails_gives_no_plan(tare):
    result = run(tare, "plan", "--", "sh", "-c", "exit 3")
    assert (result.returncode, result.stdout) == (3, "")


PREDICTED = {"arithmetic": 27, "sorting": 8, "chasing": 22, "formatting": 12, "threads": 10}
BUDGETED = [("rising-cycles", 1, 160), ("rising-cycles", 5, 30), ("requests", 5, 20)]
# Run 1 is the plain one, and run 2 the first setting's. The next seven are disturbed.
DISTURBED = "echo >>/out/runs; case $(wc -l </out/runs) in [3-9]) usleep 100000; esac"
SLOW_AT_FIRST = "[ -e ran ] || usleep 100000; : >ran"


@pytest.fixture(scope="module")
def emulated(guest, compile_c, tmp_path_factory):
    """The files that one boot leaves. Time there is instructions, so it can be tested."""
    steps = [
        "export XDG_CACHE_HOME=/tmp/cache",
        "echo 200000 >/proc/sys/kernel/perf_event_max_sample_rate",
        "tare calibrate -e cycles --json >/out/fit",
        "tare record -f --json -b 0.1 ./sampled tiny-requests 1 2>/out/overspent",
        "tare record -f --json -b 0.01 true 2>/out/short",
        f"tare plan --tune-buffer --json sh -c '{DISTURBED}' >/out/disturbed",
        f"tare plan --verify sh -c '{SLOW_AT_FIRST}' >/out/faster",
    ]
    for name, budget in PREDICTED.items():
        steps.append(f"tare plan -b {budget} --verify -r 3 --json ./sampled {name} 10 >/out/{name}")
    for name, budget, size in BUDGETED:
        command, out = f"./sampled {name} {size}", f"/out/{name}-{budget}"
        steps.append(f"{command} >{out}")
        steps.append(f"tare record -f -b {budget} --user-only {command} >>{out}")
    folder = tmp_path_factory.mktemp("emulated")
    program = compile_c(PROGRAMS, "sampled", arm64=True)
    result = guest(" && ".join(steps), [program], out=folder, timeout=400)
    assert result.returncode == 0, result.stdout + result.stderr
    return lambda name: (folder / name).read_text()


def test_emulated_time_is_linear_in_samples(emulated):
    fit = json.loads(emulated("fit"))
    assert fit["sampling"]["mechanism"] == "overflow"
    assert len(fit["points"]) == 7
    assert fit["r_squared"] >= 0.99


def test_a_budget_that_cannot_be_kept_gives_the_least_that_can(emulated):
    summary = json.loads(emulated("overspent").splitlines()[-1])
    assert summary["least_budget"] > 0.01
    (note,) = (note for note in summary["notes"] if "could not be kept" in note)
    shown = float(re.search(r"about (\d+\.\d\d)%", note)[1])
    assert 0 <= shown - 100 * summary["least_budget"] < 0.011
    assert ("No budget can" in note) == (summary["least_budget"] > 1)


def test_a_short_run_is_not_told_that_it_needs_a_larger_budget(emulated):
    summary = json.loads(emulated("short").splitlines()[-1])
    assert summary["spent"] > summary["budget"]
    notes = " ".join(summary["notes"])
    assert "The run ended before" in notes
    assert "The least" not in notes


def test_tuning_does_not_take_a_disturbance_for_the_effect_of_a_setting(emulated):
    tuning = json.loads(emulated("disturbed"))["tuning"]
    assert tuning["rounds"] == 3
    assert emulated("runs").count("\n") == 1 + 3 * len(tuning["runs"])
    assert tuning["noise_ns"] == pytest.approx(1e8, rel=0.1)
    assert not tuning["times_differ"]


def test_a_sampled_run_that_beats_the_plain_one_is_called_faster(emulated):
    text = emulated("faster")
    assert re.search(r"predicted .*, [\d.]+% slower\n +measured .*, [\d.]+% faster, with", text)
    assert "runs vary" in " ".join(text.split())


@pytest.mark.parametrize("name", PREDICTED)
def test_emulated_time_is_predicted_within_two_percent(emulated, name):
    plan = json.loads(emulated(name))
    assert 0.05 <= plan["measured_ns"] / plan["base_ns"] - 1 <= 0.3
    assert plan["measured_ns"] == pytest.approx(plan["predicted_ns"], rel=0.02)


@pytest.mark.parametrize(("name", "budget"), [case[:2] for case in BUDGETED])
def test_emulated_slowdown_keeps_to_the_budget(emulated, name, budget):
    plain, recorded = map(int, emulated(f"{name}-{budget}").split())
    assert 0.5 <= (recorded / plain - 1) / (budget / 100) <= 1.2


# At 1%, a program that switches much needs several seconds to make up for one burst.
DEMANDING = [("ping-pong", 5, 130), ("thread-requests", 5, 120), ("shell-loop", 5, 400)]
DEMANDING += [("requests", 1, 300)]
PLACES = {"cpus": "", "threads": "--per-thread"}


@pytest.fixture(scope="module")
def demanding(x86_guest, compile_c, tmp_path_factory):
    """Each run waits until the kernel has taken its hooks out of the switches."""
    steps = ["export XDG_CACHE_HOME=/tmp/cache LD_LIBRARY_PATH=/opt/tare/lib", "tare calibrate"]
    for name, budget, size in DEMANDING:
        command = f"./sampled {name} {size}"
        steps.append(f"sleep 2 && {command} >/out/{name}")
        for place, option in PLACES.items():
            record = f"tare record -f --json -b {budget} {option} {command}"
            steps.append(f"sleep 2 && {record} >/out/{name}-{place} 2>&1")
    folder = tmp_path_factory.mktemp("demanding")
    program = compile_c(PROGRAMS, "sampled")
    result = x86_guest("skylake-6.1")(" && ".join(steps), [program], out=folder, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    return lambda name: [json.loads(line) for line in (folder / name).read_text().splitlines()]


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(("name", "budget"), [case[:2] for case in DEMANDING])
def test_emulated_budget_is_a_limit_and_the_summary_is_near_the_truth(
    demanding, name, budget, place
):
    (plain,), (recorded, summary) = demanding(name), demanding(f"{name}-{place}")
    real = recorded / plain - 1
    assert real <= 1.2 * budget / 100
    assert summary["spent"] == pytest.approx(real, rel=1 / 3, abs=0.005)
    assert summary["sampling"]["on_cpus"] == (place == "cpus")
    assert summary["samples"] > 30


@pytest.mark.parametrize("option", ["--ring", "--watermark"])
@pytest.mark.parametrize("size", ["2G", "1025M", "0", "0K", "9" * 30])
def test_a_size_out_of_range_is_told_the_range(tare, tmp_path, option, size):
    command = [tare, "record", option, size, "true"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert f'{option} must be above 0 and at most 1G, not "{size}".' in result.stderr
