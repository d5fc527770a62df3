"""Real output of each command, loaded into pandas and drawn by tare-plot."""

import importlib
import json
import os
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest
from region_files import SECOND, Column, Region, Thread, write_process

REGION = "_$x^{$ --> </svg><script>alert(1)</script>&amp;"
FUNCTION = "<b>$a_$;&"
KINDS = ["cost", "calibration", "prediction", "regions", "flame", "requests"]
INPUTS = ["cost.json", "calibration.json", "plan.json", "tare-output", "tare.rec"]
STORED = Path(__file__).resolve().parents[1] / "data"

RANK = f"""
import mmap, os, tare
count = 100 * (1 + int(os.environ["PMI_RANK"]))
pages = mmap.mmap(-1, count * mmap.PAGESIZE)
with tare.region({REGION!r}):
    for page in range(count):
        pages[page * mmap.PAGESIZE] = 1
with tare.region("\\x1b[31m\\udcff"):
    pass
"""

SERVER = """
#include <tare/sample.h>
#include <unistd.h>
__attribute__((noipa)) void work(void) { for (volatile int i = 0; i < 500000; i++) continue; }
int main(void) {
  for (int id = 0; id < 100; id++) {
    tare_request_begin(id);
    work();
    if (id == 42) usleep(500000);
    tare_request_end();
  }
}
"""


@pytest.fixture(scope="module")
def frames(tare):
    return importlib.import_module("tare.frames")


