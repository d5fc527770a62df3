"""Probes that are set and hit, in a guest."""

import json
import subprocess
from collections import Counter

import pytest

CALLS = 12

SCRIPT = r"""
keep() { n=$1; shift; "$@" >/out/$n.out 2>/out/$n.err; echo $? >/out/$n.status; }
record() { n=$1; shift; keep $n tare record -e cpu-clock -F 100 -o /out/$n.rec "$@"; }
defined() { cut -d' ' -f1 /sys/kernel/tracing/uprobe_events; }
job=shapes:usdt:job-start,job-done

for name in by_tail_call by_pointer by_table by_cold_part recursive never_returns; do
  record $name --request shapes:$name ./shapes $name
done
record number --request shapes:plain --request-kind arg1 ./shapes plain
record field --request shapes:plain --request-kind arg2@8:text ./shapes plain
record static --request $job --request-kind arg1 ./shapes job
record siblings --request $job ./shapes siblings siblings siblings siblings
record unhit --request $job true
keep mounts grep -c tracefs /proc/mounts
keep doctor tare doctor --json
keep user-unmounted su user -c "tare record --request $job true"

mount -t tracefs none /sys/kernel/tracing
keep user-mounted su user -c "tare record --request $job true"
keep user-doctor su user -c "tare doctor --json"
echo "p:tare_other/mine /work/shapes:0" >>/sys/kernel/tracing/uprobe_events

# A server in a mount namespace of its own, whose file is gone. Each line makes it take a step.
mkfifo steps said
mkdir hidden
unshare -m sh -c 'mount -t tmpfs none hidden && cp shapes hidden/server &&
  exec hidden/server wait job wait wait wait wait' <steps >said &
server=$!
exec 3>steps 4<said
step='echo >&3; read state <&4; echo $state'
read state <&4
rm /proc/$server/root/work/hidden/server
attach="--request server:usdt:job-start,job-done -p $server"
record attached $attach --request-kind arg2:text -- sh -c "$step"
keep after-end defined

record killed $attach -- sh -c "$step; kill -KILL \$PPID"
for i in $(seq 500); do defined | grep -q tare_request_ || break; usleep 10000; done
keep after-kill defined
keep state-after-kill sh -c "$step"

record both-killed $attach -- sh -c 'kill -KILL $(pidof probe-janitor) $PPID'
keep after-both defined
# A second recorder, which runs within the first, must leave the first one's probes alone.
record outer $attach -- sh -c "tare record -e cpu-clock -F 100 --request $job true &&
  cut -d' ' -f1 /sys/kernel/tracing/uprobe_events"
keep after-sweep defined
"""


# The first has probes on whole CPUs, and the second on the program's threads.
@pytest.fixture(scope="module", params=["6.1", "6.12"])
def out(request, x86_guest, shapes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("probed")
    result = x86_guest(f"skylake-{request.param}")(SCRIPT, [shapes], out=folder)
    assert result.returncode == 0, result.stdout + result.stderr
    return folder


@pytest.fixture
def report(tare, out):
    def load(name):
        assert (out / f"{name}.status").read_text() == "0\n", (out / f"{name}.err").read_text()
        words = [tare, "report", "--json", "--requests", out / f"{name}.rec"]
        return json.loads(subprocess.check_output(words))

    return load


def kinds(report):
    return Counter(request["kind"] for request in report["requests"])


@pytest.mark.parametrize("name", ["by_tail_call", "by_pointer", "by_table", "by_cold_part"])
def test_each_call_is_one_request(report, name):
    found = report(name)
    assert (found["request_count"], found["unbalanced_marks"]) == (CALLS, 0)


def test_a_process_keeps_its_probes_when_its_sibling_ends(report):
    assert report("siblings")["request_count"] == 4 * CALLS


def test_probes_that_are_never_hit_are_told_of(out):
    assert "No probe was hit" in (out / "unhit.err").read_text()
    assert "No probe was hit" not in (out / "static.err").read_text()


def test_recursion_and_a_missing_return_give_counted_unbalanced_marks(report):
    assert report("recursive")["unbalanced_marks"] >= 2 * CALLS
    endless = report("never_returns")
    assert endless["request_count"] == 0 and endless["unbalanced_marks"] >= CALLS - 1


@pytest.mark.parametrize("name", ["number", "static"])
def test_a_number_is_the_kind(report, name):
    assert kinds(report(name)) == dict.fromkeys("012", CALLS // 3)


@pytest.mark.parametrize("name", ["field", "attached"])
def test_text_is_the_kind_even_in_a_deleted_file_of_another_namespace(report, name):
    found = kinds(report(name))
    assert {kind[:3]: count for kind, count in found.items()} == {"GET": 6, "SET": 6}


def test_nothing_is_mounted_and_nothing_stays_however_the_recorder_ends(out):
    assert (out / "mounts.out").read_text() == "0\n"
    assert (out / "killed.out").read_text() == "probed 1\n"
    assert (out / "state-after-kill.out").read_text() == "probed 0\n"
    for name in ("after-end", "after-kill", "after-sweep"):
        assert (out / f"{name}.out").read_text() == "p:tare_other/mine\n", name


def test_only_a_dead_recorders_probes_are_swept_up(out):
    def groups(name):
        lines = (out / f"{name}.out").read_text().split()
        return {line.split("/")[0] for line in lines} - {"p:tare_other"}

    assert len(groups("after-both")) == len(groups("outer")) == 1
    assert groups("after-both") != groups("outer")


def test_the_missing_right_is_named(out):
    assert "CAP_SYS_ADMIN" in (out / "user-unmounted.err").read_text()
    assert "may not write to /sys/kernel/tracing/uprobe_events" in (
        (out / "user-mounted.err").read_text()
    )
    for name, verdict in {"doctor": "ok", "user-doctor": "limited"}.items():
        findings = json.loads((out / f"{name}.out").read_text())["findings"]
        verdicts = {finding["topic"]: finding["verdict"] for finding in findings}
        assert (verdicts["probes"], verdicts["wakers"]) == (verdict, verdict)
