"""Small projects build and count against each kind of installation."""

import os
import platform
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

PROJECT = Path(__file__).parent / "project"
PAPI_CLIENT = Path(__file__).parent / "papi_client"
NOBODY = 65534


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def assert_counts(program, **options):
    assert 1000 <= int(run(program, **options)) <= 1050


def build_project(folder, *settings):
    run("cmake", "-GNinja", "-S", PROJECT, "-B", folder, *settings)
    run("ninja", "-C", folder)
    assert_counts(folder / "with_tare")
    assert_counts(folder / "with_tare_static")


@pytest.fixture(scope="module")
def moved(root, stage, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", root / "build/native", "--prefix", folder / "first place")
    return (folder / "first place").rename(folder / "second place")


@pytest.fixture(scope="module")
def deb(root, stage, tmp_path_factory):
    if not (shutil.which("dpkg-shlibdeps") and shutil.which("file")):
        pytest.skip("dpkg-dev or file is not installed")
    folder = tmp_path_factory.mktemp("deb")
    run("cpack", "--config", root / "build/native/CPackConfig.cmake", "-B", folder)
    (package,) = folder.glob("tare_*.deb")
    return package


@pytest.fixture(scope="module")
def unpacked(deb):
    run("dpkg-deb", "--extract", deb, deb.parent / "root")
    (deb.parent / "root/lib").symlink_to("usr/lib")
    return deb.parent / "root/usr"


@pytest.fixture(params=["moved", "unpacked"])
def prefix(request):
    return request.getfixturevalue(request.param)


def test_a_cmake_project_counts(prefix, tmp_path):
    build_project(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")


@pytest.mark.parametrize("static", [False, True])
def test_a_pkg_config_project_counts(prefix, tmp_path, static):
    environment = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    query = ["pkg-config", "--cflags", "--libs", "tare", *["--static"] * static]
    flags = shlex.split(run(*query, env=environment))
    flags.append("-static" if static else f"-Wl,-rpath,{prefix}/lib")
    run("cc", PROJECT / "touch_pages.c", *flags, cwd=tmp_path)
    assert_counts(tmp_path / "a.out")


def test_the_command_counts_and_finds_the_drop_in(prefix, tmp_path):
    tare = prefix / "bin/tare"
    run(tare, "stat", "-x,", "-e", "page-faults", "-o", tmp_path / "counts", "--", "true")
    assert re.search(r"^[1-9]\d*,,page-faults", (tmp_path / "counts").read_text(), re.MULTILINE)
    audit = run(tare, "run", "--papi", "--no-report", "--", "printenv", "LD_AUDIT", cwd=tmp_path)
    assert audit == f"{prefix}/lib/tare-papi/redirect.so\n"


def assert_counts_on_the_drop_in(program, prefix):
    faults, used = run(program, env={}).strip().split(" ", 1)
    assert 1000 <= int(faults) <= 1050
    assert Path(used).resolve() == (prefix / "lib/tare-papi/libpapi.so.7.3").resolve()


def configure_with_papi(prefix, folder):
    run(PAPI_CLIENT / "configure", f"--with-papi={prefix}/lib/tare-papi", cwd=folder)
    assert_counts_on_the_drop_in(folder / "client", prefix)


@pytest.mark.parametrize("variable", ["PAPI_PREFIX", "PAPI_DIR", "PAPI_ROOT", "CMAKE_PREFIX_PATH"])
def test_a_find_module_takes_the_drop_in_for_papi(moved, tmp_path, variable):
    run(
        "cmake", "-GNinja", "-S", PAPI_CLIENT, "-B", tmp_path, f"-D{variable}={moved}/lib/tare-papi"
    )
    run("ninja", "-C", tmp_path)
    assert_counts_on_the_drop_in(tmp_path / "client", moved)


def test_a_configure_script_takes_the_drop_in_for_papi(prefix, tmp_path):
    configure_with_papi(prefix, tmp_path)


def test_the_build_tree_is_a_papi_prefix_too(root, stage, tmp_path):
    configure_with_papi(root / "build/native", tmp_path)


def test_the_drop_in_is_a_papi_prefix_with_copies_for_links_as_in_a_wheel(moved, tmp_path):
    shutil.copytree(moved / "lib", tmp_path / "lib", ignore=shutil.ignore_patterns("libtare.a"))
    run(PAPI_CLIENT / "configure", f"--with-papi={tmp_path}/lib/tare-papi", cwd=tmp_path)
    assert run(tmp_path / "client").split()[1] == f"{tmp_path}/lib/tare-papi/lib/libpapi.so.7.3"


@pytest.mark.parametrize("folder", ["pkgconfig", "lib/pkgconfig"])
def test_pkg_config_gives_flags_that_load_the_drop_in(prefix, tmp_path, folder):
    environment = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib/tare-papi" / folder)}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "papi >= 7.3", env=environment))
    run("cc", PAPI_CLIENT / "../../papi/count_pages.c", *flags, "-ldl", cwd=tmp_path)
    assert_counts_on_the_drop_in(tmp_path / "a.out", prefix)


def test_the_command_finds_the_hooks(prefix, tmp_path):
    words = ["run", "--auto", "mpi", "--no-report", "--", "cat", "/proc/self/maps"]
    maps = run(prefix / "bin/tare", *words, cwd=tmp_path)
    assert f"{prefix}/lib/tare-hooks/mpi.so" in maps
    assert f"{prefix}/lib/libtare.so" in maps


def test_the_drop_in_shadows_no_papi(prefix):
    named = [path.relative_to(prefix) for path in prefix.rglob("*papi*") if path.suffix != ".md"]
    assert Path("lib/tare-papi/libpapi.so") in named
    assert [path for path in named if path.parts[1] != "tare-papi"] == []


def test_cmake_finds_the_package_through_a_linked_lib(unpacked, tmp_path):
    run("cmake", "-GNinja", "-S", PROJECT, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={unpacked.parent}")


def test_the_deb_names_what_it_needs_and_offers_only_libtare(deb):
    depends = re.sub(r" \(.*?\)", "", run("dpkg-deb", "--field", deb, "Depends")).strip()
    stems = {re.match(r"[a-z+]+", name)[0] for name in depends.split(", ")}
    everywhere = {"libc", "libdw", "libelf", "libfmt", "libgcc", "libpfm", "libstdc++"}
    assert stems == everywhere | ({"libzydis"} if platform.machine() == "x86_64" else set())
    assert re.fullmatch(r"libtare 0 tare \(>= [\d.]+\)\n", run("dpkg-deb", "-I", deb, "shlibs"))
    assert "ldconfig" in run("dpkg-deb", "-I", deb, "triggers")


def test_the_deb_has_debians_layout(deb, unpacked):
    assert {line.split()[1] for line in run("dpkg-deb", "-c", deb).splitlines()} == {"root/root"}
    for name in ("doc/tare/copyright", "man/man1/tare.1.gz", "zsh/vendor-completions/_tare"):
        assert (unpacked / "share" / name).is_file()
    assert "Intel Corporation" in (unpacked / "share/doc/tare/CREDITS").read_text()


def test_a_subproject_counts_and_installs_nothing(root, tmp_path):
    build_project(tmp_path, f"-DTARE_SOURCE={root}")
    cache = (tmp_path / "CMakeCache.txt").read_text()
    assert "CMAKE_BUILD_TYPE:STRING=\n" in cache
    assert "CMAKE_CXX_COMPILER:" not in cache
    run("cmake", "--install", tmp_path, "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()


def test_the_library_builds_with_only_a_c_compiler_and_no_root(root):
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        ignored = shutil.ignore_patterns("build", ".*", "tests")
        shutil.copytree(root, home / "the source", ignore=ignored)
        (home / "bin").mkdir()
        search = f"{os.defpath}:{os.environ['PATH']}"  # another user may not reach our own folders
        for tool in ("cmake", "make", "cc", "as", "ld", "ar", "objcopy", "ranlib", "uname", "sh"):
            (home / "bin" / tool).symlink_to(shutil.which(tool, path=search))
        (home / "absent/perfmon").mkdir(parents=True)
        for header in ("pfmlib.h", "pfmlib_perf_event.h", "perf_event.h"):
            (home / "absent/perfmon" / header).write_text("#error not installed\n")
        user = {"cwd": home, "env": {"PATH": f"{home}/bin", "CPATH": f"{home}/absent"}}
        if os.geteuid() == 0:
            os.chown(home, NOBODY, NOBODY)
            user |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}

        settings = ["-DTARE_BUILD_CLI=OFF", "-DCMAKE_BUILD_TYPE=None"]
        settings.append("-DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF")
        triplet = run("cc", "-print-multiarch").strip()
        settings.append(f"-DCMAKE_INSTALL_LIBDIR={f'lib/{triplet}' if triplet else 'lib64'}")
        log = run("cmake", "-S", "the source", "-B", "the build", *settings, **user)
        assert "Manual pages and shell completion are left out" in log
        run("cmake", "--build", "the build", "-j2", **user)
        run("cmake", "--install", "the build", "--prefix", home / "prefix", **user)
        build_project(home / "project", f"-DCMAKE_PREFIX_PATH={home}/prefix")
        configure_with_papi(home / "prefix", home / "project")
