"""The manual's fenced examples. CONTRIBUTING.md gives the convention."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from manual import PAGES, ROOT, each_example, examples

HERE = Path(__file__).resolve().parent
RUN = ("tare", "cc", "gfortran", "$FC")
# A good example may still ask for what this machine or user lacks.
LACKING = re.compile(r"no\s+hardware\s+counters|perf_event_paranoid|tracefs|/sys/kernel/tracing")
THRESHOLD_NOT_MET = (3, 4)  # by noise, or as the event cannot be counted here


def check(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr


def as_unit(fragment):
    """Includes and static functions go to the top, and the statements into a function."""
    outer = re.compile(r"^#include[^\n]*|^static [^\n]*\{\n.*?^\}", re.MULTILINE | re.DOTALL)
    fragment = re.sub(r"^ *\.\.\.$", "", fragment, flags=re.MULTILINE)
    top = "\n".join(outer.findall(fragment))
    return f'#include "context.h"\n{top}\nvoid example(void) {{\n{outer.sub("", fragment)}}}\n'


def check_compiled(code, compiler, stage, folder, preamble=""):
    command = [*compiler, "-", "-Wall", "-Werror", f"-I{stage}/include", f"-I{HERE}"]
    if "main(" not in code:
        check(*command, "-Wno-unused", "-fsyntax-only", input=preamble + as_unit(code))
        return
    lib, name = (stage / "lib/tare-papi", "papi") if "<papi.h>" in code else (stage / "lib", "tare")
    command += [f"-I{stage}/include/tare-papi", f"-L{lib}", f"-Wl,-rpath,{lib}", f"-l{name}"]
    check(*command, input=code, cwd=folder)
    check(folder / "a.out", cwd=folder)


@each_example("c")
def test_c(code, stage, tmp_path):
    check_compiled(code, ["cc", "-xc"], stage, tmp_path)


@each_example("cpp")
def test_cpp(code, stage, tmp_path):
    if "benchmark.hpp" in code and not Path("/usr/include/benchmark").is_dir():
        pytest.skip("Google Benchmark is not installed")
    check_compiled(code, ["c++", "-xc++"], stage, tmp_path, "#include <tare/tare.hpp>\n")


@each_example("fortran")
def test_fortran(code, stage, tmp_path):
    if not shutil.which("gfortran"):
        pytest.skip("gfortran is not installed")
    (tmp_path / "example.f90").write_text(f"{code}end\n")
    check("gfortran", "-fsyntax-only", f"-I{stage}/include/tare", "example.f90", cwd=tmp_path)


def shell_lines(page):
    text = "".join(examples(page, "sh")).replace("\\\n", " ")
    lines = [re.sub(r"(^|\s+)#.*", "", line).strip() for line in text.splitlines()]
    return [line for line in lines if line]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_make_targets_and_scripts_exist(page):
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    for words in map(str.split, shell_lines(page)):
        if words[0] == "make" and words[1:]:
            assert words[1] in targets
        if words[0].startswith("tools/"):
            assert os.access(ROOT / words[0], os.X_OK)


def with_own_process(line):
    """Gives -p a process of ours. Its end stops the command, unless --duration does."""
    line, has_pid = re.subn(r" -p \d+", " -p $!", line)
    if not has_pid:
        return line
    line, has_duration = re.subn(r"--duration \d+", "--duration 1", line)
    if not has_duration:
        return f"sleep 1 & {line}"
    # A first recording calibrates before it attaches, which can take seconds.
    return f"sleep 120 &>/dev/null & trap 'kill $!' EXIT; {line}"


@pytest.fixture(scope="module")
def stand_in(compile_c):
    return compile_c(HERE / "stand_in.c", "stand_in")


@pytest.fixture
def shell(page, stage, stand_in, tmp_path):
    """Runs a line in a folder that has the programs and files that examples speak of."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "Makefile").write_text("all:;\n")
    if programs := [code for code in examples(page, "c") if "main(" in code]:
        (tmp_path / "app.c").write_text(programs[0])
    (tmp_path / "app.f90").write_text("use tare\nend\n")
    (tmp_path / "flamegraph.pl").symlink_to(shutil.which("cat"))
    environment = {name: value for name, value in os.environ.items() if name[:5] != "TARE_"} | {
        "PATH": f"{stage}/bin:{os.environ['PATH']}:{tmp_path}",
        "PREFIX": str(stage),
        "FC": "gfortran",
        "XDG_CACHE_HOME": str(stand_in.parent),
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
    }

    def run(line):
        for name in re.findall(r"[\s']\./(\w+)", line):
            if not (tmp_path / name).exists():
                (tmp_path / name).symlink_to(stand_in)
        line = with_own_process(line)
        line = re.sub(r"^tare cost\b", "tare cost --iterations 200", line)
        line = re.sub(r"^tare compare\b", "tare compare --rounds 2", line)
        line = re.sub(r"^(tare run .*-r )\d+", r"\g<1>2", line)
        return subprocess.run(
            ["bash", "-o", "pipefail", "-c", line],
            cwd=tmp_path,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )

    return run


def runnable(page):
    return [line for line in shell_lines(page) if line.split()[0] in RUN or line.startswith("./")]


@pytest.mark.parametrize("page", [*filter(runnable, PAGES)], ids=lambda page: page.name)
def test_shell(page, shell):
    left_out = []
    for line in runnable(page):
        words = shlex.split(line.replace("$FC", "gfortran"))
        if any(not shutil.which(tool) for tool in {"mpirun", "perf", "gfortran"} & set(words)):
            left_out.append(line)
            continue
        result = shell(line)
        if result.returncode == 1 and LACKING.search(result.stderr):
            left_out.append(line)
        elif not (result.returncode in THRESHOLD_NOT_MET and "--threshold" in words):
            assert result.returncode == 0, f"{line}\n{result.stdout}{result.stderr}"
    if left_out:
        pytest.skip(f"the rest ran, but this machine cannot run: {'; '.join(left_out)}")
