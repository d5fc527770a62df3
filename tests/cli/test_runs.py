"""Which processes are one run, which ranks it lacks, and what they share."""

import json
import subprocess

import pytest
from region_files import calls_of, clean_environment

# The rank, the size and the job, as templates.
LAUNCHERS = {
    "open mpi": "OMPI_COMM_WORLD_RANK={r} OMPI_COMM_WORLD_SIZE={n} PMIX_NAMESPACE={j}",
    "mpich": "PMI_RANK={r} PMI_SIZE={n}",
    "slurm": "SLURM_PROCID={r} SLURM_STEP_NUM_TASKS={n} SLURM_JOB_ID=1 SLURM_STEP_ID={j}",
    "pals": "PALS_RANKID={r} PMI_RANK={r} PMI_SIZE={n} PALS_APID={j}",
    "flux": "FLUX_TASK_RANK={r} FLUX_JOB_SIZE={n} FLUX_JOB_ID={j}",
}
APP = "./app +a -a"


@pytest.fixture
def shell(marked, tare, tmp_path):
    """Runs a script. The shell is the launcher of what it gives a rank."""
    (tmp_path / "app").symlink_to(marked)
    (tmp_path / "tare").symlink_to(tare)

    def execute(script, inherited=""):
        variables = clean_environment(**dict(word.split("=") for word in inherited.split()))
        subprocess.run(["sh", "-ec", script + "; true"], cwd=tmp_path, env=variables, check=True)

    return execute


def job(launcher, ranks, size, name=1, command=APP):
    return "; ".join(f"{LAUNCHERS[launcher].format(r=r, n=size, j=name)} {command}" for r in ranks)


def sizes(run):
    return [entry["processes"] for entry in run.json("report", "--list")["runs"]]


def verdict(run, *words):
    document = run.json("report", *words)
    return document["regions"][0]["values"]["elapsed"]["status"], document["notes"]


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_missing_last_ranks_make_the_totals_partial(run, shell, launcher):
    shell(job(launcher, range(2), 4))
    assert verdict(run) == ("partial", ["There is no file from ranks 2-3."])
    shell(job(launcher, [3, 2, 1, 0], 4, name=2))
    assert (verdict(run), sizes(run)) == (("exact", []), [2, 4])


@pytest.mark.parametrize("inner", LAUNCHERS)
@pytest.mark.parametrize("outer", ["open mpi", "slurm", "flux"])
def test_the_innermost_launcher_gives_the_rank_and_size(run, shell, outer, inner):
    shell(job(inner, range(2), 2), inherited=LAUNCHERS[outer].format(r=0, n=9, j=7))
    assert [process["rank"] for process in run.json("report")["processes"]] == [0, 1]
    assert verdict(run) == ("exact", [])


@pytest.mark.parametrize(
    "step", ["", "SLURM_STEP_ID=4294967290", "SLURM_STEP_ID=0 SLURM_PTY_PORT=9"]
)
def test_a_shell_in_a_slurm_job_is_no_launcher(run, shell, step):
    shell(f"{APP}; {APP}", inherited=f"SLURM_JOB_ID=1 SLURM_PROCID=0 SLURM_NTASKS=4 {step}")
    assert (sizes(run), verdict(run)) == ([1, 1], ("exact", []))


def test_the_programs_of_one_slurm_step_stay_apart(run, shell):
    shell(job("slurm", range(2), 2, command=f"sh -c '{APP}; ./app +b -b fork +b -b'"))
    assert sizes(run) == [2, 4]
    assert calls_of(run.json("report", "--run", "slurm-1.1")) == {"a": 2}
    assert calls_of(run.json("report")) == {"b": 6}


def test_hydras_ranks_are_one_run_by_their_proxy_or_its_port(run, shell):
    for port in (1, 2):
        for rank in range(2):
            proxy = "MPI_LOCALNRANKS=1 " + job("mpich", [rank], 2)
            shell(f"sh -c '{proxy}; true' --control-port head:{port}")
    shell(job("mpich", range(2), 2, command=f"MPI_LOCALNRANKS=2 sh -c '{APP}; {APP}'"))
    assert sizes(run) == [2, 2, 4]


