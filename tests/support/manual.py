"""Finds the fenced examples of README.md, CONTRIBUTING.md and docs/."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def each_example(language):
    cases = {f"{p.name}-{i}": e for p in PAGES for i, e in enumerate(examples(p, language), 1)}
    return pytest.mark.parametrize("code", cases.values(), ids=cases)
