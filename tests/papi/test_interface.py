"""The drop-in's headers and symbols, against those of three versions of PAPI."""

import re
import shutil
import subprocess

import pytest
from papi_programs import Papi, build, drop_in, environment, fetched_papi, installed_papi


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module", params=["installed", "6.0", "7.2"])
def theirs(request):
    return installed_papi() if request.param == "installed" else fetched_papi(request.param)


def version_of(papi):
    text = (papi.include / "papi.h").read_text(errors="replace")
    return re.search(r"PAPI_VERSION\s+PAPI_VERSION_NUMBER\((\d+),(\d+)", text).groups()


def abi_flag(papi):
    return "-DTARE_PAPI_ABI={}0{}".format(*version_of(papi))


def declarations(papi):
    """What papi.h declares, without the system's headers, and the names of its macros."""
    text, macros, inside = "", [], False
    for line in output_of("cc", "-E", "-dD", papi.include / "papi.h").splitlines():
        if marker := re.match(r'# \d+ "(.*)"', line):
            inside = marker[1].rpartition("/")[2].startswith("papi")
        elif inside and (macro := re.match(r"#define (\w+) +\S", line)):
            macros.append(macro[1])
        elif inside and not line.startswith("#"):
            text += line + "\n"
    return text, macros


def probe(papi):
    """A program that prints every constant, size and offset that these headers have."""
    text, macros = declarations(papi)
    constants = [name for name in macros if re.match("PAPIF?_|USER_", name)]
    for body in re.findall(r"\benum\b[^{;()]*{([^}]*)}", text):
        constants += re.findall(r"(?:^|,)\s*(\w+)", body)
    # A patch level is no part of the interface.
    lines = [f"SHOW({name});" for name in constants if name != "PAPI_VERSION"]
    for body, kind in re.findall(r"typedef\s+(?:struct|union)[^{;]*{([^}]*)}\s*(\w+);", text):
        lines.append(f"SHOW(sizeof({kind})); SHOW(_Alignof({kind}));")
        for field, bits in re.findall(r"(\w+)\s*(?:\[[^]]*]\s*)*(:\s*\d+)?\s*;", body):
            if bits:
                lines.append(f"BITS({kind}, {field});")
            else:
                lines.append(f"SHOW(offsetof({kind}, {field}));")
                lines.append(f"SHOW(sizeof((({kind} *)0)->{field}));")
    return r"""
        #include <papi.h>
        #include <stddef.h>
        #include <stdio.h>
        #define SHOW(x) printf("%s = %lld\n", #x, (long long)(x))
        #define BITS(kind, field) {                                                  \
          static kind value;                                                         \
          value.field--;                                                             \
          for (size_t i = 0; i < sizeof value; i++)                                  \
            if (((char *)&value)[i])                                                 \
              printf(#kind "." #field " = %zu:%d\n", i, ((unsigned char *)&value)[i]); \
        }
        int main(void) {LINES}""".replace("LINES", "\n".join(lines))


def test_every_constant_size_and_offset_is_the_same(stage, theirs, tmp_path):
    source = tmp_path / "probe.c"
    source.write_text(probe(theirs))
    expected = output_of(build(source, tmp_path / "theirs", Papi(theirs.include, None)))
    ours = build(source, tmp_path / "ours", Papi(drop_in(stage).include, None), abi_flag(theirs))
    assert output_of(ours).splitlines() == expected.splitlines()
    assert len(expected.splitlines()) > 800
    assert "offsetof(PAPI_component_info_t, CmpIdx)" in expected


def test_every_function_has_the_same_type(stage, theirs, tmp_path):
    prototypes = re.findall(r"^[\w \t*]+\bPAPI_\w+\s*\([^;{]*\);", declarations(theirs)[0], re.M)
    prototypes = [line for line in prototypes if "typedef" not in line]
    assert len(prototypes) >= 85
    source = tmp_path / "again.c"
    source.write_text("#include <papi.h>\n" + "\n".join(prototypes))
    output_of("cc", "-fsyntax-only", f"-I{drop_in(stage).include}", abi_flag(theirs), source)


def exported(library):
    names = output_of("nm", "-D", "--defined-only", "--format=just-symbols", library).split()
    return {name for name in names if re.match("PAPIF?_|papif_", name)}


def our_library(stage, papi):
    return drop_in(stage).lib / "libpapi.so.{}.{}".format(*version_of(papi))


