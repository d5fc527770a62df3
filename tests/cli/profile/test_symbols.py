"""Names and lines in files that linkers, strippers and assemblers have made unusual."""

import lzma
import platform
import re
import select
import socket

import pytest
from recordings import SOURCE, build_image, output_of

needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the assembly is x86-64's")


@pytest.fixture
def report(script_for, run):
    """The report on a sample at each place, of which the first weighs most."""

    def of(image, *places, **settings):
        script = script_for(image)
        for index, place in enumerate(places):
            script.sample(place, period=len(places) - index)
        return run.json("report", script.write(), **settings)

    return of


def names(document):
    return [row["function"] for row in document["functions"]]


def lines(document):
    return [(row["function"], row["line"]) for row in document["lines"]]


def split_off_debug_file(image, *strip_options):
    debug = image.path.with_suffix(".debug")
    output_of("objcopy", "--only-keep-debug", image.path, debug)
    output_of("objcopy", *strip_options, f"--add-gnu-debuglink={debug}", image.path)
    return debug


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_discarded_code_lends_its_lines_to_no_other(report, tmp_path, version):
    body = "".join(f"  v = v * {i} + v;\n" for i in range(600))
    beyond = '__attribute__((aligned(65536), section("far"))) int beyond(int x) { return -x; }\n'
    source = f"{SOURCE}{beyond}volatile int v;\nvoid unused(void) {{\n{body}}}\n"
    flags = [version, "-fPIE", "-pie", "-ffunction-sections", "-Wl,--gc-sections,-uheavy,-ubeyond"]
    image = build_image(tmp_path, source, flags=[*flags, "-Wl,-z,max-page-size=4096"])
    assert "unused" not in image.symbols
    image.length = image.end_of("beyond") - image.bias - image.start
    every_byte = range(image["heavy"] - 1, image.end_of("heavy"))
    found = set(lines(report(image, *every_byte, "beyond")))
    assert found - {("heavy", 2)} == {("beyond", 8)}


def test_split_dwarf_needs_no_dwo_file(report, tmp_path):
    image = build_image(tmp_path, flags=["-gsplit-dwarf"])
    for file in tmp_path.glob("*.dwo"):
        file.unlink()
    assert lines(report(image, "heavy")) == [("heavy", 2)]


def test_a_debug_file_names_what_a_partly_stripped_file_does_not(report, tmp_path):
    image = build_image(tmp_path)
    split_off_debug_file(image, "--strip-all", "--keep-symbol=main")
    assert lines(report(image, "heavy")) == [("heavy", 2)]


def test_a_debug_file_with_other_addresses_is_not_used(report, tmp_path):
    """Prelinking leaves such a pair."""
    image = build_image(tmp_path)
    debug = split_off_debug_file(image, "--strip-all")
    shift = image["heavy"] - image["usual"]
    output_of("objcopy", f"--change-section-address=.text+{shift}", debug)
    assert names(report(image, "heavy")) == [f"program+{image.symbols['heavy'][0]:#x}"]


def test_packed_symbols_are_read_and_no_server_is_asked(report, tmp_path):
    image = build_image(tmp_path, flags=["-Wl,--export-dynamic-symbol=light"])
    table, packed = tmp_path / "table", tmp_path / "table.xz"
    output_of("objcopy", "--only-keep-debug", image.path, table)
    output_of("objcopy", "--strip-all", "--keep-symbol=heavy", table)
    packed.write_bytes(lzma.compress(table.read_bytes()))
    output_of("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={packed}", image.path)
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        cache = str(tmp_path / "cache")
        document = report(image, "heavy", "light", DEBUGINFOD_URLS=url, DEBUGINFOD_CACHE_PATH=cache)
        assert select.select([server], [], [], 0)[0] == []
    assert names(document) == ["heavy", "light"]


def test_an_alias_is_shown_by_the_name_that_programmers_use(report, tmp_path):
    source = """
        static int __GI_put(int x) { return x * 3; }
        int __libc_put(int) __attribute__((alias("__GI_put")));
        int put(int) __attribute__((weak, alias("__GI_put")));
        int release(int x) { return x * 5; }
        int crelease(int) __attribute__((alias("release")));
        int main(void) { return 0; }
    """
    assert names(report(build_image(tmp_path, source), "put", "release")) == ["put", "release"]


def test_call_stubs_are_one_function(report, tmp_path):
    source = '#include <stdio.h>\nint main(void) { return puts("a") + getchar(); }'
    image = build_image(tmp_path, source)
    found = re.search(r" \.plt +\w+ +(\w+) \w+ (\w+)", output_of("readelf", "-SW", image.path))
    start, size = image.bias + int(found[1], 16), int(found[2], 16)
    assert names(report(image, start, start + size - 1)) == [".plt"]


ASSEMBLY = """
    .text
    .globl main
    .type main, @function
    .type inner, @function
    .type sizeless, @function
    .type brief, @function
main:
    nop; nop
inner:
    nop; nop
    .size inner, 2
    nop; ret
    .size main, 6
sizeless:
    .cfi_startproc
    nop; ret
    .cfi_endproc
brief:
    .cfi_startproc
    nop; nop
    .size brief, 2
    nop; ret
    .cfi_endproc
    .section .note.GNU-stack, "", @progbits
"""


@needs_x86
def test_assembly_may_nest_functions_and_leave_out_their_sizes(report, tmp_path):
    image = build_image(tmp_path, ASSEMBLY, "program.s")
    places = (
        image.end_of("inner"),
        "inner",
        image.end_of("main") + 1,
        image.end_of("brief"),
        "brief",
    )
    rest_of_brief = f"program+{image.symbols['brief'][0]:#x}"
    assert names(report(image, *places)) == ["main", "inner", "sizeless", rest_of_brief, "brief"]
