"""A record's line as JSON: its limits, its syntax, and its format and version."""

import json
import re
from typing import Any

from casino_env._support.checks import integer, shown
from casino_env._support.reading import parse_shallow
from casino_env.errors import CasinoError, NeedsUpgrade

__all__: list[str] = []

FORMAT = "casino-record"
RECORD_VERSION = 1
"""The version of the format that is written, and the newest that is read."""
MAX_LINE = 2**24
"""The most characters in a line. A round takes about a thousand."""
_UNCLOSED_STRING = re.compile(r'"(?:[^"\\]++|\\.?)*+')


def check_length(line: str) -> None:
    if len(line) > MAX_LINE:
        raise CasinoError(f"a record is at most {MAX_LINE:,} characters long, and this is longer")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise CasinoError(f"the field {shown(name)} is given twice")
        fields[name] = value
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def parse_line(line: str) -> dict[str, Any]:
    """The fields of a line that is a record of a version that we read."""
    if not isinstance(line, str):
        raise CasinoError(f"a record is a line of text, not {shown(line)}")
    check_length(line)
    try:
        is_text = b"\0" not in line.encode()
    except UnicodeError:
        is_text = False
    if not is_text:
        raise CasinoError("this is not UTF-8 text, as a record file is")
    if not (line := line.rstrip()).lstrip().startswith("{"):
        raise CasinoError(f"a record is a JSON object on one line, not {shown(line[:80])}")
    try:
        fields = dict(parse_shallow(_DECODER.decode, line))
    except json.JSONDecodeError as error:
        rest = line[error.pos :]
        if _UNCLOSED_STRING.fullmatch(rest) or not set(rest) & set(",}"):
            raise CasinoError("the record is cut off, or is not all on one line") from None
        raise CasinoError(f"bad JSON at column {error.colno}: {error.msg.lower()}") from None
    except CasinoError:
        raise
    except ValueError:
        raise CasinoError("a number has too many digits") from None
    _check_format(fields)
    return fields


def required(owner: str, fields: object, *names: str) -> list[Any]:
    if not isinstance(fields, dict):
        raise CasinoError(f"{owner} must be a JSON object, not {shown(fields)}")
    for name in names:
        if name not in fields:
            raise CasinoError(f"{owner} lacks the field {name!r}")
    return [fields[name] for name in names]


def _check_format(fields: dict[str, Any]) -> None:
    if fields.get("format") != FORMAT:
        found = f"its format is {shown(fields['format'])}" if "format" in fields else "no format"
        raise CasinoError(f"this is not a game record ({found}; a record's is {FORMAT!r})")
    version = integer("version", required("the record", fields, "version")[0], 1)
    if version > RECORD_VERSION:
        raise NeedsUpgrade(
            f"the record has format version {shown(version)}, but this release reads up to"
            f" version {RECORD_VERSION}"
        )
