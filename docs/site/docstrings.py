"""A Griffe extension for the API reference. Our docstrings are plain text, and our dataclasses have no decorator."""

import re
from collections.abc import Iterable, Iterator

import griffe

COMPONENT = "oco_jax.core.component.Component"


def as_users_write(doctest: str, public: Iterable[str]) -> str:
    """A doctest sees its module's names, which a reader finds under `oco`."""
    bare = re.compile(rf"(?<![\w.])({'|'.join(public)})\(")
    return re.sub(r"(?m)^(>>>|\.\.\.) .*", lambda line: bare.sub(r"oco.\g<0>", line[0]), doctest)


def markdown(paragraph: str, public: Iterable[str]) -> str:
    if paragraph.startswith(">>>"):
        return f"```pycon\n{as_users_write(paragraph, public)}\n```"
    if paragraph.startswith("    "):  # a formula or a table, which Markdown also takes as it stands
        return paragraph
    code_or_markup = r"(`[^`]+`)|[\\*_\[\]<&]"
    prose = re.sub(code_or_markup, lambda found: found[1] or f"&#{ord(found[0])};", " ".join(paragraph.split()))
    return re.sub(r"^(Domains|Bound|Reference):", r"**\g<0>**", prose)


def defined_in(parent: griffe.Object) -> Iterator[griffe.Object]:
    for member in parent.members.values():
        if isinstance(member, griffe.Object):
            yield member
            yield from defined_in(member)


class Components(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **_: object) -> None:
        for member in defined_in(pkg):
            if isinstance(member, griffe.Attribute) and (comment := member.source.partition("  # ")[2]):
                member.docstring = griffe.Docstring(comment, parent=member)
            if member.docstring:
                paragraphs = member.docstring.value.split("\n\n")
                member.docstring.value = "\n\n".join(markdown(x, pkg.imports) for x in paragraphs)
            if isinstance(member, griffe.Class) and any(base.path == COMPONENT for base in member.mro()):
                dataclass = griffe.ExprName("dataclasses.dataclass")
                member.decorators.append(griffe.Decorator(dataclass, lineno=None, endlineno=None))
