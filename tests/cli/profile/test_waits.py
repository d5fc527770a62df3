"""Where requests waited, who woke them, and who took their CPU."""

import json

import pytest
from recordings import (
    ALL_STREAMS,
    CHAINS,
    EXEC,
    KERNEL,
    KERNEL_ADDRESS,
    MS,
    NAME,
    NOT_UNWOUND,
    PID,
    PREEMPTED,
    SWITCHES,
    WAIT,
    WAIT_STACK,
    WAITS,
    WAKER_STACK,
    Image,
)
from region_files import squeezed

HOLDER = {"pid": PID, "tid": PID + 7, "name": "holder"}
WAITING, WAKING = ["light", "caller", "main"], ["other", "main"]


@pytest.fixture
def wait(script):
    def add(milliseconds, other=HOLDER, stack=WAITING, waker=WAKING, flags=0, stack_flags=0):
        since = script.now
        script.leave_cpu(milliseconds, flags)
        if waker:
            script.pid, script.tid = (other or HOLDER)["pid"], (other or HOLDER)["tid"]
            script.sample(*waker, kind=WAKER_STACK, tag=PID)
            script.pid = script.tid = PID
        if other:
            script.add(WAIT, since, *other.values(), flags=flags)
        if stack:
            script.sample(*stack, kind=WAIT_STACK, flags=stack_flags)

    return add


@pytest.fixture
def waits(script, run):
    def report(*steps):
        script.usual_requests()
        script.request(1, *steps)
        return run.json("report", script.write(), "--slowest=1")["requests"][0]["waits"]

    return report


def test_a_blocked_request_says_where_and_who_woke_it(script, run, wait, waits):
    [found] = waits((wait, 9), (script.leave_cpu, 1))
    assert found == {
        "ns": 9 * MS,
        "state": "blocked",
        "start_ns": 441_000,
        "tid": PID,
        "stack": WAITING,
        "woken_by": HOLDER | {"stack": WAKING},
        "preempted_by": None,
    }
    assert (
        "blocked 9.000 ms at light < caller < main woken by holder (pid 100, tid 107) "
        "from other < main"
    ) in squeezed(run.text("report", "--slowest=1"))


def test_a_preempted_request_says_who_took_its_cpu(run, wait, waits):
    hog = {"pid": 7, "tid": 8, "name": "hog\x1b"}
    longer, shorter = waits(*[(wait, time, hog, None, None, PREEMPTED) for time in (2, 5)])
    assert (longer["ns"], shorter["ns"], longer["state"]) == (5 * MS, 2 * MS, "preempted")
    assert (longer["preempted_by"], longer["woken_by"], longer["stack"]) == (hog, None, [])
    text = squeezed(run.text("report", "--slowest=1"))
    assert "preempted 7.000 ms in 2 waits by hog\\x1b (pid 7, tid 8)" in text


