"""tools/guest carries files, output and status faithfully, and its machine has what tests need."""

import subprocess

import pytest


@pytest.fixture
def run_guest(root):
    def run(*arguments):
        return subprocess.run([root / "tools/guest", *arguments], capture_output=True, check=False)

    return run


@pytest.mark.usefixtures("guest")
def test_carries_files_output_and_status(run_guest, tmp_path):
    data = bytes(range(256)) * 64
    (tmp_path / "a b.bin").write_bytes(data)
    result = run_guest(
        *("--copy", tmp_path / "a b.bin", "--out", tmp_path / "out", "--user", "--cpus", "2"),
        r"""cp 'a b.bin' /out/copy; sleep 100000 &
        echo "$(id -un) $(nproc) $TARE_TEST_GUEST"; echo oops >&2; printf 'é\r\nend'; exit 7""",
    )
    assert result.returncode == 7
    assert result.stdout == "user 2 1\né\r\nend".encode()
    assert result.stderr.endswith(b"oops\n")
    assert (tmp_path / "out/copy").read_bytes() == data


def test_has_a_pmu_and_no_unasked_huge_pages(root, compile_c, guest):
    probe = compile_c(root / "tools/has_pmu.c", "probe", arm64=True)
    result = guest(
        """./probe; echo $?; papi_command_line instructions | grep '^instructions :'
        echo 4 >/proc/sys/kernel/perf_event_paranoid; su user -c ./probe; echo $?
        dd bs=8M count=1 if=/dev/zero of=/dev/null 2>/dev/null
        grep thp_fault_alloc /proc/vmstat""",
        files=[probe],
    )
    found, papi, reason, refused, huge_faults = result.stdout.splitlines()
    assert (found, refused) == ("0", "2")
    assert int(papi.split()[-1]) > 0
    assert "perf_event_paranoid" in reason
    assert huge_faults == "thp_fault_alloc 0"


@pytest.mark.usefixtures("guest")
def test_stops_at_the_time_limit(run_guest):
    result = run_guest("--timeout", "1", "while :; do :; done")
    assert result.returncode == 124
    assert b"still running after 1 s" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give one command"),
        (["--cpus"], "--cpus needs a value"),
        (["--cpus", "many", "true"], '--cpus is "many"'),
        (["--timeout", "0", "true"], '--timeout is "0"'),
        (["--copy", "no-such-file", "true"], "cannot copy no-such-file"),
        (["--machine", "vax", "true"], 'no machine "vax"'),
        (["--like-kvm", "true"], "--like-kvm is for the x86 machines"),
        (["--machine", "zen2", "--skid", "some", "true"], "take whole numbers"),
        (["--fast", "true"], "unknown option --fast"),
    ],
)
def test_refuses_bad_arguments(run_guest, arguments, message):
    result = run_guest(*arguments)
    assert result.returncode == 125
    assert message in result.stderr.decode()
