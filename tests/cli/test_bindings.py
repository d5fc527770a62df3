"""The installed C++ header and Fortran module, and each language's example of regions."""

import re
import shutil
import subprocess

import pytest
from region_files import by_path, calls_of

needs_fortran = pytest.mark.skipif(
    not shutil.which("gfortran"),
    reason="gfortran is not installed; `tools/setup tests` installs it",
)


@pytest.fixture
def tool(tmp_path):
    def output_of(*command, **options):
        result = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, check=False, **options
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return output_of


@pytest.fixture
def build(stage, tool, tmp_path):
    def program(compiler, *words):
        libraries = [f"-L{stage}/lib", f"-Wl,-rpath,{stage}/lib", "-ltare"]
        tool(compiler, "-O1", "-Wall", "-Werror", f"-I{stage}/include", *words, *libraries)
        return tmp_path / "a.out"

    return program


def recorded(run, program):
    run("run", "--no-report", "-e", "page-faults", program)
    return run.json("report")


def test_the_c_example(run, build, root):
    document = recorded(run, build("cc", root / "examples/regions.c"))
    calls = {"round": 3, "round/fill": 3, "round/sort": 3, "round/search": 3000}
    assert (calls_of(document), document["notes"]) == (calls, [])


def test_the_cxx_example(run, build, root):
    document = recorded(run, build("c++", "-std=c++11", root / "examples/regions.cpp"))
    paths = [f"size {n}{inner}" for n in (10000, 300000) for inner in ("", "/fill", "/sort")]
    assert (calls_of(document), document["notes"]) == (dict.fromkeys(paths, 1), [])


@pytest.fixture
def assembly(stage, tool):
    def of(source, *flags):
        command = ["c++", "-std=c++11", "-O2", f"-I{stage}/include", *flags, "-S", "-xc++"]
        return tool(*command, "-o-", "-", input="#include <tare/tare.hpp>\n" + source)

    return of


MARKS = """
void f(const char *name) {
  TARE_SCOPED_REGION("one"); TARE_SCOPED_REGION("two");
  tare::ScopedRegion scoped(name), literal("three");
  tare::Region region(name);
  region.begin();
  region.end();
}
"""


def test_cxx_regions_can_be_compiled_to_nothing(assembly):
    assert "tare_region_enter" in assembly(MARKS, "-fno-exceptions")
    assert not re.search("tare|__cxa_guard", assembly(MARKS, "-DTARE_NO_REGIONS"))


def test_a_cxx_read_is_inline(assembly):
    text = assembly("int f(tare::Set &set, int64_t *values) { return set.read(values); }")
    body = text[text.index("_Z1fRN4tare3SetEPl:") :].split(".cfi_endproc")[0]
    assert re.search(r"\brdpmc\b|\bblr\s+x17", body)


@needs_fortran
def test_the_fortran_example_builds_with_cmake(run, tool, root, stage, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(user C Fortran)
        find_package(tare REQUIRED)
        add_executable(example "{root}/examples/regions.f90")
        target_link_libraries(example tare::tare_fortran)
    """)
    tool("cmake", "-GNinja", "-Bout", f"-DCMAKE_PREFIX_PATH={stage}")
    tool("ninja", "-Cout")
    document = recorded(run, tmp_path / "out/example")
    calls = {"set up": 1, "step": 20, "step/relax": 20}
    assert (calls_of(document), document["notes"]) == (calls, [])


@needs_fortran
def test_every_fortran_call_from_the_installed_source(run, build, root, stage):
    sources = [stage / "include/tare/tare.f90", root / "tests/cli/bindings.f90"]
    program = build("gfortran", "-std=f2008", "-fcheck=all", *sources)
    version = run("run", "--no-report", "-e", "page-faults", program).stdout
    assert f"tare {version}" == run("--version").stdout
    document = run.json("report")
    paths = [f"step {i}{inner}" for i in (0, 1) for inner in ("", "/inner")]
    assert calls_of(document) == dict.fromkeys(paths, 2)
    faults = by_path(document)["step 0/inner"]["values"]["page-faults"]["net"]
    assert faults == pytest.approx(20, abs=4)
    assert document["dropped"]["too_long"] == 1


def test_fortrans_constants_are_the_headers(root, tool):
    module = (root / "fortran/tare.f90").read_text()
    constants = dict(re.findall(r"\b(TARE_[A-Z_]+) = (\d+)", module))
    header = (root / "include/tare/tare.h").read_text()
    wanted = re.findall(r"\b(TARE_(?!PATH_)[A-Z_]+) = \d", header)
    assert sorted(constants) == sorted(wanted)
    constants["TARE_MAX_REGION_NAME + 1"] = re.search(r"longest_name = (\d+)", module)[1]
    source = "#include <tare/region.h>\n"
    source += "".join(f'_Static_assert({c} == {value}, "{c}");\n' for c, value in constants.items())
    tool("cc", f"-I{root}/include", "-fsyntax-only", "-xc", "-", input=source)


def test_the_build_does_without_a_fortran_compiler(root, tool):
    options = ["-DTARE_BUILD_CLI=OFF", "-DCMAKE_Fortran_COMPILER=no-such-compiler"]
    tool("cmake", "-GNinja", "-S", root, "-Bout", *options)
    assert ".f90" not in tool("ninja", "-Cout", "-t", "commands", "all")
