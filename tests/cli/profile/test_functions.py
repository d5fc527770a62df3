"""tare report on recordings: functions, lines, data, and what cannot be named."""

import json
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from recordings import (
    BEGIN,
    CHAINS,
    EXEC,
    FAULT,
    FORK,
    KERNEL,
    KERNEL_ADDRESS,
    LOST,
    MAPPING,
    MEMORY,
    MS,
    NOTE,
    PERIOD,
    PID,
    SOURCE,
    THROTTLE,
    Image,
    build_image,
    output_of,
)
from region_files import squeezed


def weights(document):
    return {row["function"]: row["weight"] for row in document["functions"]}


def notes(document):
    return " ".join(document["notes"])


def test_samples_are_weighted_by_their_periods(script, run):
    for _ in range(9):
        script.sample("light", period=100)
    script.sample("heavy", period=2100)
    document = run.json("report", script.write(total=5000))
    rows = [(row["function"], row["samples"], row["weight"]) for row in document["functions"]]
    assert rows == [("heavy", 1, 2100), ("light", 9, 900)]
    lines = [(Path(row["file"]).name, row["line"], row["weight"]) for row in document["lines"]]
    assert lines == [("program.c", 2, 2100), ("program.c", 3, 900)]
    text = squeezed(run.text("report", script.path))
    assert "70.00% 1 program heavy" in text
    assert "30.00% 9 program.c:3 light" in text
    assert "5.000 us by the counter, 3.000 us in samples" in text
    assert "light" not in run.text("report", script.path, "--limit", "1")


@pytest.mark.parametrize(
    ("flags", "bias"),
    [
        (["-no-pie"], 0),
        (["-shared", "-fPIC"], 0x7F00_0000_0000),
        (["-gz"], 1 << 40),
        (["-Wl,--build-id=none"], 1 << 40),
        (["-gdwarf-4", "-ffunction-sections"], 1 << 40),
    ],
)
def test_every_kind_of_file_has_names_and_lines(script_for, run, tmp_path, flags, bias):
    script = script_for(build_image(tmp_path, flags=flags, bias=bias))
    script.sample("heavy")
    document = run.json("report", script.write())
    assert [(row["function"], row["line"]) for row in document["lines"]] == [("heavy", 2)]
    assert document["notes"] == []


def test_cpp_names_are_demangled_and_overloads_kept_apart(script_for, run, tmp_path):
    source = "namespace db { int find(int x) { return x * 3; } int find(char *s) { return *s; } }"
    script = script_for(build_image(tmp_path, source + "int main() {}", "program.cpp"))
    script.sample("_ZN2db4findEi", period=2)
    script.sample("_ZN2db4findEPc", period=1)
    assert weights(run.json("report", script.write())) == {"db::find(int)": 2, "db::find(char*)": 1}


def test_callers_count_once_and_a_return_address_is_its_callers(script, run, image):
    script.sample("heavy", image.end_of("caller"), "caller", period=5)
    script.sample("light", period=3)
    rows = run.json("report", script.write(CHAINS))["functions"]
    found = {row["function"]: (row["weight"], row["with_callees"]) for row in rows}
    assert found == {"heavy": (5, 5), "light": (3, 3), "caller": (0, 5)}


def test_a_stripped_file_gives_each_functions_address(script_for, run, tmp_path):
    script = script_for(image := build_image(tmp_path))
    script.sample("heavy", period=1)
    script.sample(image.end_of("heavy") - 1, period=1)
    output_of("strip", image.path)
    document = run.json("report", script.write())
    assert weights(document) == {f"program+{image.symbols['heavy'][0]:#x}": 2}
    assert "program is stripped" in notes(document)
    assert document["lines"] == []


