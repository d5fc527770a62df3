"""What every command shares: help, mistakes, and output that cannot be written."""

import re
import subprocess

import pytest


@pytest.fixture
def run(tare):
    return lambda *words: subprocess.run(
        [tare, *words], capture_output=True, text=True, check=False
    )


def commands(run):
    return re.findall(r"^  (\w+)  +[A-Z]", run("--help").stdout, re.MULTILINE)


def test_version_is_the_headers(run, root):
    version = re.search(r'TARE_VERSION "(.*)"', (root / "include/tare/tare.h").read_text())[1]
    assert run("--version").stdout == f"tare {version}\n"


def test_no_arguments_show_the_commands_as_a_usage_error(run):
    result = run()
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr == run("--help").stdout


def test_every_command_has_help_that_fits_a_terminal(run):
    assert "cost" in commands(run)
    for command in commands(run):
        result = run(command, "--help")
        assert (result.returncode, result.stderr) == (0, "")
        assert f"usage: tare {command} " in result.stdout
        assert run("help", command).stdout == run(command, "-h").stdout == result.stdout
        assert max(map(len, result.stdout.splitlines())) <= 80


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["cots"], '"cots" is not a command. Did you mean "cost"?\nSee `tare --help`.'),
        (["COST"], 'Did you mean "cost"?'),
        (["--verison"], 'Did you mean "--version"?'),
        (["xyzzy"], '"xyzzy" is not a command.\n'),
        ([""], '"" is not a command.\n'),
        (["cost", "--jsno"], 'no option "--jsno". Did you mean "--json"?\nSee `tare cost --help`.'),
        (["cost", "--iter=5"], 'Did you mean "--iterations"?'),
        (["cost", "-z"], 'no option "-z"'),
        (["cost", "--iterations"], "--iterations needs a value."),
        (["cost", "--iterations=", "5"], 'not ""'),
        (["cost", "--json=no"], "--json takes no value."),
        (["cost", "extra"], 'did not expect "extra"'),
        (["cost", "--", "--json"], 'did not expect "--json"'),
    ],
)
def test_a_mistake_is_named(run, words, message):
    result = run(*words)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("tare: ")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        (b"\x1b[2J\r", r"\x1b[2J\x0d"),
        (b"\xc2\x9b2J", r"\xc2\x9b2J"),
        ("a\u202eb".encode(), r"a\xe2\x80\xaeb"),
        (b"\xff\xc0\xaf\xed\xa0\x80\xe2\x82", r"\xff\xc0\xaf\xed\xa0\x80\xe2\x82"),
        ("größe 計測 🙂 {}".encode(), "größe 計測 🙂 {}"),
    ],
)
def test_typed_bytes_stay_text_in_a_message(run, typed, shown):
    assert f'"{shown}" is not a command' in run(typed).stderr


@pytest.mark.parametrize("words", [["--version"], ["cost", "--help"], ["cost", "--iterations=9"]])
def test_a_failed_write_is_an_error(tare, words):
    with open("/dev/full", "w") as full:
        result = subprocess.run(
            [tare, *words], stdout=full, stderr=subprocess.PIPE, text=True, check=False
        )
    assert result.returncode == 1
    assert result.stderr == "tare: cannot write to standard output: No space left on device.\n"
