"""tare record -g gives right stacks, and marks those that it cannot finish."""

import platform
import random
import re
import shutil
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from recordings import output_of

SOURCE = Path(__file__).parent / "programs/stacks.c"
MARKS = {"[truncated]", "[not unwound]"}
WITHOUT_TABLES = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
BUILDS = {
    "plain": ["-fomit-frame-pointer"],
    "frame pointers": ["-fno-omit-frame-pointer"],
    "debug_frame": ["-fomit-frame-pointer", *WITHOUT_TABLES],
    "no CFI": ["-fno-omit-frame-pointer", "-g0", *WITHOUT_TABLES],
    "neither": ["-fomit-frame-pointer", "-g0", *WITHOUT_TABLES],
    "fixed": ["-no-pie", "-fomit-frame-pointer"],
    "fixed, unoptimised": ["-no-pie", "-O0"],
}
CALLERS = {
    "leaf": {"middle", "realigned"},
    "by_stub": {"middle"},
    "realigned": {"middle"},
    "middle": {"outer"},
    "outer": {"main"},
    "dive": {"dive", "main"},
    "generate": {"main"},
    "signalled": {"main"},
}
LIBRARY = 'void work(void (*f)(void)) { f(); __asm__ volatile(""); }'

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it runs x86 code")


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def build(compile_c):
    built = {}

    def program(name):
        if name not in built:
            built[name] = compile_c(SOURCE, "stacks", flags=[*BUILDS[name], "-ldl"])
        return built[name]

    return program


def checked_stacks(folded_lines):
    """Checks each call that it knows, and gives the user's stacks with their weights."""
    found = Counter()
    for line in folded_lines:
        text, weight = line.rsplit(" ", 1)
        frames = [name for name in text.split(";")[1:] if not name.endswith("_[k]")]
        frames = [name for name in frames if name not in ("cpu_ms", "[unsampled]")]
        for caller, callee in pairwise(frames):
            assert caller in MARKS | CALLERS.get(callee, {caller}), line
        assert not frames or frames[0] not in CALLERS, line
        found[";".join(frames)] += int(weight)
    return found


@pytest.fixture
def stacks(run, cache):
    def record(*words):
        options = ["-f", "-F", "2000", "--per-thread", "--no-faults"]
        run("record", *options, *words, XDG_CACHE_HOME=str(cache))
        return checked_stacks(run("report", "--folded", "-").stdout.splitlines())

    return record


def share(found, pattern, among):
    """Of the stacks that match `among`, those that match `pattern` too."""
    chosen = {stack: weight for stack, weight in found.items() if re.search(among, stack)}
    assert chosen, found
    return sum(w for stack, w in chosen.items() if re.search(pattern, stack)) / sum(chosen.values())


IN_CALLS = r"\b(outer|middle|leaf|by_stub|realigned)\b|strlen"


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("plain", "auto"),
        ("plain", "dwarf,16384"),
        ("frame pointers", "auto"),
        ("debug_frame", "dwarf"),
    ],
)
def test_cfi_unwinds_prologues_epilogues_and_stubs(stacks, build, name, method):
    found = stacks("--call-graph", method, build(name), "calls", "200")
    assert share(found, "^_start;.*;main;outer", IN_CALLS) > 0.9


def test_frame_pointers_unwind_code_without_cfi(stacks, build):
    found = stacks("-g", build("no CFI"), "calls", "200")
    assert share(found, "^_start;.*;main;outer", IN_CALLS) > 0.2
    found = stacks("--call-graph", "dwarf", build("no CFI"), "calls", "50")
    assert share(found, r"^\[not unwound\];", IN_CALLS) == 1


def test_code_with_neither_has_no_false_caller(stacks, build):
    found = stacks("-g", build("neither"), "calls", "200")
    assert share(found, r"^(_start;|\[)", IN_CALLS) == 1


def test_frame_pointers_alone_stop_where_a_function_keeps_none(stacks, build):
    found = stacks("--call-graph", "fp", build("frame pointers"), "calls", "200")
    assert share(found, "main;outer", IN_CALLS) > 0.3
    found = stacks("--call-graph", "fp", build("plain"), "dive", "50", "3")
    assert share(found, r"^\[not unwound\];", "spin") == 1


def test_signal_handlers_threads_and_forks(stacks, build):
    found = stacks("-g", build("plain"), "others", "50")
    assert share(found, "^_start;.*;main;signalled;.*;handler;spin", "handler;spin") == 1
    assert share(found, r"^[^[].*;thread;spin", r"\bthread\b") == 1
    assert share(found, "^_start;", "main;spin") == 1
    assert share(found, r"^[^[]", "spin") > 0.9


@pytest.mark.parametrize(
    ("name", "depth", "expected"),
    [
        ("plain", 3, "^_start;.*;main;(dive;){4}spin"),
        ("plain", 40, r"^\[truncated\];(dive;){4,9}spin"),
        ("frame pointers", 40, ";main;(dive;){41}spin"),
        ("frame pointers", 2000, r"^\[truncated\];(dive;){9,}spin"),
    ],
)
def test_deep_stacks(stacks, build, tmp_path, name, depth, expected):
    found = stacks("-g", build(name), "dive", "50", str(depth))
    assert share(found, expected, "spin$") > 0.9
    assert b"a secret on the stack" not in (tmp_path / "tare.rec").read_bytes()


