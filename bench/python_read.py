"""Times the Python module's calls beside time.perf_counter_ns(), in turns in one process."""

import statistics
import tempfile
import time
import timeit

import tare

ROUNDS = 201
CALLS = 2000
PEER = "time.perf_counter_ns()"
STATEMENTS = [
    PEER,
    "clock.read()",
    'clock.read()["task-clock"]',
    "with stopped.measure(): pass",
    "with step: pass",
    'with tare.region("step"): pass',
    "with tare.request(1): pass",
]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, tare.Set("task-clock") as clock:
        tare.configure_regions("task-clock", folder)
        clock.start()
        names = {"time": time, "tare": tare, "clock": clock, "step": tare.region("step")}
        names["stopped"] = tare.Set("task-clock")
        timers = {text: timeit.Timer(text, globals=names) for text in ["pass", *STATEMENTS]}
        rounds = [{text: timers[text].timeit(CALLS) for text in timers} for _ in range(ROUNDS)]
    ns = {text: statistics.median(each[text] for each in rounds) * 1e9 / CALLS for text in timers}
    print(f"Medians of {ROUNDS} rounds of {CALLS:,} calls, less the loop's {ns['pass']:.0f} ns\n")
    for text in STATEMENTS:
        net = ns[text] - ns["pass"]
        print(f"{text:34}{net:7.0f} ns{net / (ns[PEER] - ns['pass']):7.2f} times")


if __name__ == "__main__":
    main()
