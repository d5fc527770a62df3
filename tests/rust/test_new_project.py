"""A new Cargo project outside the checkout, which takes the crate from a git URL."""

import csv
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from commands import must
from manual import ROOT, examples

PROGRAMS = Path(__file__).resolve().parent / "programs"
ARM64 = "aarch64-unknown-linux-gnu"
MANIFEST = """
[package]
name = "newcomer"
edition = "2024"

[dependencies]
libc = {{ version = "0.2", default-features = false }}
tare-pmc = {{ git = "file://{repository}" }}

# The dev profile shares the build script's dependencies with the crate's own tests.
[profile.dev]
debug = false
incremental = false

[profile.dev.package.newcomer]
opt-level = 3
debug-assertions = false
overflow-checks = false
"""


def commit_sources(repository):
    """The same files give the same commit, which cargo does not compile again."""
    shutil.rmtree(repository, ignore_errors=True)
    repository.mkdir(parents=True)
    shutil.copy(ROOT / "LICENSE", repository)
    for folder in ("rust", "src", "include"):
        leave_out = shutil.ignore_patterns("target")
        shutil.copytree(ROOT / folder, repository / folder, symlinks=True, ignore=leave_out)
    fixed = {"NAME": "test", "EMAIL": "test@example.invalid", "DATE": "2026-01-01T00:00Z"}
    clean = {f"GIT_{who}_{key}": fixed[key] for who in ("AUTHOR", "COMMITTER") for key in fixed}
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Sources"]):
        must("git", "-C", repository, *arguments, env={"PATH": os.environ["PATH"], **clean})


@pytest.fixture(scope="module")
def build(cargo, tmp_path_factory):
    """Builds the project. Gives the folder of its programs, and the crate's libtare.a."""
    project, repository = tmp_path_factory.mktemp("newcomer"), ROOT / "build/rust/repository"
    commit_sources(repository)
    (project / "Cargo.toml").write_text(MANIFEST.format(repository=repository))
    shutil.copy(ROOT / "rust/Cargo.lock", project)  # for its versions
    sources = project / "src/bin"
    sources.mkdir(parents=True)
    for path in (*PROGRAMS.glob("*.rs"), ROOT / "rust/examples/pages.rs"):
        shutil.copy(path, sources)
    first, *fragments = examples(ROOT / "docs/rust.md", "rust")
    for number, code in enumerate(code for code in fragments if "criterion" not in code):
        first += (
            f"#[allow(unused)]\nasync fn f{number}() -> std::io::Result<()> {{ {code} Ok(()) }}"
        )
    (sources / "manual.rs").write_text(first)

    def run(*options, **settings):
        output = cargo(
            "build", "--message-format=json-render-diagnostics", *options, cwd=project, **settings
        )
        messages = [json.loads(line) for line in output.splitlines()]
        program = next(m["executable"] for m in messages if m.get("executable"))
        out = next(m["out_dir"] for m in messages if "static=tare" in m.get("linked_libs", []))
        return Path(program).parent, Path(out) / "libtare.a"

    return run


@pytest.fixture(scope="module")
def built(build):
    return build()


@pytest.fixture(scope="module")
def programs(built):
    return built[0]


@pytest.fixture(scope="module")
def plugin(compile_c):
    return compile_c(PROGRAMS / "plugin.c", "plugin", flags=["-shared", "-fPIC"])


def test_it_counts_a_thousand_pages_and_needs_no_libtare(programs):
    # The program's own code may be faulted in meanwhile.
    assert 1000 <= int(must(programs / "pages").split()[0]) <= 1003
    assert "libtare" not in must("readelf", "-d", programs / "pages")


def test_the_manuals_program_runs(programs):
    assert re.fullmatch(r"\d+ ns, \d+ page faults\n", must(programs / "manual"))


def test_the_library_shows_only_its_api_and_exports_nothing(built):
    rows = map(str.split, must("readelf", "-sW", built[1]).splitlines())
    shown = {(row[7], row[5]) for row in rows if row[4:5] == ["GLOBAL"] and row[6] != "UND"}
    assert ("tare_open", "HIDDEN") in shown
    assert [name for name, kind in shown if name[:5] != "tare_" or kind != "HIDDEN"] == []


