"""The x86 tier covers what it claims to, and says what a host lacks for it."""

import os
import platform
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import machines
import pytest

Result = subprocess.CompletedProcess[str]

# dpkg-query's fourth argument is the package.
ALL_INSTALLED = {"dpkg-query": "echo installed"}
TWO_MISSING = {"dpkg-query": "case $4 in meson | libfdt-dev) ;; *) echo installed ;; esac"}
NO_SOURCE = ALL_INSTALLED | {
    "apt-cache": "exit 0",
    "apt-get": 'case "$*" in *" source "*) echo "E: no source here" >&2; exit 100 ;; esac',
}


@pytest.fixture
def run_tier(root: Path, tmp_path: Path) -> Callable[..., Result]:
    """Runs the tier with an empty cache, and with shell scripts in place of these commands."""
    if platform.machine() != "x86_64" or platform.freedesktop_os_release()["ID"] != "debian":
        pytest.skip("the x86 emulator is built only on Debian for x86-64")

    def run(commands: dict[str, str], required: bool = False) -> Result:
        for name, body in commands.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        settings = {
            "PATH": f"{tmp_path}:{os.environ['PATH']}",
            "TARE_CACHE": str(tmp_path / "cache"),
            "TARE_REQUIRE_X86": str(int(required)),
        }
        command = [root / "tools/run_tests.py", "x86", "--reports", tmp_path / "reports"]
        return subprocess.run(
            command, env=os.environ | settings, capture_output=True, text=True, check=False
        )

    return run


@pytest.mark.parametrize(
    ("commands", "cause"),
    [
        (TWO_MISSING, "these packages are missing: meson libfdt-dev."),
        (NO_SOURCE, "cannot fetch the source package qemu of Debian bookworm: E: no source here"),
    ],
    ids=["packages", "source"],
)
def test_a_tier_that_cannot_be_built_is_skipped_unless_required(
    run_tier: Callable[..., Result], commands: dict[str, str], cause: str
) -> None:
    optional = run_tier(commands)
    *_, reason, totals = optional.stdout.splitlines()
    assert (optional.returncode, totals) == (0, "0 passed, 0 failed, 1 skipped")
    assert "the x86 tier was left out" in reason and cause in reason

    required = run_tier(commands, required=True)
    assert required.returncode == 1 and cause in required.stdout
    assert required.stdout.endswith("0 passed, 1 failed, 0 skipped\n")


def test_the_short_choice_has_each_cpu_once_and_both_kernels_and_a_kvm_guest() -> None:
    chosen = machines.x86_machines("each-cpu")
    assert sorted(machine.cpu for machine in chosen) == sorted(machines.X86_CPUS)
    assert {machine.kernel for machine in chosen} == {"6.1", "6.12"}
    assert {machine.like_kvm for machine in chosen} == {False, True}
    assert set(chosen) < set(machines.x86_machines("all"))


def test_an_unknown_machine_is_refused() -> None:
    with pytest.raises(ValueError, match='no x86 machine "zen9"'):
        machines.x86_machines("skylake,zen9")


def test_the_machine_is_the_one_that_was_named(x86_guest: Callable[..., Any]) -> None:
    result = x86_guest("zen4-6.12-kvm")(
        """uname -r; grep -m1 'cpu family' /proc/cpuinfo; dmesg | grep -o 'detected: KVM'
        grep -o 'quiet$' /proc/cmdline; cksum --version | grep -o coreutils; exit 7""",
        options=["--append", "quiet", "--program", "cksum"],
    )
    release, *rest = result.stdout.splitlines()
    assert (result.returncode, release[:5]) == (7, "6.12.")
    assert rest[:4] == ["cpu family\t: 25", "detected: KVM", "quiet", "coreutils"]
