"""Reads the manual: its pages, their blocks of code, and their headings."""

import dataclasses
import re
from pathlib import Path

from checkout import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclasses.dataclass(frozen=True)
class Block:
    place: str
    language: str
    text: str


def blocks_of(page: Path) -> list[Block]:
    text = page.read_text()
    return [
        Block(f"{page.name}:{len(text[: found.end(1)].splitlines())}", found[1], found[2])
        for found in FENCED.finditer(text)
    ]


def prose_of(page: Path) -> str:
    return FENCED.sub("", page.read_text())


def anchors_of(page: Path) -> set[str]:
    """What GitHub makes of each heading."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def contains(whole: str, excerpt: str) -> bool:
    """Whatever the white space, and with anything in place of each "..." of `excerpt`."""
    whole, position = " ".join(whole.split()), 0
    for part in excerpt.split("..."):
        words = " ".join(part.split())
        if (start := whole.find(words, position)) < 0:
            return False
        position = start + len(words)
    return True
