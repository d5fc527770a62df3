"""tare report --pprof, read by the format's rules and by pprof."""

import shutil
from collections import defaultdict
from pathlib import Path

import pytest
from recordings import CHAINS, KERNEL, MS, TOO_DEEP, output_of
from region_files import squeezed

# Debian has pprof only among Go's tools.
PPROF = shutil.which("pprof") or next(Path("/usr/lib/go/pkg/tool").glob("*/pprof"), None)


def varints(data):
    """Each number, and where it ends."""
    value = shift = 0
    for at, byte in enumerate(data):
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            yield value, at + 1
            value = shift = 0


def message(data):
    """The values of each field, by its number."""
    fields = defaultdict(list)
    while data:
        numbers = varints(data)
        (key, _), (value, end) = next(numbers), next(numbers)
        assert key & 7 in (0, 2)
        if key & 7:
            value, end = data[end : end + value], end + value
        fields[key >> 3].append(value)
        data = data[end:]
    return fields


@pytest.fixture
def exported(script, run, tmp_path):
    script.request(1, (script.run, 50, "heavy", "caller", "main"), kind="GET\udcff")
    script.run(20, "heavy", "caller", "main")
    script.run(10, "light", flags=TOO_DEEP)
    run("report", script.write(CHAINS | KERNEL, total=100 * MS), "--pprof=out.pb")
    return tmp_path / "out.pb"


def test_the_bytes_hold_each_stack_with_its_weight_and_labels(exported, image):
    profile = message(exported.read_bytes())
    texts = [text.decode() for text in profile[6]]
    mappings, locations, functions = (
        {entry[1][0]: entry for entry in map(message, profile[field])} for field in (3, 4, 5)
    )
    assert texts[0] == ""
    types = [(texts[each[1][0]], texts[each[2][0]]) for each in map(message, profile[1])]
    assert types == [("samples", "count"), ("cpu", "nanoseconds")]
    program = next(iter(mappings.values()))
    assert (texts[program[5][0]], texts[program[6][0]]) == (str(image.path), image.build_id)

    def frame(location):
        line = message(locations[location][4][0])
        return f"{texts[functions[line[1][0]][2][0]]}:{line[2][0]}"

    samples = {}
    for sample in map(message, profile[2]):
        labels = {texts[each[1][0]]: texts[each[2][0]] for each in map(message, sample[3])}
        stack = " ".join(frame(location) for location, _ in varints(sample[1][0]))
        samples[stack, labels.get("kind")] = [value for value, _ in varints(sample[2][0])]
    assert samples == {
        ("heavy:2 caller:4 main:7", "GET\\xff"): [50, 50 * MS],
        ("heavy:2 caller:4 main:7", None): [20, 20 * MS],
        ("light:3 [truncated]:0", None): [10, 10 * MS],
        ("[unsampled]:0", None): [0, 20 * MS],
    }
    assert any("12.5% were too deep" in texts[comment] for comment in profile[13])


@pytest.mark.skipif(not PPROF, reason="pprof is not installed")
def test_pprof_shows_the_same_shares(exported):
    text = squeezed(output_of(PPROF, "-top", exported))
    assert "70ms 70.00% 70.00% 70ms 70.00% heavy" in text
    assert "20ms 20.00% [unsampled]" in text
    assert "10ms 10.00% [truncated]" in text
    assert "50ms 50.00% heavy" in squeezed(output_of(PPROF, "-top", "-tagfocus=kind=GET", exported))
