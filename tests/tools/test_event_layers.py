"""The files of src/events depend on one another in one direction."""

from pathlib import Path

from layers import dependencies, in_order_of_use, upward_uses

SOURCES = Path(__file__).parents[2] / "src"
LAYERS = [SOURCES / "events" / name for name in ("", "tables", "name", "formulas", "lists")]
USES = dependencies((SOURCES / "events").rglob("*.[ch]"), SOURCES)


def test_no_file_uses_a_higher_layer():
    assert {module.parent for module in USES} == set(LAYERS)
    assert sum(map(len, USES.values())) > 100
    assert upward_uses(USES, LAYERS) == []


def test_there_is_no_cycle():
    assert set(in_order_of_use(USES)) == set(USES)
