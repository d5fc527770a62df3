"""Writes pictures as PNG, SVG or one HTML page."""

import os
from collections.abc import Sequence
from pathlib import Path
from xml.dom import minidom

import jinja2

from .._errors import FileError
from .._text import printable
from . import FORMATS
from .style import Picture, rendered


def _svg(picture: Picture) -> str:
    """The <svg> element, with a <title> wherever hovering should show a tip."""
    document = minidom.parseString(rendered(picture, "svg"))
    for group in document.getElementsByTagName("g"):
        if tip := picture.tips.get(group.getAttribute("id")):
            title = document.createElement("title")
            title.appendChild(document.createTextNode(printable(tip)))
            group.appendChild(title)
        if group.hasAttribute("id"):  # they would repeat in a page, and nothing refers to them
            group.removeAttribute("id")
    (root,) = document.getElementsByTagName("svg")
    for text in root.getElementsByTagName("text"):
        text.setAttribute("pointer-events", "none")
    # matplotlib repeats labels in comments, where a name could end the comment.
    for element in root.getElementsByTagName("*"):
        for child in list(element.childNodes):
            if child.nodeType == child.COMMENT_NODE:
                element.removeChild(child)
    return root.toxml()


def _page(pictures: Sequence[Picture]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True
    )
    environment.filters.update(printable=printable, svg=_svg)
    return environment.get_template("page.html").render(pictures=pictures)


def _write(path: Path, content: bytes) -> None:
    """A failure leaves what was there."""
    partial = path.with_name(f".tare-{os.urandom(6).hex()}")
    try:
        with partial.open("xb") as file:
            file.write(content)
        partial.replace(path)
    except OSError as error:
        if os.path.exists(partial):
            partial.unlink()
        raise FileError(f'cannot write "{path}": {error.strerror}.') from None


def _names_for(pictures: Sequence[Picture], path: Path) -> list[Path]:
    if path.suffix.lower() == ".html" or len(pictures) == 1:
        return [path]
    kinds = [picture.kind for picture in pictures]
    numbered = [
        kind if kinds.count(kind) == 1 else f"{kind}-{kinds[: index + 1].count(kind)}"
        for index, kind in enumerate(kinds)
    ]
    return [path.with_stem(f"{path.stem}-{name}") for name in numbered]


def save(pictures: Picture | Sequence[Picture], path: str | os.PathLike[str]) -> list[Path]:
    """The suffix chooses the format. Several PNGs or SVGs get their kinds added to their names."""
    pictures = [pictures] if isinstance(pictures, Picture) else pictures
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise ValueError(f'"{path}" must end in one of {", ".join(FORMATS)}')
    if suffix == ".html":
        contents = [_page(pictures).encode()]
    elif suffix == ".svg":
        contents = [_svg(picture).encode() for picture in pictures]
    else:
        contents = [rendered(picture, "png") for picture in pictures]
    names = _names_for(pictures, Path(path))
    for name, content in zip(names, contents, strict=True):
        _write(name, content)
    return names
