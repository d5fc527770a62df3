"""Optional dependencies."""

import importlib.util
import shlex
import sys

from ._errors import MissingExtraError

# The requirements of pyproject.toml's extras. They are named one by one, so that the command works
# however tare itself was installed.
MODULES = {"pandas": ["pandas"], "plot": ["pandas", "matplotlib", "jinja2"]}


def require(extra: str) -> None:
    missing = [name for name in MODULES[extra] if not importlib.util.find_spec(name)]
    if missing:
        raise MissingExtraError(
            f"this needs the extra tare-pmc[{extra}], which is not installed. Install it with:\n"
            f"  {shlex.quote(sys.executable)} -m pip install {' '.join(missing)}",
            name=missing[0],
        )
