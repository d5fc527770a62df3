"""A recording that is too large for the memory at hand."""

import subprocess

import pytest


@pytest.fixture
def large(script):
    script.run(1, "usual")
    script.lines += (script.lines[-1:] * 1000 + ["\n"]) * 500
    return script.write()


def names_the_size_and_the_remedy(message, recording):
    size = f"is {recording.stat().st_size / 1e6:.1f} MB, and its report does not fit"
    return size in message and "lower --budget" in message


@pytest.mark.not_sanitized("ASan cannot start under a limit on memory")
def test_under_a_resource_limit(tare, run, large):
    command = ["sh", "-c", 'ulimit -d 8000 && exec "$0" report "$1"', tare, large]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert names_the_size_and_the_remedy(result.stderr, large), result.stderr
    assert run.json("report", large)["recording"]["samples"] == 500_001


def test_in_a_control_group_it_stops_before_it_is_killed(guest, large):
    result = guest(
        """mount -t cgroup2 none /sys/fs/cgroup; cd /sys/fs/cgroup
        echo +memory >cgroup.subtree_control && mkdir job && echo 16M >job/memory.max &&
        echo $$ >job/cgroup.procs && tare report /work/tare.rec""",
        files=[large],
    )
    assert result.returncode == 1
    assert names_the_size_and_the_remedy(result.stdout + result.stderr, large), result
