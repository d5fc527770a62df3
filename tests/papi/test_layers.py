"""The drop-in's files depend on one another in one direction."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

PAPI = Path(__file__).parents[2] / "papi"
# From the bottom up. The folders of calls are all above these.
LOWER_LAYERS = [PAPI, PAPI / "events", PAPI / "sets"]


def layer(module):
    folder = module.parent
    return LOWER_LAYERS.index(folder) if folder in LOWER_LAYERS else len(LOWER_LAYERS)


def dependencies():
    """For each source with its header, those that it includes or whose PAPI calls it makes."""
    code = {}
    for file in PAPI.rglob("*.[ch]"):
        if file.parent.name not in ("include", "redirect"):
            module = file.with_suffix("")
            code[module] = code.get(module, "") + file.read_text()
    definition = re.compile(r"^\w[^(\n]*\b(PAPI_\w+)\([^;{]*\{", re.MULTILINE)
    home = {call: module for module, text in code.items() for call in definition.findall(text)}
    uses = {}
    for module, text in code.items():
        headers = re.findall(r'#include "(.*)\.h"', text)
        bare = re.sub(r'/\*.*?\*/|"(?:\\.|[^"\\\n])*"', "", text, flags=re.DOTALL)
        calls = re.findall(r"\b(PAPI_\w+)\(", bare)
        uses[module] = {PAPI / header for header in headers}
        uses[module] |= {home[call] for call in calls if call in home}
        uses[module].discard(module)
    assert set().union(*uses.values()) <= set(code), "includes are relative to papi/"
    return uses


def test_no_file_uses_a_higher_layer():
    pairs = [(user, used) for user, all_used in dependencies().items() for used in all_used]
    assert len(pairs) > 100
    assert [(user, used) for user, used in pairs if layer(used) > layer(user)] == []


def test_there_is_no_cycle():
    uses = dependencies()
    assert set(TopologicalSorter(uses).static_order()) == set(uses)
