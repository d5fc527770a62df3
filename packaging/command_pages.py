"""Section 1 of the manual: tare(1), and a page for each command."""

import roff
from commands import Argument, Command


def term(argument: Argument) -> str:
    names = ", ".join(map(roff.bold, argument.names))
    return f"{names} {roff.italic(argument.value) if argument.value else ''}".strip()


def command_page(command: Command, version: str) -> str:
    name = command.usage[: len(f"tare {command.name}")]  # tare-plot has a hyphen
    body = [roff.heading("Synopsis"), roff.bold(name) + roff.escape(command.usage[len(name) :])]
    body += [roff.heading("Description"), *roff.prose(f"{command.summary}.\n\n{command.footer}")]
    for title, arguments in (("Arguments", command.positionals), ("Options", command.options)):
        if arguments:
            body += [roff.heading(title), *(roff.item(term(a), a.help) for a in arguments)]
    body += roff.see_also([("tare", 1)])
    return roff.page([f"tare-{command.name}"], 1, command.summary, version, body)


def overview_page(overview: str, commands: list[Command], version: str) -> str:
    summary, usage, _, advice = overview.split("\n\n", 3)
    forms = [roff.escape(form.strip()) for form in usage.removeprefix("usage:").splitlines()]
    body = [roff.heading("Synopsis"), "\n.br\n".join(forms), roff.heading("Commands")]
    body += [roff.item(roff.bold(command.name), f"{command.summary}.") for command in commands]
    body += roff.prose(advice)
    body += roff.see_also([*((f"tare-{command.name}", 1) for command in commands), ("tare", 3)])
    return roff.page(["tare"], 1, summary.rstrip("."), version, body)


def command_pages(overview: str, commands: list[Command], version: str) -> dict[str, str]:
    pages = {f"man1/tare-{command.name}.1": command_page(command, version) for command in commands}
    return pages | {"man1/tare.1": overview_page(overview, commands, version)}
