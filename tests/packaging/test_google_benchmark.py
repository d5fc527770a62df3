"""A CMake project outside the checkout counts touched pages with <tare/benchmark.hpp>."""

import csv
import json
import math
import shutil
import subprocess
from pathlib import Path

import pytest
from commands import must

EVENTS = "page-faults,no-such-event,two = 2 * page-faults / page-faults"
PAGES = pytest.approx(1000, abs=10)


@pytest.fixture(scope="module")
def program(stage, tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    source = shutil.copytree(Path(__file__).parent / "benchmark_project", folder / "source")
    configure = ["cmake", "-GNinja", "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={stage}"]
    configured = subprocess.run(configure, capture_output=True, text=True, check=False)
    if configured.returncode and "Findbenchmark.cmake" in configured.stderr:
        pytest.skip("Google Benchmark is not installed")
    assert configured.returncode == 0, configured.stderr
    must("ninja", "-C", folder)
    return folder / "pages"


def run(program, *options, events=EVENTS):
    environment = {"TARE_EVENTS": events}
    return subprocess.run(
        [program, *options], env=environment, capture_output=True, text=True, check=True
    )


@pytest.fixture(scope="module")
def output(program):
    return run(program, "--benchmark_format=json")


@pytest.fixture(scope="module")
def results(output):
    return json.loads(output.stdout)["benchmarks"]


def named(results, name):
    found = [result for result in results if result["name"].startswith(f"{name}/")]
    assert found
    return found


@pytest.mark.parametrize("name", ["plain", "threads", "paused", "Fixture"])
def test_an_iteration_touches_a_thousand_pages_and_a_ratio_stays_as_it_is(results, name):
    (result,) = named(results, name)
    assert (result["page-faults"], result["two"]) == (PAGES, 2)


def test_repetitions_have_aggregates(results):
    faults = {run.get("aggregate_name"): run["page-faults"] for run in named(results, "repeated")}
    assert faults["mean"] == PAGES
    assert faults["median"] == PAGES
    assert faults["stddev"] < 10


def test_events_that_the_code_names_come_first_and_manual_time_is_no_pause(results):
    (result,) = named(results, "by_hand")
    assert result["page-faults"] == PAGES
    assert "two" not in result


def test_a_missing_event_is_left_out_and_named_once(output, results):
    assert not any("no-such-event" in result for result in results)
    assert output.stderr.count('tare: "no-such-event" left out: ') == 1


def test_a_pause_that_the_counters_missed_gives_no_number(output, results):
    (result,) = named(results, "paused_unseen")
    assert math.isnan(result["page-faults"])
    assert output.stderr.count("tare::PauseTiming(state)") == 1


def test_the_default_events_reach_the_csv_reporter(program):
    options = ["--benchmark_format=csv", "--benchmark_filter=^plain|^threads"]
    rows = csv.DictReader(run(program, *options, events="").stdout.splitlines())
    assert [float(row["page-faults"]) for row in rows] == [PAGES, PAGES]


def test_a_list_that_cannot_be_read_is_named_and_the_benchmark_runs(program):
    done = run(program, "--benchmark_filter=threads", events="{page-faults")
    assert done.stderr.count("tare: the benchmark has no counters: ") == 1
    assert "threads/iterations:3" in done.stdout
