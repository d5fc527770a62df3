"""The drop-in's files depend on one another in one direction."""

from pathlib import Path

from layers import dependencies, in_order_of_use, upward_uses

PAPI = Path(__file__).parents[2] / "papi"
# From the bottom up. The folders of calls are all above these.
LOWER_LAYERS = [PAPI, PAPI / "events", PAPI / "sets"]
FILES = [file for file in PAPI.rglob("*.[ch]") if file.parent.name not in ("include", "redirect")]
USES = dependencies(FILES, PAPI, prefix="PAPI_")


def test_no_file_uses_a_higher_layer():
    assert sum(map(len, USES.values())) > 100
    assert upward_uses(USES, LOWER_LAYERS) == []


def test_there_is_no_cycle():
    assert set(in_order_of_use(USES)) == set(USES)