def test_an_exported_name_does_not_cover_the_hidden_function_after_it(script_for, run, tmp_path):
    source = SOURCE.replace("int heavy", '__attribute__((visibility("hidden"))) int heavy')
    script = script_for(image := build_image(tmp_path, source, flags=["-shared", "-fPIC"]))
    script.sample("usual", period=2)
    script.sample("heavy", period=1)
    output_of("strip", image.path)
    expected = {"usual": 2, f"program+{image.symbols['heavy'][0]:#x}": 1}
    assert weights(run.json("report", script.write())) == expected


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
def test_a_changed_or_missing_file_is_never_named(script_for, run, tmp_path, flags):
    script = script_for(image := build_image(tmp_path, flags=flags))
    script.sample("heavy")
    build_image(tmp_path, SOURCE.replace("heavy", "impostor").replace("* 4", "* 8"), flags=flags)
    changed = run.json("report", script.write())
    image.path.unlink()
    missing = run.json("report", script.path)
    os.mkfifo(image.path)
    pipe = run.json("report", script.path)
    for document, reason in (
        (changed, "has changed"),
        (missing, "cannot be read"),
        (pipe, "is not an ELF"),
    ):
        assert [(row["named"], row["samples"]) for row in document["functions"]] == [(False, 1)]
        assert f"program {reason}" in notes(document)
        assert document["lines"] == []


@pytest.mark.parametrize("place", ["link", "link without an id", "id"])
def test_a_separate_debug_file_is_used_only_if_it_belongs(script_for, run, tmp_path, place):
    flags = ["-Wl,--build-id=none" if place == "link without an id" else "-Wl,--build-id"]
    image = build_image(tmp_path, flags=flags)
    stranger = build_image(tmp_path, SOURCE.replace("heavy", "impostor"), "stranger.c", flags)
    debug = tmp_path / "program.debug"
    if place == "id":
        debug = tmp_path / f"debug/.build-id/{image.build_id[:2]}/{image.build_id[2:]}.debug"
        debug.parent.mkdir(parents=True)
    output_of("objcopy", "--only-keep-debug", image.path, debug)
    link = [] if place == "id" else [f"--add-gnu-debuglink={debug}"]
    output_of("objcopy", "--strip-all", *link, image.path)
    image.status = image.path.stat()
    script = script_for(image)
    script.sample("heavy")

    document = run.json("report", script.write(), TARE_DEBUG_PATH=str(tmp_path / "debug"))
    assert [(row["function"], row["line"]) for row in document["lines"]] == [("heavy", 2)]
    shutil.copy(stranger.path, debug)
    document = run.json("report", script.path, TARE_DEBUG_PATH=str(tmp_path / "debug"))
    assert [row["named"] for row in document["functions"]] == [False]


def test_mappings_follow_replacement_fork_and_exec(script, run, image, tmp_path):
    later = build_image(tmp_path, SOURCE.replace("heavy", "successor"), flags=["-fPIE", "-pie"])
    script.sample("heavy", period=1)
    script.pid = script.tid = PID + 1
    script.add(FORK, PID, "")
    script.sample("heavy", period=10)
    script.map(later)
    script.sample("heavy", period=100)
    script.add(EXEC, 0, "next")
    script.sample("heavy", period=1000)
    script.pid = script.tid = PID
    script.add(MAPPING, image["light"] - 1, 2, 0, 0, 0, "//anon", "")
    for name, period in ("heavy", 10_000), ("light", 2), ("other", 3):
        script.sample(name, period=period)
    document = run.json("report", script.write())
    addresses = {hex(image["heavy"]): 1000, hex(image["light"]): 2}
    assert weights(document) == {"heavy": 10_011, "successor": 100, "other": 3, **addresses}
    assert "outside any recorded mapping" in notes(document)
    assert "[anonymous] is code without a file" in notes(document)


def test_the_caller_of_exec_is_not_taken_for_unknown_code(script, run):
    gone = 0x7F00_0000_1000
    script.run(1, KERNEL_ADDRESS, gone)
    script.run(1, "usual")
    assert "outside any recorded mapping" not in notes(run.json("report", script.write(CHAINS)))
    script.run(1, KERNEL_ADDRESS, gone)
    assert "outside any recorded mapping" in notes(run.json("report", script.write(CHAINS)))


