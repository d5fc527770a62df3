#!/usr/bin/env python3
"""Builds and runs the tests. The last line is `N passed, N failed, N skipped`."""

import argparse
import contextlib
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from machines import ARM64, Machine, x86_machines, x86_obstacle
from results import Case, Outcome, failure, read_program, summary, totals

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
# Jobs start in this order, so the parts with long ones come first.
PARTS = ("packages", "guest", "x86", "emulated", "sim", "pytest", "native", "hardware")
SLOW_PARTS = ("x86", "emulated", "packages")  # run only when named, or with "all"
# The tests in which the command parses files: ELF, JSON, region files and recordings.
PARSING_TESTS = (
    "tests/cli/probes/test_sites.py",
    "tests/cli/profile",
    "tests/cli/test_diff.py",
    "tests/cli/test_region_files.py",
    "tests/cli/test_report.py",
    "tests/cli/test_runs.py",
    "tests/cli/test_stacks.py",
    "tests/papi/test_high_level.py",
)
TEST_HELPERS = ("privileged",)  # programs that the guest tests start
TIME_LIMIT = int(os.environ.get("TARE_TEST_TIMEOUT", "600"))

running: set[int] = set()


@dataclass(frozen=True)
class Job:
    part: str
    name: str
    # Takes the path, less its suffix, for the job's log and report.
    run: Callable[[Path], list[Case]]


