"""Writes the manual pages and the shell completion, from the headers and the command's help."""

import argparse
import shutil
from pathlib import Path

from api_pages import api_pages
from command_pages import command_page, command_pages
from commands import ask, read_commands
from completions import completions
from cpp_page import cpp_page
from plot_command import read_plot_command


def write(folder: Path, files: dict[str, str]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--version", required=True)
    parser.add_argument("--headers", type=Path, required=True)
    parser.add_argument("--command", type=Path, help="a tare that runs here")
    parser.add_argument("--package", type=Path, help="the Python package, for tare-plot")
    parser.add_argument("--output", type=Path, required=True, help="gets man/ and completion/")
    arguments = parser.parse_args()

    pages = api_pages(arguments.headers, arguments.version)
    pages |= cpp_page(arguments.headers / "tare.hpp", arguments.version)
    scripts = {}
    if arguments.command:
        commands = read_commands(arguments.command)
        pages |= command_pages(ask(arguments.command, "--help"), commands, arguments.version)
        scripts = completions(commands)
    if arguments.package:
        plot = read_plot_command(arguments.package)
        pages["man1/tare-plot.1"] = command_page(plot, arguments.version)
    write(arguments.output / "man", pages)
    write(arguments.output / "completion", scripts)


if __name__ == "__main__":
    main()
