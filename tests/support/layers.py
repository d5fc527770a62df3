"""Which C and C++ files depend on which, by their includes and by the functions that they call."""

import re
from graphlib import TopologicalSorter

DEFINITION = re.compile(r"^(?!static)\w[^(\n]*\b(\w+)\([^;{]*\{", re.MULTILINE)
COMMENT_OR_STRING = re.compile(r'/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)


def dependencies(files, include_folder, prefix=""):
    """For each source with its header, the others among `files` that it uses.

    Only calls to functions whose names begin with `prefix` count. With None, no call does.
    """
    code = {}
    for file in files:
        module = file.with_suffix("")
        code[module] = code.get(module, "") + file.read_text()
    home = {name: module for module, text in code.items() for name in DEFINITION.findall(text)}
    uses = {}
    for module, text in code.items():
        headers = re.findall(r'#include "(.*)\.h"', text)
        used = {folder / name for name in headers for folder in (include_folder, module.parent)}
        if prefix is not None:
            calls = re.findall(r"(?<![.>])\b(\w+)\(", COMMENT_OR_STRING.sub("", text))
            used |= {home[name] for name in calls if name in home and name.startswith(prefix)}
        uses[module] = (used & code.keys()) - {module}
    return uses


def upward_uses(uses, layers):
    """`layers` are folders from the bottom up. Any other folder is above them all."""

    def height(module):
        return layers.index(module.parent) if module.parent in layers else len(layers)

    return [(user, used) for user in uses for used in uses[user] if height(used) > height(user)]


def in_order_of_use(uses):
    """Raises an error that names the files of a cycle, if there is one."""
    return list(TopologicalSorter(uses).static_order())
