"""Counts what the validation's kernels do, from single steps and objdump's reading of each."""

import os
import re
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CONDITIONAL = r"j(?!mp)|b\.|[ct]bn?z"
UNCONDITIONAL = r"jmp|call|ret|bl?r?$"
X86_ARITHMETIC = r"v?(add|sub|mul|div|sqrt|fmadd231)([sp])([sd]) +%([xyz])mm"
ARM_ARITHMETIC = r"f(add|sub|mul|div|sqrt|madd|mla)\s+(?:([sd])\d|v\d\.(\d)([sd])|z\d\.([sd]))"


def build(folder, prefix=""):
    """The stepping program, by the tools whose names have this prefix."""
    program = folder / "stepped_kernels"
    compiler = f"{prefix}g++" if prefix else os.environ.get("CXX", "c++")
    source = ROOT / "tests/cli/programs/stepped_kernels.cpp"
    flags = ["-std=c++17", "-fno-pie", "-no-pie", "-Wl,-z,now", f"-I{ROOT}/cli"]
    subprocess.run([compiler, *flags, source, "-o", program], check=True)
    return program


def sve_bits():
    """This machine's length of an SVE vector, or 0."""
    setting = Path("/proc/sys/abi/sve_default_vector_length")
    return 8 * int(setting.read_text()) if setting.exists() else 0


def disassemble(program, prefix):
    """Each address's instruction, and the address after it."""
    command = [f"{prefix}objdump", "-d", "--no-show-raw-insn", program]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    lines = [(int(at, 16), text) for at, text in re.findall(r"^ +(\w+):\t(.*)", listing, re.M)]
    return {at: (text, after) for (at, text), (after, _) in pairwise(lines)}


def flops(text, vector_bits):
    if found := re.match(X86_ARITHMETIC, text):
        name, shape, precision, register = found.groups()
        bits = {"x": 128, "y": 256, "z": 512}[register]
        elements = 1 if shape == "s" else bits // {"s": 32, "d": 64}[precision]
    elif found := re.match(ARM_ARITHMETIC, text):
        name, precision = found[1], found[2] or found[4] or found[5]
        elements = vector_bits // {"s": 32, "d": 64}[precision] if found[5] else int(found[3] or 1)
    else:
        return {}
    is_fused = name in ("fmadd231", "madd", "mla")
    return {f"{precision.upper()}P_OPS": elements * (2 if is_fused else 1)}


def count_steps(steps, code, vector_bits):
    counts = Counter()
    for at, following in pairwise(int(step, 16) for step in steps.split()):
        if at == following:  # arm64 stops twice after a system call
            continue
        text, after = code.get(at, ("elsewhere", 0))
        name = text.split()[0]
        counts["instructions"] += 1
        if re.match(CONDITIONAL, name):
            counts["not_taken" if following == after else "taken"] += 1
        elif re.match(UNCONDITIONAL, name):
            counts["unconditional"] += 1
        elif re.match(r"ld|(mov|add) .*\),", text):
            counts["loads"] += 1
        elif re.match(r"st|mov.*\)$", text):
            counts["stores"] += 1
        counts.update(flops(text, vector_bits))
    return counts


def check(output, program, prefix="", vector_bits=0):
    """Holds each kernel to its claims, and returns their names."""
    code, names = disassemble(program, prefix), set()
    for line in output.splitlines():
        heading, short, long = line.split("|")
        name, *facts = heading.split()
        claims = {key: float(value) for key, value in (fact.split("=") for fact in facts)}
        turns = claims.pop("turns")
        # No answer rests on what is dropped here.
        if re.match("(loads|stores|code)-", name):
            del claims["instructions"]
        if name.startswith("code-"):
            del claims["unconditional"]
        if "exclusives" in name:
            del claims["loads"], claims["stores"]
        more, fewer = count_steps(long, code, vector_bits), count_steps(short, code, vector_bits)
        found = {key: (more[key] - fewer[key]) / turns for key in claims}
        assert found == pytest.approx(claims, rel=0.15 if name == "coin-toss" else 0), name
        names.add(name)
    return names
