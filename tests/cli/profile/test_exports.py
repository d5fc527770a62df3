"""perf.data, folded stacks and traces."""

import json
import os

import pytest
from recordings import (
    BEGIN,
    CHAINS,
    END,
    KERNEL,
    KERNEL_ADDRESS,
    LOST,
    MEMORY,
    MS,
    PAUSE,
    PID,
    PREEMPTED,
    RESUME,
    SOURCE,
    build_image,
    needs_perf,
    output_of,
    perf_functions,
)

EXPORTS = ["--perf-data", "--folded", "--pprof", "--perfetto"]


@needs_perf
@pytest.mark.parametrize("flags", [0, CHAINS | MEMORY | KERNEL])
def test_perf_reads_the_same_weights(script, run, tmp_path, flags):
    script.sample("heavy", "caller", period=700, data=(0x1234, 0, 55))
    script.add(LOST, 1, 3)
    script.sample("light", period=200)
    script.sample("light", period=100)
    run("report", script.write(flags), "--perf-data=perf.data")
    assert perf_functions(tmp_path / "perf.data") == {"heavy": 700, "light": 300}
    if flags:
        fields = "comm,event,addr,weight,ip,sym"
        words = output_of("perf", "script", "-i", tmp_path / "perf.data", "-F", fields).split()
        assert words[:2] == ["program", "cpu-clock:"]
        assert {"1234", "55", "caller"} <= set(words)


@needs_perf
@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
def test_perf_is_not_led_to_name_a_changed_file(script_for, run, tmp_path, flags):
    script = script_for(build_image(tmp_path, flags=flags))
    script.sample("heavy")
    build_image(tmp_path, SOURCE.replace("heavy", "impostor").replace("* 4", "* 8"), flags=flags)
    assert "has changed" in run("report", script.write(), "--perf-data=perf.data").stderr
    [name] = perf_functions(tmp_path / "perf.data")
    assert name.startswith("0x")


def test_folded_stacks_add_up_periods(script, run, tmp_path):
    script.sample("heavy", "caller", "main", period=5)
    script.sample("heavy", "caller", "main", period=6)
    script.sample(KERNEL_ADDRESS, "light", period=3)
    assert run("report", script.write(CHAINS | KERNEL), "--folded=out").stdout == ""
    expected = f"program;light;{KERNEL_ADDRESS:#x}_[k] 3\nprogram;main;caller;heavy 11\n"
    assert (tmp_path / "out").read_text() == expected


def test_a_trace_has_a_slice_for_each_part_of_a_request(script, run):
    script.add(BEGIN, 2**64 - 1)
    script.leave_cpu(9, PREEMPTED)
    script.add(PAUSE, 2**64 - 1)
    script.now += MS + 1
    script.tid += 1
    script.add(RESUME, 2**64 - 1)
    script.run(2, "heavy")
    script.add(END, 2**64 - 1)
    script.usual_requests()
    events = json.loads(run("report", script.write(), "--perfetto=-").stdout)["traceEvents"]
    slices = [(e["name"], e["tid"], e["ts"], e["dur"]) for e in events if e["ph"] == "X"]
    name = f"request {2**64 - 1}"
    parts = [(name, PID, 1, 9000), ("preempted", PID, 1, 9000), (name, PID + 1, 10001.001, 2000)]
    assert (slices[:3], len(slices)) == (parts, 43)
    assert events[0]["args"] == {
        "id": str(2**64 - 1),
        "latency_ns": 12 * MS + 1,
        "cause": "preempted",
    }
    assert [(e["ph"], e["tid"]) for e in events if e["name"] == "resume"] == [
        ("s", PID),
        ("f", PID + 1),
    ]
    assert [e["name"] for e in events if e["ph"] == "i"] == ["heavy", "heavy"]


@pytest.mark.parametrize("option", EXPORTS)
def test_no_file_is_replaced_unasked(script, run, tmp_path, option):
    script.sample("heavy")
    recorded = script.write().read_bytes()
    (tmp_path / "out").write_text("precious")
    (tmp_path / "link").symlink_to("tare.rec")
    (tmp_path / "dangling").symlink_to("nothing")
    for name in "out", "dangling":
        assert "--force" in run("report", option, name, status=1).stderr
    for name in "./tare.rec", "link":
        assert "the recording itself" in run("report", option, name, "--force", status=2).stderr
    assert ((tmp_path / "out").read_text(), script.path.read_bytes()) == ("precious", recorded)
    run("report", option, "out", "--force")
    assert b"program" in (tmp_path / "out").read_bytes()
    assert sorted(os.listdir(tmp_path)) == ["dangling", "link", "out", "tare.rec"]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--folded=a", "--perfetto=./a"], 2, "cannot both go to"),
        (["--folded=-", "--json"], 2, "cannot both go to standard output"),
        (["--perf-data=-"], 2, "needs a file"),
        (["--folded="], 2, "needs a file's name"),
        (["--folded=a", "--perfetto=no/b"], 1, 'cannot write "no/b": No such file'),
        (["--folded=.", "--force"], 1, "Is a directory"),
        (["--folded=a", "--perfetto=/dev/full"], 1, "No space left"),
    ],
)
def test_a_failed_export_leaves_nothing(script, run, tmp_path, words, status, message):
    script.sample("heavy")
    assert message in run("report", script.write(), *words, status=status).stderr
    assert os.listdir(tmp_path) == ["tare.rec"]
