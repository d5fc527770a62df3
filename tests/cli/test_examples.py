"""The examples and the instruction benchmark, built against the installed library."""

import re
import subprocess

import pytest


def output_of(program):
    return subprocess.run([program], capture_output=True, text=True, check=True).stdout


def counts(text):
    found = re.findall(r"^(i, \w, \w) +(\d+)~? +(\d+|not counted)", text, re.M)
    assert [order for order, *_ in found] == ["i, j, k", "i, k, j"], text
    return [values for _, *values in found]


def test_count_prints_a_time(root, compile_c):
    text = output_of(compile_c(root / "examples/count.c", "count"))
    assert int(re.fullmatch(r"(\d+) ns, \d+ page faults\n", text)[1]) > 10_000


def test_matmul_says_when_it_uses_software_events(root, compile_c):
    text = output_of(compile_c(root / "examples/matmul.c", "matmul"))
    assert ("uses software events instead" in text) == ("task-clock (ns)" in text)
    assert all(int(first) > 100_000 for first, _ in counts(text))
    assert "ns by the syscall path" in text


@pytest.fixture(scope="module")
def emulated(root, compile_c, guest):
    programs = [
        compile_c(root / "examples/matmul.c", "matmul", arm64=True),
        compile_c(root / "bench/instructions.c", "instructions", arm64=True),
    ]
    return guest("./matmul && ./instructions", files=programs)


def test_matmul_counts_hardware_events(emulated):
    assert "software" not in emulated.stdout
    assert "ns by the mrs path, in user mode" in emulated.stdout
    multiplications = 256**3
    for _, instructions in counts(emulated.stdout):
        assert multiplications / 4 < int(instructions) < multiplications * 12


def test_hot_calls_keep_to_their_instruction_limits(emulated):
    limited = re.findall(r"^(\w+) +\d+  at most \d+$", emulated.stdout, re.M)
    expected = ["read", "reset", "accumulate", "start_stop", "open_to_first_read"]
    assert (limited, emulated.returncode) == (expected, 0), emulated.stdout + emulated.stderr
