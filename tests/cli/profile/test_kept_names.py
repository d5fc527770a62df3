"""The names that tare record keeps, of files and of generated code, for a program that runs."""

import os
import shutil
import signal
import subprocess
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
from recordings import MS, Image, output_of

NOBODY = 65534
LIBRARY = """
static __attribute__((noinline)) void hidden_loop(void) {
  for (volatile int i = 0; i < 300000; i++);
}
void run(void) { hidden_loop(); }
"""
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user or root")


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


class Target:
    """named_target.c, running."""

    def __init__(self, command):
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
        )
        self.code, self.pid = int(self.process.stdout.readline(), 16), self.process.pid
        self.map = Path(f"/tmp/perf-{self.pid}.map")
        self.map.unlink(missing_ok=True)

    def __call__(self, *commands):
        for command in commands:
            print(command, file=self.process.stdin)
            assert self.process.stdout.readline()

    def announce(self, name, slot=0, form="{:x} {:x} {}\n", mode="a"):
        with self.map.open(mode) as file:
            file.write(form.format(self.code + 256 * slot, 256, name))

    def work_a_while(self):
        clock = ~self.pid << 3 | 2  # what clock_getcpuclockid() gives
        start = time.clock_gettime_ns(clock)
        wait_until(lambda: time.clock_gettime_ns(clock) > start + 30 * MS)

    def end(self):
        self.process.stdin.close()
        self.process.wait()


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("target")
    flags = ["-O1", "-pthread", "-fno-stack-protector", Path(__file__).with_name("named_target.c")]
    output_of("cc", *flags, "-Wl,--build-id", "-o", folder / "target", "-ldl")
    output_of("objcopy", "-R", ".note.gnu.build-id", folder / "target", folder / "without-id")
    (folder / "library.c").write_text(LIBRARY)
    flags = ["-O1", "-shared", "-fPIC", "-Wl,--build-id", folder / "library.c"]
    output_of("cc", *flags, "-o", folder / "library.so")
    return folder


@pytest.fixture
def program(built, tmp_path):
    return Path(shutil.copy(built / "target", tmp_path))


@pytest.fixture
def start():
    targets = []
    yield lambda *command: targets.append(Target(command)) or targets[-1]
    for target in targets:
        target.end()
        target.map.unlink(missing_ok=True)


@pytest.fixture
def recording(tare, tmp_path):
    """Records a target into tare.rec. It gives a function that waits until samples are drained."""

    @contextmanager
    def of(target):
        path = tmp_path / "tare.rec"
        command = [tare, "record", "-F", "2000", "-o", path, "-p", str(target.pid)]
        recorder = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)

        def size():
            assert recorder.poll() is None, recorder.stderr.read()
            return path.stat().st_size if path.exists() else 0

        def drains(count):
            for _ in range(count):
                wait_until(lambda before=size(): size() > before)  # noqa: B008

        def sampled():
            target.work_a_while()
            drains(2)

        try:
            drains(2)
            yield sampled
        finally:
            if target.process.returncode is None:
                recorder.send_signal(signal.SIGINT)
            errors = recorder.communicate()[1]
        assert recorder.returncode == 0, errors

    return of


def names_by_thread(run, path="tare.rec"):
    """The weight of each thread's name and innermost function."""
    found = Counter()
    for line in run("report", path, "--folded=-").stdout.splitlines():
        stack, weight = line.rsplit(" ", 1)
        frames = [frame for frame in stack.split(";") if not frame.endswith("_[k]")]
        found[frames[0], frames[-1]] += int(weight)
    return found


def names(run, path="tare.rec"):
    return {name for _, name in names_by_thread(run, path)}


def namespaces(*options):
    command = ["unshare", *options, *([] if os.geteuid() == 0 else ["-r"])]
    if subprocess.run([*command, "true"], capture_output=True, check=False).returncode:
        pytest.skip("this user may not make namespaces")
    return command


def split_off_symbols(path, debug):
    output_of("objcopy", "--only-keep-debug", path, debug)
    output_of("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", path)


@pytest.mark.parametrize("file", ["target", "without-id"])
def test_a_deleted_program_whose_main_thread_has_left(start, recording, run, built, program, file):
    target = start(shutil.copy(built / file, program))
    program.unlink()
    target("leave", "run")
    wait_until(lambda: ") Z" in Path(f"/proc/{target.pid}/stat").read_text())
    with recording(target) as sampled:
        sampled()
    assert "hot_loop" in names(run)


def test_a_library_and_its_debug_file_outlast_a_redeploy(start, recording, run, built, program):
    library = Path(shutil.copy(built / "library.so", program.parent))
    split_off_symbols(library, debug := library.with_suffix(".debug"))
    target = start(program)
    with recording(target) as sampled:
        target(f"library {library}")
        sampled()
        debug.unlink()
        os.replace(program, library)
        target.end()
    assert "hidden_loop" in names(run)


def test_a_stripped_functions_address_is_kept(start, recording, run, program):
    address = Image(program).symbols["hot_loop"][0]
    output_of("strip", program)
    target = start(program)
    target("run")
    with recording(target) as sampled:
        sampled()
    program.unlink()
    assert f"target+{address:#x}" in names(run)


