"""How much of a result the cards gave: the function that values a deal, and its use on games."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from casino_agents.networks import ShippedAgent, shipped
from casino_agents.networks.storage import DAMAGE, read_file, with_header
from casino_agents.search.kernels.luck import deal_lucks
from casino_agents.search.kernels.rollout_policy import describe_moves
from casino_agents.search.kernels.value_network import value_network_weights
from casino_env import CasinoError, Moves, Record, Rules, States
from casino_env.support.checks import Array
from casino_env.support.files import PathLike, write_file

FORMAT = "casino-luck"
FORMAT_VERSION = 1
WEIGHTS = shipped.WEIGHTS / "luck"
# Other switches only make the function less apt. With these changed, it would add noise.
_ESSENTIAL = (
    *("players", "deck", "hand_size", "table_size", "building"),
    *("hand_values", "table_values", "card_points"),
)

_PLAYOUTS = 12  # of the real hands
_PAIRS = 12  # of other hands, each played out both ways round
_TRUST = 0.9  # a point of luck in the playouts brings about so much in real play
_SLIP = 1e-3  # no style is held to rule a move out
_HEAD_START = 2.0  # the log-likelihood by which another style must beat the first


class Turns(NamedTuple):
    """The moves that the rollout policy weighs in some games, padded to one length."""

    moves: Array
    """Games × moves, packed."""
    inputs: Array
    """Games × moves × the policy's inputs."""
    is_move: Array
    """Games × moves: false for the padding."""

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
    """A number that is equal for moves of the same card, verb and value."""
    return np.asarray((moves.card * 16 + moves.value) * 2 + (moves.table_cards != 0))


@dataclass(frozen=True, eq=False)
class LuckModel:
    """The rollout policy for some rules. A deal's value is the mean of its playouts."""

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
    if rules.is_beyond_casino:
        return None
    for model in _shipped():
        if all(getattr(model.rules, name) == getattr(rules, name) for name in _ESSENTIAL):
            return model
    return None


def require_model(rules: Rules) -> LuckModel:
    model = model_for(rules)
    if model is None:
        raise CasinoError(
            f"no function measures luck under {rules}: there is one for two players with the"
            " cards, hands and values of finnish, classic or standard, and no switch"
            " of the wider family"
        )
    return model


def measure_luck(
    model: LuckModel, states: States, plies: Iterable[Moves], players: Array, *, first_deals: bool
) -> Array:
    """Side 0's luck in points: games × the rounds played. It plays the ``plies`` in the ``states``.

    Each ply has a move for every game that goes on, so the games are dealt in step. ``players``
    numbers the player in each game and seat. A player is imitated in the style that best fits its
    moves of earlier deals, which say nothing of the coming hands.

    Without ``first_deals``, each round's first deal is left out: in duplicate play it cancels.
    """
    value_weights = value_network_weights(ShippedAgent().network_for(model.rules))
    fits = np.zeros((players.max() + 1, len(model.styles)))
    fits[:, 0] = _HEAD_START
    rules = states.rules
    lucks = []
    round_length = len(rules.deck) - rules.table_size
    deal_length = 2 * rules.hand_size
    for ply, moves in enumerate(plies):
        going = np.flatnonzero(moves.made)
        played = ply % round_length
        if played == 0:
            lucks.append(np.zeros(len(states)))
        current = states if len(going) == len(states) else states[going]
        if played % deal_length == 0 and (played or first_deals):
            styles = model.styles[fits.argmax(axis=1)[players[going]]]
            lucks[-1][going] += deal_lucks(
                current, model.first, styles, value_weights, _PLAYOUTS, _PAIRS
            )
        if played % deal_length < deal_length - 2:  # a last card leaves little choice
            np.add.at(fits, players[going, current.seat], _fit(model, current, moves[going]))
        states.make(moves)
    return _TRUST * np.column_stack(lucks)


def _fit(model: LuckModel, states: States, moves: Moves) -> Array:
    """The log-likelihood of each game's move in each style. It is 0 for an unlisted move."""
    turns = Turns.of(states)
    places = turns.places(moves)
    chances = np.exp(model.log_chances(turns)[np.arange(len(places)), places])
    return np.where(places[:, None] >= 0, np.log(chances + _SLIP), 0.0)


def luck_of(record: Record) -> list[float]:
    """The points by which seat 0's cards were better than seat 1's, in each finished round."""
    model = require_model(record.rules)
    game = record.game
    if not game.rounds:
        return []
    states = States.from_games(record.start(), max_rounds=len(game.rounds) + 1)
    plies = (Moves.of([move]) for move in game.history)
    lucks = measure_luck(model, states, plies, np.array([[0, 1]]), first_deals=True)
    return lucks[0, : len(game.rounds)].tolist()  # type: ignore[no-any-return]
