"""A stage can be moved and built against, and the library needs only a C compiler."""

import os
import re
import shutil
import subprocess

import pytest

PROGRAM = """
#include <tare/tare.h>
int main(void) {
  struct tare_set *set;
  return tare_open(&set, "", 0) < 0 && *tare_last_error() ? 0 : 1;
}
"""


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def moved(stage, tmp_path):
    (tmp_path / "main.c").write_text(PROGRAM)
    return shutil.copytree(stage, tmp_path / "moved", symlinks=True)


def test_the_command_finds_the_library_after_a_move(moved):
    assert f"{moved}/bin/../lib/libtare.so.0" in run("ldd", moved / "bin/tare")


def test_the_arm64_stage_holds_the_libraries_it_needs(stage_arm64):
    files = [*stage_arm64.glob("bin/*"), *stage_arm64.glob("lib/**/*.so*")]
    needed = set(re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "-d", *files)))
    system = re.compile(r"ld-|lib(c|m|gcc_s|stdc\+\+|pfm)\.so")
    assert "libtare.so.0" in needed
    assert {name for name in needed if not system.match(name)} <= {path.name for path in files}


def test_the_arm64_command_starts(guest):
    result = guest("tare --help")
    assert result.returncode == 0, result.stderr


def test_pkg_config_describes_the_stage(moved, tmp_path):
    environment = os.environ | {"PKG_CONFIG_PATH": str(moved / "lib/pkgconfig")}
    flags = run("pkg-config", "--cflags", "--libs", "tare", env=environment).split()
    run("cc", "main.c", *flags, f"-Wl,-rpath,{moved}/lib", cwd=tmp_path)
    run(tmp_path / "a.out")


def test_cmake_finds_both_libraries(moved, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.22)
        project(user C)
        find_package(tare 0.1 REQUIRED)
        foreach(library tare tare_static)
          add_executable(with_${library} main.c)
          target_link_libraries(with_${library} tare::${library})
        endforeach()
    """)
    run("cmake", "-GNinja", "-Bout", f"-DCMAKE_PREFIX_PATH={moved}", cwd=tmp_path)
    run("ninja", "-Cout", cwd=tmp_path)
    run(tmp_path / "out/with_tare")
    run(tmp_path / "out/with_tare_static")


def test_the_library_configures_without_a_cxx_compiler(root, tmp_path):
    environment = os.environ | {"CXX": "/no/such/compiler"}
    run("cmake", "-GNinja", "-S", root, "-B", tmp_path, "-DTARE_BUILD_CLI=OFF", env=environment)


def test_the_library_needs_only_libc(stage):
    dynamic = run("readelf", "-d", stage / "lib/libtare.so")
    needed = re.findall(r"\(NEEDED\).*\[(.*?)\.so", dynamic)
    assert {name for name in needed if not name.startswith("ld-")} <= {"libc", "libm"}
    assert "[libtare.so.0]" in dynamic
    assert "NOW NODELETE" in dynamic
