"""tare-cpp(3): the classes of tare.hpp, without their bodies and private parts."""

import re
from pathlib import Path

import roff
from api_pages import narrowed

COMMENT = r"(?:^ *//.*\n)*"
# Its first line, those that are indented further, and the end of its body.
MEMBER = r"^  (?:template .*\n(?:   .*\n)*  )?[^ /}].*\n(?:   .*\n)*(?:  \}\n)?"


def comment_text(comment: str) -> str:
    return re.sub(r"^ *// ?", "", comment, flags=re.MULTILINE)


def prototype(member: str) -> str:
    text = re.sub(r"__attribute__\(\(\w+\)\) ", "", " ".join(member.split()))
    text = re.sub(r", typename = typename .*::type>", ">", text)
    return re.sub(r"( : | \{).*", ";", text)


def class_section(comment: str, head: str, members: str) -> list[str]:
    body = [f".SS {roff.escape(head.replace('class ', 'class tare::'))}"]
    body += roff.prose(comment_text(comment))
    public = members.partition(" private:\n")[0]
    for words, group in re.findall(rf"({COMMENT})((?:{MEMBER})+)", public, re.MULTILINE):
        prototypes = map(prototype, re.findall(MEMBER, group, re.MULTILINE))
        body += [*roff.prose(comment_text(words)), roff.example(narrowed("\n".join(prototypes)))]
    return body


def cpp_page(header: Path, version: str) -> dict[str, str]:
    source = header.read_text(encoding="utf-8")
    introduction = comment_text(source.partition("#ifndef")[0])
    body = [roff.heading("Synopsis"), roff.bold(f"#include <tare/{header.name}>")]
    body += roff.prose("Link with `-ltare`, or use `pkg-config --cflags --libs tare`.")
    body += [roff.heading("Description"), *roff.prose(introduction)]
    classes = rf"({COMMENT})^(class .*) \{{\n public:\n((?:.*\n)*?)\}};"
    for comment, head, members in re.findall(classes, source, re.MULTILINE):
        body += class_section(comment, head, members)
    for comment, macro in re.findall(r"^(//.*\n)#if.*\n#define (\w+\(\w+\))", source, re.MULTILINE):
        body += [f".SS {roff.escape(macro)}", *roff.prose(comment_text(comment))]
    body += roff.see_also([("tare", 3), ("tare-region", 3)])
    summary = introduction.partition(".\n")[0]
    return {
        "man3/tare-cpp.3": roff.page(["tare-cpp", header.name], 3, summary, version, body),
        f"man3/{header.name}.3": ".so man3/tare-cpp.3\n",
    }
