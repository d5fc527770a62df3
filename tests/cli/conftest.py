"""The command, other circumstances in which to run it, and perf to compare it with."""

import os
import platform
import shutil
import subprocess
from pathlib import Path

import pytest
from region_files import Tare

CANNOT_SIMULATE = 77


@pytest.fixture
def run(tare, tmp_path):
    return Tare(tare, tmp_path)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def own_folders(cache, tmp_path, monkeypatch):
    """A working folder for the test, and stored calibrations for its module."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def marked(root, compile_c):
    return compile_c(root / "tests/cli/marked.c", "marked")


@pytest.fixture(scope="session")
def perf():
    """The path of a working perf."""
    path = shutil.which("perf")
    if not path or subprocess.run([path, "version"], capture_output=True, check=False).returncode:
        pytest.skip("perf is not installed")
    return path


@pytest.fixture(scope="session")
def miscounting(root):
    """Runs the command on a simulated PMU that is 16 times too high after one start, or 0: all."""
    if platform.machine() != "x86_64":
        pytest.skip("the simulated PMU runs x86-64 code")

    def run(*words, start):
        result = subprocess.run(
            [root / "build/native/bin/tare_on_sim", *words],
            capture_output=True,
            text=True,
            check=False,
            env=os.environ | {"SIM_16X_AT_START": str(start)},
        )
        if result.returncode == CANNOT_SIMULATE:
            pytest.skip("this host lets every program use rdpmc, so it cannot be simulated")
        return result

    return run


@pytest.fixture(scope="session")
def filtered(tare, compile_c):
    """Runs the command under a seccomp filter that fails perf_event_open with an errno."""
    wrapper = compile_c(Path(__file__).parent / "programs/filtered.c", "filtered")
    return lambda error, *words: subprocess.run(
        [wrapper, str(error), tare, *words], capture_output=True, text=True, check=False
    )
