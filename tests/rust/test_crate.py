"""The crate's own tests and its benchmark, against the installed library."""

import json
import re

import pytest
from manual import ROOT


@pytest.fixture
def installed(cargo, stage):
    def run(command, *arguments, **settings):
        found = {"PKG_CONFIG_PATH": stage / "lib/pkgconfig", "LD_LIBRARY_PATH": stage / "lib"}
        return cargo(command, "--locked", "--all-features", *arguments, **found, **settings)

    return run


def test_the_crates_tests_and_the_examples_in_its_docs_pass(installed):
    passed = re.findall(r"test result: ok\. (\d+) passed", installed("test"))
    assert sum(map(int, passed)) >= 15


def test_criterion_counts_and_keeps_each_events_results_apart(installed, tmp_path):
    quickly = "--bench --warm-up-time 0.05 --measurement-time 0.1 --sample-size 10 --nresamples 100"
    for event in ("task-clock", "twice = 2 * task-clock"):
        output = installed(
            *f"test --bench sort -- {quickly} --exact stable".split(),
            EVENT=event,
            CRITERION_HOME=tmp_path,
        )
        assert "time:" in output
        assert "change:" not in output
    estimates = json.loads((tmp_path / "task-clock/stable/new/estimates.json").read_text())
    assert estimates["mean"]["point_estimate"] > 1000  # sorting 1,000 numbers, in nanoseconds


def test_the_lock_file_names_only_the_public_registry():
    sources = set(re.findall(r'source = "(.*)"', (ROOT / "rust/Cargo.lock").read_text()))
    assert sources == {"registry+https://github.com/rust-lang/crates.io-index"}
