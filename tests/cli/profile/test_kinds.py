"""Kinds of request, and requests that probes made."""

import json

import pytest
from recordings import BEGIN, DROPPED, END, KIND, LOST, MS, PAUSE, RESUME, US
from region_files import squeezed


def kinds_of(document):
    return {row["kind"]: row["requests"] for row in document["kinds"]}


@pytest.fixture
def two_kinds(script):
    """Every SCAN sleeps for 20 ms. One GET does too, and one SCAN also computes."""
    for _ in range(3):
        script.usual_requests(kind="GET")
    script.usual_requests((script.leave_cpu, 20), kind="SCAN")
    script.request(1, (script.leave_cpu, 20), (script.run, 8, "heavy"), kind="SCAN")
    script.request(2, (script.leave_cpu, 19), kind="GET")
    return script.write()


def test_each_request_is_judged_against_its_own_kind(run, two_kinds):
    requests = run.json("report", "--requests")["requests"]
    verdicts = [(row["id"], row["kind"], row["cause"], row["function"]) for row in requests]
    assert verdicts[:2] == [(1, "SCAN", "cpu", "heavy"), (1000, "SCAN", "unknown", None)]
    assert verdicts[41] == (2, "GET", "blocked", None)
    text = squeezed(run.text("report", "--slowest=2"))
    assert 'cpu in heavy kind "SCAN", usually 20.01 ms +8.000 ms running' in text
    assert "no slower than the usual request of its kind" in text


def test_percentiles_are_given_by_kind(run, two_kinds):
    scan, get = run.json("report", "--requests")["kinds"]
    assert (scan["kind"], scan["requests"], scan["total_ns"]) == ("SCAN", 41, 828_410 * US)
    assert (scan["latency_ns"]["p50"], scan["usual"]["blocked_ns"]) == (20_010 * US, 20 * MS)
    assert (get["latency_ns"]["p99"], get["latency_ns"]["max"]) == (10 * US, 19_010 * US)
    text = squeezed(run.text("report", "--requests"))
    assert "121 10.00 us 10.00 us 19.01 ms 19.01 ms GET" in text


@pytest.mark.parametrize("typed", ["GET", " get ", "g"])
def test_a_report_is_restricted_to_one_kind(run, two_kinds, typed):
    document = run.json("report", "--kind", typed, "--slowest=1")
    assert (document["request_count"], kinds_of(document)) == (121, {"GET": 121})
    assert [row["id"] for row in document["requests"]] == [2]
    assert document["latency_ns"]["max"] == 19_010 * US
    assert "Latency of 121 requests" in run.text("report", "--kind", typed)


def test_a_kind_that_is_absent_or_unclear_is_refused(script, run):
    script.request(1)
    assert "has a kind" in run("report", script.write(), "--kind=GET", status=1).stderr
    for kind in "GET", "GETSET", "SET":
        script.request(1, kind=kind)
    assert kinds_of(run.json("report", script.write(), "--kind=get")) == {"GET": 1}
    assert kinds_of(run.json("report", "--kind=[no kind]")) == {None: 1}
    assert '"GET", "GETSET"' in run("report", "--kind=GE", status=1).stderr
    assert '"SET"' in run("report", "--kind=PUT", status=1).stderr
    assert "every kind" in run("report", "--kind=GET", "--folded=out", status=2).stderr


def test_the_last_kind_holds_across_a_pause(script, run):
    for request_id, later in (1, None), (2, "last"):
        script.add(BEGIN, request_id)
        script.add(KIND, "overruled")
        script.add(KIND, "first")
        script.add(PAUSE, request_id)
        script.spend(US)
        script.add(RESUME, request_id)
        if later:
            script.add(KIND, later)
        script.add(END, request_id)
        script.add(KIND, "stray")
        script.spend(US)
    script.request(3)
    requests = run.json("report", script.write(), "--requests")["requests"]
    assert {row["id"]: row["kind"] for row in requests} == {1: "first", 2: "last", 3: None}


def test_a_rare_kind_is_not_compared_with_another(script, run):
    script.usual_requests((script.leave_cpu, 20), kind="SCAN")
    script.request(1, (script.leave_cpu, 22), (script.run, 8, "heavy"), kind="SAVE")
    document = run.json("report", script.write(), "--slowest=1")
    assert (document["requests"][0]["cause"], document["kinds"][1]["usual"]) == ("blocked", None)
    text = squeezed(run.text("report", "--slowest=1"))
    assert "too rare to have a usual request" in text
    assert "in all, 8.010 ms running, 22.00 ms blocked" in text