def test_the_kernel_is_named_only_until_a_restart(script, run):
    found = re.search(r"^(\w+) T schedule$", Path("/proc/kallsyms").read_text(), re.M)
    if not found or not int(found[1], 16):
        pytest.skip("the kernel hides its addresses from this user")
    address = int(found[1], 16) + 8
    script.sample(address, period=2)
    script.sample(KERNEL_ADDRESS, period=1)
    assert weights(run.json("report", script.write())) == {"schedule": 2, hex(KERNEL_ADDRESS): 1}
    document = run.json("report", script.write(boot="another"))
    assert weights(document) == {hex(address): 2, hex(KERNEL_ADDRESS): 1}
    assert "before a restart" in notes(document)


def test_the_vdso_is_named_only_until_a_restart(script, run, tmp_path):
    bounds = re.search(r"^(\w+)-(\w+) .*\[vdso\]", Path("/proc/self/maps").read_text(), re.M)
    start, end = int(bounds[1], 16), int(bounds[2], 16)
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        memory.seek(start)
        (tmp_path / "vdso").write_bytes(memory.read(end - start))
    offset = re.search(
        r"^(\w+) . __\w+_clock_getres", output_of("nm", "-D", tmp_path / "vdso"), re.M
    )
    script.add(MAPPING, start, end - start, 0, 0, 0, "[vdso]", "")
    script.sample(start + int(offset[1], 16))
    assert next(iter(weights(run.json("report", script.write())))).endswith("clock_getres")
    assert "clock_getres" not in run("report", script.write(boot="another")).stdout


def test_losses_throttling_and_the_recorders_notes_are_reported(script, run):
    script.add(NOTE, "Kernel mode is hidden.")
    script.sample("heavy")
    script.sample("toucher", kind=FAULT, period=64)
    script.add(LOST, 1, 1234)
    script.add(THROTTLE)
    document = run.json("report", script.write(0, total=7 * MS))
    totals = [document["recording"][key] for key in ("total", "weight", "lost", "throttles")]
    assert totals == [7 * MS, MS, 1234, 1]
    assert [(row["function"], row["weight"]) for row in document["faults"]] == [("toucher", 64)]
    text = squeezed(run.text("report", script.path))
    for words in "1,234 records lost, throttled 1 time", "user mode only", "Kernel mode is hidden.":
        assert words in text


def test_data_is_shown_by_source_and_cache_line(script, run):
    load, hit = 2, 2 << 5
    level_one, remote_ram = load | hit | 8 << 5, load | hit | 13 << 33 | 1 << 37
    script.sample("heavy", period=3, data=(0x1008, remote_ram, 400))
    script.sample("heavy", period=1, data=(0x1030, remote_ram, 200))
    script.sample("light", period=2, data=(0x1040, level_one, 0))
    document = run.json("report", script.write(MEMORY, "mem-loads"))
    sources = [
        (row["source"], row["weight"], row["mean_latency"]) for row in document["data_sources"]
    ]
    assert sources == [("load, RAM, remote", 4, 350), ("load, L1", 2, None)]
    lines = [(row["address"], row["function"], row["weight"]) for row in document["data_lines"]]
    assert lines == [("0x1000", "heavy", 4), ("0x1040", "light", 2)]
    assert "66.67% 2 350.0 0x1000 heavy" in squeezed(run.text("report", script.path))


