"""Fills in each shell's script in completion/ with the commands and their options."""

import re
import shlex
from pathlib import Path

from commands import Argument, Command

TEMPLATES = Path(__file__).parent / "completion"
PATHS = {"FILE", "PATH", "DIR", "A", "B"}
BY_OPTION = {"--event": "events", "--metrics": "groups", "--pid": "pids"}


def kind_of(command: Command, argument: Argument) -> str:
    """What the scripts offer for a value: one of their kinds, or choices with spaces between."""
    option = argument.names[-1] if argument.names else ""
    if option in BY_OPTION:
        return BY_OPTION[option]
    if command.name == "list" and option == "--kind":
        return " ".join(re.findall(r"(\w+)[,.]", argument.help.partition(":")[2]))
    if command.name == "list":
        return "cpus" if option == "--cpu" else "events"
    if "|" in argument.value:
        return argument.value.replace("|", " ")
    if argument.value == "COMMAND":
        return "command"
    return "files" if argument.value in PATHS else "none"


def positional_kind(command: Command) -> str:
    return kind_of(command, command.positionals[0]) if command.positionals else "none"


def gist(text: str) -> str:
    return re.split(r"[.:;](?:\s|$)", text)[0]


def bash_table(commands: list[Command]) -> list[str]:
    cases = {"commands": " ".join(command.name for command in commands)}
    for command in commands:
        names = [name for option in command.options for name in option.names]
        cases[f"{command.name}/options"] = " ".join(names)
        cases[f"{command.name}/positional"] = positional_kind(command)
        for option in command.options:
            if option.value:
                pattern = " | ".join(f"{command.name}/{name}" for name in option.names)
                cases[pattern] = kind_of(command, option)
    return [f"    {pattern}) answer={shlex.quote(answer)} ;;" for pattern, answer in cases.items()]


def zsh_specs(command: Command) -> list[str]:
    specs = []
    for option in command.options:
        description = re.sub(r"[\[\]\\]", r"\\\g<0>", gist(option.help))
        value = f":{option.value}:_tare_values {kind_of(command, option)}" if option.value else ""
        for name in option.names:
            joint = ("=" if name.startswith("--") else "+") if value else ""
            specs.append(f"*{name}{joint}[{description}]{value}")
    kind = positional_kind(command)
    return [*specs, "(-)*::: :_normal" if kind == "command" else f"*: :_tare_values {kind}"]


def zsh_table(commands: list[Command]) -> list[str]:
    cases = {"commands": [f"{command.name}:{command.summary}" for command in commands]}
    cases |= {command.name: zsh_specs(command) for command in commands}
    return [f"    {name}) reply=({shlex.join(words)}) ;;" for name, words in cases.items()]


def fish_table(commands: list[Command]) -> list[str]:
    rows = []
    for command in commands:
        rows.append(["-n", "__fish_use_subcommand", "-a", command.name, "-d", command.summary])
        within = ["-n", f"__tare_within {command.name}"]
        rows.append([*within, "-a", f"(__tare_values {positional_kind(command)})"])
        for option in command.options:
            row = [*within, "-d", gist(option.help)]
            for name in option.names:
                row += ["-l" if name.startswith("--") else "-s", name.lstrip("-")]
            if option.value:
                row += ["-x", "-a", f"(__tare_values {kind_of(command, option)})"]
            rows.append(row)
    return [f"complete -c tare {shlex.join(row)}" for row in rows]


def filled(template: str, table: list[str]) -> str:
    text = (TEMPLATES / template).read_text(encoding="utf-8")
    return re.sub(r" *# @TABLE@", lambda _: "\n".join(table), text)


def completions(commands: list[Command]) -> dict[str, str]:
    return {
        "bash-completion/completions/tare": filled("tare.bash", bash_table(commands)),
        "zsh/site-functions/_tare": filled("tare.zsh", zsh_table(commands)),
        "fish/vendor_completions.d/tare.fish": filled("tare.fish", fish_table(commands)),
    }
