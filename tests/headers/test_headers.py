"""Each public header compiles alone, and twice over, in the oldest language that it promises."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

INCLUDE = Path(__file__).resolve().parents[2] / "include"
STRICT = ["-pedantic-errors", "-Wall", "-Wextra", "-Wshadow", "-Wundef", "-Wconversion", "-Werror"]
COMPILERS = {
    "gcc": ["gcc"],
    "gcc-arm64": ["aarch64-linux-gnu-gcc"],
    "clang": ["clang"],
    "clang-arm64": ["clang", "--target=aarch64-linux-gnu"],
}
LANGUAGES = {"c99": ["-xc", "-std=c99"], "c++11": ["-xc++", "-std=c++11"]}
HEADERS = [(path.name, "c99") for path in sorted(INCLUDE.glob("tare/*.h"))]
HEADERS += [(path.name, "c++11") for path in sorted(INCLUDE.glob("tare/*.h*"))]


def compile_strictly(compiler, language, source):
    command = COMPILERS[compiler]
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed; `tools/setup lint` installs it")
    command = [*command, *LANGUAGES[language], *STRICT, f"-I{INCLUDE}", "-O2", "-c", "-o/dev/null"]
    return subprocess.run(
        [*command, "-"], input=source, capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(("header", "language"), HEADERS)
def test_header_compiles_alone(header, language, compiler):
    result = compile_strictly(compiler, language, f"#include <tare/{header}>\n" * 2)
    if header == "benchmark.hpp" and re.search(
        r"benchmark/benchmark\.h.*(No such|not found)", result.stderr
    ):
        pytest.skip("this compiler finds no Google Benchmark")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("language", LANGUAGES)
def test_inline_read_assembles(language, compiler):
    source = "#include <tare/tare.h>\n"
    source += "int sample(struct tare_set *set, int64_t *out) { return tare_read(set, out); }\n"
    result = compile_strictly(compiler, language, source)
    assert result.returncode == 0, result.stderr
