"""Between ``Rules`` and the game's parameters.

OpenSpiel fills in a default for every parameter, while a switch's default depends on the preset.
So the switches share one parameter, written without the ``=`` and ``,`` of a game string.
"""

from collections.abc import Mapping
from typing import Any

from casino_env._support.checks import integer, shown
from casino_env.errors import CasinoError
from casino_env.rules import Rules

# 0 players stands for as many as the preset has.
DEFAULTS: dict[str, Any] = {"preset": "finnish", "players": 0, "rounds": 1, "switches": "none"}
MAX_ROUNDS = 100

_WORDS = {"true": True, "false": False, "none": None}


def rules_from(parameters: Mapping[str, Any]) -> Rules:
    """Read the parameters. ``switches`` is like ``free_trail:false;card_points.TD:3``."""
    switches: dict[str, Any] = {
        "players": parameters["players"] or Rules.preset(parameters["preset"]).players,
        "rounds": integer("rounds", parameters["rounds"], 1, MAX_ROUNDS),
    }
    written = str(parameters["switches"])
    for pair in () if written in ("", "none") else written.split(";"):
        key, colon, text = (part.strip() for part in pair.partition(":"))
        if not key or not colon:
            raise CasinoError(f"cannot read the switch {shown(pair)}: write name:value;name:value")
        name, dot, card = key.partition(".")
        among, entry = (switches.setdefault(name, {}), card) if dot else (switches, name)
        if not isinstance(among, dict) or entry in among:
            apart = ": it is a parameter of its own" if name in DEFAULTS else ""
            raise CasinoError(f"{key} is given twice{apart}")
        among[entry] = int(text) if text.isdecimal() else _WORDS.get(text.lower(), text)
    return Rules.preset(parameters["preset"], **switches)


def parameters_of(rules: Rules) -> dict[str, Any]:
    """The parameters that give these rules, for one round if they set no limit."""
    fields = rules.to_dict() | {"players": rules.players, "rounds": rules.rounds or 1}
    pairs = []
    for name, value in fields.items():
        if isinstance(value, dict):
            pairs += [f"{name}.{card}:{number}" for card, number in value.items()]
        elif name not in DEFAULTS:
            pairs.append(f"{name}:{value if isinstance(value, str) else str(value).lower()}")
    own = {name: fields[name] for name in DEFAULTS.keys() & fields.keys()}
    return own | {"switches": ";".join(pairs) or "none"}
