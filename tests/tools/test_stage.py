"""A stage can be moved, and holds the libraries that it needs."""

import re
import shutil
import subprocess

import pytest


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def moved(stage, tmp_path):
    return shutil.copytree(stage, tmp_path / "moved", symlinks=True)


def test_the_command_finds_the_library_after_a_move(moved):
    assert f"{moved}/bin/../lib/libtare.so.0" in run("ldd", moved / "bin/tare")


def test_the_arm64_stage_holds_the_libraries_it_needs(stage_arm64):
    files = [*stage_arm64.glob("bin/*"), *stage_arm64.glob("lib/**/*.so*")]
    needed = set(re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "-d", *files)))
    system = re.compile(r"ld-|lib(c|m|gcc_s|stdc\+\+|pfm)\.so")
    assert "libtare.so.0" in needed
    assert {name for name in needed if not system.match(name)} <= {path.name for path in files}


def test_the_arm64_command_starts(guest):
    result = guest("tare --help")
    assert result.returncode == 0, result.stderr


def test_the_archive_defines_only_public_names(stage):
    listing = run("nm", "--extern-only", "--defined-only", stage / "lib/libtare.a")
    names = [line.split()[2] for line in listing.splitlines() if len(line.split()) == 3]
    assert "tare_open" in names
    assert [name for name in names if not name.startswith("tare_")] == []


def test_the_library_needs_only_libc(stage):
    dynamic = run("readelf", "-d", stage / "lib/libtare.so")
    needed = re.findall(r"\(NEEDED\).*\[(.*?)\.so", dynamic)
    assert {name for name in needed if not name.startswith("ld-")} == {"libc"}
    assert "[libtare.so.0]" in dynamic
    assert "NOW NODELETE" in dynamic
