"""Where `tare record --request` puts its probes, and what it refuses. No probe is set here."""

import os
import platform
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
COMPILERS = {"x86": "x86_64-linux-gnu-gcc", "arm64": "aarch64-linux-gnu-gcc"}

SERVERS = """
#include <string>
namespace shop {
struct Server {
  int handle(int) const;
  int handle(const char *);
  std::string reply();
};
int Server::handle(int x) const { return x + 1; }
int Server::handle(const char *text) { return *text; }
std::string Server::reply() { return "done"; }
template <typename T> T parse(T x) { return x * 2; }
template long parse(long);
}
int main() {}
"""

# As rustc mangles shop::serve in the old way and in the new, and as gcc names its copies.
RENAMED = """
int old(int x) __asm__("_ZN4shop5serve17h0123456789abcdefE");
int new(int x) __asm__("_RNvCs1234_4bank5serve");
int only_copy(int x) __asm__("lone.isra.0");
int copy(int x) __asm__("pair.constprop.0");
int old(int x) { return x + 1; }
int new(int x) { return x + 2; }
int only_copy(int x) { return x + 3; }
int copy(int x) { return x + 4; }
int pair(int x) { return x + 5; }
int main(void) {}
"""


def addresses(program):
    lines = subprocess.check_output(["readelf", "-sW", program], text=True).splitlines()
    rows = [line.split() for line in lines]
    return {row[7]: int(row[1], 16) for row in rows if len(row) == 8 and row[0][0].isdigit()}


@pytest.fixture
def listing(run):
    def ask(request, *words, status=0, **variables):
        words = ("--list-probes", "--request", str(request), *words, "--", "false")
        return run("record", *words, status=status, **variables)

    return ask


@pytest.fixture
def sites(listing):
    """The addresses of the begins, and those of the ends."""

    def find(*words, **options):
        rows = [line.split() for line in listing(*words, **options).stdout.splitlines()]
        return tuple([int(r[1], 16) for r in rows if r[0] == mark] for mark in ("begin", "end"))

    return find


@pytest.fixture(scope="module", params=COMPILERS)
def by_hand(request, tmp_path_factory):
    compiler = COMPILERS[request.param]
    if not shutil.which(compiler) or (request.param == "x86" and platform.machine() != "x86_64"):
        pytest.skip(f"{compiler} or a decoder for its code is not installed")
    library = tmp_path_factory.mktemp("by_hand") / request.param
    source = HERE / f"by_hand_{request.param}.s"
    subprocess.run([compiler, "-shared", "-nostdlib", source, "-o", library], check=True)
    return library


@pytest.fixture
def running():
    """Starts a copy of the shapes, and returns once it waits."""
    started = []

    def start(program):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        started.append(subprocess.Popen([program, "wait"], **pipes))
        assert started[-1].stdout.readline() == b"probed 0\n"
        return str(started[-1].pid)

    yield start
    for process in started:
        process.communicate()


def test_probes_go_on_the_entry_and_on_every_way_out_and_nowhere_else(by_hand, sites):
    labels = addresses(by_hand)
    functions = [name.removesuffix("_begin") for name in labels if name.endswith("_begin")]
    assert len(functions) >= 3
    for name in functions:
        ends = sorted(at for label, at in labels.items() if label.startswith(f"{name}_end"))
        assert sites(f"{by_hand}:{name}") == ([labels[f"{name}_begin"]], ends), name


def test_what_cannot_be_probed_safely_or_rightly_is_refused_with_the_cause(by_hand, listing):
    causes = {
        "looping": "jumps back to its start",
        "empty": "very first instruction",
        "with_inline_table": "data among its instructions",
        "with_unknown_jump": "may or may not leave",
        "unprobeable": "the kernel cannot probe the instruction",
    }
    if by_hand.name == "x86":
        causes["overlapping"] = "overlap"
    for name, cause in causes.items():
        assert cause in listing(f"{by_hand}:{name}", status=1).stderr


