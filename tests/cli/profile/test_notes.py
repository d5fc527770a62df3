"""Notes on files without names, and on stacks that are not whole."""

import json
import shutil

import pytest
from recordings import (
    CHAINS,
    KERNEL,
    MS,
    NOT_UNWOUND,
    SWITCHES,
    TOO_DEEP,
    Image,
    needs_perf,
    output_of,
)
from region_files import squeezed


@pytest.fixture
def libraries(script, image, tmp_path):
    """Six stripped files, of which each is lighter than the one before."""
    script.sample("heavy", period=100)
    for number in range(6):
        path = shutil.copy(image.path, tmp_path / f"lib{number}.so")
        library = Image(path, image.bias + (number + 1 << 24))
        output_of("strip", path)
        script.map(library)
        script.sample(library["heavy"], period=50 - number)
    script.write()


def test_stripped_files_share_one_note_on_those_that_are_shown(run, libraries):
    [note] = run.json("report")["notes"]
    assert note.startswith("lib0.so, lib1.so, lib2.so and 3 other files are stripped")
    assert "note: lib0.so and lib1.so are stripped" in run("report", "--limit=3").stdout
    assert "stripped" not in run("report", "--limit=1").stdout + run("report", "--requests").stdout


def test_files_that_are_gone_share_one_note(run, libraries, tmp_path):
    for path in tmp_path.glob("lib[345].so"):
        path.unlink()
    stripped, gone = run.json("report")["notes"]
    assert stripped.startswith("lib0.so, lib1.so and lib2.so are stripped")
    assert gone.startswith(f"{tmp_path}/lib3.so ")
    assert gone.endswith("The same goes for lib4.so and lib5.so.")


@pytest.fixture
def short_stacks(script):
    script.run(5, "heavy", "caller", "main")
    script.run(3, "heavy", "caller", flags=TOO_DEEP)
    script.run(2, "light", flags=NOT_UNWOUND)
    script.write(CHAINS | KERNEL)


def test_missing_callers_are_told_and_are_no_function(run, short_stacks):
    document = run.json("report")
    weights = {row["function"]: row["with_callees"] // MS for row in document["functions"]}
    assert weights == {"heavy": 8, "light": 2, "caller": 8, "main": 5}
    recording = document["recording"]
    assert (recording["truncated_weight"], recording["not_unwound_weight"]) == (3 * MS, 2 * MS)
    text = squeezed(run.text("report"))
    assert "stacks 30.00% [truncated], 20.00% [not unwound]" in text
    assert "30.0% were too deep and end in [truncated], and 20.0% could not be followed" in text


def test_missing_callers_are_in_the_exports(run, short_stacks):
    result = run("report", "--folded=-")
    assert "program;[truncated];caller;heavy 3000000\n" in result.stdout
    assert "program;[not unwound];light 2000000\n" in result.stdout
    assert "30.0% were too deep" in result.stderr
    events = json.loads(run("report", "--perfetto=-").stdout)["traceEvents"]
    callers = [event["args"].get("callers") for event in events if event["ph"] == "i"]
    assert callers == [None] * 5 + ["[truncated]"] * 3 + ["[not unwound]"] * 2


@needs_perf
def test_perf_shows_missing_callers(run, short_stacks, tmp_path):
    run("report", "--perf-data=perf.data")
    text = output_of("perf", "script", "-i", tmp_path / "perf.data", "-F", "ip,sym,dso")
    assert (text.count("([truncated])"), text.count("([not unwound])")) == (3, 2)


def test_missing_callers_are_no_common_caller(script, run):
    script.usual_requests()
    names = "heavy", "light", "other"
    script.request(1, *[(lambda name: script.run(3, name, flags=TOO_DEEP), name) for name in names])
    request = run.json("report", script.write(CHAINS | KERNEL | SWITCHES), "--slowest=1")[
        "requests"
    ][0]
    assert (request["cause"], request["function"]) == ("cpu", None)
