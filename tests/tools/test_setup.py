"""tools/setup, on a PATH that holds only stand-ins for the package manager."""

import shutil
import subprocess

import pytest

LIBRARY = ["gcc", "libc6-dev", "cmake", "ninja-build"]


@pytest.fixture
def setup(root, tmp_path):
    """Runs tools/setup with these shell scripts as its only commands; they log to its output."""

    def run(group, commands):
        for name in ("bash", "env"):
            (tmp_path / name).symlink_to(shutil.which(name))
        for name, body in commands.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        return subprocess.run(
            [root / "tools/setup", *group.split()],
            env={"PATH": str(tmp_path)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )

    return run


def debian(installed, uid=0):
    return {
        "dpkg-query": f'case " {" ".join(installed)} " in *" $4 "*) echo installed ;; esac',
        "apt-get": 'echo "RAN apt-get $*" >&2',
        "id": f"echo {uid}",
    }


def test_does_nothing_when_nothing_is_lacking(setup):
    result = setup("library", debian(LIBRARY))
    assert (result.returncode, result.stdout) == (0, "")


def test_installs_only_what_is_lacking(setup):
    result = setup("library", debian(["gcc", "libc6-dev", "cmake"]))
    assert result.returncode == 0
    assert result.stdout.endswith("install -y --no-install-recommends ninja-build\n")


def test_shows_the_packages_before_sudo(setup):
    commands = debian(["gcc", "libc6-dev"], uid=1000) | {"sudo": 'echo "RAN sudo" >&2; "$@"'}
    result = setup("library", commands)
    assert result.returncode == 0
    assert result.stdout.index("cmake ninja-build") < result.stdout.index("RAN sudo")


def test_gives_the_command_when_there_is_no_sudo(setup):
    result = setup("library", debian(["gcc", "libc6-dev"], uid=1000))
    assert result.returncode == 1
    assert "apt-get install cmake ninja-build" in result.stdout
    assert "RAN" not in result.stdout


def test_fails_when_the_installation_does(setup):
    result = setup("library", debian([]) | {"apt-get": "exit 100"})
    assert result.returncode == 1
    assert "The installation failed" in result.stdout


def test_names_what_another_distribution_lacks(setup):
    result = setup("library", {"cc": "exit 0", "cmake": "exit 0"})
    assert result.returncode == 1
    assert result.stdout.splitlines()[1:] == ["  ninja (in Debian's ninja-build)"]


def test_accepts_another_distribution_that_has_everything(setup):
    result = setup("library", {"cc": "exit 0", "cmake": "exit 0", "ninja": "exit 0"})
    assert (result.returncode, result.stdout) == (0, "")


def test_refuses_an_unknown_group(setup):
    result = setup("librar", debian([]))
    assert result.returncode == 1
    assert 'no group "librar"' in result.stdout


def test_a_check_names_the_packages_and_installs_nothing(setup):
    result = setup("--check library", debian(["gcc", "libc6-dev"]))
    assert (result.returncode, result.stdout) == (1, "cmake ninja-build\n")
