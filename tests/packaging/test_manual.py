"""The installed manual pages render cleanly, and leave out nothing that their sources say."""

import os
import re
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("man"), reason="man is not installed")


def output(*command, **variables):
    environment = os.environ | {"LC_ALL": "C.UTF-8", "MANWIDTH": "80"} | variables
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert result.stderr == ""
    return result.stdout


def words(text):
    return " ".join(re.findall(r"\w+", text))


@pytest.fixture(scope="module")
def manual(stage):
    return stage / "share/man"


@pytest.fixture(scope="module")
def pages(manual):
    """The text of each page by its file's name, rendered with every warning on."""
    paths = [path for path in manual.glob("man?/*") if not path.read_text().startswith(".so ")]
    return {path.name: output("man", "--warnings=w", "-l", path) for path in paths}


def test_pages_break_no_name(pages):
    lines = [line for text in pages.values() for line in text.splitlines()]
    assert [line for line in lines if line.endswith("\N{HYPHEN}")] == []


def test_every_command_has_its_help_in_a_page(tare, pages):
    commands = re.findall(r"^  (\w+)  ", output(tare, "--help"), re.MULTILINE)
    assert "stat" in commands
    for command in commands:
        assert f"tare-{command}(1)" in pages["tare.1"]
        page = words(pages[f"tare-{command}.1"])
        for line in output(tare, command, "--help").replace("usage:", "").splitlines():
            assert words(line) in page


def test_every_exported_function_has_a_page_that_declares_it(stage, manual, pages):
    symbols = output("nm", "-D", "--defined-only", stage / "lib/libtare.so")
    functions = [*re.findall(r" T (\w+)", symbols), "tare_tag_begin"]
    assert "tare_open" in functions
    paths = output("man", "-M", manual, "-w", "3", *functions).split("\n")[:-1]
    for function, path in zip(functions, paths, strict=True):
        assert re.search(rf"[ *]{function}\([^)]+\);", pages[os.path.basename(path)])


def test_every_comment_of_the_headers_is_in_a_page(stage, pages):
    text = words(" ".join(pages.values())).lower()
    for header in stage.glob("include/tare/*.h"):
        if header.name != "fast_read.h":
            for comment in re.findall(r"/\*.*?\*/", header.read_text(), re.DOTALL):
                assert words(comment).lower() in text


def test_the_cpp_header_has_a_page_with_its_public_members(manual, pages):
    assert output("man", "-M", manual, "-w", "tare.hpp").strip().endswith("tare-cpp.3")
    page = " ".join(pages["tare-cpp.3"].split())
    for expected in [
        "class tare::Error",
        "explicit Set(const std::string &events, uint64_t flags = 0);",
        "int read(int64_t *values);",
        "Counts stop();",
        "int begin() const noexcept;",
        "template <typename Name> explicit ScopedRegion(Name &&name) noexcept;",
        "TARE_SCOPED_REGION(name) Marks the rest of the scope.",
    ]:
        assert expected in page.replace("( ", "(")
    assert not re.search(r"\b(set_|check|with_flags)\b", page)


def test_apropos_can_index_every_page(manual):
    assert "parse failed" not in output("lexgrog", *manual.glob("man?/tare-*"))
