"""Pictures of runs and comparisons whose figures are made up, and so known."""

import importlib
import json
import sys

import pytest
from region_files import Column, Region, Thread, write_process

MS = 10**6


@pytest.fixture(scope="module")
def frames(tare):
    return importlib.import_module("tare.frames")


@pytest.fixture(scope="module")
def pictures(tare):
    return importlib.import_module("tare.plot.pictures")


def region(name, ms, *inside):
    return Region(name, 1, [ms * MS], list(inside))


def texts(axes):
    return [text.get_text() for text in axes.texts]


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


OLD = [region("solve", 100, region("dot", 40)), region("gone", 5)]
NEW = [region("dot", 300), region("solve", 80, region("dot", 50))]


def test_one_process_has_bars_with_values(frames, pictures, tmp_path):
    write_process(tmp_path, Thread(OLD))
    for by in ("rank", None):
        (axes,) = pictures.regions(frames.regions(tmp_path, by=by)).figure.axes
        assert ticks(axes.yaxis) == ["solve", "solve/dot", "gone"]
        assert texts(axes) == ["100 ms", "40 ms", "5 ms"]
        assert [bar.get_width() / MS for bar in axes.patches] == [100, 60, 40, 40, 5, 5]


def test_two_runs_are_matched_by_call_path(frames, pictures, tmp_path):
    for name, regions in {"a": OLD, "b": NEW}.items():
        write_process(tmp_path / name, Thread(regions))
    (axes,) = pictures.regions({n: frames.regions(tmp_path / n) for n in "ab"}).figure.axes
    assert ticks(axes.yaxis) == ["solve", "solve/dot", "gone", "dot"]
    assert texts(axes) == [
        *("a: 100 ms", "b: 80 ms, −20%", "a: 40 ms", "b: 50 ms, +25%"),
        *("a: 5 ms", "b: not in this run", "a: not in this run", "b: 300 ms"),
    ]
    solve_a, solve_b, dot_a, dot_b, *_ = (bar.get_facecolor() for bar in axes.patches[1::2])
    assert solve_a == solve_b != dot_a == dot_b


def test_the_ranks_of_two_runs_have_one_colour_for_each_region(frames, pictures, tmp_path):
    for rank in (0, 1):
        write_process(tmp_path / "a", Thread(OLD), rank=rank)
        write_process(tmp_path / "b", Thread(NEW), rank=rank)
    picture = pictures.regions({n: frames.regions(tmp_path / n, by="rank") for n in "ab"})
    (axes,) = picture.figure.axes
    assert ticks(axes.yaxis) == ["a, rank 0", "a, rank 1", "b, rank 0", "b, rank 1"]
    assert texts(axes) == ["105 ms", "105 ms", "380 ms", "380 ms"]
    pairs = {(picture.tips[bar.get_gid()].split(",")[0], bar.get_fc()) for bar in axes.patches}
    assert len(pairs) == len(dict(pairs)) == len({colour for _, colour in pairs}) == 4


def test_a_doubtful_value_says_so_and_gets_no_percentage(frames, pictures, tmp_path):
    for name, totals in {"a": (10, 20), "b": (None, (15, 0.5))}.items():
        regions = [Region(path, 1, [MS, total]) for path, total in zip("xy", totals, strict=True)]
        write_process(tmp_path / name, Thread(regions, [Column("cycles")]))
    runs = {name: frames.regions(tmp_path / name) for name in "ab"}
    shown = set(texts(pictures.regions(runs, "cycles").figure.axes[0]))
    assert shown == {"a: 10", "b: not counted", "a: 20", "b: 15 (estimated)"}


def test_the_command_puts_folders_or_runs_into_one_picture(tare, tmp_path, monkeypatch):
    write_process(tmp_path / "a", Thread(OLD), run="first")
    write_process(tmp_path / "a", Thread(NEW), run="second", span=(3, 4))
    write_process(tmp_path / "b", Thread(OLD))
    monkeypatch.chdir(tmp_path)
    for words, text in {
        "a b/": "b: 100 ms, +25%",
        "a --run previous --run latest": "latest: 80 ms, −20%",
    }.items():
        monkeypatch.setattr(sys, "argv", ["tare-plot", *words.split(), "-o", "both.svg"])
        assert importlib.import_module("tare.plot.command").main() == 0
        assert text in (tmp_path / "both.svg").read_text()


def measure(path, ratio, low, high, verdict):
    first = {"label": "A", "values": [MS, None], "status": "exact", "median": MS}
    second = first | {"label": "B", "median": ratio and ratio * MS, "verdict": verdict}
    second |= {"ratio": ratio, "ratio_low": low, "ratio_high": high}
    second["status"] = "exact" if ratio else "absent"
    results = [first, second]
    return {"event": "elapsed", "unit": "ns", "path": path, "threshold": 5, "results": results}


def comparison_file(folder, *measures):
    document = {"format": "tare-compare", "version": 1, "rounds": 2, "verdict": "exceeded"}
    document |= {"exclusive": False, "per_call": False, "notes": [], "summary": ["A is faster."]}
    document["commands"] = [{"label": n, "command": f"{'long ' * 30}$x^{{$ {n}"} for n in "AB"]
    (folder / "compare.json").write_text(json.dumps(document | {"measures": measures}))
    return folder / "compare.json"


def test_a_comparison_has_each_ratio_with_its_interval(pictures, tmp_path):
    file = comparison_file(
        tmp_path,
        measure(None, 1.19, 1.15, 1.22, "exceeded"),
        measure("vague", 1.00002, 0.9, None, "unknown"),
        measure("early", 0.5, None, None, "unknown"),
        measure("gone", None, None, None, "unknown"),
    )
    picture = pictures.comparison(file)
    rounds, ratios = picture.figure.axes
    assert [name[-1] for name in ticks(rounds.yaxis)] == ["A", "B"]
    assert texts(ratios) == [
        "1 ms → 1.19 ms   +19% (+15% to +22%)",
        "1 ms → 1 ms   +0.002% (−10% to ?)",
        "1 ms → 500 µs   −50% (no interval)",
        "1 ms → absent   (cannot tell)",
    ]
    assert [1.15, 1.22] in [list(line.get_xdata()) for line in ratios.lines]
    assert picture._repr_png_().startswith(b"\x89PNG")


def test_a_long_comparison_keeps_what_failed(pictures, tmp_path):
    passed = [measure(f"r{n}" if n else None, 0.5, 0.4, 0.6, "passed") for n in range(100)]
    file = comparison_file(tmp_path, *passed, measure("last", 1.1, 1.06, 1.2, "exceeded"))
    picture = pictures.comparison(file)
    names = ticks(picture.figure.axes[1].yaxis)
    assert (len(names), names[0], names[-1]) == (30, "elapsed", "last: elapsed")
    assert len(picture.table) == 1 + 101


def test_a_damaged_comparison_is_named(tare, pictures, tmp_path):
    with pytest.raises(tare.FileError, match=r'compare\.json" is damaged'):
        pictures.comparison(comparison_file(tmp_path, {"event": "elapsed"}))
