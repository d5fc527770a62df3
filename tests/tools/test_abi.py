"""tools/abi.py, on copies of the headers with one change planted in each."""

import re
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("abidiff"), reason="abidiff is not installed")

FIRST = "TARE_0.1 { global: tare_*; local: *; };"
BREAKS = {
    "an enumerator's value": ("tare.h", "TARE_SCOPE_CPU = 4", "TARE_SCOPE_CPU = 5"),
    "a lost enumerator": ("tare.h", "TARE_FENCED = 1 << 0,", ""),
    "a 64-bit macro": ("sample.h", "0xa7e5000000000000", "0xa7e6000000000000"),
    "a parameter": ("tare.h", "int path", "long path"),
    "a member's type": ("tare.h", "double coverage;", "int64_t coverage;"),
    "swapped members": ("sample.h", "uint64_t since, count;", "uint64_t count, since;"),
    "a member in the middle": ("tare.h", "int32_t scope;", "int64_t added; int32_t scope;"),
    "a change beside growth": ("tare.h", "uint64_t fallbacks;", "double fallbacks, added;"),
    "a member in old padding": ("sample.h", "register_count;", "register_count, added;"),
    "a longer slot": ("fast_read.h", "uint64_t bias;", "uint64_t bias, added;"),
    "moved slots": ("fast_read.h", "TARE_SLOTS_OFFSET = 64", "TARE_SLOTS_OFFSET = 128"),
    "a longer embedded struct": ("sample.h", "uint64_t time;", "uint64_t time, added;"),
}
ADDITIONS = [
    ("tare.h", r"struct tare_statistics \{[^}]*", r"\g<0> int64_t added;"),
    ("tare.h", r"struct tare_detail \{[^}]*", r"\g<0> int64_t added;"),
    ("sample.h", r"struct tare_gap \{[^}]*", r"\g<0> int64_t added;"),
    ("tare.h", "TARE_SCOPE_CPU = 4", "TARE_SCOPE_CPU = 4, TARE_SCOPE_ADDED = 5"),
    ("tare.h", r"tare_version\(void\);", "\\g<0>\nTARE_API int tare_added(void);"),
]


def library(folder, functions=("tare_one", "tare_two"), versions=FIRST):
    (folder / "library.c").write_text("".join(f"void {name}(void) {{}}" for name in functions))
    (folder / "versions").write_text(versions)
    command = ["cc", "-shared", "-fPIC", "-Wl,--version-script=versions", "library.c", "-olib.so"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "lib.so"


@pytest.fixture(scope="module")
def baseline(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("baseline")
    command = [root / "tools/abi.py", "--update", "--baseline", folder, library(folder)]
    subprocess.run(command, check=True)
    return folder


@pytest.fixture
def check(root, baseline, tmp_path):
    def run(built, *changes):
        include = shutil.copytree(root / "include", tmp_path / "include")
        for name, old, new in changes:
            header = include / "tare" / name
            text, count = re.subn(old, new, header.read_text(), count=1)
            assert count == 1
            header.write_text(text)
        command = [root / "tools/abi.py", "--baseline", baseline, "--include", include, built]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert result.stderr == ""
        return result.returncode, result.stdout

    return run


@pytest.mark.parametrize("change", BREAKS)
def test_a_break_in_the_headers_fails(check, baseline, change):
    status, report = check(baseline / "lib.so", BREAKS[change])
    assert status == 1
    assert "changes summary" in report


def test_additions_pass(check, tmp_path):
    versions = FIRST + "TARE_0.2 { global: tare_added; } TARE_0.1;"
    built = library(tmp_path, ["tare_one", "tare_two", "tare_added"], versions)
    assert check(built, *ADDITIONS) == (0, "")


def test_a_lost_function_fails(check, tmp_path):
    status, report = check(library(tmp_path, ["tare_one"]))
    assert status == 1
    assert "tare_two" in report


def test_a_new_function_needs_a_new_version(check, tmp_path):
    status, report = check(library(tmp_path, ["tare_one", "tare_two", "tare_added"]))
    assert status == 1
    assert "tare_added is new, but has the old version TARE_0.1" in report


def test_a_baseline_holds_no_paths_and_every_function(root, stage, tmp_path):
    command = [root / "tools/abi.py", "--update", "--baseline", tmp_path, stage / "lib/libtare.so"]
    subprocess.run(command, check=True)
    text = (tmp_path / "headers.abi").read_text() + (tmp_path / "libtare.abi").read_text()
    assert "='/" not in text
    symbols = subprocess.check_output(["nm", "-Dj", "--defined-only", command[-1]], text=True)
    functions = [s.partition("@")[0] for s in symbols.split() if s.startswith("tare_")]
    assert "tare_open" in functions
    assert [name for name in functions if f"'function_{name}'" not in text] == []