def end_group(group: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


def run_logged(command: Sequence[str | Path], stem: Path, limit: int) -> tuple[int | None, str]:
    """The status, or None when time ran out, and the output. Leaves no child process behind."""
    log = Path(f"{stem}.log")
    with log.open("w") as output:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
    running.add(process.pid)
    try:
        status = process.wait(limit)
    except subprocess.TimeoutExpired:
        status = None
    running.discard(process.pid)
    end_group(process.pid)
    process.wait()
    return status, log.read_text(errors="replace")


def run_program(command: Sequence[str | Path], report_option: str, stem: Path) -> list[Case]:
    report = Path(f"{stem}.xml")
    try:
        status, log = run_logged([*command, f"{report_option}{report}"], stem, TIME_LIMIT)
    except OSError as error:
        return [failure(stem.name, f"did not start: {error}")]
    if status is None:
        return [failure(stem.name, f"was still running after {TIME_LIMIT} s", log)]
    return read_program(stem.name, report, status, log)


def run_in_guest(
    machine: Machine, build: Path, names: list[str], cpus: str, stem: Path
) -> list[Case]:
    """Runs the programs in one boot."""
    script = "\n".join(
        f"echo '== {name}'; {name} --gtest_output=xml:/out/{name}.xml 2>&1;"
        f" echo $? >/out/{name}.status"
        for name in names
    )
    command: list[str | Path] = [*machine.command(), "--cpus", cpus, "--out", stem]
    command += ["--timeout", str(TIME_LIMIT)]
    files = [path for path in build.glob("bin/*") if path.name in (*names, *TEST_HELPERS)]
    for path in files + [path for path in build.glob("lib/*") if path.suffix != ".a"]:
        command += ["--copy-to", f"/work/{path.parent.name}", path]
    status, log = run_logged([*command, script], stem, 2 * TIME_LIMIT)
    if status != 0:
        return [failure(", ".join(names), "the emulated machine did not finish", log)]
    cases = []
    for name in names:
        own_log = log.partition(f"== {name}\n")[2].partition("== test_")[0]
        own_status = int((stem / f"{name}.status").read_text())
        cases += read_program(name, stem / f"{name}.xml", own_status, own_log)
    return cases


def constant(case: Case) -> Callable[[Path], list[Case]]:
    return lambda _: [case]


def succeeds(*command: str) -> bool:
    try:
        return subprocess.run(command, capture_output=True, check=False).returncode == 0
    except OSError:
        return False


def programs(preset: str, tier: str) -> dict[str, str]:
    """The programs that tare_add_test made for a tier, each with its number of processors."""
    rows = map(str.split, (BUILD / preset / "test-programs.txt").read_text().splitlines())
    return {name: cpus for own_tier, name, cpus in rows if own_tier == tier}


@cache
def prepare(*command: str) -> None:
    """Runs a build step once, however many parts need it."""
    subprocess.run([ROOT / "tools" / command[0], *command[1:]], check=True)


@cache
def pmu_obstacle(preset: str) -> str:
    """Why this machine cannot count hardware events, or "" if it can."""
    prepare("build", preset, "has_pmu")
    probe = subprocess.run([BUILD / preset / "bin/has_pmu"], capture_output=True, check=False)
    return probe.stdout.decode().strip()


def launcher(preset: str) -> list[str]:
    # Clang's sanitizers before version 18 crash at random under recent kernels' wider ASLR.
    fixed_addresses = ["setarch", platform.machine(), "-R"]
    return fixed_addresses if preset != "native" and succeeds(*fixed_addresses, "true") else []


def host_jobs(part: str, tier: str, preset: str) -> Iterator[Job]:
    prepare("build", preset, f"tests_{tier}")
    for name in programs(preset, tier):
        command = [*launcher(preset), str(BUILD / preset / "bin" / name)]
        yield Job(part, name, partial(run_program, command, "--gtest_output=xml:"))


def guest_jobs(part: str, preset: str, machines: list[Machine]) -> Iterator[Job]:
    prepare("build", preset, "tests_guest")
    wanted = programs(preset, "guest")
    for cpus in sorted(set(wanted.values())):
        names = [name for name in wanted if wanted[name] == cpus]
        # The hybrid machine takes longest, so it starts first.
        for machine in sorted(machines, key=lambda machine: machine.cpu != "alderlake"):
            run = partial(run_in_guest, machine, BUILD / preset, names, cpus)
            yield Job(part, f"{machine.name}.{cpus}-cpu", run)


def pytest_jobs(part: str, preset: str) -> Iterator[Job]:
    prepare("build", "native")
    prepare("stage", "native", "build/stage")
    if part != "pytest":
        prepare("build", "arm64")
        prepare("stage", "arm64", "build/stage-arm64")
    # The distribution's pytest belongs to its own Python, which need not be the first on PATH.
    system_python = "/usr/bin/python3"
    python = system_python if succeeds(system_python, "-c", "import pytest") else sys.executable
    pytest = [*launcher(preset), python, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    pytest.append(f"--part={part}")
    wanted: Sequence[str] = ["tests"]
    if preset == "asan":
        prepare("build", preset, "tare_cli")
        pytest.append(f"--sanitized={BUILD / preset / 'bin/tare'}")
        wanted = PARSING_TESTS
    for path in files_with_tests([*pytest, *wanted]):
        name = ".".join(Path(path).relative_to("tests").with_suffix("").parts)
        yield Job(part, name, partial(run_program, [*pytest, path], "--junitxml="))


def files_with_tests(pytest: list[str]) -> list[str]:
    command = [*pytest, "--collect-only"]
    listing = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if listing.returncode != 0:
        print(listing.stdout)
        raise subprocess.CalledProcessError(listing.returncode, command)
    return sorted(set(re.findall(r"^(tests/\S+\.py)::", listing.stdout, re.MULTILINE)))


def skip_reason(part: str, preset: str) -> str:
    if part == "sim" and platform.machine() != "x86_64":
        return "the simulated PMU runs x86-64 code, and this machine is not x86-64"
    if part == "x86" and (obstacle := x86_obstacle()):
        return f"the x86 tier was left out: {obstacle}"
    return pmu_obstacle(preset) if part == "hardware" else ""


def plan(part: str, preset: str, x86: list[Machine]) -> list[Job]:
    """Builds what a part needs and returns its jobs. A part that has none has failed."""
    try:
        if reason := skip_reason(part, preset):
            return [Job(part, "all", constant(Case("tier", Outcome.SKIPPED, reason)))]
        if part == "guest":
            jobs = list(guest_jobs(part, "arm64", [ARM64]))
        elif part == "x86":
            jobs = list(guest_jobs(part, "native", x86))
        elif part in ("pytest", "emulated", "packages"):
            jobs = list(pytest_jobs(part, preset))
        else:
            jobs = list(host_jobs(part, "guest" if part == "hardware" else part, preset))
    except subprocess.CalledProcessError:
        return [Job(part, "all", constant(failure("build", "did not build; see above")))]
    return jobs or [Job(part, "all", constant(failure("tier", "has no tests")))]


def run_job(reports: Path, job: Job) -> list[Case]:
    started = time.monotonic()
    (reports / job.part).mkdir(parents=True, exist_ok=True)
    cases = job.run(reports / job.part / job.name)
    seconds = time.monotonic() - started
    sys.stdout.write(f"{job.part:9}{job.name:36}{seconds:6.1f} s  {totals(cases)}\n")
    sys.stdout.flush()
    place = f"{job.part} {job.name}" if job.part == "x86" else job.part
    return [replace(case, name=f"{place}: {case.name}") for case in cases]


def run_jobs(jobs: list[Job], reports: Path) -> list[Case]:
    for part in {job.part for job in jobs}:
        shutil.rmtree(reports / part, ignore_errors=True)
    # Tests of real counters run alone, since neighbours disturb what they count.
    alone = [job for job in jobs if job.part == "hardware"]
    shared = [job for job in jobs if job.part != "hardware"]
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    try:
        results = list(pool.map(partial(run_job, reports), shared))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for group in list(running):
            end_group(group)
    results += [run_job(reports, job) for job in alone]
    return [case for cases in results for case in cases]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        metavar="PART",
        help=f"{', '.join(PARTS)}, or all; the default leaves out {', '.join(SLOW_PARTS)}",
    )
    parser.add_argument(
        "--preset",
        default="native",
        choices=("native", "asan", "tsan"),
        help="the build for native, sim and hardware; with asan, pytest tests the parsers",
    )
    parser.add_argument(
        "--machines",
        default="each-cpu",
        help="for the x86 part: each-cpu (default), all, or a list like skylake,zen4-6.12-kvm",
    )
    parser.add_argument(
        "--reports", type=Path, default=BUILD / "test-reports", help="the folder for the logs"
    )
    arguments = parser.parse_args()
    reports = arguments.reports.resolve() / arguments.preset
    try:
        x86 = x86_machines(arguments.machines)
    except ValueError as error:
        parser.error(str(error))
    for part in set(arguments.parts) - {*PARTS, "all"}:
        parser.error(f'there is no part "{part}"; choose from {", ".join(PARTS)}')

    if arguments.preset != "native":
        has_build = {"native", "sim", "hardware", "pytest" if arguments.preset == "asan" else ""}
        for part in set(arguments.parts or ["all"]) - has_build:
            parser.error(f'the part "{part}" has no build for --preset {arguments.preset}')

    os.chdir(ROOT)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    chosen = PARTS if "all" in arguments.parts else arguments.parts or set(PARTS) - set(SLOW_PARTS)
    parts = [part for part in PARTS if part in chosen]
    print(f"Building the tests: {', '.join(parts)}", flush=True)
    jobs = [job for part in parts for job in plan(part, arguments.preset, x86)]
    cases = run_jobs(jobs, reports)
    if not arguments.parts:
        print(f"\nThe slow parts were left out: {', '.join(SLOW_PARTS)}. `make test-all` has them.")
    print(f"\n{summary(cases)}")
    return int(any(case.outcome is Outcome.FAILED for case in cases))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