@pytest.mark.parametrize("mode", ["framed", pytest.param("unframed", marks=on_x86)])
@pytest.mark.parametrize("name", ["plain", "frame pointers"])
def test_generated_code(stacks, build, name, mode):
    found = stacks("-g", build(name), mode, "50", "tare.rec")
    whole = r"^_start;.*;main;generate;0x\w+;spin"
    assert share(found, whole, "spin$") > 0
    assert share(found, whole + r"|^\[not unwound\];0x\w+;spin", "spin$") == 1


def test_a_sample_gets_the_program_of_its_own_time(stacks, build):
    first, second = build("fixed"), build("fixed, unoptimised")
    found = stacks("-g", first, "relay", "10", *[second, first] * 10)
    assert share(found, "^_start;.*;main;outer", IN_CALLS) > 0.9


@pytest.fixture
def library(compile_c, tmp_path):
    built = compile_c(LIBRARY, "work.so", flags=["-shared", "-fPIC", "-g0"])
    return Path(shutil.copy(built, tmp_path))


def test_a_file_that_is_truncated_meanwhile(stacks, build, library):
    found = stacks("-g", build("plain"), "library", "100", library, "truncate")
    assert library.stat().st_size == 0
    assert share(found, "^_start;", "in_library;spin") == 1


def test_damaged_tables(stacks, build, library, tmp_path):
    sections = output_of("readelf", "-SW", library)
    start = int(re.search(r"\.eh_frame_hdr +\w+ +\w+ (\w+)", sections)[1], 16)
    end = sum(int(n, 16) for n in re.search(r"\.eh_frame +\w+ +\w+ (\w+) (\w+)", sections).groups())
    chance, script = random.Random(1), ""
    for number in range(30):
        damaged = bytearray(library.read_bytes())
        for _ in range(1 + number // 3):
            damaged[chance.randrange(start, end)] = chance.randrange(256)
        # Each needs a build id of its own, or the first one's tables would serve for all.
        build_id = re.search(r"Build ID: (\w+)", output_of("readelf", "-n", library))[1]
        damaged[damaged.index(bytes.fromhex(build_id))] = number
        (tmp_path / f"{number}.so").write_bytes(damaged)
        script += f"{build('plain')} library 5 ./{number}.so\n"
    found = stacks("-g", "sh", "-ec", script)
    assert 0 < share(found, "^_start;.*;main;in_library;work;spin", "spin$") < 1


@pytest.mark.not_sanitized("it measures memory, of which ASan takes its own")
def test_a_table_cannot_make_the_recorder_fill_gigabytes(run, cache, build, compile_c, tare):
    # DW_CFA_undefined of register 2^27 - 2^14, for which libdw makes room.
    hungry = ".cfi_escape 0x07, 0x80, 0x80, 0xff, 0x3f"
    source = LIBRARY.replace("f();", f'__asm__ volatile("{hungry}"); f();')
    hostile = compile_c(source, "hungry.so", flags=["-shared", "-fPIC", "-g0"])
    record = f"{tare} record -g -F 2000 --per-thread {build('plain')} library 50 {hostile}"
    peak = "import os, sys; os.system(sys.argv[1]); import resource as r; print(r.getrusage(-1)[2])"
    result = subprocess.run(
        ["python3", "-c", peak, f"XDG_CACHE_HOME={cache} {record}"],
        cwd=run.folder,
        capture_output=True,
        check=True,
    )
    assert int(result.stdout) < 1 << 20
    assert "[not unwound];work;spin" in run("report", "--folded", "-").stdout
    assert b"Stacks are not unwound past" in result.stderr


@on_x86
def test_a_32_bit_program_is_not_unwound(stacks, tmp_path):
    (tmp_path / "p.c").write_text("""
        void count(void) { for (volatile int i = 0; i < 50000000; i++) continue; }
        void _start(void) { count(); __asm__("int $0x80" : : "a"(1), "b"(0)); }
    """)
    program = tmp_path / "p"
    try:
        output_of("cc", "-m32", "-nostdlib", "-static", tmp_path / "p.c", "-o", program)
        output_of(program)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("this machine cannot build or run a 32-bit program")
    assert share(stacks("-g", program), r"^\[not unwound\];count$", "count") == 1


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("lbr", 'takes auto, fp or dwarf, not "lbr"'),
        ("dwarf,1M", "at most 60K"),
        ("dwarf,", "takes a size"),
        ("fp,32", "takes no number"),
    ],
)
def test_a_wrong_method_is_refused(run, method, message):
    assert message in run("record", "--call-graph", method, "true", status=2).stderr


def test_precise_samples_have_no_false_caller(x86_guest, build):
    script = """
        export XDG_CACHE_HOME=/tmp/cache
        tare record -g -e cycles:pp -c 50021 --no-faults ./stacks calls 20 >&2
        tare report tare.rec --folded -
    """
    result = x86_guest("skylake-6.1")(script, [build("frame pointers")], options=["--skid", "6"])
    assert result.returncode == 0, result.stdout + result.stderr
    found = checked_stacks(
        line for line in result.stdout.splitlines() if line.startswith("stacks;")
    )
    assert share(found, ";main;outer", IN_CALLS) > 0.3
