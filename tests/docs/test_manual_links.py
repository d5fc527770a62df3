"""What the manual points to exists, and so does what points to the manual."""

import re

import pytest
from manual import PAGES, ROOT

ALL_PAGES = [*PAGES, ROOT / "ARCHITECTURE.md"]
SOURCE_FOLDERS = ("cli", "cmake", "examples", "include", "papi", "python", "src", "tools")
GUIDE_FOLDERS = (*SOURCE_FOLDERS, "docs", "hooks", "rust", "tests")


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """The names that GitHub gives to the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    found = re.findall(r'(?:\]\(|src=")([^)"]+)', prose(page))
    return [link for link in found if "://" not in link]


def source_text(*folders):
    files = (path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file())
    return "\n".join(path.read_text(errors="replace") for path in files if path.suffix != ".pyc")


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    for link in links(page):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    readme, *others = ALL_PAGES
    assert set(others) <= {ROOT / link for link in links(readme)}


def test_pages_that_the_sources_name_exist():
    named = set(re.findall(r"\bdocs/[\w-]+\.md", source_text(*SOURCE_FOLDERS)))
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("name", ["ARCHITECTURE.md", "CONTRIBUTING.md"])
def test_files_that_the_guides_name_exist(name):
    """A name may leave out the folders before it, as under the heading "In `src/counters/`"."""
    tree = [*ROOT.iterdir(), *(path for top in GUIDE_FOLDERS for path in (ROOT / top).rglob("*"))]
    paths = [f"{path}/" if path.is_dir() else str(path) for path in tree]
    named = re.findall(r"`([a-z][a-z0-9_./-]*(?:/|\.(?:c|h|cpp|py|def|md)))`", prose(ROOT / name))
    assert len(named) > 20
    assert [file for file in named if not any(path.endswith(f"/{file}") for path in paths)] == []


def test_every_json_format_is_described():
    written = set(re.findall(r'(?:"format", |document\()"(tare-[\w-]+)"', source_text("cli")))
    assert written
    assert written <= set(re.findall(r"`([\w-]+)`", (ROOT / "docs/formats.md").read_text()))