def test_each_launch_in_one_run_must_be_whole(run, shell):
    shell(f"export TARE_RUN=x; {job('flux', [0, 1], 2)}; {job('flux', [0], 2, name=2)}")
    assert verdict(run) == ("partial", ["There is no file from rank 1."])


def test_a_tare_run_for_each_rank_adds_up_to_the_whole(run, shell):
    shell(job("slurm", range(2), 2, command=f"./tare run --no-report -- {APP}"))
    assert (verdict(run)[0], verdict(run, "--run", "all")) == ("partial", ("exact", []))


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (f"{APP} & {APP} & wait", [1, 1]),
        (f"{APP}; ./app +b -b", [1, 1]),
        (f"{APP} sh '{APP}; {APP} sh \"{APP}\"'; {APP}", [4, 1]),
        (f"{APP} exec {APP}", [2]),
        (f"./app fork +a -a sh '{APP}'", [4]),
    ],
)
def test_a_process_is_one_run_with_its_descendants_alone(run, shell, script, expected):
    shell(script)
    assert sizes(run) == expected


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_multiprocessing_workers_of_a_parent_without_marks(run, shell, stage, tmp_path, method):
    (tmp_path / "pool.py").write_text(f"""
import ctypes, multiprocessing
def work():
    library = ctypes.CDLL("{stage}/lib/libtare.so")
    library.tare_region_begin(b"a")
    library.tare_region_end(b"a")
if __name__ == "__main__":
    for _ in range(2):
        worker = multiprocessing.get_context("{method}").Process(target=work)
        worker.start()
        worker.join()
""")
    shell("python3 pool.py; python3 pool.py")
    assert sizes(run) == [2, 2]


# Four threads in two processes are in the region together, for 2 million instructions each.
TOGETHER = r"""
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <tare/region.h>
#include <unistd.h>
static void *work(void *barrier) {
  tare_region_begin("warm");
  tare_region_end("warm");
  for (int round = 0; round < 2; round++) {
    pthread_barrier_wait(barrier);
    tare_region_begin("together");
    pthread_barrier_wait(barrier);
    long turns = 500000;
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
    pthread_barrier_wait(barrier);
    tare_region_end("together");
  }
  return 0;
}
int main(void) {
  pthread_barrier_t *barrier = mmap(0, 4096, 3, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pthread_barrierattr_t shared;
  pthread_barrierattr_init(&shared);
  pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
  pthread_barrier_init(barrier, &shared, 4);
  fork();
  pthread_t other;
  pthread_create(&other, 0, work, barrier);
  work(barrier);
  pthread_join(other, 0);
  wait(0);
}
"""


def test_a_sockets_event_counts_once_and_the_clock_reorders_nothing(compile_c, guest):
    result = guest(
        """devices=/sys/bus/event_source/devices; unit=/work/mock/uncore_imc_0
        mkdir -p $unit/events $unit/format; cat $devices/armv8*/type >$unit/type
        echo 0 >$unit/cpumask; echo config:0-15 >$unit/format/event
        echo event=0x8 >$unit/events/reads; mount --bind /work/mock $devices
        export TARE_EVENTS=uncore_imc/reads/
        date -s '2026-01-01 12:00:00' >/dev/null; TARE_RUN=first ./together
        date -s '2025-01-01 12:00:00' >/dev/null; TARE_RUN=second ./together
        echo [; tare report --json 2>/dev/null; echo ,; tare report --json --run all; echo ]""",
        files=[compile_c(TOGETHER, "together", arm64=True)],
    )
    latest, both = json.loads(result.stdout)
    assert (latest["runs"], both["runs"]) == (["second"], ["first", "second"])
    for document, runs in ((latest, 1), (both, 2)):
        (region,) = (each for each in document["regions"] if each["region"] == "together")
        value = region["values"]["uncore_imc/reads/"]
        assert 8e6 * runs <= value["raw"] < 10e6 * runs
        assert value["status"] == "estimated"
