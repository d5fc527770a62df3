"""Counts known work with hardware events, and prints what it saw as JSON."""

import ctypes
import json
import os
import sys
import threading

import tare

spin = ctypes.CDLL(sys.argv[1]).spin


def instructions_of(counters, rounds):
    counters.start()
    spin(rounds)
    return counters.stop()["instructions"]


def least_of(counters, rounds):
    """Now and then one measurement holds some 100 to 200 instructions more."""
    return min(instructions_of(counters, rounds) for _ in range(9))


def extra_instructions(counters):
    """What a million more rounds add. The interpreter's share is in both, once it is warm."""
    for _ in range(100):
        instructions_of(counters, 1000)
    return least_of(counters, 1_001_000) - least_of(counters, 1000)


def in_a_thread():
    with tare.Set("instructions") as own:
        seen["thread"] = extra_instructions(own)


seen = {}
with tare.Set("cycles", "instructions", require_fast=True) as pair:
    seen["main"] = extra_instructions(pair)
    pair.start()
    if os.fork() == 0:
        try:
            pair.read()
        except tare.TareError:
            os._exit(0)
        os._exit(1)
    seen["child_status"] = os.wait()[1]

thread = threading.Thread(target=in_a_thread)
thread.start()
thread.join()

with tare.measure("ipc", "instructions") as counts:
    spin(1_000_000)
seen["ipc"] = counts["ipc"]

with tare.measure("instructions", (f"copy{i} = instructions" for i in range(8))) as crowded:
    spin(100_000_000)
seen["crowded"] = [crowded["instructions"], crowded["instructions"].status]


def empty_block(counters):
    with counters.measure() as block:
        pass
    return block["instructions"]


def empty_calls(counters):
    counters.start()
    return counters.stop()["instructions"]


def empty_with_read(counters):
    counters.start()
    so_far = counters.read()  # kept, as freeing it would be the program's own work
    final = counters.stop()
    return max(so_far["instructions"], final["instructions"])


for net in (False, True):
    with tare.Set("instructions", "ipc", net=net) as tared:
        seen[f"net={net}"] = [
            sorted(empty(tared) for _ in range(31))[15]
            for empty in (empty_block, empty_calls, empty_with_read)
        ]

tare.configure_regions(events="instructions")
for _ in range(10):
    with tare.region("spin"):
        spin(1_000_000)

print(json.dumps(seen))
