"""tare run around Open MPI's launcher."""

import shutil
import subprocess

import pytest
from mpi_launchers import OPEN_MPI_OPTIONS, SETTINGS
from region_files import by_path, squeezed

LAUNCH = ["mpirun", *OPEN_MPI_OPTIONS]

pytestmark = pytest.mark.skipif(
    not (shutil.which("mpicc") and shutil.which("ompi_info")),
    reason="Open MPI is not installed; `tools/setup tests` installs it",
)


def test_the_examples_ranks_and_threads_are_merged(run, root, stage, tmp_path):
    source, program = root / "examples/regions_mpi.c", tmp_path / "regions_mpi"
    libraries = [f"-L{stage}/lib", f"-Wl,-rpath,{stage}/lib", "-ltare"]
    command = ["mpicc", "-O2", "-fopenmp", f"-I{stage}/include", source, "-o", program, *libraries]
    subprocess.run(command, check=True)

    words = ["-e", "task-clock", "--by", "rank", "--", *LAUNCH, "-n", "4", program]
    text = run("run", *words, **SETTINGS).stdout
    assert "Merged 4 processes (4 ranks) with 8 threads" in text
    assert "Notes" not in text

    compute = by_path(run.json("report", "--by", "rank"))["compute"]
    assert [(member["rank"], member["calls"]) for member in compute["members"]] == [
        (rank, 10) for rank in range(4)
    ]
    assert len(by_path(run.json("report", "--by", "thread"))["compute"]["members"]) == 8


def test_a_planted_imbalance_shows(run, marked):
    script = f"exec {marked} +compute touch=$((OMPI_COMM_WORLD_RANK == 2 ? 3000 : 1000)) -compute"
    words = ["-e", "faults", "--by", "rank", "--", *LAUNCH, "-n", "4", "sh", "-c", script]
    text = run("run", *words, **SETTINGS).stdout
    spread = by_path(run.json("report", "--by", "rank"))["compute"]["spread"]["faults"]
    # Shares of 1, 1, 3 and 1 make the largest twice the mean.
    assert (spread["max_in"]["rank"], spread["imbalance"]) == (2, pytest.approx(2, abs=0.01))
    assert f"{spread['imbalance']:.2f} rank 2" in squeezed(text)


SHOW = ["sh", "-c", 'echo "rank has $TARE_EVENTS $TARE_OUTPUT ${TARE_RUN:+run} $OWN"']


@pytest.fixture
def far_host(tmp_path):
    """Options for a host that is really this one, reached by a stand-in for ssh.

    Like ssh, it passes on none of the caller's variables.
    """
    version = subprocess.run(["mpirun", "--version"], capture_output=True, text=True, check=True)
    if ") 4." not in version.stdout:
        pytest.skip("the stand-in for another host uses the settings of Open MPI 4")
    agent = tmp_path / "agent"
    agent.write_text('#!/bin/sh\nshift\nexec env -i PATH="$PATH" HOME="$HOME" sh -c "$*"\n')
    agent.chmod(0o755)
    options = ["--mca", "plm_rsh_agent", agent, "--mca", "opal_if_do_not_resolve", "1"]
    return [*LAUNCH, *options, "--mca", "oob_tcp_if_include", "lo", "--host", "far.invalid:2"]


@pytest.mark.parametrize("own_way", ["none", "-x", "option", "variable", "file", "two programs"])
def test_the_variables_reach_ranks_on_other_hosts(run, far_host, tmp_path, own_way):
    variables, options, programs = SETTINGS | {"OWN": "own", "HOME": str(tmp_path)}, [], 1
    if own_way == "-x":
        options = ["-x", "OWN"]
    elif own_way == "option":
        options = ["--mca", "mca_base_env_list", "OWN"]
    elif own_way == "variable":
        variables["OMPI_MCA_mca_base_env_list"] = "OWN"
    elif own_way == "file":
        (tmp_path / ".openmpi").mkdir()
        (tmp_path / ".openmpi/mca-params.conf").write_text("# mine\nmca_base_env_list = OWN\n")
    elif own_way == "two programs":
        options, programs = ["-n", "1", *SHOW, ":", "--host", "far.invalid:2"], 2

    result = run("run", "-e", "cs", "--", *far_host, *options, "-n", "1", *SHOW, **variables)
    own = "" if own_way in ("none", "two programs") else "own"
    assert result.stdout == f"rank has cs {tmp_path}/tare-output run {own}\n" * programs


def test_the_hooks_reach_ranks_on_other_hosts(run, far_host, stage):
    show = ["-n", "1", "printenv", "LD_PRELOAD"]
    result = run("run", "--auto", "mpi", "--", *far_host, *show, **SETTINGS)
    assert result.stdout == f"{stage}/lib/tare-hooks/mpi.so\n"


def test_another_mpis_launcher_gets_no_options(run, tmp_path):
    (tmp_path / "mpiexec.hydra").write_text('#!/bin/sh\nprintf "%s\\n" "$*"\n')
    (tmp_path / "mpiexec.hydra").chmod(0o755)
    (tmp_path / "mpirun").symlink_to("mpiexec.hydra")
    assert run("run", "--", "./mpirun", "-n", "2", "a").stdout == "-n 2 a\n"
    assert run("run", "--", "echo", "mpirun", "a").stdout == "mpirun a\n"