def test_a_cut_or_damaged_recording_opens_or_is_refused(script, run):
    script.usual_requests((script.run, 1, "usual"), (script.leave_cpu, 1))
    script.lines.insert(len(script.lines) // 2, "\n")  # ends a drain
    whole = script.write(KERNEL).read_bytes()
    script.path.write_bytes(whole[:500])
    assert run.json("report", script.path)["recording"]["total"] is None
    script.path.write_bytes(whole[: len(whole) * 7 // 8])
    document = run.json("report", script.path)
    assert 0 < document["recording"]["samples"] < 40
    assert document["recording"]["complete"] is False
    assert "cut short" in notes(document)

    chance = random.Random(1)
    exports = ["--force", "--perf-data=a", "--folded=b", "--perfetto=c"]
    for attempt in range(30):
        damaged = bytearray(whole)
        for _ in range(3):
            damaged[chance.randrange(8, len(whole))] = chance.randrange(256)
        script.path.write_bytes(damaged)
        words = ["--requests", "--slowest=50"] if attempt % 2 else ["--json"]
        command = [run.program, "report", *words, *exports]
        result = subprocess.run(
            command, cwd=run.folder, capture_output=True, timeout=20, check=False
        )
        assert result.returncode in (0, 1), result.stderr


def test_names_stay_text(script_for, run, tmp_path):
    name = 'a;b "c\\\x1b[31m{}'
    image = build_image(tmp_path)
    output_of("objcopy", f"--redefine-sym=heavy={name}", image.path)
    script = script_for(Image(image.path))
    script.add(EXEC, 0, "x\ny;\udcff")
    script.map(script.image)
    script.usual_requests()
    script.request(7, (script.run, 5, name))
    path = script.write(command="run\x1b]0;title\x07")

    assert weights(run.json("report", path)) == {name: 5 * MS}
    for words in [], ["--slowest=1"]:
        text = run("report", path, *words).stdout
        assert 'a;b "c\\\\x1b[31m{}' in text
        assert not re.search("[\x00-\x09\x0b-\x1f]", text)
    folded = run("report", path, "--folded=-").stdout
    assert folded == 'x\\x0ay\\x3b\\xff;a\\x3bb "c\\\\x1b[31m{} 5000000\n'
    events = json.loads(run("report", path, "--perfetto=-").stdout)["traceEvents"]
    assert {event["name"] for event in events if event["ph"] == "i"} == {name}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["tare.rec", "--csv"], '--csv is for region files, and "tare.rec" is a recording'),
        (["tare.rec", "--by=rank", "--slowest=1"], "and no --by"),
        (["tare.rec", "-e", "cycles"], "--event is for region files"),
        ([".", "--requests"], '--requests is for what `tare record` writes, and "." is not'),
        (["tare.rec", "--slowest=0"], "--slowest"),
        (["tare.rec", "--requests", "--limit=3"], "use --slowest N"),
        (["tare.rec", "--force"], "--force is for"),
    ],
)
def test_options_that_do_not_apply_are_refused(script, run, words, message):
    script.write()
    assert message in run("report", *words, status=2).stderr


def test_faults_that_were_sampled_for_a_while_are_not_shown_as_all(script, run):
    script.sample(script.image.bias + script.image.start, period=100, kind=FAULT)
    assert "only a part of the run" not in run.text("report", script.write())
    script.add(PERIOD, MS, 0)
    assert "Page faults, estimated for only a part of the run" in run.text("report", script.write())
    assert "only a part of the run" in " ".join(run.json("report", script.path)["notes"])


def test_the_default_recording_is_found_by_itself(script, run):
    assert 'cannot read "tare.rec"' in run("report", "--requests", status=1).stderr
    script.write()
    assert "The recording has no samples." in run.text("report")
    assert "has no whole request" in run.text("report", "--requests", "--slowest=3")
    assert run.json("report", "--requests")["requests"] == []


COUNT_RECORDS = r"""
#include <stdio.h>
#include <tare/recording.h>

int main(int count, char **words) {
  struct tare_recording *recording;
  const struct tare_record *record;
  if (tare_recording_open(&recording, words[count - 1]) < 0) return 1;
  if (tare_recording_skip(recording, 64) >= 0 || tare_recording_skip(recording, -1) >= 0) return 2;
  if (tare_recording_skip(recording, TARE_RECORD_BEGIN) < 0) return 3;
  while (tare_recording_next(recording, &record) > 0)
    printf("%u %llu\n", record->type, (unsigned long long)record->time);
}
"""


def test_the_reader_leaves_out_skipped_records_and_keeps_the_others_times(script, compile_c):
    script.request(1, (script.run, 1, "heavy"))
    expected = [
        f"{words[0]} {words[4]}" for words in map(str.split, script.lines) if int(words[0]) != BEGIN
    ]
    assert output_of(compile_c(COUNT_RECORDS), script.write()).splitlines() == expected
