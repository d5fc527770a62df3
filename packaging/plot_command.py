"""What `tare-plot` takes, as its own parser has it."""

import argparse
import importlib
import re
import sys
import types
from pathlib import Path

from commands import Argument, Command


def load_parser(package: Path) -> argparse.ArgumentParser:
    # The package's own __init__ would need the extension module, which may not be built yet.
    bare = types.ModuleType("tare")
    bare.__path__ = [str(package)]
    sys.modules["tare"] = bare
    parser: argparse.ArgumentParser = importlib.import_module("tare.plot.options").parser()
    return parser


def argument_of(action: argparse.Action) -> Argument:
    value = action.metavar or "|".join(action.choices or []) or action.dest.upper()
    text = (action.help or "").replace("%%", "%")
    return Argument(
        list(action.option_strings),
        "" if action.nargs == 0 else str(value),
        f"{text[:1].upper()}{text[1:]}.",
    )


def read_plot_command(package: Path) -> Command:
    parser = load_parser(package)
    kinds = (parser.epilog or "").replace("kinds:", "The kinds of picture are:")
    return Command(
        "plot",
        (parser.description or "").rstrip("."),
        f"{parser.prog} [OPTIONS] FILE...",
        [argument_of(action) for action in parser._actions],
        re.sub(r"\n  (\w+) +(.*)", r"\n\n`\1`: \2.", kinds),
    )
