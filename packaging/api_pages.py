"""Section 3 of the manual: a page for each public header, under the name of each function too."""

import re
import textwrap
from pathlib import Path

import roff

CODE_WIDTH = 69  # what is left of a terminal's 80 columns
COMMENT = r"/\*(?:(?!\*/).)*\*/"
FUNCTION = re.compile(r"^(?:TARE_API|static inline)\b[^;{]*?\b(tare_\w+)\(", re.MULTILINE)


def public_text(source: str) -> str:
    """Drops what depends on the compiler or the machine, but for inline functions' prototypes."""
    source = re.sub(
        r"^static inline __attribute__\(\(\w+\)\) (.*) \{\n(?: .*\n)*\}",
        r"static inline \1;",
        source,
        flags=re.MULTILINE,
    )
    lines = []
    shown: list[bool] = []  # for each open conditional
    for line in source.splitlines():
        if line.startswith("#if"):
            shown.append(line.startswith("#ifndef"))
        elif line.startswith(("#else", "#elif")):
            shown[-1] = False
        elif line.startswith("#endif"):
            shown.pop()
        elif re.match(r"#include|#define (\w+_H|TARE_API .*)$", line):
            continue
        elif all(shown) or line.startswith("static inline"):
            lines.append(line)
        else:
            lines.append("")
    return "\n".join(lines)


def comment_text(comment: str) -> str:
    return re.sub(r"^ \* ?", "", comment[2:-2].rstrip(), flags=re.MULTILINE).strip()


def narrowed(code: str) -> str:
    """The code, with its comments and prototypes wrapped to fit."""
    code = re.sub(COMMENT, lambda m: re.sub(r"\n +\*", "", m[0]), code, flags=re.DOTALL)
    code = re.sub(r"(,|\()\n {4,}(?!/)", lambda m: m[1].replace(",", ", "), code)
    code = code.replace("TARE_API ", "")
    code = re.sub(
        r"^(\w[^(\n]*\()[^,\n]*",
        lambda m: m[0] if len(m[0]) < CODE_WIDTH else f"{m[1]}\n    {m[0][len(m[1]) :]}",
        code,
        flags=re.MULTILINE,
    )
    lines = []
    for line in code.splitlines():
        indent = " " * (line.index("/*") + 3 if "/*" in line else 4)
        # Only a comment may break inside, and a prototype after a comma.
        glued = line if "/*" in line else re.sub(r"(?<!,) ", "\0", line)
        wrapped = textwrap.fill(
            glued.replace(" */", "\0*/"),
            max(CODE_WIDTH, len(indent) + 20),
            subsequent_indent=indent,
            break_long_words=False,
            break_on_hyphens=False,
        )
        lines.append(wrapped.replace("\0", " "))
    return "\n".join(lines)


def declaration(comment: str, code: str) -> list[str]:
    names = [f"{name}()" for name in FUNCTION.findall(code)]
    names = names or re.findall(r"^((?:struct|enum) \w+) ?[{;]", code, re.MULTILINE)
    names = names or re.findall(r"(?:^#define |^typedef .*?\(\*)(\w+)", code, re.MULTILINE)
    title = f".SS {roff.escape(', '.join(names))}"
    return [title, roff.example(narrowed(code)), *roff.prose(comment)]


def declarations(text: str) -> list[str]:
    body = []
    # A comment at the margin, the lines up to the next blank one or comment, or both.
    block = rf"(?=\S)^({COMMENT}\n?)?((?:(?!/\*)[^\n]+\n?|\n(?= ))*)"
    for comment, code in re.findall(block, text, re.MULTILINE | re.DOTALL):
        words = comment_text(comment.strip())
        if section := re.match(r"-+ (.*?) -+\n*", words):
            body += [roff.heading(section[1]), *roff.prose(words[section.end() :])]
            words = ""
        body += declaration(words, code) if code.strip() else roff.prose(words)
    return body


def page_name(header: Path) -> str:
    return "tare" if header.stem == "tare" else f"tare-{header.stem.replace('_', '-')}"


def header_pages(header: Path, others: list[Path], version: str) -> dict[str, str]:
    opening, _, rest = public_text(header.read_text(encoding="utf-8")).partition("*/")
    introduction = comment_text(f"{opening}*/")
    summary = " ".join(re.split(r"\.\s", introduction)[0].split()).rstrip(".")
    name, functions = page_name(header), FUNCTION.findall(rest)
    body = [roff.heading("Synopsis"), roff.bold(f"#include <tare/{header.name}>")]
    body += roff.prose("Link with `-ltare`, or use `pkg-config --cflags --libs tare`.")
    body += [roff.heading("Description"), *roff.prose(introduction), *declarations(rest)]
    body += roff.see_also(
        [("tare", 1), *((page_name(other), 3) for other in others), ("tare-cpp", 3)]
    )
    pages = {f"man3/{function}.3": f".so man3/{name}.3\n" for function in functions}
    return pages | {f"man3/{name}.3": roff.page([name, *functions], 3, summary, version, body)}


def api_pages(folder: Path, version: str) -> dict[str, str]:
    headers = [p for p in sorted(folder.glob("*.h")) if b"\nTARE_API " in p.read_bytes()]
    pages: dict[str, str] = {}
    for header in headers:
        pages |= header_pages(header, [other for other in headers if other != header], version)
    return pages
