"""The program that these tests probe."""

from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shapes(compile_c):
    return compile_c(Path(__file__).parent / "shapes.c", "shapes")