def test_a_tail_call_is_followed_where_it_can_be_and_else_warned_of(shapes, listing):
    followed = listing(f"{shapes}:by_tail_call")
    assert re.findall(r"^end .* return +(\w+)", followed.stdout, re.M) == ["inner"]
    assert followed.stderr == ""
    for name in ("by_pointer", "by_library"):
        result = listing(f"{shapes}:{name}")
        assert re.findall(r"^end .* tail call +(\w+)", result.stdout, re.M) == [name]
        assert "lacks the time of that last call" in result.stderr
    assert "never returns" in listing(f"{shapes}:never_returns").stderr
    assert "IFUNC" in listing(f"{shapes}:chosen", status=1).stderr


def test_a_stripped_file_gives_the_same_sites_by_address_or_debug_file(
    shapes, sites, listing, tmp_path
):
    stripped, debug = tmp_path / "stripped", tmp_path / "symbols/shapes.debug"
    debug.parent.mkdir()
    subprocess.run(["objcopy", "--only-keep-debug", shapes, debug], check=True)
    subprocess.run(["objcopy", "-S", f"--add-gnu-debuglink={debug}", shapes, stripped], check=True)
    assert "is stripped" in listing(f"{stripped}:plain", status=1).stderr
    for name in ("by_cold_part", "by_table", "by_tail_call"):
        expected, address = sites(f"{shapes}:{name}"), addresses(shapes)[name]
        assert sites(f"{stripped}:{address:#x}") == expected
        assert sites(f"{stripped}:{name}", TARE_DEBUG_PATH=str(debug.parent)) == expected
    assert "no function" in listing(f"{stripped}:{address + 1:#x}", status=1).stderr


def test_cpp_names_may_be_typed_in_part_unless_that_is_ambiguous(sites, listing, tmp_path):
    subprocess.run(["c++", "-xc++", "-"], input=SERVERS, text=True, cwd=tmp_path, check=True)
    at = addresses(tmp_path / "a.out")
    spellings = {
        "_ZNK4shop6Server6handleEi": ["shop::Server::handle(int) const", "handle(int)"],
        "_ZN4shop6Server6handleEPKc": ["Server::handle(char const *)"],
        "_ZN4shop6Server5replyB5cxx11Ev": ["reply", "reply()", "shop::Server::reply[abi:cxx11]()"],
        "_ZN4shop5parseIlEET_S1_": ["parse", "shop::parse<long>"],
    }
    for symbol, names in spellings.items():
        for name in (symbol, *names):
            assert sites(f"a.out:{name}")[0] == [at[symbol]], name
    error = listing("a.out:Server::handle", status=1).stderr
    assert f"{at['_ZN4shop6Server6handleEPKc']:#x}  shop::Server::handle(char const*)\n" in error
    assert "2 functions" in error and "handle(int) const\n" in error
    assert "  shop::Server::handle\n" in listing("a.out:Server::hnadle", status=1).stderr
    assert "has no function" in listing("a.out:ver::reply", status=1).stderr


def test_rust_names_and_the_compilers_copies_are_found(compile_c, sites, listing):
    program = compile_c(RENAMED, "renamed")
    at = addresses(program)
    assert sites(f"{program}:shop::serve")[0] == [at["_ZN4shop5serve17h0123456789abcdefE"]]
    assert sites(f"{program}:bank::serve")[0] == [at["_RNvCs1234_4bank5serve"]]
    assert sites(f"{program}:lone")[0] == [at["lone.isra.0"]]
    refusal = listing(f"{program}:lone", "--request-kind", "arg1", status=1)
    assert "changed its arguments" in refusal.stderr
    assert '"pair.constprop.0" are not seen' in listing(f"{program}:pair").stderr


