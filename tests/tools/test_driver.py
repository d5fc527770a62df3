"""The test driver counts single cases, and never takes a broken program for a passing one."""

import importlib
import os
import subprocess

import pytest

SAMPLE = """
#include <gtest/gtest.h>
TEST(Good, Passes) {}
TEST(Good, Skips) { GTEST_SKIP() << "needs a wombat"; }
TEST(Good, DISABLED_Waits) {}
TEST(Bad, FailsTwice) { EXPECT_EQ(1, 2); EXPECT_EQ(3, 4); }
TEST(Bad, Crashes) { abort(); }
TEST(Bad, Quits) { exit(0); }
TEST(Bad, FailsAtExit) { atexit([] { _exit(23); }); }
TEST(Bad, Hangs) { pause(); }
"""


@pytest.fixture
def driver(root, monkeypatch):
    monkeypatch.syspath_prepend(root / "tools")
    return importlib.import_module("run_tests")


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    program = tmp_path_factory.mktemp("sample") / "sample"
    command = ["c++", "-xc++", "-", "-o", program, "-lgtest_main", "-lgtest", "-pthread"]
    subprocess.run(command, input=SAMPLE, text=True, check=True)
    return program


@pytest.fixture
def summarise(driver, sample, tmp_path):
    def run(pattern):
        command = [sample, f"--gtest_filter={pattern}"]
        return driver.summary(driver.run_program(command, "--gtest_output=xml:", tmp_path / "log"))

    return run


@pytest.mark.parametrize(
    ("pattern", "shown", "totals"),
    [
        ("Good.*", "SKIPPED Good.Skips: needs a wombat", "1 passed, 0 failed, 2 skipped"),
        ("Bad.FailsTwice", "FAILED Bad.FailsTwice", "0 passed, 1 failed, 0 skipped"),
        ("Bad.Crashes", "signal 6", "0 passed, 1 failed, 0 skipped"),
        ("Bad.Quits", "before it wrote its report", "0 passed, 1 failed, 0 skipped"),
        ("Bad.FailsAtExit", "status 23", "1 passed, 1 failed, 0 skipped"),
        ("Absent.*", "ran no tests", "0 passed, 1 failed, 0 skipped"),
    ],
)
def test_counts_a_googletest_program(summarise, pattern, shown, totals):
    text = summarise(pattern)
    assert shown in text
    assert text.splitlines()[-1] == totals


def test_a_program_that_hangs_has_failed(driver, summarise, monkeypatch):
    monkeypatch.setattr(driver, "TIME_LIMIT", 1)
    text = summarise("Bad.Hangs")
    assert "still running after 1 s" in text
    assert text.endswith("0 passed, 1 failed, 0 skipped")


def test_a_machine_that_does_not_boot_has_failed(driver, tmp_path, monkeypatch):
    monkeypatch.setitem(os.environ, "TARE_GUEST_CPU", "no-such-model")
    cases = driver.run_in_guest(driver.ARM64, tmp_path, ["test_any"], "1", tmp_path / "log")
    text = driver.summary(cases)
    assert "did not boot" in text
    assert text.endswith("0 passed, 1 failed, 0 skipped")
