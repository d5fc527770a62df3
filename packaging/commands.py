"""What the commands take, as their own --help gives it."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Argument:
    names: list[str]  # "-e" and "--event"; none for a positional argument
    value: str  # "LIST"; empty for a flag
    help: str


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    usage: str
    arguments: list[Argument]
    footer: str

    @property
    def options(self) -> list[Argument]:
        return [argument for argument in self.arguments if argument.names]

    @property
    def positionals(self) -> list[Argument]:
        return [argument for argument in self.arguments if not argument.names]


def ask(program: Path, *words: str) -> str:
    return subprocess.run([program, *words], stdout=subprocess.PIPE, text=True, check=True).stdout


def parse_argument(entry: str) -> Argument:
    term, description = re.split(r"\s{2,}", entry.strip(), maxsplit=1)
    words = term.replace(", ", " ").split()
    names = [word for word in words if word.startswith("-")]
    return Argument(names, " ".join(words[len(names) :]), " ".join(description.split()))


def parse_command(name: str, text: str) -> Command:
    summary, usage, entries, *footer = text.split("\n\n", 3)
    return Command(
        name,
        " ".join(summary.split()).rstrip("."),
        usage.removeprefix("usage: "),
        [parse_argument(entry) for entry in re.split(r"\n(?=  \S)", entries)],
        "".join(footer),
    )


def read_commands(program: Path) -> list[Command]:
    names = re.findall(r"^  (\w+)  ", ask(program, "--help"), re.MULTILINE)
    return [parse_command(name, ask(program, name, "--help")) for name in names]
