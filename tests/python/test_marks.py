"""Regions and request marks in Python programs, read back through pandas."""

import importlib

import pytest

TOUCH = """
import asyncio, mmap, threading, time, warnings, tare
def touch(count):
    with mmap.mmap(-1, count * mmap.PAGESIZE) as pages:
        for page in range(count):
            pages[page * mmap.PAGESIZE] = 1
"""


@pytest.fixture(scope="module")
def frames(tare):
    return importlib.import_module("tare.frames")


@pytest.fixture
def faults_of(from_wheel, frames, tmp_path):
    """Runs a program, and gives each call path's calls and hundreds of page faults."""

    def run(code):
        from_wheel.python(
            f"{TOUCH}tare.configure_regions('page-faults', 'out')\n{code}", cwd=tmp_path
        )
        rows = frames.regions(tmp_path / "out").query("event == 'page-faults'")
        assert not rows["open"].any()
        return {row.path: (row.calls, row.net // 100) for row in rows.itertuples()}

    return run


def test_regions_start_afresh_with_other_events_in_every_thread(from_wheel, frames, tmp_path):
    code = """
from concurrent.futures import ThreadPoolExecutor
work = tare.region("work")(touch)
with ThreadPoolExecutor(1) as pool:
    tare.configure_regions("task-clock", "out")
    pool.submit(work, 100).result()
    try:
        tare.configure_regions("page-faults")
    except tare.TareError as error:
        print(error)
    tare.restart_regions("page-faults")
    pool.submit(work, 200).result()
    work(300)
"""
    assert "tare.restart_regions()" in from_wheel.python(TOUCH + code, cwd=tmp_path).stdout
    latest, previous = (frames.regions(tmp_path / "out", run=run) for run in ("latest", "previous"))
    assert set(previous.event) == {"elapsed", "task-clock"}
    (row,) = latest.query("event != 'elapsed'").itertuples()
    assert (row.event, row.calls, row.net // 100) == ("page-faults", 2, 5)


def test_blocks_and_decorators_nest_recurse_and_survive_exceptions(faults_of):
    code = """
@tare.region
def descend(depth):
    "Its text."
    touch(100)
    return depth and descend(depth=depth - 1) + 1
@tare.region("failing")
def fail():
    touch(300)
    raise KeyError
assert (descend.__name__, descend.__doc__) == ("descend", "Its text.")
with tare.region("outer"):
    assert descend(1) == 1
    try:
        fail()
    except KeyError:
        pass
threads = [threading.Thread(target=descend, args=[0]) for _ in range(2)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
assert tare.region_file().parent.name == "out"
"""
    assert faults_of(code) == {
        "outer": (1, 5),
        "outer/descend": (1, 2),
        "outer/descend/descend": (1, 1),
        "outer/failing": (1, 3),
        "descend": (2, 2),
    }


def test_generators_and_coroutines_count_only_their_own_steps(faults_of):
    code = """
@tare.region
def produce():
    touch(100)
    assert (yield 1) == "sent"
    touch(100)
    yield 2
@tare.region
async def serve():
    touch(200)
    await asyncio.sleep(0)
    touch(200)
    return "served"
@tare.region
async def wait():
    await asyncio.sleep(60)
async def disturb():
    touch(1000)
async def main():
    waiting = asyncio.create_task(wait())
    assert (await asyncio.gather(serve(), disturb()))[0] == "served"
    waiting.cancel()
    await asyncio.wait([waiting])
    assert waiting.cancelled()
items = produce()
assert next(items) == 1
touch(1000)
assert items.send("sent") == 2
items.close()
asyncio.run(main())
"""
    assert faults_of(code) == {"produce": (3, 2), "serve": (2, 4), "wait": (2, 0)}


def test_methods_and_callable_objects_are_decorated_as_what_they_are(faults_of):
    code = """
class Model:
    @tare.region
    @classmethod
    def load(cls, count):
        touch(count)
    @tare.region("check")
    @staticmethod
    def check(count):
        touch(count)
    async def __call__(self, count):
        touch(count)
Model().load(100), Model().check(200)
asyncio.run(tare.region(Model())(300))
"""
    assert faults_of(code) == {"Model.load": (1, 1), "check": (1, 2), "Model": (1, 3)}


def test_work_under_another_decorator_is_followed_or_warned_of(faults_of):
    code = """
import contextlib, functools
def logged(function):
    return functools.wraps(function)(lambda: function())
@tare.region
@logged
async def serve():
    touch(200)
@tare.region
@logged
def produce():
    yield touch(300)
@tare.region
@contextlib.contextmanager
def opened():
    yield
asyncio.run(serve()), list(produce())
with warnings.catch_warnings(record=True) as caught, opened():
    assert "below the other decorators" in str(caught[0].message)
"""
    assert faults_of(code) == {"serve": (2, 2), "produce": (3, 3), "opened": (1, 0)}


def test_namesakes_in_two_modules_stay_apart(faults_of, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.py").write_text(TOUCH + "@tare.region\ndef load():\n    touch(100)\n")
    assert faults_of("import a, b\na.load(), b.load()") == {"a.load": (1, 1), "b.load": (1, 1)}


@pytest.mark.parametrize("call", ["plain()", "list(steps())"])
def test_an_interrupt_leaves_no_region_open(faults_of, call):
    code = f"""
import signal
plain = tare.region("hot")(lambda: None)
@tare.region("hot")
def steps():
    yield
signal.signal(signal.SIGALRM, signal.default_int_handler)
for _ in range(200):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.0002)
        while True:
            {call}
    except KeyboardInterrupt:
        pass
"""
    assert list(faults_of(code)) == ["hot"]


def test_the_frame_names_the_runs_that_it_leaves_out(from_wheel, frames, tmp_path):
    for _ in range(2):
        from_wheel.python("import tare\nwith tare.region('x'): pass", cwd=tmp_path)
    frame = frames.regions(tmp_path / "tare-output")
    assert (frame["calls"][0], frame.attrs["other_runs"]) == (1, ["unnamed-1"])
    assert "Not included: 1 other run" in frame.attrs["notes"][0]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_follow_the_configuration_and_can_be_sent_a_region(faults_of, tmp_path, method):
    worker = "def work(region):\n    with region:\n        touch(1000)\n"
    (tmp_path / "worker.py").write_text(TOUCH + worker)
    code = f"""
import multiprocessing, worker
with multiprocessing.get_context({method!r}).Pool(1) as pool:
    pool.map(worker.work, [tare.region("work")] * 2)
"""
    assert faults_of(code) == {"work": (2, 20)}


def test_a_stray_end_warns_and_the_program_goes_on(faults_of):
    code = """
with warnings.catch_warnings(record=True) as caught, tare.region("good"):
    tare.region("stray").end()
assert caught[0].category is tare.RegionWarning and '"stray"' in str(caught[0].message)
try:
    tare.configure_regions("task-clock")
    raise SystemExit("configured twice")
except tare.TareError as error:
    assert "before the first mark" in str(error)
"""
    assert faults_of(code) == {"good": (1, 0)}


def test_bad_names_and_ids_are_refused_before_any_mark(tare):
    async def stream():
        yield

    for call, kind, message in [
        (lambda: tare.region("a\0b"), ValueError, "NUL"),
        (lambda: tare.region("é" * 2049), ValueError, "4,098 bytes.*4,096"),
        (lambda: tare.region(None), TypeError, "must be a str"),
        (lambda: tare.region(stream), TypeError, "asynchronous generator"),
        (lambda: tare.region(dict), TypeError, "decorates functions"),
        (lambda: tare.configure_regions(["page-falts"]), tare.TareError, "page-falts.*page-faults"),
        (lambda: tare.request(-1), ValueError, "-1"),
        (lambda: tare.request(2**64), ValueError, str(2**64)),
        (lambda: tare.request("7"), TypeError, "integer"),
        (lambda: tare.request(7, b"GET"), TypeError, "kind must be a str"),
        (lambda: tare.request(7).set_kind("G\0T"), ValueError, "NUL"),
    ]:
        with pytest.raises(kind, match=message):
            call()
    assert tare.region_file() is None


def test_requests_are_recorded_and_pause_at_awaits(from_wheel, frames, tmp_path):
    code = """
with tare.request(2**64 - 1, "unknown") as request:
    request.set_kind("caf\\u00e9")
    time.sleep(0.05)
async def serve():
    await asyncio.sleep(0.05)
    return "served"
async def main():
    both = [tare.request(id, f"kind {id}").run(serve()) for id in (1, 2)]
    assert await asyncio.gather(*both) == ["served"] * 2
asyncio.run(main())
"""
    from_wheel.run("tare", "record", "-F", "1000", "--", "python", "-c", TOUCH + code, cwd=tmp_path)
    requests = frames.requests(tmp_path / "tare.rec").set_index("id")
    assert sorted(requests.index) == [1, 2, 2**64 - 1]
    assert (requests["latency_ns"] >= 49e6).all()
    assert requests["kind"].to_dict() == {1: "kind 1", 2: "kind 2", 2**64 - 1: "caf\u00e9"}
    assert requests.loc[2**64 - 1, "paused_ns"] == 0
    assert (requests.loc[[1, 2], "paused_ns"] >= 25e6).all()
