"""libpapi.a, linked as tools link it."""

import re
import subprocess

import pytest
from papi_programs import SOURCES, Papi, build, drop_in, environment
from region_files import Tare


@pytest.fixture
def archive(stage):
    return drop_in(stage).lib / "lib/libpapi.a"


@pytest.fixture
def link(stage, tmp_path):
    def linked(source, *flags, name="program"):
        if "\n" in source:
            (tmp_path / f"{name}.c").write_text(source)
            source = tmp_path / f"{name}.c"
        flags = [*flags, f"-I{stage}/include", "-ldl"]
        return build(source, tmp_path / name, Papi(drop_in(stage).include, None), *flags)

    return linked


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, env=environment(), **options)


@pytest.mark.parametrize("way", ["path", "-Bstatic", "-static", "-rdynamic"])
def test_a_program_counts_and_tare_run_does_not_take_it_for_papi(link, archive, tare, way):
    flags = {
        "path": [archive, "-s"],
        "-Bstatic": [f"-L{archive.parent}", "-Wl,-Bstatic", "-lpapi", "-Wl,-Bdynamic"],
        "-static": ["-static", f"-L{archive.parent}", "-lpapi"],
        "-rdynamic": [archive, "-rdynamic"],
    }
    program = link("count_pages.c", *flags[way])
    assert not re.search("libpapi|libtare", output_of("readelf", "-d", program))
    result = Tare(tare, program.parent)("run", "--papi", program)
    assert 1000 <= int(result.stdout.split()[0]) < 1020
    assert result.stderr == ""


def test_it_defines_only_papis_and_tares_names(archive):
    names = output_of("nm", "-g", "--defined-only", "--format=just-symbols", archive).split()
    assert "PAPI_read" in names
    assert [name for name in names if not re.match(r"PAPIF?_|papif_|tare_|.*\.o:", name)] == []


def test_a_program_may_bring_a_call_that_papi_6_removed(link, archive):
    source = """#include <papi.h>
        int PAPI_num_counters(void) { return 77; }
        int main(void) { return PAPI_library_init(PAPI_VER_CURRENT) < 0 ? 1 : PAPI_num_counters(); }
    """
    assert subprocess.run(link(source, archive), check=False).returncode == 77


@pytest.mark.parametrize("papi_first", [True, False])
@pytest.mark.parametrize("libtare", ["libtare.a", "libtare.so"])
def test_a_program_that_links_libtare_too_has_one(link, archive, stage, libtare, papi_first):
    source = """#include <papi.h>
        #include <tare/region.h>
        int main(void) { return PAPI_hl_region_begin("a") || tare_region_end("a"); }
    """
    libraries = [archive, stage / "lib" / libtare][:: 1 if papi_first else -1]
    program = link(source, *libraries, f"-Wl,-rpath,{stage}/lib")
    output_of(program, cwd=program.parent)
    (written,) = program.parent.glob("papi_hl_output/*")
    assert '"region_count":"1"' in written.read_text()


def test_a_plugin_that_holds_it_counts_and_outlasts_a_dlclose(link, archive, tare):
    flags = ["-shared", "-fPIC", "-Dmain=count", archive, "-Wl,--no-undefined"]
    plugin = link(str(SOURCES / "count_pages.c"), *flags, name="plugin.so")
    host = """#include <dlfcn.h>
        #include <pthread.h>
        static void *work(void *path) {
          void *plugin = dlopen(path, RTLD_NOW);
          ((int (*)(void))dlsym(plugin, "count"))();
          return dlclose(plugin), NULL;
        }
        int main(int count, char **words) {
          pthread_t thread;
          return pthread_create(&thread, NULL, work, words[1]) || pthread_join(thread, NULL);
        }
    """
    result = Tare(tare, plugin.parent)("run", "--papi", link(host), plugin)
    faults, used = result.stdout.split()
    assert 1000 <= int(faults) < 1020
    assert (used, result.stderr) == (str(plugin), "")
