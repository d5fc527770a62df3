"""Drives cargo. Every build shares build/rust with tools/lint."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from commands import must

ROOT = Path(__file__).resolve().parents[2]
TARGET = ROOT / "build" / "rust"
LEAST_VERSION = [1, 86]  # Criterion's


@pytest.fixture(scope="session")
def cargo():
    """Runs cargo in a folder, the crate's unless given, and returns its output."""
    if not shutil.which("cargo"):
        pytest.skip("cargo is not installed; run `tools/setup rust`")
    version = subprocess.run(["cargo", "-V"], capture_output=True, text=True, check=False).stdout
    if [int(part) for part in re.findall(r"\d+", version)[:2]] < LEAST_VERSION:
        pytest.skip(f"the crate's tests need Rust 1.86, and this is {version.strip() or 'none'}")

    def run(*arguments, cwd=ROOT / "rust", **settings):
        environment = {**os.environ, "CARGO_TARGET_DIR": TARGET, **settings}
        return must("cargo", *arguments, cwd=cwd, env=environment)

    return run