@pytest.mark.parametrize("find", [installed_papi, lambda: fetched_papi("7.2")], ids=["7.x", "7.2"])
def test_every_symbol_is_exported(stage, find):
    papi = find()
    expected = exported(papi.lib / "libpapi.so")
    assert len(expected) >= 89
    assert expected - exported(our_library(stage, papi)) == set()


def test_a_program_built_with_their_header_counts(stage, theirs, tmp_path):
    library = our_library(stage, theirs)
    flags = [] if theirs.lib else [library]
    program = build("count_pages.c", tmp_path / "program", theirs, *flags, "-ldl")
    faults, used = output_of(program, env=environment(LD_LIBRARY_PATH=library.parent)).split()
    assert 1000 <= int(faults) < 1020
    assert used == str(library)


def test_a_version_that_the_library_is_not_is_refused(stage, tmp_path):
    ours = drop_in(stage)
    program = build("count_pages.c", tmp_path / "program", ours, "-DTARE_PAPI_ABI=600", "-ldl")
    result = subprocess.run(
        program, env=environment(LD_LIBRARY_PATH=ours.lib), capture_output=True, check=False
    )
    assert (result.returncode, result.stdout) == (1, b"refused\n")


def test_7_3_differs_from_7_2_by_its_number_and_two_presets(stage, tmp_path):
    ours, source = Papi(drop_in(stage).include, None), tmp_path / "new.c"
    source.write_text(r"""
        #include <papi.h>
        #include <stdio.h>
        int main(void) {
          int code = 0;
          PAPI_library_init(PAPI_VER_CURRENT);
          int result = PAPI_event_name_to_code("PAPI_VEC_HP", &code);
          printf("%x %x %d %x", PAPI_get_opt(PAPI_LIB_VERSION, NULL), PAPI_END, result, code);
        }""")
    # Before 7.3 it is a native event, like any other name of tare's.
    codes = {"7.2": "8000006c 0 40000000", "7.3": "8000006e 0 8000006d"}
    for version, expected in codes.items():
        number, library = version.replace(".", "0"), drop_in(stage).lib / f"libpapi.so.{version}"
        program = build(source, tmp_path / version, ours, f"-DTARE_PAPI_ABI={number}", library)
        said = output_of(program, env=environment(LD_LIBRARY_PATH=library.parent))
        assert said == f"{number}0000 {expected}"


needs_fortran = pytest.mark.skipif(not shutil.which("gfortran"), reason="gfortran is not installed")


@needs_fortran
@pytest.mark.parametrize("built_with", ["installed", "drop-in"])
def test_a_fortran_program_counts(stage, built_with, tmp_path):
    papi = installed_papi() if built_with == "installed" else drop_in(stage)
    program = build("count_pages.F90", tmp_path / "program", papi, "-ffree-line-length-none")
    variables = environment(LD_LIBRARY_PATH=drop_in(stage).lib, PAPI_EVENTS="page-faults")
    assert 990 <= int(output_of(program, env=variables, cwd=tmp_path)) < 1050
    (written,) = tmp_path.glob("papi_hl_output/*")
    assert '"name":"touch",' in written.read_text()
    assert '"region_count":"1"' in written.read_text()


@needs_fortran
@pytest.mark.parametrize("suffix", ["F", "F90"])
@pytest.mark.parametrize("header", ["fpapi.h", "f77papi.h", "f90papi.h"])
def test_the_fortran_includes_have_the_same_constants(stage, header, suffix, tmp_path):
    papi = installed_papi()
    names = re.findall(r"^#define (\w+)", (papi.include / "fpapi.h").read_text(), re.M)
    # Ours describe 7.3, whichever version is installed.
    names = sorted(set(names) - {"PAPI_VERSION", "PAPI_VER_CURRENT", "PAPI_NUM_ERRORS"})
    assert len(names) > 300
    lines = ["      program p", "      implicit none", f'#include "{header}"']
    source = tmp_path / f"constants.{suffix}"
    text = "\n".join([*lines, *(f"      print *,{name}" for name in names), "      end\n"])
    source.write_text(text)
    ours = build(source, tmp_path / "ours", Papi(drop_in(stage).include, None), "-O0")
    source = tmp_path / "theirs.F90"
    source.write_text(text.replace(header, "f90papi.h"))
    expected = build(source, tmp_path / "theirs", Papi(papi.include, None), "-O0")
    assert output_of(ours) == output_of(expected)