def test_the_kernels_names_are_kept(tare, run, tmp_path):
    run("record", "-F", "2000", "--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=20")

    def kernel(*wrapper):
        folded = output_of(*wrapper, tare, "report", tmp_path / "tare.rec", "--folded=-")
        return {line for line in folded.splitlines() if "_[k]" in line and ";0x" not in line}

    if not (here := kernel()):
        pytest.skip("this user may not sample the kernel, or see its addresses")
    elsewhere = 'mount --bind /proc/version /proc/sys/kernel/random/boot_id && exec "$@"'
    assert kernel(*namespaces("-m"), "sh", "-c", elsewhere, "sh") == here


def test_a_container_has_its_own_files_and_its_own_map(start, recording, run, program):
    script = """set -e; read outer_pid rest </proc/self/stat; echo $outer_pid >"$0.pid"
        exec 3<"$0"; mount -t tmpfs none /tmp; cat <&3 >/tmp/x; chmod +x /tmp/x; exec /tmp/x"""
    target = start(*namespaces("-mpf"), "sh", "-c", script, program)
    target.pid = int(program.with_suffix(".pid").read_text())
    target.map = Path(f"/proc/{target.pid}/root/tmp/perf-1.map")
    with recording(target) as sampled:
        target("run")
        sampled()
        target("generated 0")
        sampled()
        # As the JVM does, it writes the map just before its end, which takes /tmp away.
        target.announce("long Hot.run(int)", form="{:#018x} {:#018x} {}\n")
        target.end()
    assert {"hot_loop", "long Hot.run(int)"} <= names(run)


@pytest.mark.parametrize("mode", ["a", "w"])
def test_an_address_that_is_used_again_has_each_name_in_its_time(
    start, recording, run, program, mode
):
    target = start(program)
    target.announce("JS:*long_gone")
    target.announce("JS:*first /@scope/a.js:1")
    target("name one", "generated 0")
    with recording(target) as sampled:
        sampled()
        sampled()
        target("rest", "leave", "name two")
        target.announce("JS:*second\x1b", form="no entry\n{:x} {:x} {}\r\n", mode=mode)
        target("generated 0")
        sampled()
        sampled()
    generated = {key for key in names_by_thread(run) if key[1].startswith("JS:")}
    # A map that is written whole does not show since when the second has been there.
    first = {("one", "JS:*first /@scope/a.js:1")} if mode == "a" else set()
    assert generated == {*first, ("two", "JS:*second\\x1b")}


def test_an_earlier_processs_lines_name_nothing(start, recording, run, program):
    target = start(program)
    target.announce("stale")
    os.utime(target.map, (time.time() - 60,) * 2)
    with recording(target) as sampled:
        target("generated 0")
        sampled()
        target.announce("fresh", slot=1)
        target("generated 1")
        sampled()
    assert names(run) & {"stale", "fresh"} == {"fresh"}


def test_a_huge_map_is_refused(start, recording, run, program):
    target = start(program)
    target.announce("listed")
    os.truncate(target.map, 1 << 36)
    target("generated 0")
    with recording(target) as sampled:
        sampled()
    assert f"{target.map} is too large" in " ".join(run.json("report")["notes"])


@needs_root
@pytest.mark.parametrize(
    "kind", ["own", "link inside", "link outside", "private", "hidden", "another's", "pipe"]
)
def test_a_map_is_read_only_as_its_process_could(start, recording, tmp_path, program, kind):
    root = tmp_path / "root"
    for folder, mode in ("", 0o755), ("tmp", 0o755), ("open", 0o755), ("closed", 0o700):
        (root / folder).mkdir()
        (root / folder).chmod(mode)
    target = start(program)
    target(f"chroot {root}", "nobody", "generated 0")
    usual = root / "tmp" / target.map.name
    places = {"link inside": "open/map", "link outside": "../map", "hidden": "closed/map"}
    target.map = root / places[kind] if kind in places else usual
    if kind == "pipe":
        os.mkfifo(usual)
    else:
        target.announce("confidential")
        target.map.chmod(0o600 if kind == "private" else 0o644)
        owner = {"own": NOBODY, "another's": 1234}.get(kind, 0)
        os.chown(target.map, owner, 0)
    if kind in places:
        usual.symlink_to(target.map.resolve() if kind == "link outside" else f"/{places[kind]}")
    with recording(target) as sampled:
        sampled()
    is_kept = b"confidential" in (tmp_path / "tare.rec").read_bytes()
    assert is_kept == (kind in ("own", "link inside"))


@needs_root
def test_a_debug_file_that_the_process_may_not_read_is_not_kept(
    start, recording, tmp_path, program
):
    split_off_symbols(program, program.with_suffix(".debug"))
    tmp_path.chmod(0o700)
    target = start(program)
    target("nobody", "run")
    with recording(target) as sampled:
        sampled()
    kept = (tmp_path / "tare.rec").read_bytes()
    assert b"+0x" in kept
    assert b"hot_loop" not in kept


def test_each_file_of_a_kept_part_has_the_names(start, tare, run, tmp_path, program):
    target = start(program)
    target.announce("generated_loop")
    program.unlink()
    command = [tare, "record", "-F", "2000", "--keep", "60s", "-p", str(target.pid), "--"]
    with subprocess.Popen(
        [*command, "sh", "-c", "echo; cat"],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as recorder:
        recorder.stdout.readline()
        for work in "run", "generated 0":
            target(work)
            target.work_a_while()
        recorder.send_signal(signal.SIGUSR2)
        wait_until(lambda: list(tmp_path.glob("*.rec")))
    files = list(tmp_path.glob("*.rec"))
    assert len(files) == 2
    for file in files:
        assert {"hot_loop", "generated_loop"} <= names(run, file)