def test_any_record_of_a_wait_may_be_absent(wait, waits):
    nobody = {"pid": 0, "tid": 0, "name": ""}
    interrupt = nobody | {"name": "[interrupt]"}
    found = waits(
        (wait, 5, None),
        (wait, 4, HOLDER, None, None),
        (wait, 3, nobody, WAITING, None),
        (wait, 2, interrupt, None, [KERNEL_ADDRESS]),
    )
    assert [(each["ns"] // MS, each["stack"], each["woken_by"]) for each in found] == [
        (5, WAITING, HOLDER | {"name": None, "stack": WAKING}),
        (4, [], HOLDER | {"stack": []}),
        (3, WAITING, None),
        (2, [], {"pid": None, "tid": None, "name": "[interrupt]", "stack": [hex(KERNEL_ADDRESS)]}),
    ]


def test_a_waker_that_has_ended_has_its_recorded_name(script, wait, waits):
    script.tid = HOLDER["tid"]
    script.add(NAME, 0, "leaver")
    script.tid = PID
    [found] = waits((wait, 9, HOLDER | {"name": ""}))
    assert found["woken_by"]["name"] == "leaver"


def test_a_waits_stack_is_of_the_program_that_ran_then(script, wait, waits):
    script.sample("usual")
    script.spend(MS)
    script.add(EXEC, 0, "program")
    script.image = Image(script.image.path, script.image.bias + 16)
    script.map(script.image)
    assert waits((wait, 9))[0]["stack"] == WAITING


@pytest.mark.parametrize(
    ("flags", "note"), [(0, "only if the kernel is sampled"), (KERNEL, "That takes root")]
)
def test_a_note_says_why_a_shown_wait_is_bare(script, run, wait, flags, note):
    script.usual_requests()
    script.request(1, (wait, 9, HOLDER, None, None, PREEMPTED))
    script.request(2, (wait, 5, {"pid": 0, "tid": 0, "name": ""}, None, None))
    script.write(SWITCHES | WAITS | flags)
    assert note not in squeezed(run.text("report", "--slowest=1"))
    assert note in squeezed(run.text("report", "--slowest=2"))
    assert note in " ".join(run.json("report", "--slowest=2")["notes"])


def test_a_note_gives_the_share_of_the_time_with_wakers(script, run, wait):
    def notes():
        script.write(KERNEL | SWITCHES | WAITS, wakers=1)
        return " ".join(run.json("report", "--slowest=1")["notes"])

    wakers_stream = ALL_STREAMS + 1
    script.request(1, (wait, 9))
    script.end_span(ALL_STREAMS | wakers_stream, cpu_ns=3 * MS)
    assert "Who woke" not in notes()
    script.spend(MS)
    script.end_span(ALL_STREAMS, cpu_ns=MS)
    assert "Who woke a request was recorded for 75.0%" in notes()


def test_these_stacks_weigh_nothing(script, run, wait):
    script.request(1, (wait, 9), (script.run, 2, "heavy"))
    script.write(CHAINS | SWITCHES)
    assert [row["function"] for row in run.json("report")["functions"]] == ["heavy"]
    assert run("report", "--folded=-", "--perfetto=out").stdout == "program;heavy 2000000\n"


def test_the_text_is_short_and_says_that_a_stack_is_not_whole(run, wait, waits):
    deep = ["light"] + ["caller"] * 30
    places = [(wait, 5, HOLDER, [name], None) for name in ("usual", "heavy", "other", "toucher")]
    found = waits((wait, 9, HOLDER, deep, None, 0, NOT_UNWOUND), *places)
    assert found[0]["stack"] == [*deep, "[not unwound]"]
    text = squeezed(run.text("report", "--slowest=1"))
    assert f"at {' < '.join(deep[:12])} < ... < [not unwound]" in text
    assert "10.00 ms in 2 other waits" in text


def test_the_text_skips_the_schedulers_frames(script, run, wait):
    with open("/proc/kallsyms") as file:
        addresses = {row[2]: int(row[0], 16) for row in map(str.split, file)}
    names = ["__schedule", "schedule", "vfs_read", "ksys_read"]
    if not all(addresses.get(name) for name in names):
        pytest.skip("the kernel's addresses are hidden")
    script.request(1, (wait, 9, HOLDER, [addresses[name] + 1 for name in names] + ["main"]))
    script.write(KERNEL | SWITCHES)
    assert "at vfs_read < ksys_read < main" in run.text("report", "--slowest=1")
    assert run.json("report", "--slowest=1")["requests"][0]["waits"][0]["stack"][:4] == names


def test_the_trace_has_each_wait_once(script, run, wait, waits):
    waits((wait, 9), (script.leave_cpu, 1))
    events = json.loads(run("report", "--perfetto=-").stdout)["traceEvents"]
    told, plain = (event for event in events if event.get("cat") == "off-cpu")
    assert (told["dur"], plain["dur"], told["args"]["stack"]) == (9000, 1000, WAITING)
    assert told["args"]["woken_by"]["name"] == "holder"
