"""The installed completion, by typing a line and a tab into each real shell."""

import json
import os
import pty
import select
import shlex
import shutil
import subprocess
import time

import pytest

# In each shell Ctrl-T shows the line as it stands, after the word LINE.
START = {
    "bash": """
        source "$SHARE/bash-completion/completions/tare"
        bind -x '"\\C-t": printf "%s<%s>\\n" LINE "$READLINE_LINE"'
    """,
    "bash-completion": """
        XDG_DATA_DIRS=$SHARE; source /usr/share/bash-completion/bash_completion
        bind -x '"\\C-t": printf "%s<%s>\\n" LINE "$READLINE_LINE"'
    """,
    "zsh": """
        fpath=("$SHARE/zsh/site-functions" $fpath); autoload compinit; compinit -u -D
        show() { printf '%s<%s>\\n' LINE "$BUFFER" }; zle -N show; bindkey -e; bindkey '^T' show
    """,
    "fish": """
        source "$SHARE/fish/vendor_completions.d/tare.fish"; set fish_autosuggestion_enabled 0
        bind \\ct 'printf "%s<%s>\\n" LINE (commandline)'
    """,
}
COMMANDS = {
    "bash": ["bash", "--rcfile", "start", "-i"],
    "bash-completion": ["bash", "--rcfile", "start", "-i"],
    "zsh": ["zsh", "-d", "-i"],
    "fish": ["fish", "--no-config", "-C", "source start", "-i"],
}
# What is typed, and what a tab adds to it.
LINES = [
    ("tare doc", "tor"),
    ("tare stat --rep", "eat"),
    ("tare stat -e task-cl", "ock"),
    ("tare stat -e cpu-clock,minor-f", "aults"),
    ("tare stat -r 3 --event=cpu-clock:u,minor-f", "aults"),
    ("tare run -e cs,fake:fir", "st"),
    ("tare list fake:sec", "ond"),
    ("tare stat -M topd", "own"),
    ("tare list --cpu sapphirer", "apids"),
    ("tare list --kind software,tracep", "oint"),
    ("tare report --by thr", "ead"),
    ("tare report some-f", "ile"),
    ("tare record -o some-f", "ile"),
    ("tare stat -- tare-stand", "-in"),
    ("tare stat -- ./program some-f", "ile"),
    ("tare stat -- ./program --rep", ""),
    ("tare stat -r task-cl", ""),
]


class Terminal:
    def __init__(self, command, folder, environment):
        self.descriptor, other_end = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), other_end)
        command = ["setsid", "--ctty", *command]
        self.shell = subprocess.Popen(command, cwd=folder, env=environment, **streams)
        os.close(other_end)

    def read_until(self, *marks):
        text, deadline = b"", time.monotonic() + 60
        for mark in marks:
            while mark not in text:
                assert time.monotonic() < deadline, text
                if select.select([self.descriptor], [], [], 1)[0]:
                    text += os.read(self.descriptor, 65536)
            before, _, text = text.partition(mark)
        return before.decode()

    def complete(self, typed):
        os.write(self.descriptor, f"\x15{typed}\t\x14".encode())
        return self.read_until(b"LINE<", b">")

    def close(self):
        self.shell.kill()
        self.shell.wait()
        os.close(self.descriptor)


@pytest.fixture(scope="module", params=START)
def terminal(request, stage, tare, tmp_path_factory):
    shell = request.param
    if not (shutil.which(shell) or os.path.exists(f"/usr/share/{shell}/bash_completion")):
        pytest.skip(f"{shell} is not installed")
    home = tmp_path_factory.mktemp(shell)
    for name in ("start", ".zshrc"):
        (home / name).write_text(f"{START[shell]}\necho READY\n")
    (home / "some-file").touch()
    (home / "bin").mkdir()
    # Few users may list tracepoints, so the real command's names get two more that have colons.
    for name in ("tare", "tare-stand-in"):
        (home / "bin" / name).write_text(
            f'#!/bin/sh\n{shlex.quote(str(tare))} "$@" && printf "fake:first\\nfake:second\\n"\n'
        )
        (home / "bin" / name).chmod(0o755)
    environment = {"HOME": home, "SHARE": stage / "share", "TERM": "vt100", "LC_ALL": "C.UTF-8"}
    environment["PATH"] = f"{home}/bin:{os.defpath}"
    program, *arguments = COMMANDS[shell]
    terminal = Terminal([shutil.which(program), *arguments], home, environment)
    terminal.read_until(b"READY")
    yield terminal
    terminal.close()


@pytest.mark.parametrize(("typed", "added"), LINES)
def test_a_tab_completes(terminal, typed, added):
    assert terminal.complete(typed).replace("\\", "").rstrip(" =") == typed + added


def test_a_tab_knows_modifiers_and_ignores_case(terminal):
    assert terminal.complete("tare stat -e cs,TASK-CL").rstrip() == "tare stat -e cs,task-clock"
    assert terminal.complete("tare stat -e cs,task-clock:k") == "tare stat -e cs,task-clock:k "


def test_names_are_those_of_the_full_listing(tare):
    def listed(*words):
        return subprocess.check_output([tare, "list", "--kind=software", *words], text=True)

    events = json.loads(listed("--json"))["events"]
    names = [name for event in events for name in (event["name"], *event["aliases"])]
    assert "task-clock" in names
    assert listed("--names").splitlines() == names
