"""tare diff of two recordings."""

import random

import pytest
from recordings import FUNCTIONS, MS, SOURCE, SWITCHES, US, build_image, output_of
from region_files import squeezed


@pytest.fixture
def a(script_for, image):
    return script_for(image, "a.rec")


@pytest.fixture
def b(script_for, image):
    return script_for(image, "b.rec")


def verdicts(document):
    return {
        row["function"]: (row["weight_changed"], row["share_changed"])
        for row in document["functions"]
    }


def test_functions_are_matched_by_name_across_builds(a, script_for, run, tmp_path):
    source = 'int light(int) __asm__("light.isra.0");\n' + SOURCE.replace("* 3", "* x * x * x")
    b = script_for(build_image(tmp_path, source, "rebuilt.c"), "b.rec")
    for name, milliseconds in ("heavy", 100), ("usual", 200), ("light", 3):
        a.run(milliseconds, name)
    for name, milliseconds in ("heavy", 300), ("usual", 210), ("light.isra.0", 5), ("other", 2):
        b.run(milliseconds, name)
    document = run.json("diff", a.write(), b.write())
    assert verdicts(document) == {
        "heavy": (True, True),
        "usual": (False, True),
        "light": (False, False),
        "other": (False, False),
    }
    assert document["functions"][0]["b"] == {"samples": 300, "weight": 300 * MS, "share": 300 / 517}
    text = squeezed(run.text("diff", "a.rec", "b.rec"))
    assert "100.0 ms 300.0 ms +200.0%* 33.00% 58.03% +25.02* heavy" in text
    assert "0 ns 2.000 ms new 0.00% 0.39% +0.39 other" in text


def test_a_longer_run_changes_weights_and_no_share(a, b, run):
    for script, scale in (a, 1), (b, 3):
        script.run(100 * scale, "heavy")
        script.run(50 * scale, "usual")
    assert set(verdicts(run.json("diff", a.write(), b.write())).values()) == {(True, False)}


def test_chance_and_another_period_are_no_change(a, b, run):
    chance = random.Random(1)
    for script, period, samples in (a, 20 * MS, 100), (b, MS, 2000):
        for name in chance.choices(FUNCTIONS, [50, 30, 15, 3, 1, 1], k=samples):
            script.sample(name, period=period)
    assert set(verdicts(run.json("diff", a.write(), b.write())).values()) == {(False, False)}


def test_addresses_are_matched_only_in_one_build(script_for, run, tmp_path):
    for name, source in ("a", SOURCE), ("b", SOURCE.replace("* 3", "* 11")):
        (tmp_path / name).mkdir()
        script = script_for(build_image(tmp_path / name, source), f"{name}.rec")
        output_of("strip", script.image.path)
        script.run(1, "heavy")
        script.run(1, "light")
        script.write()
    assert len(run.json("diff", "a.rec", "a.rec")["functions"]) == 2
    document = run.json("diff", "a.rec", "b.rec")
    assert list(verdicts(document)) == ["[unnamed in program]"]
    assert ["is stripped" in note for note in document["notes"]] == [True]


def test_percentiles_are_compared_by_kind(a, b, run):
    for script, slowdown, last in (a, 1, "DEL"), (b, 2, "PUT"):
        for number in range(100):
            script.request(1, (script.spend, (90 + number) * US * slowdown), kind="GET")
            script.request(1, (script.spend, (number + slowdown) * US), kind="SET")
        script.request(1, kind=last)
    document = run.json("diff", a.write(), b.write())
    changed = {row["kind"]: row["changed"] for row in document["kinds"]}
    assert changed == {"GET": ["p50", "p90"], "SET": [], "DEL": [], "PUT": []}
    assert document["kinds"][0]["b"]["latency_ns"]["p50"] == 288 * US
    assert document["requests"]["a"]["requests"] == 201
    text = squeezed(run.text("diff", "a.rec", "b.rec"))
    assert "100 100 149.0 us 288.0 us +93.3%* GET" in text
    assert "0 1 10.00 us new PUT" in text


def test_what_cannot_be_compared_is_refused(a, b, run):
    assert "with the same -e" in run("diff", a.write(), b.write(event="cycles"), status=1).stderr
    assert "sampled the kernel" in run("diff", "a.rec", b.write(SWITCHES), status=1).stderr
    assert "Name a second" in run("diff", "a.rec", status=2).stderr
    assert "only with another" in run("diff", ".", "a.rec", status=2).stderr
    assert "for region files" in run("diff", "a.rec", "a.rec", "--threshold=1", status=2).stderr
