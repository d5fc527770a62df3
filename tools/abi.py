#!/usr/bin/env python3
"""Fails if a program built with the baseline's libtare and headers would break on these.

abidiff compares two things. One is the library's symbols, versions and soname. The other is a probe
with a variable for each function, struct and constant of the headers, as programs also compile in
much that no exported function's type leads to: flags, records, the inline read's slots.
"""

import argparse
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent
GROWS_IF_FIRST = ("size", "record")
# The first is passed with its size, and only the library makes the others.
ALSO_GROWS = re.compile(r"tare_detail|tare_region_(process|column|thread|path|value|mistake)")
ABIDW = ["abidw", "--no-corpus-path", "--no-comp-dir-path", "--no-show-locs", "--no-elf-needed"]
ABIDW += ["--no-parameter-names", "--type-id-style", "hash"]


def output(*command: str | Path, folder: Path | None = None) -> str:
    return subprocess.check_output(command, cwd=folder, text=True)


def probe_source(include: Path, scratch: Path) -> str:
    headers = sorted(include.glob("tare/*.h"))
    lines = ["#include <tare/tare.h>", *(f"#include <tare/{path.name}>" for path in headers)]
    (scratch / "headers.c").write_text("\n".join(lines))
    text = output(
        "gcc", "-E", "-P", "-dD", "-DTARE_NO_INLINE", "-I", include, scratch / "headers.c"
    )

    def found(pattern: str) -> list[str]:
        return sorted(set(re.findall(pattern, text, re.MULTILINE)))

    for name in found(r'^__attribute__\(\(visibility\("default"\)\)\)[^;(]*\b(tare_\w+)\('):
        lines.append(f"__typeof__({name}) *function_{name};")
    lines += [f"struct {name} struct_{name};" for name in found(r"^struct (tare_\w+) \{")]
    enumerators = re.findall(r"[{,]\s*(TARE_\w+)", "".join(found(r"^enum [\w ]*(\{[^}]*\})")))
    numbers = found(r'^#define (TARE_(?!NO_INLINE|VERSION)\w+) (?!.*__attribute__)[^"\n]+$')
    for name in sorted(enumerators + numbers):
        lines.append(f"enum constant_{name} {{ value_{name} = {name} }} constant_{name};")
    return "\n".join(lines)


def describe(library: Path, include: Path, scratch: Path) -> dict[str, str]:
    (scratch / "probe.c").write_text(probe_source(include, scratch))
    flags = ["-g", "-fPIC", "-shared", "-nostdlib", "-DTARE_NO_INLINE"]
    output("gcc", *flags, "-I", include, "probe.c", "-o", "probe.so", folder=scratch)
    # The library's own debug information would only add private types.
    output("objcopy", "--strip-debug", library, scratch / "library.so")
    return {
        "libtare.abi": output(*ABIDW, scratch / "library.so"),
        "headers.abi": output(*ABIDW, scratch / "probe.so"),
    }


def member_name(member: ElementTree.Element) -> str:
    return member[0].get("name", "")


def undo_growth(old: ElementTree.Element, new: ElementTree.Element) -> None:
    """Cuts growable structs back to their old size, so that abidiff needs no suppressions.

    Its suppression for members at the end would hide other changes to the same struct.
    """
    defined = ".//class-decl[data-member]"
    before = {struct.attrib["name"]: struct for struct in old.iterfind(defined)}
    for struct in new.iterfind(defined):
        name = struct.attrib["name"]
        grows = member_name(struct[0]) in GROWS_IF_FIRST or ALSO_GROWS.fullmatch(name)
        if not grows or name not in before:
            continue
        size = int(before[name].attrib["size-in-bits"])
        for member in struct.findall("data-member"):
            if int(member.attrib["layout-offset-in-bits"]) >= size:
                struct.remove(member)
        size = min(size, int(struct.attrib["size-in-bits"]))
        struct.set("size-in-bits", str(size))
        for symbol in new.iterfind(f".//elf-symbol[@name='struct_{name}']"):
            symbol.set("size", str(size // 8))


def misplaced_symbols(old: ElementTree.Element, new: ElementTree.Element) -> list[str]:
    """With an old version, a new function would let its callers start on a library without it."""
    before = {s.attrib["name"]: s.get("version") for s in old.iter("elf-symbol")}
    versions = set(before.values()) - {None}
    return [
        f"{symbol.get('name')} is new, but has the old version {symbol.get('version')}. "
        "Name it in a new node of src/libtare.map."
        for symbol in new.iter("elf-symbol")
        if symbol.get("name") not in before and symbol.get("version") in versions
    ]


def breaks(baseline: Path, description: str, scratch: Path) -> list[str]:
    old, new = ElementTree.parse(baseline).getroot(), ElementTree.fromstring(description)
    undo_growth(old, new)
    (scratch / "new.abi").write_bytes(ElementTree.tostring(new))
    command = ["abidiff", "--no-default-suppression", "--no-added-syms", str(baseline), "new.abi"]
    result = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False)
    differences = [result.stdout + result.stderr] if result.returncode else []
    return differences + misplaced_symbols(old, new)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="libtare.so")
    parser.add_argument("--include", type=Path, default=ROOT / "include")
    parser.add_argument("--baseline", type=Path, default=ROOT / "abi" / platform.machine())
    parser.add_argument("--update", action="store_true", help="store these as the baseline")
    arguments = parser.parse_args()
    baseline: Path = arguments.baseline.resolve()
    if not arguments.update and not baseline.is_dir():
        print(f"There is no baseline in {baseline}. `make abi-baseline` stores one.")
        return 2

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        descriptions = describe(arguments.library, arguments.include.resolve(), scratch)
        if arguments.update:
            baseline.mkdir(parents=True, exist_ok=True)
            for name, text in descriptions.items():
                (baseline / name).write_text(text)
            return 0
        found = [b for n, text in descriptions.items() for b in breaks(baseline / n, text, scratch)]
    if found:
        print(*found, "This breaks programs built with the baseline.", sep="\n")
        print("If that baseline was never released, `make abi-baseline` replaces it.")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
