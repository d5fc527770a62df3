"""Kinds and `--count`, from a program's marks to the report."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent / "programs/stalling.c"

ON_SKYLAKE = """
export XDG_CACHE_HOME=/tmp/cache LD_LIBRARY_PATH=/opt/tare/lib
tare record -b 5 --count instructions,cycles,cache-misses ./stalling 4000 2>/out/summary &&
  tare report tare.rec --slowest 4000 --json >/out/report.json
tare record -o no.rec -c 1000000 --count r1,r2,r3,r4,r5 touch ran 2>/out/refusal
test ! -e ran
"""


@pytest.fixture(scope="module")
def own_cache(tmp_path_factory):
    """An environment for the recorder alone, as the emulator is kept in the same cache."""
    return os.environ | {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}


@pytest.fixture(scope="module")
def stalling(compile_c):
    return compile_c(SOURCE, "stalling")


def test_a_running_program_counts_until_the_recording_ends(tare, stalling, own_cache, tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([stalling], **pipes) as server:

        def serve():
            print(file=server.stdin, flush=True)
            return int(server.stdout.readline())

        assert serve() == 0
        words = ["record", "-F", "100", "-p", str(server.pid), "--count", "task-clock"]
        with subprocess.Popen([tare, *words], cwd=tmp_path, env=own_cache) as recorder:
            while serve() == 0:
                assert recorder.poll() is None
            assert serve() == 1
            recorder.send_signal(signal.SIGINT)
        assert serve() == 0

    words = ["report", tmp_path / "tare.rec", "--slowest", "100000", "--json"]
    requests = json.loads(subprocess.check_output([tare, *words]))["requests"]
    assert len(requests) >= 10
    for request in requests:
        assert request["kind"] == ("GET" if request["id"] % 3 else "SCAN")
        assert request["counts"]["task-clock"] > 0


def test_bad_events_are_refused_before_the_program_starts(tare, own_cache, tmp_path):
    words = ["record", "-F", "100", "--count", "task-clock,page-fualts", "touch", "ran"]
    done = subprocess.run(
        [tare, *words], cwd=tmp_path, env=own_cache, capture_output=True, text=True, check=False
    )
    assert done.returncode != 0
    assert "Did you mean page-faults?" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_stalls_are_told_from_more_work(x86_guest, stalling, tmp_path):
    result = x86_guest("skylake-6.1")(ON_SKYLAKE, [stalling], out=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "too few counters" in (tmp_path / "refusal").read_text()
    requests = json.loads((tmp_path / "report.json").read_text())["requests"]
    for ending, cause in ((17, "stalled"), (42, "cpu")):
        planted = [each for each in requests if each["id"] % 100 == ending]
        # A cycle takes a nanosecond. The recorder shares the one CPU, and rightly gets some blame.
        causes = [r["cause"] for r in planted if r["latency_ns"] < 1.5 * r["counts"]["cycles"]]
        print(f"{causes.count(cause)} of {len(causes)} planted requests are {cause} (emulated)")
        assert len(planted) == 40
        assert len(causes) >= 30
        assert causes.count(cause) >= 0.95 * len(causes), (tmp_path / "summary").read_text()
