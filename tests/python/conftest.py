"""Installs the Python package as its users do, in environments outside the checkout.

The sources are compiled once, by `pip install git+file://...`. The wheel that pip builds on the way
is what the tests of wheels install. Test files run as separate processes, and share that work
through a folder that lasts until the sources change.
"""

import fcntl
import hashlib
import importlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from commands import must

ROOT = Path(__file__).resolve().parents[2]
STATE = ROOT / "build" / "python"
# The command is compiled without optimisation, which takes half the time. The library and the
# module keep theirs.
QUICKLY = "--config-settings=cmake.define.CMAKE_CXX_FLAGS_RELEASE=-O0"


class Environment:
    """A virtual environment. Its commands run with nothing else on PATH, so with no compiler."""

    def __init__(self, folder):
        self.folder = folder
        self.bin = folder / "bin"

    @property
    def packages(self):
        return next(self.folder.glob("lib/python*/site-packages"))

    def run(self, *command, status=0, env=(), cwd=None):
        done = subprocess.run(
            command,
            env={"PATH": str(self.bin), "HOME": str(self.folder), **dict(env)},
            cwd=cwd or self.folder,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def python(self, code, *arguments, **options):
        return self.run("python", "-c", code, *arguments, **options)


def source_files():
    listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", ":!tests", ":!bench"]
    names = must("git", "-C", ROOT, *listing).split("\0")
    return [Path(name) for name in sorted(names) if (ROOT / name).is_file()]


def commit_sources(repository):
    """Commits the files as they are now, so that changes are tested before they are committed."""
    for path in source_files():
        (repository / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, repository / path)
    clean = {"PATH": os.environ["PATH"]}
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Sources"]):
        must(*git, *arguments, env=clean)
    return must(*git, "rev-parse", "HEAD", env=clean).strip()


def install(folder):
    # For a URL with a commit, pip keeps the wheel in its cache.
    url = f"git+file://localhost{folder / 'source'}@{commit_sources(folder / 'source')}"
    must(sys.executable, "-m", "venv", folder / "git")
    must(sys.executable, "-m", "venv", "--without-pip", folder / "wheel")
    (folder / "tmp").mkdir()
    pip = [folder / "git/bin/python", "-m", "pip", "--cache-dir", folder / "cache"]
    building = {
        "CMAKE_BUILD_PARALLEL_LEVEL": str(len(os.sched_getaffinity(0))),
        **os.environ,
        "TMPDIR": str(folder / "tmp"),
        "CCACHE_BASEDIR": str(folder / "tmp"),
        "CCACHE_NOHASHDIR": "1",
    }
    must(*pip, "install", "--no-compile", QUICKLY, f"tare-pmc[plot] @ {url}", env=building)
    (wheel,) = folder.glob("cache/wheels/**/tare_pmc-*.whl")
    shutil.copy(wheel, folder)
    into_bare = [pip[0], "-m", "pip", "--python", folder / "wheel/bin/python"]
    must(*into_bare, "install", "--no-index", wheel, env={"PATH": str(folder / "wheel/bin")})
    shutil.rmtree(folder / "cache")


@pytest.fixture(scope="session")
def installed():
    """A folder with source/, the wheel, and the environments git/ and wheel/."""
    digest = hashlib.sha256(sys.version.encode() + Path(__file__).read_bytes())
    for path in source_files():
        digest.update(bytes(path) + b"\0" + (ROOT / path).read_bytes())
    STATE.mkdir(parents=True, exist_ok=True)
    note = STATE / "installed.json"
    with (STATE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        known = json.loads(note.read_text()) if note.exists() else {}
        if known.get("digest") == digest.hexdigest() and Path(known["folder"]).is_dir():
            return Path(known["folder"])
        if known:
            shutil.rmtree(known["folder"], ignore_errors=True)
        folder = tempfile.mkdtemp(prefix="tare-python-")
        note.write_text(json.dumps({"folder": folder}))
        install(Path(folder))
        note.write_text(json.dumps({"folder": folder, "digest": digest.hexdigest()}))
        return Path(folder)


@pytest.fixture(scope="session")
def from_git(installed):
    """Installed from a git URL, with the plot extra."""
    return Environment(installed / "git")


@pytest.fixture(scope="session")
def from_wheel(installed):
    """Installed from the wheel, with nothing else."""
    return Environment(installed / "wheel")


@pytest.fixture(scope="session")
def tare(from_git):
    """The installed module, loaded into this process."""
    sys.path.insert(0, str(from_git.packages))
    return importlib.import_module("tare")
