"""Telling what a file of ours holds, so that it is replaced only by one of the same kind."""

import json
import os
import re
from collections.abc import Sequence

HUMAN = "human"
"""The name of a person's seat in a record."""

# Each kind is the words by which an error describes it.
POLICY = "a policy"
EQUILIBRIUM = "an equilibrium"
RECORDS = "game records"
SAVED_MATCH = "a person's saved match"
PICTURE = "a picture"

_ENOUGH = 1 << 16  # bytes
_BY_BYTES = {
    rb'(?s).{4}\0{4}\{".*?format\\": \\"casino-equilibrium': EQUILIBRIUM,
    rb'(?s).{4}\0{4}\{"': POLICY,  # safetensors: a header's length, then the header
    rb"(?s)PK\x03\x04.{26}data": POLICY,  # a saved Stable-Baselines3 model
    rb"\x89PNG": PICTURE,
}
_BY_TEXT = {
    r"steps,seconds\b": "a run's metrics",
    r"version = \d+\s+rules = ": "a run's config",
    r'\{\s*"from step \d': "a run's versions",
}
_FORMAT_NAME = re.compile(r'(?:"format"\s*:\s*|name="format" content=)"(casino-[a-z-]+)"')
_HUMAN_SEAT = re.compile(rf'"agents"\s*:\s*\[(?:\s*"(?:\\.|[^"\\])*"\s*,)*\s*"{HUMAN}"')
_CSV_HEADER = re.compile(r'"?(version)"?,"?(\w+)"?,"?(\w+)')


def format_kind(name: str) -> str:
    """The kind of a JSON or HTML file that names its format."""
    return RECORDS if name == "casino-record" else f"a {name} file"


def csv_kind(columns: Sequence[str]) -> str:
    """The kind of a CSV file."""
    return f"a CSV file of {', '.join(columns[:3])} and more"


def kind_of(path: str | os.PathLike[str]) -> str | None:
    """What a file holds. ``None`` if it is missing, empty, or nothing that we write."""
    try:
        with open(path, "rb") as file:
            start = file.read(_ENOUGH)
    except FileNotFoundError:
        return None
    for pattern, kind in _BY_BYTES.items():
        if re.match(pattern, start):
            return kind
    text = start.decode(json.detect_encoding(start), "replace").lstrip()
    for text_pattern, kind in _BY_TEXT.items():
        if re.match(text_pattern, text):
            return kind
    if header := _CSV_HEADER.match(text):
        return csv_kind(header.groups())
    if text.startswith(("{", "<")) and (named := _FORMAT_NAME.search(text)):
        return SAVED_MATCH if _HUMAN_SEAT.search(text) else format_kind(named[1])
    return None
