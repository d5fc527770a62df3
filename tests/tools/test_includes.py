"""Taking a source and its header as one, no includes run in a circle."""

import pytest
from layers import dependencies, in_order_of_use

# The gate chooses a set's fast read. A fast read falls back on the general one, which closes the
# gate and opens it again.
KNOWN = {"src": [("counters/gate", "counters/fast_reads")]}


@pytest.mark.parametrize("name", ["src", "cli", "papi", "hooks"])
def test_includes_form_no_cycle(root, name):
    folder = root / name
    files = [file for file in folder.rglob("*") if file.suffix in (".c", ".cpp", ".h")]
    uses = dependencies(files, folder, prefix=None)
    assert sum(map(len, uses.values())) > 20
    for user, used in KNOWN.get(name, []):
        uses[folder / user].remove(folder / used)
    assert set(in_order_of_use(uses)) == set(uses)
