"""The command's folders include one another in one direction."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

CLI = Path(__file__).parents[2] / "cli"
# From the bottom up.
STAGES = [CLI / "profile" / name for name in ("load", "names", "requests", "views", "")]


def folders_included():
    uses = {}
    for file in [*CLI.rglob("*.cpp"), *CLI.rglob("*.h")]:
        headers = re.findall(r'#include "(.*\.h)"', file.read_text())
        found = {(CLI / header).parent for header in headers if (CLI / header).exists()}
        uses.setdefault(file.parent, set()).update(found - {file.parent})
    return uses


def test_the_folders_form_no_cycle():
    uses = folders_included()
    assert CLI / "profile" in uses[CLI / "report"]
    assert set(TopologicalSorter(uses).static_order()) == set(uses)


def test_a_stage_of_a_report_uses_only_the_stages_before_it():
    uses = folders_included()
    for index, stage in enumerate(STAGES):
        assert uses[stage] <= {CLI / "support", *STAGES[:index]}, stage
