"""Names and lines in files that linkers, strippers and assemblers have made unusual."""

import lzma
import os
import platform
import re
import select
import shutil
import socket

import pytest
from recordings import CHAINS, SOURCE, build_image, output_of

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


INLINING = """
    volatile int v;
    namespace db {
    static inline __attribute__((always_inline)) void inner() { asm(".globl spot; spot:"); v++; }
    inline __attribute__((always_inline)) void middle(int x) { v = x; inner(); v = 3; }
    }
    int main(int count, char **) { v = 1; db::middle(count); return v; }
"""


@pytest.mark.parametrize("flags", [["-gdwarf-4"], ["-gdwarf-5", "-gz"]])
def test_a_stack_has_a_frame_for_each_inlined_call(script_for, run, tmp_path, flags):
    image = build_image(tmp_path, INLINING, "program.cpp", flags)
    split_off_debug_file(image, "--strip-debug")
    spot = image.bias + int(re.search(r"(\w+) T spot", output_of("nm", image.path))[1], 16)
    script = script_for(image)
    script.sample(spot, period=5)
    script.sample(image["main"] - 1, spot + 1, period=2)
    stacks = run("report", script.write(CHAINS), "--folded=-").stdout.splitlines()
    calls = "program;main;db::middle(int);inner"
    assert {line.replace("db::inner()", "inner") for line in stacks} == {
        f"{calls} 5",
        f"{calls};main 2",
    }
    document = run.json("report", script.path)
    rows = {row["function"]: (row["weight"], row["with_callees"]) for row in document["functions"]}
    assert (rows["main"], rows["db::middle(int)"]) == ((7, 7), (0, 7))
    assert lines(document)[0] == ("main", 4)


def doubling_name(times):
    """Each template argument is the one before it, twice."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    return "_Z1f1aIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits[:times])


def test_rust_is_demangled_and_a_name_of_gigabytes_is_not(report, tmp_path):
    readable = {
        "_ZN37_$LT$r..Acc$u20$as$u20$r..Stepper$GT$2go17h0123456789abcdefE.llvm.12": (
            "<r::Acc as r::Stepper>::go"
        ),
        "_RNvXCs6GmmlP4bgsG_1rINtB2_3AccyENtB2_2Go2go": "<r::Acc<u64> as r::Go>::go",
        "_Run": "_Run",
        doubling_name(1): "f(a<int, int>, a<a<int, int>, a<int, int> >)",
        doubling_name(36): doubling_name(36),
    }
    image = build_image(tmp_path)
    renamed = dict(zip(["usual", "heavy", "light", "caller", "other"], readable, strict=True))
    output_of("objcopy", *(f"--redefine-sym={a}={b}" for a, b in renamed.items()), image.path)
    assert names(report(image, *renamed)) == list(readable.values())


@pytest.mark.parametrize("place", ["by id", "by name", "by path", "debug file"])
def test_a_file_that_is_gone_is_found_by_its_build_id(report, tmp_path, place):
    image = build_image(tmp_path, flags=["-no-pie", "-Wl,--build-id"], bias=0)
    by_id = f".build-id/{image.build_id[:2]}/{image.build_id[2:]}"
    places = {"by id": by_id, "by name": "program", "by path": str(image.path)[1:]}
    copy = tmp_path / "copies" / places.get(place, f"{by_id}.debug")
    copy.parent.mkdir(parents=True)
    output_of("objcopy", *([] if place in places else ["--only-keep-debug"]), image.path, copy)
    image.length += -image.length % 4096  # as the kernel maps it
    build_image(tmp_path, SOURCE.replace("heavy", "impostor"), flags=["-no-pie"])
    assert lines(report(image, "heavy", TARE_DEBUG_PATH="none:copies")) == [("heavy", 2)]
    shutil.copy(image.path, copy)
    assert not report(image, "heavy", TARE_DEBUG_PATH="copies")["functions"][0]["named"]


def test_a_pipe_in_place_of_a_debug_file_is_not_opened(report, tmp_path):
    image = build_image(tmp_path)
    debug = split_off_debug_file(image, "--strip-debug")
    debug.unlink()
    os.mkfifo(debug)
    assert names(report(image, "heavy")) == ["heavy"]


def test_a_debug_file_that_nothing_vouches_for_is_not_used(report, tmp_path):
    stranger = build_image(tmp_path, SOURCE.replace("heavy", "impostor"), "stranger.c")
    stranger.path.rename(tmp_path / "program.debug")
    image = build_image(tmp_path, flags=["-Wl,--build-id=none"])
    output_of("strip", image.path)
    image.status = image.path.stat()
    assert not report(image, "heavy")["functions"][0]["named"]


def test_a_name_without_an_end_is_not_read(report, tmp_path):
    image = build_image(tmp_path)
    output_of("objcopy", "--strip-all", "--keep-symbol=heavy", image.path)
    image.path.write_bytes(image.path.read_bytes().replace(b"\0heavy\0", b"\0heavy!"))
    assert not report(image, "heavy")["functions"][0]["named"]


@pytest.mark.not_sanitized("ASan ends the process where an allocation should fail")
def test_packed_symbols_take_only_so_much_memory(script_for, tare, tmp_path):
    image = build_image(tmp_path)
    packed = lzma.compress(bytes(1 << 24), preset=0)
    index_bytes = 4 * (int.from_bytes(packed[-8:-4], "little") + 1)
    (tmp_path / "packed").write_bytes(packed[:12] + packed[12 : -12 - index_bytes] * 128)  # 2 GB
    output_of("objcopy", f"--add-section=.gnu_debugdata={tmp_path}/packed", "-S", image.path)
    script = script_for(image)
    script.sample("heavy")
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    child = os.posix_spawn(tare, [tare, "report", script.write()], {}, file_actions=quiet)
    _, status, usage = os.wait4(child, 0)
    assert status == 0
    assert 1 << 17 < usage.ru_maxrss < 1 << 20
