"""Region files of other versions of tare, and what their writer does at start and exit."""

import os
import subprocess
import sys

import pytest
from region_files import (
    Column,
    Layout,
    Region,
    Thread,
    by_path,
    calls_of,
    clean_environment,
    seal_of,
    write_process,
)


def test_a_stored_file_of_format_2_still_opens(run, root):
    path = root / "tests/data/regions-v2.tare"
    document = run.json("report", path)
    assert calls_of(document) == {"main": 1, "main/solve": 2, "open": 0, "brief": 300}
    assert (document["runs"], document["threads"]) == (["example"], 301)
    assert by_path(document)["main/solve"]["values"]["page-faults"]["net"] == 501
    assert by_path(document)["open"]["open"] == 1
    assert [end["region"] for end in document["unmatched_ends"]] == ["slove"]
    data = path.read_bytes()
    assert data[768:776] == seal_of(data)


@pytest.mark.parametrize(
    "layout",
    [
        Layout(version=1),
        Layout(version=2),
        Layout(version=2, chores=4),
        Layout(version=2, chores=14),
        Layout(version=2, new_bytes=256),
        Layout(version=2, new_records=True),
        Layout(version=2, chores=10, new_bytes=8, new_records=True),
    ],
    ids=str,
)
def test_a_format_that_has_grown_gives_the_same_totals(run, tmp_path, layout):
    inner = Region("inner", 100, [4000, (3000, 0.5)], last_chores=7)
    regions = [Region("outer", 2, [9000, 5000], [inner]), Region("open", 0, [0, 0], open=True)]
    columns = [Column("instructions", own_cost=10, pair_cost=25, last_chore_cost=3)]
    threads = [Thread(regions, columns, unmatched={"stray": 3}) for _ in range(2)]
    write_process(tmp_path / "tare-output", *threads, layout=layout)

    document = run.json("report")
    assert calls_of(document) == {"outer": 4, "outer/inner": 200, "open": 0}
    values = {path: region["values"]["instructions"] for path, region in by_path(document).items()}
    assert values["outer"]["net"] == 2 * (5000 - 2 * 10 - 100 * 25)
    assert values["outer/inner"]["net"] == 2 * (3000 - 100 * 10 - 7 * 3)
    assert values["outer/inner"]["coverage"] == 0.5
    assert (document["threads"], by_path(document)["open"]["open"]) == (2, 2)
    assert [end["region"] for end in document["unmatched_ends"]] == ["stray"]


def test_marks_in_the_last_destructor_are_under_the_seal(run, tmp_path, stage):
    source = """
        #include <tare/region.h>
        static void mark(const char *name) { tare_region_begin(name), tare_region_end(name); }
        __attribute__((destructor(101))) static void last(void) { mark("main"), mark("last"); }
        int main(void) { mark("main"); }
    """
    # In the program itself, the library's destructor runs before this one.
    (tmp_path / "last.c").write_text(source)
    command = ["cc", "-pthread", f"-I{stage}/include", "last.c", stage / "lib/libtare.a", "-ldl"]
    subprocess.run([*command, "-o", "last"], cwd=tmp_path, check=True)
    subprocess.run(["./last"], cwd=tmp_path, env=clean_environment(), check=True)
    assert calls_of(run.json("report")) == {"main": 2, "last": 1}
    (path,) = (tmp_path / "tare-output").iterdir()
    assert path.read_bytes()[768:776] == seal_of(path.read_bytes())


@pytest.mark.parametrize("state", ["broken", "full"])
def test_a_warning_into_a_useless_pipe_does_not_stop_the_program(run, tmp_path, marked, state):
    reader, writer = os.pipe()
    with open(reader, "rb") as unread, open(writer, "wb", buffering=0) as pipe:
        if state == "broken":
            unread.close()
        else:
            os.set_blocking(writer, False)
            while pipe.write(bytes(4096)):
                pass
            os.set_blocking(writer, True)
        environment = clean_environment(TARE_EVENTS="no-such-event")
        subprocess.run(
            [marked, "+a", "-a"],
            cwd=tmp_path,
            env=environment,
            stderr=pipe,
            check=True,
            timeout=120,
        )
    assert calls_of(run.json("report")) == {"a": 1}


def test_a_file_that_took_number_2_before_the_library_was_loaded_gets_no_warning(tmp_path, stage):
    script = f"""if True:
        import ctypes, os
        os.close(2)
        assert os.open("data", os.O_WRONLY | os.O_CREAT) == 2
        assert ctypes.CDLL("{stage}/lib/libtare.so").tare_region_begin(b"a") == 0
    """
    environment = clean_environment(TARE_EVENTS="no-such-event")
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "data").read_bytes() == b""