def test_both_builds_know_the_same_presets_and_vendors_events(built, compile_c, tmp_path):
    index = (ROOT / "src/events/tables/lists/index.def").read_text()
    cpus = re.findall(r'^LIST\(\w+, "([^"]+)"', index, re.MULTILINE)
    ours = tmp_path / "catalog"
    must(
        "cc", PROGRAMS / "catalog.c", f"-I{ROOT}/include", built[1], "-pthread", "-ldl", "-o", ours
    )
    expected = must(compile_c(PROGRAMS / "catalog.c", "catalog"), *cpus).splitlines()
    for part in (" preset PAPI_TOT_INS ", " vendor INST_RETIRED.ANY ", " vendor UNC_"):
        assert any(part in line for line in expected)
    assert set(must(ours, *cpus).splitlines()) ^ set(expected) == set()


def calls_by_path(tare, folder, *command):
    must(tare, "run", "-e", "page-faults", "--", *command, cwd=folder)
    report = json.loads(must(tare, "report", "--json", cwd=folder))
    assert not report["unmatched_ends"]
    return {region["path"]: region["calls"] for region in report["regions"]}


OWN_CALLS = {"outer": 2, "outer/inner": 2, "un\\x00wound": 1, "task": 2}


def test_regions_nest_and_end_with_their_scope(tare, programs, tmp_path):
    assert calls_by_path(tare, tmp_path, programs / "marks") == OWN_CALLS


@pytest.mark.parametrize(("loaded", "path"), [("early", "caller/in C"), ("late", "in C")])
def test_a_c_librarys_regions_are_all_there(tare, programs, plugin, tmp_path, loaded, path):
    calls = calls_by_path(tare, tmp_path, programs / "marks", loaded, plugin)
    assert calls == OWN_CALLS | {"caller": 1, path: 3}


@pytest.mark.parametrize("loaded", ["never", "early", "late"])
def test_requests_are_recorded_whole(tare, programs, plugin, tmp_path, loaded):
    must(tare, "record", "--", programs / "marks", loaded, plugin, cwd=tmp_path)
    report = json.loads(must(tare, "report", "tare.rec", "--requests", "--json", cwd=tmp_path))
    kinds = sorted((request["id"], request["kind"] or "") for request in report["requests"])
    from_c = [] if loaded == "never" else [(9, "")] * 3
    assert kinds == [(1, "GET"), (2, "a" + "é" * 23), (3, ""), (4, ""), *from_c]


def check_instructions(guest, program, twin):
    done = guest(
        "LD_LIBRARY_PATH=/opt/tare/lib ./read_cost && tare run -e instructions -- ./instructions"
        " && tare report --csv",
        files=[program, twin],
    )
    assert done.returncode == 0, done.stdout + done.stderr
    print(done.stdout)

    def figures(name):
        return [int(figure) for figure in re.findall(rf"^{name} (-?\d+)", done.stdout, re.M)]

    excess = [rust - c for rust, c in zip(figures("read"), figures("c-read"), strict=True)]
    assert len(excess) == 2
    assert max(excess) <= 5
    assert 1000 < figures("between")[0] < 1050
    assert figures("net") == pytest.approx([0, 10, 100] * 3, abs=1)
    (row,) = csv.DictReader(done.stdout.splitlines()[-2:])
    assert float(row["instructions_net"]) / 1000 == pytest.approx(100, abs=3)


def test_reads_cost_as_from_c_and_tared_sets_are_exact_on_x86(x86_guest, programs, compile_c):
    twin = compile_c(PROGRAMS / "read_cost.c", "read_cost")
    check_instructions(x86_guest("skylake-6.1"), programs / "instructions", twin)


def test_the_same_on_arm64(build, compile_c, request):
    if not Path(must("rustc", "--print=target-libdir", f"--target={ARM64}").strip()).is_dir():
        pytest.skip(f"Rust has no standard library for {ARM64}; rustup can add the target")
    linker = {"CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER": "aarch64-linux-gnu-gcc"}
    programs, _ = build(f"--target={ARM64}", "--bin=instructions", **linker)
    twin = compile_c(PROGRAMS / "read_cost.c", "read_cost", arm64=True)
    check_instructions(request.getfixturevalue("guest"), programs / "instructions", twin)