def test_static_probes_are_found_as_people_type_them(shapes, sites, listing):
    begins, ends = sites(f"{shapes}:usdt:job__start,job__done")
    assert len(begins) >= 1 and len(ends) >= 2
    assert sites(f" {shapes} : USDT: shop:job-start, job-done ") == (begins, ends)
    for names, status, message in [
        ("job_start,job__done", 1, "nearest names are:\n  shop:job__start\n"),
        ("job__start,zzz", 1, "It has:\n  bank:twice\n"),
        ("job__start,twice", 1, "Choose one:\n  bank:twice\n  shop:twice\n"),
        ("job__start,job-start", 2, "two different probes"),
        ("job__start", 2, "FILE:usdt:BEGIN,END"),
    ]:
        assert message in listing(f"{shapes}:usdt:{names}", status=status).stderr
    assert "FILE:usdt:BEGIN,END" in listing(f"{shapes}:job__start,job__done", status=1).stderr


def test_a_kind_must_be_an_argument_that_is_there(shapes, listing, run):
    request = f"{shapes}:usdt:job__start,job__done"
    for kind in ("arg1", "2:text", "ARG2 : string", "arg1:64", "arg2@0x10@-8:8"):
        listing(request, "--request-kind", kind)
    for kind, message in {
        "arg3": "has 2 arguments",
        "arg0": "from arg1",
        "arg1:float": "such as arg1",
        "arg1@": "such as arg1",
        "": "such as arg1",
        "arg1@0@0@0@0@0": "at most 4",
    }.items():
        assert message in listing(request, "--request-kind", kind, status=2).stderr
    assert "needs --request" in run("record", "--request-kind", "1", "true", status=2).stderr


def test_the_file_may_be_a_command_or_have_any_name(shapes, sites, listing, tmp_path):
    expected, path = sites(f"{shapes}:plain"), f"{shapes.parent}:{os.environ['PATH']}"
    assert sites("shapes:plain", PATH=path) == expected
    shutil.copy(shapes, tmp_path / "a b:c")
    assert sites("./a b:c:plain") == expected
    shutil.copy(shapes, tmp_path)
    assert "Write ./shapes or" in listing("shapes:plain", status=2, PATH=path).stderr
    (tmp_path / "script").write_text("#!/bin/sh\n")
    os.mkfifo(tmp_path / "pipe")
    assert "For a script" in listing("./script:main", status=1).stderr
    assert "no such file" in listing("pipe:main", status=1).stderr
    for request in ("plain", "shapes:", ":plain", "", "Server::handle"):
        assert "takes FILE:FUNCTION" in listing(request, status=2).stderr


def test_a_process_is_probed_in_the_file_that_it_runs(shapes, running, sites, listing, tmp_path):
    (tmp_path / "bin").mkdir()
    program = Path(shutil.copy(shapes, tmp_path / "bin/old-server"))
    pid = running(program)
    program.unlink()
    shutil.copy("/bin/sh", program)
    for name in (program, "old-server"):
        assert sites(f"{name}:plain", "-p", pid) == sites(f"{shapes}:plain")
    assert sites("libc:qsort_r", "-p", pid) == sites("libc.so.6:qsort_r", "-p", pid)
    assert "has not mapped" in listing(f"{shapes}:plain", "-p", pid).stderr


def test_a_damaged_file_never_crashes_the_search(shapes, tare, tmp_path):
    subprocess.run(["objcopy", "--strip-debug", shapes, tmp_path / "whole"], check=True)
    whole, chance, statuses = (tmp_path / "whole").read_bytes(), random.Random(1), set()
    filled = [at for at, byte in enumerate(whole) if byte]
    for what in ["by_table", "by_cold_part", "usdt:job-start,job-done"] * 15:
        damaged = bytearray(whole)
        for at in chance.sample(filled, 60):
            damaged[at] = chance.choice([0, 0xFF, chance.randrange(256)])
        (tmp_path / "damaged").write_bytes(damaged)
        words = [tare, "record", "--list-probes", f"--request={tmp_path}/damaged:{what}", "false"]
        statuses.add(subprocess.run(words, capture_output=True, check=False).returncode)
    assert statuses == {0, 1}
