#!/usr/bin/env python3
"""Compares tare's presets with an installed PAPI's, for CPUs that need not be present.

Each side's definition is reduced to a weighted sum of raw event codes, so names do not matter.
"""

import argparse
import ast
import csv
import ctypes
import json
import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

MODELS = ["core", "hsw", "bdw", "skx", "icx", "spr"]
MODELS += ["amd64_fam17h_zen1", "amd64_fam17h_zen2", "amd64_fam19h_zen3", "amd64_fam19h_zen4"]
MODELS += ["amd64_fam1ah_zen5"]

PERF_TYPE_HARDWARE = 0
# What the kernel programs for its generic events, by their numbers.
INTEL_GENERIC = {0: 0x3C, 1: 0xC0, 4: 0xC4, 9: 0x300}
AMD_GENERIC = {0: 0x76, 1: 0xC0, 4: 0xC2}
MODE_BITS = 0x530000  # user, kernel, interrupt and enable
INTEL_FP_ARITH = 0xC7

Sum = dict[int, int]  # event code -> weight; the code CONSTANT stands for the number 1
CONSTANT = -1


def combine(operator: str, left: Sum, right: Sum) -> Sum:
    if operator == "*":
        factor, terms = (left, right) if CONSTANT in left else (right, left)
        return {code: weight * factor[CONSTANT] for code, weight in terms.items()}
    sign = {"+": 1, "-": -1}[operator]
    total = {code: left.get(code, 0) + sign * right.get(code, 0) for code in left | right}
    return {code: weight for code, weight in total.items() if weight}


def event_sum(model: str, code: int) -> Sum:
    """The unit-mask bits of Intel's FP_ARITH event add up, so each is an event of its own."""
    if code & 0xFF == INTEL_FP_ARITH and not model.startswith(("amd", "core")):
        return {1 << bit | INTEL_FP_ARITH: 1 for bit in range(8, 16) if code >> bit & 1}
    return {code: 1}


class PfmEncoding(ctypes.Structure):
    _fields_ = (
        ("codes", ctypes.POINTER(ctypes.c_uint64)),
        ("fstr", ctypes.c_void_p),
        ("size", ctypes.c_size_t),
        ("count", ctypes.c_int),
        ("index", ctypes.c_int),
    )


def pfm_code(libpfm: ctypes.CDLL, name: str) -> int:
    user_mode, no_operating_system = 8, 0
    encoding = PfmEncoding()
    if libpfm.pfm_get_os_event_encoding(
        name.encode(), user_mode, no_operating_system, ctypes.byref(encoding)
    ):
        sys.exit(f"libpfm4 cannot encode {name}; is it the one that PAPI was built with?")
    return int(encoding.codes[0]) & ~MODE_BITS


def papi_sum(derivation: str, postfix: str, operands: list[Sum]) -> Sum:
    if derivation != "DERIVED_POSTFIX":
        operator = "-" if derivation == "DERIVED_SUB" else "+"
        postfix = "N0" + "".join(f"|N{i}|{operator}" for i in range(1, len(operands)))
    stack: list[Sum] = []
    for token in filter(None, postfix.split("|")):
        if token.startswith("N"):
            stack.append(operands[int(token[1:])])
        elif token.isdigit():
            stack.append({CONSTANT: int(token)})
        else:
            stack[-2:] = [combine(token, *stack[-2:])]
    return stack[0]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def papi_presets(prefix: Path, model: str) -> dict[str, Sum]:
    os.environ["LIBPFM_FORCE_PMU"] = model
    bundled = prefix / "lib" / "libpfm.so.4"
    libpfm = ctypes.CDLL(str(bundled) if bundled.exists() else bundled.name)
    libpfm.pfm_initialize()
    presets = {}
    for row in csv.reader(output_of(prefix / "bin" / "papi_decode", "-a").splitlines()):
        natives = list(filter(None, row[6:]))
        if natives and row[0].startswith("PAPI_"):
            operands = [event_sum(model, pfm_code(libpfm, name)) for name in natives]
            presets[row[0]] = papi_sum(row[1], row[2], operands)
    libpfm.pfm_terminate()
    del os.environ["LIBPFM_FORCE_PMU"]
    return presets


def formula_sum(formula: str, look_up: Callable[[str], Sum]) -> Sum:
    def walk(node: ast.expr) -> Sum:
        if isinstance(node, ast.BinOp):
            operator = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*"}[type(node.op)]
            return combine(operator, walk(node.left), walk(node.right))
        value = ast.literal_eval(node)
        return look_up(value) if isinstance(value, str) else {CONSTANT: value}

    quoted = re.sub(r'"([^"]*)"|([A-Za-z][\w.]*)', r'"\1\2"', formula)
    return walk(ast.parse(quoted, mode="eval").body)


def tare_sum(entries: dict[str, Any], model: str, name: str) -> Sum:
    operands = {operand["name"]: operand for operand in entries[name]["operands"]}

    def look_up(text: str) -> Sum:
        if text.startswith("PAPI_"):
            return tare_sum(entries, model, text)
        code = int(operands[text]["config"], 16)
        if operands[text]["type"] == PERF_TYPE_HARDWARE:
            code = (AMD_GENERIC if model.startswith("amd") else INTEL_GENERIC)[code]
        return event_sum(model, code)

    return formula_sum(entries[name]["formula"], look_up)


def show(terms: Sum) -> str:
    return " ".join(f"{weight:+}*r{code:04x}" for code, weight in sorted(terms.items()))


def compare(tare: Path, prefix: Path, model: str) -> None:
    options = ["--cpu", model, "--kind", "preset", "--all", "--json"]
    listing = json.loads(output_of(tare, "list", *options))
    entries = {entry["name"]: entry for entry in listing["events"]}
    causes = {entry["name"]: entry["cause"] for entry in listing["unavailable"]}
    theirs = papi_presets(prefix, model)
    counts: Counter[str] = Counter()
    lines = []
    for name, terms in sorted(theirs.items()):
        if name not in entries:
            counts["absent"] += 1
            lines.append(f"{name:14}{causes[name]}")
        elif (ours := tare_sum(entries, model, name)) != terms:
            counts["different"] += 1
            lines.append(f"{name:14}tare {show(ours)}, PAPI {show(terms)}")
        else:
            counts["same"] += 1
    verdicts = ", ".join(f"{counts[word]} {word}" for word in ("same", "different", "absent"))
    summary = f"{model}: tare has {len(entries)}; of PAPI's {len(theirs)}, {verdicts}"
    print(summary, *lines, sep="\n  ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help="libpfm4's names for the CPUs")
    parser.add_argument("--papi", type=Path, default=Path("/usr"), help="PAPI's install prefix")
    parser.add_argument("--tare", type=Path, default=Path("build/stage/bin/tare"))
    arguments = parser.parse_args()
    try:
        for model in arguments.models:
            compare(arguments.tare, arguments.papi, model)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
