"""tare record checks what it is to record before it spends seconds on a calibration."""

import os
from pathlib import Path

import pytest


@pytest.mark.parametrize("others", [[], [os.getpid()]], ids=["alone", "second"])
def test_a_process_that_does_not_exist_is_refused_before_calibrating(run, tmp_path, others):
    absent = int(Path("/proc/sys/kernel/pid_max").read_text())  # ids stay below it
    pids = ",".join(map(str, [*others, absent]))
    result = run("record", "-p", pids, status=1, XDG_CACHE_HOME=str(tmp_path / "cache"))
    assert result.stderr == f"tare: there is no process {absent}. It may have ended.\n"
    assert list(tmp_path.iterdir()) == []
