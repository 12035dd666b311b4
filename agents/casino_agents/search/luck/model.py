"""The trained function that values a deal with both hands open, and the file that holds it."""

import functools
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from casino_agents.neural.header import DAMAGE, read_file, with_header
from casino_agents.search._kernels.on_states import describe_moves
from casino_env import CasinoError, Moves, Rules, States
from casino_env._support.arrays import Array
from casino_env._support.files import PathLike, write_file

FORMAT = "casino-luck"
FORMAT_VERSION = 1
WEIGHTS = Path(__file__).parent / "weights"
# Other switches only make the function less apt. With these changed, it would add noise.
_ESSENTIAL = (
    *("players", "deck", "hand_size", "table_size", "building"),
    *("hand_values", "table_values", "card_points"),
)


class Turns(NamedTuple):
    """The moves that the sketch weighs in some games, in rows that are filled up with gaps."""

    moves: Array
    inputs: Array
    is_move: Array

    @classmethod
    def of(cls, states: States) -> "Turns":
        moves, inputs, sizes = describe_moves(states)
        width = sizes.max()
        return cls(moves[:, :width], inputs[:, :width], np.arange(width) < sizes[:, None])

    def places(self, made: Moves) -> Array:
        """Where each game's row has a move of the same card, verb and value. Else -1."""
        listed = Moves(self.moves.ravel())
        alike = _outline(listed).reshape(self.moves.shape) == _outline(made)[:, None]
        return np.where((alike & self.is_move).any(axis=1), alike.argmax(axis=1), -1)


def _outline(moves: Moves) -> Array:
    return np.asarray((moves.card * 16 + moves.value) * 2 + (moves.table_cards != 0))


@dataclass(frozen=True, eq=False)
class LuckModel:
    """The sketch's weights for some rules. A deal's value is the mean of its playouts by them."""

    rules: Rules
    first: Array
    """The first layer: inputs, and then the bias, × hidden units."""
    styles: Array
    """Styles × hidden units. The first serves for a player of whom nothing is known."""
    about: dict[str, Any] = field(default_factory=dict)

    def log_chances(self, turns: Turns) -> Array:
        """Games × moves × styles."""
        hidden = np.maximum(turns.inputs @ self.first[:-1] + self.first[-1], 0)
        scores = np.where(turns.is_move[..., None], hidden @ self.styles.T, -np.inf)
        scores -= scores.max(axis=1, keepdims=True)
        return np.asarray(scores - np.log(np.exp(scores).sum(axis=1, keepdims=True)))

    def save(self, path: PathLike) -> None:
        header = {"format": FORMAT, "version": FORMAT_VERSION, "rules": self.rules.to_dict()}
        arrays = {"first": self.first, "styles": self.styles}
        write_file(path, with_header(arrays, header | {"about": self.about}))

    @classmethod
    def load(cls, path: PathLike) -> "LuckModel":
        try:
            file = read_file(path)
            rules = Rules.from_dict(file.header["rules"])
            return cls(rules, file.arrays["first"], file.arrays["styles"], file.header["about"])
        except DAMAGE as error:
            raise CasinoError(f"{error}: install casino-env again") from error


@functools.cache
def _shipped() -> tuple[LuckModel, ...]:
    return tuple(map(LuckModel.load, sorted(WEIGHTS.glob("*.safetensors"))))


def model_for(rules: Rules) -> LuckModel | None:
    """The shipped function that fits some rules, if one does."""
    for model in () if rules._is_beyond_casino else _shipped():
        if all(getattr(model.rules, name) == getattr(rules, name) for name in _ESSENTIAL):
            return model
    return None


def require_model(rules: Rules) -> LuckModel:
    if (model := model_for(rules)) is None:
        raise CasinoError(
            f"no function measures luck under {rules}: there is one for two players with the"
            " cards, hands and values of finnish, classic or standard"
        )
    return model
