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


@pytest.fixture(scope="module")
def server(root, compile_c):
    return compile_c(root / "examples/kv_server.c", "kv_server")


@pytest.fixture(params=["this user", "unprivileged"])
def shell(request, stage, server):
    """Runs commands in a folder of their own, with copies of tare and the server."""
    if request.config.getoption("sanitized"):
        pytest.skip("the sanitized command cannot be copied away from its library")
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


def test_every_request_is_recorded_and_a_hidden_kernel_is_told_of(shell):
    shell("tare record -F 1000 -- kv_server --requests 5000")
    document = json.loads(shell("tare report --slowest 10 --json"))
    assert document["request_count"] == 5000, document["notes"]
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


def request_with_id(run, wanted):
    """On a busy machine, any request may turn out to be the slowest."""
    requests = run.json("report", "--slowest=3000")["requests"]
    return next(request for request in requests if request["id"] == wanted)


def test_a_real_request_is_followed_into_another_thread(run, compile_c):
    run("record", "-F", "1000", "--", compile_c(HANDED_OVER))
    request = request_with_id(run, 2**64 - 1)
    assert len(request["threads"]) == 2
    assert request["times"]["paused_ns"] >= 2 * MS
    assert request["functions"][0]["function"] == "grind"


def test_a_real_register_tag_finds_its_request(run, compile_c):
    register = {"x86_64": "r15", "aarch64": "x28"}.get(os.uname().machine)
    if not register:
        pytest.skip("this architecture has no register tag")
    program = compile_c(HANDED_OVER, flags=["-DTAGS", f"-ffixed-{register}"])
    run("record", "-F", "1000", "--tag", "--", program)
    assert request_with_id(run, 777)["functions"][0]["function"] == "grind"


# On a whole CPU the emulator can lose an interrupt, and then gives none for a while.
IN_GUEST = """set -e
explain() {
  name=$1; shift
  $as "tare record -o $name.rec $* -- /work/server --requests 5000 --planted /out/$name.csv"
  tare report $name.rec --slowest 20 --json >/out/$name.json
}
as='sh -c'
explain cycles -e cycles -c 500000 --per-thread
tare report cycles.rec --limit 5 >/out/functions
explain timer -e cpu-clock --budget 5%
echo 2 >/proc/sys/kernel/perf_event_paranoid
as='su user -c'
explain unprivileged -e cpu-clock --budget 5%
"""


@pytest.fixture(scope="module")
def emulated(root, compile_c, guest, tmp_path_factory):
    out = tmp_path_factory.mktemp("explained")
    program = compile_c(root / "examples/kv_server.c", "server", arm64=True)
    result = guest(IN_GUEST, files=[program], out=out)
    assert result.returncode == 0, result.stdout + result.stderr
    return out


@pytest.mark.parametrize("name", ["cycles", "timer", "unprivileged"])
def test_the_examples_slow_requests_are_explained(emulated, name):
    """bench/slow_requests.py does the same natively, with many more."""
    document = json.loads((emulated / f"{name}.json").read_text())
    found = {request["id"]: request for request in document["requests"]}
    planted = list(csv.DictReader((emulated / f"{name}.csv").read_text().splitlines()))
    assert (document["request_count"], len(planted)) == (5000, 5)
    for row in planted:
        request = found[int(row["id"])]
        assert request["cause"] == row["cause"], (row, request)
        assert request["cause"] != "cpu" or request["function"] == row["function"]


def test_the_emulated_profile_has_source_lines(emulated):
    assert "kv_server.c:" in (emulated / "functions").read_text()
