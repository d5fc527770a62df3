"""tare report --by, on one recording and on several."""

import pytest
from recordings import MS, NAME, PID, US
from region_files import squeezed


def weights(document, *keys):
    return [(*(row[key] for key in keys), row["weight"] // MS) for row in document["members"]]


@pytest.fixture
def threads(script):
    script.request(1, (script.run, 10, "usual"))
    script.tid += 1
    script.add(NAME, 0, "worker\x1b")
    script.request(2, (script.run, 12, "usual"))
    script.request(3, (script.run, 60, "heavy"))
    script.pid = script.tid = 200
    script.map(script.image)
    script.run(11, "usual")
    script.write()


def test_by_thread_and_by_process(run, threads):
    document = run.json("report", "--by=thread")
    assert weights(document, "pid", "tid", "name") == [
        (PID, PID + 1, "worker\x1b", 72),
        (200, 200, "", 11),
        (PID, PID, "program", 10),
    ]
    heavy, usual = document["functions"]
    assert (heavy["min"], heavy["mean"], heavy["max"]) == (0, 20 * MS, 60 * MS)
    assert (heavy["imbalance"], heavy["max_in"]) == (3, document["members"][0]["id"])
    assert (heavy["beyond_error"], usual["beyond_error"], usual["min"]) == (True, False, 10 * MS)
    text = squeezed(run.text("report", "--by", "Threads"))
    assert "77.42% 72.00 ms 72 tid 101 worker\\x1b heavy" in text
    assert "0 ns 20.00 ms 60.00 ms 3.00* tid 101 heavy" in text
    assert weights(run.json("report", "--by=process"), "pid", "tid", "name") == [
        (PID, None, "program", 82),
        (200, None, "", 11),
    ]


def test_without_ranks_processes_stand_for_them(run, threads):
    document = run.json("report", "--by=rank")
    assert weights(document, "rank", "pid") == [(None, PID, 82), (None, 200, 11)]
    assert "has no rank" in document["notes"][0]


def test_latencies_by_thread(run, threads):
    members = run.json("report", "--by=thread", "--requests")["members"]
    assert [(row["tid"], row["requests"], row["latency_ns"]["p50"]) for row in members] == [
        (PID + 1, 2, 12_010 * US),
        (PID, 1, 10_010 * US),
    ]
    assert "60.01 ms  tid 101" in run.text("report", "--by=thread", "--requests")


@pytest.fixture
def ranks(script_for, image):
    """Their processes have one id, as they could on several hosts."""
    for rank in range(3):
        script = script_for(image, f"{rank}.rec")
        script.run(100 if rank == 1 else 10, "heavy")
        script.write(rank=rank, total=script.periods + (20 + rank) * MS)
    return [f"{rank}.rec" for rank in range(3)]


def test_a_jobs_recordings_are_shown_by_rank(run, ranks):
    document = run.json("report", *ranks)
    assert (document["by"], weights(document, "rank")) == ("rank", [(1, 100), (0, 10), (2, 10)])
    assert (document["whole"], document["unsampled"]) == (183 * MS, 63 * MS)
    [note] = document["notes"]
    assert note.startswith("0.rec, and likewise 2 others: No sample could fall")
    assert "2.50* rank 1 heavy" in squeezed(run.text("report", *ranks))
    assert "rank 1 tid 100" in run.text("report", "--by=thread", *ranks)


def test_recordings_that_do_not_belong_together_are_refused(script, run, ranks):
    script.write(event="cycles")
    assert '"tare.rec" sampled cycles' in run("report", *ranks, "tare.rec", status=1).stderr
    assert "one recording" in run("report", *ranks, "./1.rec", status=2).stderr
    assert '"." is not a recording' in run("report", *ranks, ".", status=2).stderr
    assert "9.rec" in run("report", *ranks, "9.rec", status=1).stderr
    assert "take one recording" in run("report", *ranks, "--folded=out", status=2).stderr
