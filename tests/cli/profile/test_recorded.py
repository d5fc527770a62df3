"""tare report on what tare record makes of real programs."""

import csv
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from recordings import MS, needs_perf, perf_functions

NOBODY = 65534


def true_causes(row):
    """What was planted; and waiting, if the kernel's accounts show that it outweighed that."""
    on_cpu = int(row["cpu_ns"])
    off_cpu = int(row["elapsed_ns"]) - on_cpu
    own = {"blocked": 20 * MS, "preempted": off_cpu}.get(row["cause"], on_cpu)
    crowded_out = off_cpu - own if row["cause"] == "blocked" else off_cpu
    causes = {row["cause"]}
    if crowded_out > own and int(row["preemptions"]):
        causes.add("preempted")
    return causes


def score(folder, requests):
    with (folder / "planted.csv").open() as file:
        planted = list(csv.DictReader(file))
    found = {request["id"]: request for request in requests}
    missed = []
    for row in planted:
        request = found.get(int(row["id"]), {"cause": None})
        named = request["cause"] != "cpu" or request["function"] == row["function"]
        if request["cause"] not in true_causes(row) or not named:
            missed.append((row, request))
    return planted, missed


@pytest.fixture(scope="module")
def server(root, compile_c):
    return compile_c(root / "examples/kv_server.c", "kv_server")


@pytest.fixture(params=["this user", "unprivileged"])
def shell(request, stage, server):
    """Runs commands in a folder of their own, with copies of tare and the server."""
    account = {}
    if request.param == "unprivileged":
        if os.geteuid() != 0:
            pytest.skip("only root can become another user")
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
            pytest.skip("kernel.perf_event_paranoid lets only root sample")
        account = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(stage / "bin/tare", folder)
        shutil.copy(server, folder)
        for library in stage.glob("lib/libtare.so.*"):
            shutil.copy(library, folder)
        if account:
            os.chown(folder, NOBODY, NOBODY)

        def call(command):
            variables = {"PATH": name, "LD_LIBRARY_PATH": name, "HOME": name}
            result = subprocess.run(
                command.split(),
                cwd=folder,
                env=variables,
                capture_output=True,
                text=True,
                check=False,
                **account,
            )
            assert result.returncode == 0, result.stderr
            return result.stdout

        call.folder = folder
        yield call


def test_the_examples_slow_requests_are_explained(shell):
    shell("tare record --budget 2% -- kv_server --planted planted.csv")
    document = json.loads(shell("tare report --slowest 1000 --json"))
    assert document["request_count"] == 100_000, document["notes"]
    planted, missed = score(shell.folder, document["requests"])
    assert len(planted) == 100
    assert len(missed) <= 5, missed
    told = any("kernel was not sampled" in note for note in document["notes"])
    assert told != document["recording"]["kernel_sampled"]


@pytest.mark.parametrize("event", ["cpu-clock", "page-faults"])
def test_callers_and_registers_are_recorded(shell, event):
    shell(f"tare record -e {event} -F 2000 -g --registers -- kv_server --requests 5000")
    functions = json.loads(shell("tare report --json"))["functions"]
    assert any(row["with_callees"] > row["weight"] for row in functions)


@needs_perf
@pytest.mark.parametrize("options", [[], ["-g", "--registers"]])
def test_perf_finds_the_same_functions_in_the_export(run, server, tmp_path, options):
    run("record", "-F", "2000", *options, "--", server, "--requests", "5000")
    functions = run.json("report", "--perf-data=perf.data")["functions"]
    theirs = perf_functions(tmp_path / "perf.data")
    own = {
        row["function"]: row["weight"]
        for row in functions
        if row["binary"] == str(server) and row["named"] and row["weight"]
    }
    own.pop(".plt", None)  # perf names each stub by itself
    assert {"stretch_password", "find_free_key", "checksum_value"} <= set(own)
    assert {name: theirs.get(name) for name in own} == own
    in_kernel = [row for row in functions if row["binary"] == "[kernel]" and row["named"]]
    if in_kernel:
        assert in_kernel[0]["weight"] in theirs.values()
        assert sum(not name.startswith("0x") for name in theirs) > len(own)


HANDED_OVER = r"""
#include <pthread.h>
#include <tare/sample.h>
#include <time.h>
#include <unistd.h>

static long cpu_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

__attribute__((noinline)) void grind(void) {
  for (long end = cpu_ms() + 40; cpu_ms() < end;)
    for (volatile int i = 0; i < 200000; i++) continue;
}

#ifdef TAGS
int main(void) {
  for (uint64_t id = 1; id <= 3000; id++) {
    uint64_t outer = tare_tag_begin(id);
    for (volatile int i = 0; i < 10000; i++) continue;
    if (id == 777) grind();
    tare_tag_end(outer);
  }
}
#else
static void *finish(void *unused) {
  tare_request_resume(UINT64_MAX);
  grind();
  tare_request_end();
  return unused;
}

int main(void) {
  for (int id = 0; id < 20; id++) tare_request_begin(id), tare_request_end();
  tare_request_begin(UINT64_MAX);
  tare_request_pause();
  usleep(2000);
  pthread_t thread;
  return pthread_create(&thread, NULL, finish, NULL) || pthread_join(thread, NULL);
}
#endif
"""


def test_a_real_request_is_followed_into_another_thread(run, compile_c):
    run("record", "-F", "1000", "--", compile_c(HANDED_OVER))
    [request] = run.json("report", "--slowest=1")["requests"]
    assert (request["id"], len(request["threads"])) == (2**64 - 1, 2)
    assert request["times"]["paused_ns"] >= 2 * MS
    assert request["functions"][0]["function"] == "grind"


def test_a_real_register_tag_finds_its_request(run, compile_c):
    register = {"x86_64": "r15", "aarch64": "x28"}.get(os.uname().machine)
    if not register:
        pytest.skip("this architecture has no register tag")
    program = compile_c(HANDED_OVER, flags=["-DTAGS", f"-ffixed-{register}"])
    run("record", "-F", "1000", "--tag", "--", program)
    [request] = run.json("report", "--slowest=1")["requests"]
    assert (request["id"], request["cause"], request["function"]) == (777, "cpu", "grind")


def test_cycles_on_the_emulated_pmu_explain_them_too(root, compile_c, guest, tmp_path):
    program = compile_c(root / "examples/kv_server.c", "server", arm64=True)
    # On a whole CPU the emulator can lose an interrupt, and then gives none for a while.
    result = guest(
        "tare record -e cycles -c 500000 --per-thread --"
        " ./server --requests 5000 --planted /out/planted.csv"
        " && tare report --slowest 20 --json > /out/slow.json && tare report --limit 5",
        files=[program],
        out=tmp_path,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "kv_server.c:" in result.stdout
    planted, missed = score(tmp_path, json.loads((tmp_path / "slow.json").read_text())["requests"])
    assert (len(planted), missed) == (5, [])
