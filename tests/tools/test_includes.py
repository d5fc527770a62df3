"""No includes run in a circle, among files or among folders."""

import re
from graphlib import CycleError
from pathlib import Path

import pytest
from layers import in_order_of_use

PRODUCT = ["src", "include", "cli", "papi", "hooks", "python"]
PUBLIC_HEADERS = ["include", "papi/include"]
SUFFIXES = {".c", ".h", ".cpp", ".hpp", ".def"}
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])(.+?)[>"]', re.MULTILINE)


def includes_under(root):
    """Gives each (file, included file), and the names in quotes that are no file of the tree."""
    pairs, unknown = set(), set()
    for top in PRODUCT:
        for file in (root / top).rglob("*"):
            if file.suffix not in SUFFIXES:
                continue
            for bracket, name in INCLUDE.findall(file.read_text()):
                folders = [file.parent, root / top] if bracket == '"' else []
                folders += [root / folder for folder in PUBLIC_HEADERS]
                found = [folder / name for folder in folders if (folder / name).is_file()]
                if found:
                    pairs.add((file.relative_to(root), found[0].resolve().relative_to(root)))
                elif bracket == '"':
                    unknown.add(name)
    return pairs, unknown


def module_of(file):
    """A header counts as one with the code behind it. For tare.h, fast_read.h has that code."""
    if file == Path("include/tare/fast_read.h"):
        return Path("include/tare/tare")
    return file if file.suffix == ".hpp" else file.with_suffix("")


def folder_of(file):
    return file.parent


def cycle_among(pairs, unit_of):
    uses = {}
    for user, used in pairs:
        if unit_of(user) != unit_of(used):
            uses.setdefault(unit_of(user), set()).add(unit_of(used))
    try:
        in_order_of_use(uses)
    except CycleError as error:
        return {str(unit) for unit in error.args[1]}
    return None


@pytest.mark.parametrize("unit_of", [module_of, folder_of])
def test_includes_form_no_cycle(root, unit_of):
    pairs, _ = includes_under(root.resolve())
    assert cycle_among(pairs, unit_of) is None


def test_no_include_is_overlooked(root):
    pairs, unknown = includes_under(root.resolve())
    assert {user.parts[0] for user, _ in pairs} == set(PRODUCT)
    # The build writes the first. LIKWID's header finds the second only once it is installed.
    assert unknown == {"event_tables.inc", "../tare/region.h"}


def test_cycles_are_found(tmp_path):
    includes = {
        "src/a/one.c": '"b/two.h"',
        "src/a/one.h": "<stddef.h>",
        "src/b/two.h": '"three.def"',
        "src/b/three.def": "<tare/four.hpp>",
        "include/tare/four.hpp": '"../../src/a/one.h"',
    }
    for name, included in includes.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"#include {included}\n")
    pairs, _ = includes_under(tmp_path.resolve())
    modules = {"src/a/one", "src/b/two", "src/b/three", "include/tare/four.hpp"}
    assert cycle_among(pairs, module_of) == modules
    assert cycle_among(pairs, folder_of) == {"src/a", "src/b", "include/tare"}
