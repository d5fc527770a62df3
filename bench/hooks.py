"""What `tare run --auto` adds to the CPU time of any command, such as an MPI job.

usage: hooks.py [--auto HOOKS] [--rounds N] [--tare PATH] -- COMMAND...

Each round runs the command with and without the hooks, taking turns to go first. The time is that
of all processes on this host. Ranks that spin while they wait blur it, so give each its own core
or have MPI yield. Exits with 1 if the hooks add 2% or more beyond doubt.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile

from servers import BUILT

LIMIT = 0.02


def cpu_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--auto", default="mpi,openmp")
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--tare", default=str(BUILT))
    parser.add_argument("command", nargs="*")
    options = parser.parse_args()
    if not options.command:
        print("Skipped: it needs a command, as in `bench/hooks.py -- mpirun -n 8 ./lulesh2.0`.")
        return 0
    if options.rounds < 2:
        parser.error("--rounds must be at least 2")

    plain: list[float] = []
    hooked: list[float] = []
    with tempfile.TemporaryDirectory(dir=".") as folder:  # ranks on other hosts must see it
        run = [options.tare, "run", "--no-report", "-o", folder]
        turns = [(plain, run), (hooked, [*run, "--auto", options.auto])]
        for _ in range(options.rounds):
            for times, start in turns:
                times.append(cpu_seconds([*start, "--", *options.command]))
            turns.reverse()

    added = [with_hooks / without - 1 for with_hooks, without in zip(hooked, plain, strict=True)]
    mean, doubt = statistics.mean(added), 2 * statistics.stdev(added) / len(added) ** 0.5
    for name, times in (("plain", plain), ("hooked", hooked)):
        print(f"{name:8}median {statistics.median(times):.3f} s, least {min(times):.3f} s")
    print(f"--auto {options.auto} adds {mean:.1%}, give or take {doubt:.1%} (two standard errors).")
    return int(mean - doubt >= LIMIT)


if __name__ == "__main__":
    sys.exit(main())