@pytest.fixture(scope="module")
def data(from_git, tare, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")

    def command(*arguments):
        return from_git.run("tare", *arguments, cwd=folder).stdout

    for rank in "012":
        settings = {"PMI_RANK": rank, "TARE_RUN": "job", "TARE_EVENTS": "page-faults,no-such-event"}
        from_git.python(RANK, cwd=folder, env=settings)
    (folder / "server.c").write_text(SERVER)
    lib = tare.prefix() / "lib"
    flags = [f"-I{tare.prefix()}/include", f"-L{lib}", f"-Wl,-rpath,{lib}", "-ltare"]
    subprocess.run(["cc", "-g", "server.c", "-o", "server", *flags], cwd=folder, check=True)
    subprocess.run(["objcopy", f"--redefine-sym=work={FUNCTION}", "server"], cwd=folder, check=True)
    command("record", "-g", "-F", "5000", "--ring", "16M", "--", "./server")
    for name, arguments in {
        "cost": ["cost", "--events", "1-2", "--operations", "read,reset", "--iterations", "2000"],
        "calibration": ["calibrate"],
        "plan": ["plan", "--verify", "--", "python", "-c", "sum(range(10**6))"],
        "unverified": ["plan", "--", "python", "-c", ""],
        "report": ["report", "tare-output", "--by", "rank"],
    }.items():
        (folder / f"{name}.json").write_text(command(arguments[0], "--json", *arguments[1:]))
    return folder


@pytest.fixture
def plot(tare, data, monkeypatch, capsys):
    """Runs tare-plot in this process, where an exception fails the test. Gives its messages."""

    def run(*arguments, status=0):
        monkeypatch.chdir(data)
        monkeypatch.setattr(sys, "argv", ["tare-plot", *map(str, arguments)])
        try:
            result = importlib.import_module("tare.plot.command").main()
        except SystemExit as stop:
            result = stop.code
        messages = capsys.readouterr().err
        assert result == status, messages
        return messages

    return run


@pytest.fixture(scope="module")
def page(from_git, data):
    from_git.run("tare-plot", *INPUTS, cwd=data)
    return data / "tare.html"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append(data)


def test_regions_load_by_rank_and_what_was_not_counted_is_missing(frames, data):
    frame = frames.regions(data / "tare-output", by="rank")
    own = frame[frame["region"] == REGION]
    faults = own[own["event"] == "page-faults"].set_index("rank")["net"]
    assert (faults // 100).to_dict() == {0: 1, 1: 2, 2: 3}
    missing = own[own["event"] == "no-such-event"]
    assert list(missing["status"]) == ["not counted"] * 3
    assert missing[["net", "raw", "min"]].isna().all(axis=None)
    assert any("no-such-event" in note for note in frame.attrs["notes"])
    assert frames.regions(data / "report.json", by="rank").equals(frame)
    merged = frames.regions(data / "tare-output").set_index(["region", "event"])
    assert merged.loc[(REGION, "page-faults"), "net"] == faults.sum()


def test_a_report_whose_keys_were_sorted_gives_the_same_frame(frames, data, tmp_path):
    report = json.loads((data / "report.json").read_text())
    (tmp_path / "sorted.json").write_text(json.dumps(report, sort_keys=True))
    assert frames.regions(tmp_path / "sorted.json").equals(frames.regions(data / "report.json"))


def test_keys_that_a_later_tare_adds_do_not_change_a_files_kind(frames, data, tmp_path):
    (tmp_path / "later.json").write_bytes(changed("plan.json", timer={}, functions=[])(data))
    later, now = frames.plans(tmp_path / "later.json"), frames.plans(data / "plan.json")
    assert later["predicted_ns"][0] == now["predicted_ns"][0]


def test_a_recordings_frames_agree(frames, data):
    path = data / "tare.rec"
    functions, stacks, samples = frames.functions(path), frames.stacks(path), frames.samples(path)
    assert stacks["weight"].sum() == functions.attrs["whole"]["weight"]
    stacks = stacks[stacks["thread"] != "[any thread]"]
    assert functions["function"][0] == FUNCTION
    assert functions["samples"].sum() == len(samples) > 20
    assert functions["weight"].sum() == stacks["weight"].sum() == samples["period"].sum()
    assert stacks["stack"][stacks["weight"].idxmax()][-2:] == ("main", FUNCTION)
    assert frames.lines(path)["line"][0] == 4
    requests = frames.requests(path)
    assert sorted(requests["id"]) == list(range(100))
    assert (requests["id"][0], requests["cause"][0]) == (42, "blocked")


def test_a_recording_that_was_cut_short_says_so(frames, data, tmp_path):
    whole = (data / "tare.rec").read_bytes()
    (tmp_path / "cut.rec").write_bytes(whole[: len(whole) // 2])
    assert "cut short" in frames.samples(tmp_path / "cut.rec").attrs["notes"][0]
    assert "cut short" not in str(frames.samples(data / "tare.rec").attrs["notes"])


def test_a_recording_has_streams_spans_and_usage(frames):
    path = STORED / "recording-v2.rec"
    assert list(frames.streams(path)["role"]) == ["samples", "faults", "switches", "tasks", "total"]
    assert list(frames.samples(path)["stream"]) == [0] * 22
    spans = frames.spans(path)
    assert list(spans["sampled"]) == [True, False, True]
    assert list(spans["events"].fillna(-1)) == [2_487_599, -1, 2_487_599]
    assert list(spans["start_ns"]) == [0, *spans["end_ns"][:2]]
    usage = frames.usage(path)[["cpu_ns", "waits", "preemptions", "faults"]]
    assert usage.to_numpy().tolist() == [[300_000, 2, 1, 40], [600_000, 2, 1, 40]]
    assert frames.spans(STORED / "recording-v1.rec").empty


def test_a_damaged_chunk_is_named_and_the_rest_loads(frames, tmp_path):
    damaged = bytearray((STORED / "recording-v2.rec").read_bytes())
    damaged[2000] ^= 1
    (tmp_path / "damaged.rec").write_bytes(damaged)
    samples = frames.samples(tmp_path / "damaged.rec")
    assert len(samples) == 11
    assert "Chunk 1 of the recording is damaged" in samples.attrs["notes"][1]


def test_cost_results_load_with_their_figures(frames, data):
    saved = {name: json.loads((data / f"{name}.json").read_text()) for name in ("cost", "plan")}
    cost = frames.cost(data / "cost.json").query("not fenced").dropna(subset="median")
    assert list(cost["median"]) == [row["median"] for row in saved["cost"]["results"]]
    assert set(cost["events"]) == {1, 2}
    points = frames.calibration(data / "calibration.json")
    assert len(points) >= 4
    assert points.attrs["alpha_low_ns"] <= points.attrs["alpha_ns"] <= points.attrs["alpha_high_ns"]
    plans = frames.plans(data / "plan.json", data / "unverified.json")
    assert plans["measured_ns"][0] == saved["plan"]["measured_ns"]
    assert list(plans["measured_ns"].isna()) == [False, True]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_that_an_editor_saved_loads_the_same(frames, data, tmp_path, encoding):
    text = (data / "calibration.json").read_text()
    (tmp_path / "saved").write_text("\n" + text, encoding=encoding, newline="\r\n")
    assert frames.calibration(tmp_path / "saved").equals(
        frames.calibration(data / "calibration.json")
    )


def test_a_file_of_another_kind_is_named_as_such(tare, frames, data):
    with pytest.raises(tare.FileError, match=r'tare\.rec" is a recording, not region output'):
        frames.regions(data / "tare.rec")
    with pytest.raises(tare.FileError, match="--by thread"):
        frames.regions(data / "report.json", by="thread")


def test_each_kind_is_drawn_as_png(plot, tmp_path):
    plot(*INPUTS, "-o", tmp_path / "all.PNG")
    assert sorted(os.listdir(tmp_path)) == sorted(f"all-{kind}.PNG" for kind in KINDS)
    for path in tmp_path.iterdir():
        with importlib.import_module("PIL.Image").open(path) as image:
            assert image.format == "PNG"
            assert any(
                max(rgb) - min(rgb) > 60 for _, rgb in image.convert("RGB").getcolors(1 << 24)
            )


def test_names_stay_text_in_svg(plot, tmp_path):
    plot("tare-output", "tare.rec", "-k", " Flame", "-k", "regions", "-o", tmp_path / "a.svg")

    def texts(name, tag):
        found = ElementTree.parse(tmp_path / name).iter(f"{{http://www.w3.org/2000/svg}}{tag}")
        return [element.text for element in found]

    labels = texts("a-regions.svg", "text")
    assert {"rank 0", "rank 2", "…" + REGION[-35:]} <= set(labels)
    assert any(label.startswith("\\x1b[31m") for label in labels)
    assert any(tip.startswith(f"{REGION}, rank 1: ") for tip in texts("a-regions.svg", "title"))
    assert texts("a-regions.svg", "script") == []
    assert FUNCTION in texts("a-flame.svg", "text")


def test_bars_and_marks_have_the_datas_sizes(tare, frames, data):
    pictures = importlib.import_module("tare.plot.pictures")
    bars = pictures.regions(frames.regions(data / "tare-output", by="rank"), "Page-Faults")
    widths = [bar.get_width() // 100 for bar in bars.figure.axes[0].patches]
    assert widths == [1, 2, 3, 0, 0, 0] or widths == [0, 0, 0, 1, 2, 3]
    requests = frames.requests(data / "tare.rec")
    slow, usual = pictures.requests(requests).figure.axes[0].collections
    assert slow.get_offsets().tolist() == [[requests["start_ns"][0], requests["latency_ns"][0]]]
    assert slow.get_label().startswith("blocked: 1")
    assert len(usual.get_offsets()) == 99


def test_a_roofline_places_regions_under_the_peaks(tare, frames, plot, tmp_path):
    columns = [Column(name) for name in ("PAPI_FP_OPS", "memory_read_bytes", "memory_write_bytes")]
    counts = {"_triad": (10, 60, 20), "dgemm": (400, 15, 5), "copy": (0, 9, 9)}
    regions = [Region(name, 1, [n * SECOND for n in (1, *each)]) for name, each in counts.items()]
    write_process(tmp_path / "out", Thread(regions, columns))
    frame = frames.metrics(tmp_path / "out", metrics="roofline")
    picture = importlib.import_module("tare.plot.pictures").roofline(frame, 800, {"DRAM": 100})
    assert sorted(picture.table[1:]) == [
        ["_triad", "0.125", "10", "80%", "memory"],
        ["dgemm", "20", "400", "50%", "arithmetic"],
    ]
    words = ["--kind", "roofline", "-o", tmp_path / "roof.svg", "--peak-flops", "AVX=800"]
    assert "--peak-bandwidth" in plot(tmp_path / "out", *words, status=2)
    assert "Left out" in plot(tmp_path / "out", *words, "--peak-bandwidth", "100")
    assert "_triad: 80%" in (tmp_path / "roof.svg").read_text()
    assert "PAPI_FP_OPS" in plot("tare-output", *words, "--peak-bandwidth", "100", status=1)


def test_processes_without_a_rank_are_not_called_ranks(tare, frames, data):
    pictures = importlib.import_module("tare.plot.pictures")
    frame = frames.regions(data / "tare-output", by="rank")
    assert pictures.regions(frame).title == "Regions by rank: elapsed"
    assert pictures.regions(frame.assign(rank=None)).title == "Regions by process: elapsed"


def test_a_lower_bound_is_drawn_as_one_and_an_inherited_path_is_no_gap(tare, frames, data):
    pictures = importlib.import_module("tare.plot.pictures")
    frame = frames.regions(data / "tare-output", by="rank")
    frame.loc[frame["rank"] == 1, "exclusive_status"] = "partial"
    frame.loc[frame["rank"] == 2, ["calls", "net_exclusive"]] = [0, None]
    picture = pictures.regions(frame)
    axes = picture.figure.axes[0]
    assert [bool(bar.get_hatch()) for bar in axes.patches] == [False, True] * 2
    assert all(text.get_text().endswith("(lower bound)") for text in axes.get_legend().get_texts())
    assert not any("not counted" in text.get_text() for text in axes.texts)
    assert picture._repr_png_().startswith(b"\x89PNG")


def test_a_flame_graph_has_no_warning_about_tables(plot, tmp_path):
    assert "--limit" not in plot("tare.rec", "-k", "flame", "-o", tmp_path / "flame.svg")


def test_our_own_costs_lie_between_labels_and_have_their_medians(tare, frames, data):
    frame = frames.cost(data / "cost.json").assign(min=12, q1=13, median=14, q3=15, p99=9000)
    axes = importlib.import_module("tare.plot.pictures").cost(frame).figure.axes[0]
    shown = [tick for tick in axes.get_yticks() if axes.get_ylim()[0] <= tick <= 100]
    assert shown == pytest.approx([5, 10, 20, 50, 100])
    assert [text.get_text() for text in axes.texts] == ["14 ns"] * 2


def test_a_part_of_a_report_says_that_it_is_one(from_git, frames, data, tmp_path):
    for name, option in {"functions": "--limit=1", "requests": "--slowest=5"}.items():
        done = from_git.run("tare", "report", data / "tare.rec", "--json", option)
        (tmp_path / name).write_text(done.stdout)
    assert "stop after row 1" in frames.functions(tmp_path / "functions").attrs["notes"][-1]
    assert "stop after" not in " ".join(frames.functions(data / "tare.rec").attrs["notes"])
    pictures = importlib.import_module("tare.plot.pictures")
    assert pictures.requests(frames.requests(tmp_path / "requests")).title.startswith("5 of 100 ")


def test_the_command_has_a_version_and_needs_no_reader(tare, from_git, data, tmp_path):
    assert from_git.run("tare-plot", "--version").stdout == f"tare-plot {tare.__version__}\n"
    script = f"tare-plot {data}/plan.json -o {tmp_path}/a.svg | :"
    assert "Broken pipe" not in from_git.run("/bin/sh", "-c", script).stderr
    assert (tmp_path / "a.svg").exists()


def test_thousands_of_ranks_are_drawn_with_few_labels(tare, frames, data):
    pictures = importlib.import_module("tare.plot.pictures")
    one = frames.regions(data / "tare-output", by="rank").query("rank == 0 and event == 'elapsed'")
    many = one.loc[one.index.repeat(2000)].assign(rank=list(range(2000)) * len(one))
    axes = pictures.regions(many).figure.axes[0]
    assert len(axes.get_yticklabels()) <= 32
    assert axes.patches[-1].get_data().values == pytest.approx([one["net_exclusive"].sum()] * 2000)


def check_page(text):
    page = Page(text)
    assert page.tags.count("svg") == page.tags.count("section") == len(KINDS)
    assert not {"script", "b", "link", "iframe"} & set(page.tags)
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert {REGION, FUNCTION} <= set(page.texts)


def test_the_page_is_self_contained_and_names_stay_text(page):
    check_page(page.read_text())


def test_a_browser_sees_the_same_page(page, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        pytest.skip("Chromium is not installed")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom"
    flags += " --disable-background-networking --disable-component-update"
    flags += " --no-sandbox" if os.geteuid() == 0 else ""
    command = [browser, *flags.split(), f"--user-data-dir={tmp_path}", page.as_uri()]
    check_page(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def changed(name, **keys):
    return lambda data: json.dumps({**json.loads((data / name).read_text()), **keys}).encode()


def newer_binary(pattern):
    def make(data):
        content = next(data.glob(pattern)).read_bytes()
        return content[:8] + (99).to_bytes(4, sys.byteorder) + content[12:]

    return make


def cut_before_the_first_sample(data):
    """Keeps the first block, which has the origin and how it was sampled."""
    content = (data / "tare.rec").read_bytes()
    block = content.index(b"\xf7TB")
    return content[: block + 40 + int.from_bytes(content[block + 4 : block + 8], "little")]


BAD_FILES = {
    "empty": (lambda _: b"", "is empty"),
    "blank": (lambda _: b" \r\n", "is empty"),
    "an image": (lambda _: b"\x89PNG\r\n\x1a\n", "not a file of tare's"),
    "other JSON": (lambda _: b'{"version": 7, "name": "x"}', "not the JSON of tare"),
    "other JSON with a key of ours": (lambda _: b'{"version": 1, "points": []}', "not the JSON of"),
    "endless nesting": (lambda _: b'{"a":' * 100_000, "damaged"),
    "cut JSON": (lambda data: (data / "cost.json").read_bytes()[:200], "cut short"),
    "newer cost": (changed("cost.json", version=2), "format 2.*newer tare"),
    "newer plan": (changed("plan.json", version=2), "format 2.*newer tare"),
    "newer regions": (newer_binary("tare-output/*.tare"), "newer tare"),
    "newer recording": (newer_binary("tare.rec"), "newer tare"),
    "a bare header": (
        lambda data: (data / "tare.rec").read_bytes()[:8],
        "not a recording|cut short",
    ),
    "cut before a sample": (cut_before_the_first_sample, "no samples.*cut short"),
    "wrong types": (changed("cost.json", results=[7]), "damaged"),
    "text for a number": (changed("calibration.json", alpha_ns="much"), "damaged"),
    "no rows": (changed("cost.json", results=[]), "no timed operations"),
    "no regions": (changed("report.json", regions=[]), "no regions"),
    "no measured run": (lambda data: (data / "unverified.json").read_bytes(), "--verify"),
}


@pytest.mark.parametrize(("make", "cause"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file_gives_its_cause_and_keeps_the_old_output(plot, data, tmp_path, make, cause):
    (tmp_path / "bad").write_bytes(make(data))
    (tmp_path / "old.svg").write_text("old")
    message = plot(tmp_path / "bad", "-o", tmp_path / "old.svg", status=1)
    assert str(tmp_path / "bad") in message
    assert re.search(cause, message), message
    assert (tmp_path / "old.svg").read_text() == "old"


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("absent.json", 1, '"absent.json": No such file'),
        ("cost.json -o a.pdf", 2, r"\.png, \.svg, \.html"),
        ("plan.json -o absent/a.svg", 1, 'cannot write "absent/a.svg": No such file'),
        ("cost.json -k flame", 1, "from a recording"),
        ("tare-output -e cycles", 1, "Its events are elapsed, page-faults"),
        ("tare-output -e no-such-event", 1, '"no-such-event" was not counted'),
        ("report.json --run other", 1, 'saved from run job, so it cannot give "other"'),
        ("tare.rec --slowest 0", 2, "at least 1"),
    ],
)
def test_a_wrong_request_gives_its_cause(plot, arguments, status, cause):
    assert re.search(cause, plot(*arguments.split(), status=status))


def test_an_empty_folder_and_an_enormous_file_are_refused(plot, tmp_path):
    assert "holds no regions" in plot(tmp_path, status=1)
    with (tmp_path / "big.json").open("wb") as file:
        file.write(b"{")
        file.truncate(2 << 30)
    assert "1 GiB" in plot(tmp_path / "big.json", status=1)