def test_a_short_recordings_kinds_are_not_pooled(script, run):
    for kind in "AAABBB":
        script.request(1, kind=kind)
    document = run.json("report", script.write(), "--requests")
    assert ([row["usual"] for row in document["kinds"]], document["notes"]) == ([None, None], [])


def test_kinds_that_never_repeat_share_a_usual_request(script, run):
    for number in range(50):
        script.request(number, (script.leave_cpu, 20), kind=f"GET /{number}")
    script.request(99, (script.leave_cpu, 20), (script.run, 8, "heavy"), kind="GET /99")
    text = squeezed(run.text("report", script.write(), "--requests", "--slowest=1"))
    assert "request 99 28.01 ms cpu in heavy" in text
    assert "and 31 requests of 31 more kinds" in text
    assert "should not hold an id" in text


STATEMENT = "UPDATE t SET v = v + {} WHERE id = {} AND region = 'x' AND more"
PROBED = {
    "SELECT ? FROM t? WHERE a = ?": [
        "SELECT 1 FROM t1 WHERE a = 'it''s'",
        " SELECT -2.5\n  FROM t22 WHERE a = ''",
    ],
    "UPDATE t SET v = v + ? WHERE id = ? AND region =": [
        STATEMENT.format(*numbers)[:48] for numbers in [(1, 2), (-100, 2), (1, 10**9), (10**30, 1)]
    ],
    "GET /?/?-?": ["GET /9f3c/0x1f-12", "GET /7/abc123-4"],
    "17": ["17"],
    "18": ["18"],
    # It was cut inside a literal, and could be the start of either of the next two.
    "INSERT ?": ["INSERT '" + "long" * 10],
    "INSERT ? a": ["INSERT 1 a"],
    "INSERT ? b": ["INSERT 1 b"],
    "BEGIN": ["BEGIN"],
    "BEGIN READ ONLY": ["BEGIN READ ONLY"],
}


def test_a_probes_texts_are_one_kind_if_only_their_literals_differ(script, run):
    texts = [text for alike in PROBED.values() for text in alike]
    for text in texts:
        script.request(1, kind=text)
    assert set(kinds_of(run.json("report", script.write(), "--requests"))) == set(texts)
    document = run.json("report", script.write(probes=1), "--requests")
    assert kinds_of(document) == {kind: len(alike) for kind, alike in PROBED.items()}
    assert run.json("report", "--kind", STATEMENT.format(777, 888))["request_count"] == 4


def test_the_report_says_how_much_of_the_time_probes_cover(script, run):
    script.request(1, (script.run, 9, "usual"))
    script.add(BEGIN, 2)
    script.now = 10 * MS + 1
    script.end_span()
    script.gap(30, cpu_ns=MS)
    script.add(DROPPED, 10 * MS, 0)
    document = run.json("report", script.write(probes=1), "--requests")
    assert (document["request_count"], document["incomplete_requests"]) == (1, 1)
    assert document["request_coverage"] == 0.25
    text = squeezed(run.text("report", "--requests"))
    assert "by probes, which were on for 25.0% of the time" in text
    assert "Every request has its latency" not in text
    assert run.json("report", script.write(), "--requests")["request_coverage"] == 1


def test_probes_do_not_pair_across_lost_records_as_marks_do(script, run):
    script.request(1, (script.run, 1, "usual"))
    script.request(2, (script.run, 9, "usual"), (script.add, LOST, script.now + MS, 5))
    for probes, whole in (0, 2), (1, 1):
        document = run.json("report", script.write(probes=probes), "--requests")
        assert (document["request_count"], document["incomplete_requests"]) == (whole, 2 - whole)


def test_a_kind_stays_text(script, run):
    script.request(1, kind='a"\n\x1b[2J\udcff{}')
    script.write()
    for words in ["--requests"], ["--slowest=1"], ["--kind=a"]:
        assert 'a"\\x0a\\x1b[2J\\xff{}' in run.text("report", *words)
    in_json = 'a"\n\x1b[2J\ufffd{}'
    assert kinds_of(run.json("report", "--requests")) == {in_json: 1}
    event = json.loads(run("report", "--perfetto=-").stdout)["traceEvents"][0]
    assert (event["name"], event["args"]["kind"]) == (in_json, in_json)
