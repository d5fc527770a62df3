"""Fixtures for tests of the installed product: the stages, the emulated machine, a C compiler."""

import os
import subprocess
import tempfile
from pathlib import Path

import machines
import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
PACKAGE_FOLDERS = {ROOT / "tests" / name for name in ("packaging", "python", "rust")}


def pytest_addoption(parser):
    parser.addoption("--part", help="run only one part of tools/run_tests.py; see part_of")
    parser.addoption("--sanitized", type=Path, help="a tare that was built with ASan and UBSan")


def part_of(test):
    if test.path.parent in PACKAGE_FOLDERS:
        return "packages"
    return "emulated" if {"stage_arm64", "x86_guest"} & set(test.fixturenames) else "pytest"


def pytest_collection_modifyitems(config, items):
    if part := config.getoption("part"):
        items[:] = [test for test in items if part_of(test) == part]


def refuse_in_quick_part(config):
    """A fixture that a test asks for by name, while it runs, is hidden from part_of."""
    if config.getoption("part") == "pytest":
        pytest.fail("name this test's guest fixture in `pytest.mark.usefixtures`", pytrace=False)


@pytest.fixture(scope="session")
def sanitizer_logs():
    """A sanitizer exits with 1, as a clean refusal does. So its reports are looked for here."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        os.chmod(folder, 0o1777)  # some tests change their user
        patch.setenv("ASAN_OPTIONS", f"log_path={folder}/log:allocator_may_return_null=1")
        patch.setenv("UBSAN_OPTIONS", f"log_path={folder}/log:print_stacktrace=1")
        yield Path(folder)


@pytest.fixture(autouse=True)
def no_sanitizer_report(request, sanitizer_logs):
    mark = request.node.get_closest_marker("not_sanitized")
    if mark and request.config.getoption("sanitized"):
        pytest.skip(mark.args[0])
    yield
    reports = ""
    for log in sanitizer_logs.iterdir():
        reports += log.read_text(errors="replace")
        log.unlink()
    assert "ERROR" not in reports and "runtime error" not in reports, reports


def staged(name):
    path = BUILD / name
    if not (path / "lib").is_dir():
        pytest.fail(f"{path} does not exist; run `make {name}` first", pytrace=False)
    return path


@pytest.fixture(scope="session")
def root():
    """The source tree."""
    return ROOT


@pytest.fixture(scope="session")
def stage():
    """The native installation, with bin/, lib/ and include/."""
    return staged("stage")


@pytest.fixture(scope="session")
def stage_arm64(pytestconfig):
    """The arm64 installation."""
    refuse_in_quick_part(pytestconfig)
    return staged("stage-arm64")


@pytest.fixture(scope="session")
def tare(stage, pytestconfig):
    """The path of the installed command."""
    return pytestconfig.getoption("sanitized") or stage / "bin" / "tare"


def booter(start, prefix, build):
    """A function that runs a shell command in the guest that the command `start` boots."""
    programs = [p for p in build.glob("bin/*") if not p.name.startswith(("tare", "test_"))]
    copies = [("/opt/tare", prefix / "bin"), ("/opt/tare", prefix / "lib")]
    copies += [("/opt/tare/bin", program) for program in programs]

    def run(command, files=(), *, out=None, cpus=1, user=False, timeout=480, options=()):
        arguments = [*start, *options, "--cpus", str(cpus), "--timeout", str(timeout)]
        for directory, path in copies:
            if path.exists():
                arguments += ["--copy-to", directory, path]
        for path in files:
            arguments += ["--copy", path]
        if out:
            arguments += ["--out", out]
        if user:
            arguments.append("--user")
        result = subprocess.run(
            [*arguments, command], capture_output=True, text=True, errors="replace", check=False
        )
        if result.returncode in (123, 124, 125) and "tools/guest: " in result.stderr:
            pytest.fail(result.stdout + result.stderr, pytrace=False)
        return result

    return run


@pytest.fixture(scope="session")
def guest(stage_arm64):
    """Runs a shell command on the emulated PMU and returns a CompletedProcess with text output.

    The arm64 stage is at /opt/tare and on PATH, as are the arm64 build's examples and benchmarks.
    `files` are copied to the working directory, and what the command leaves in /out is copied to
    the folder `out`. `options` go to tools/guest. Each call boots a machine, which takes seconds,
    so do much in one.
    """
    return booter(machines.ARM64.command(), stage_arm64, BUILD / "arm64")


@pytest.fixture(scope="session")
def x86_guest(stage, pytestconfig):
    """`x86_guest("zen4-6.12")` is like `guest`, for that machine and with the native stage."""
    refuse_in_quick_part(pytestconfig)
    if obstacle := machines.x86_obstacle():
        pytest.skip(f"the x86 tier was left out: {obstacle}")
    return lambda name: booter(machines.x86_machine(name).command(), stage, BUILD / "native")


@pytest.fixture(scope="session")
def compile_c(tmp_path_factory):
    """Compiles C, given as text or as a Path, against the staged libtare; returns the program.

    With `arm64=True` the program is for `guest(..., files=[program])`.
    """

    def build(source, name="program", *, arm64=False, flags=()):
        directory = tmp_path_factory.mktemp(name)
        if isinstance(source, str):
            text, source = source, directory / f"{name}.c"
            source.write_text(text)
        prefix = staged("stage-arm64" if arm64 else "stage")
        compiler = "aarch64-linux-gnu-gcc" if arm64 else os.environ.get("CC", "cc")
        rpath = "/opt/tare/lib" if arm64 else prefix / "lib"
        program = directory / name
        command = [compiler, "-O2", "-g", "-Wall", "-pthread", f"-I{prefix}/include", source]
        command += ["-o", program, f"-L{prefix}/lib", f"-Wl,-rpath,{rpath}", "-ltare", *flags]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr
        return program

    return build
