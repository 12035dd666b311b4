"""The game and its states, as OpenSpiel asks for them."""

import functools
import random
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyspiel

from casino_env.cards import Card, from_bits
from casino_env.encoding import Encoding
from casino_env.engine.packing import unpack
from casino_env.envs.open_spiel.nodes import Moved, Node, stack_stock, step_text
from casino_env.envs.open_spiel.observers import (
    InformationStateObserver,
    PartObserver,
    PresentObserver,
    most_moves,
)
from casino_env.envs.open_spiel.resampling import resample
from casino_env.errors import CasinoError
from casino_env.game import Game, View
from casino_env.moves import Move, MoveLike
from casino_env.position import Past
from casino_env.rules import Rules
from casino_env.rules.rules import check_rules, most_dealer_sweeps, round_points
from casino_env.support.checks import integer, one_of, shown

# 0 players stands for as many as the preset has.
DEFAULTS: dict[str, Any] = {"preset": "finnish", "players": 0, "rounds": 1, "switches": "none"}
MAX_ROUNDS = 100

_WORDS = {"true": True, "false": False, "none": None}
_TYPE = pyspiel.GameType(
    short_name="python_casino",
    long_name="Python Casino",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    min_num_players=2,
    max_num_players=4,
    provides_information_state_string=True,
    provides_information_state_tensor=True,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=DEFAULTS,
)
_CHANCE = int(pyspiel.PlayerId.CHANCE)
_TERMINAL = int(pyspiel.PlayerId.TERMINAL)
_HANDS_SHOWN = {
    pyspiel.PrivateInfoType.NONE: "none",
    pyspiel.PrivateInfoType.SINGLE_PLAYER: "own",
    pyspiel.PrivateInfoType.ALL_PLAYERS: "all",
}


def rules_from(parameters: Mapping[str, Any]) -> Rules:
    """Read the parameters. ``switches`` is like ``free_trail:false;card_points.TD:3``."""
    switches: dict[str, Any] = {
        "players": parameters["players"] or Rules.preset(parameters["preset"]).players,
        "rounds": integer("rounds", parameters["rounds"], 1, MAX_ROUNDS),
    }
    written = str(parameters["switches"])
    pairs = [] if written in ("", "none") else written.split(";")
    for pair in pairs:
        key, colon, text = (part.strip() for part in pair.partition(":"))
        if not key or not colon:
            raise CasinoError(f"cannot read the switch {shown(pair)}: write name:value;name:value")
        name, dot, card = key.partition(".")
        among = switches.setdefault(name, {}) if dot else switches
        entry = card if dot else name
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


def _most_points(rules: Rules) -> float:
    """No side scores more in a game."""
    a_round = round_points(rules) + rules.sweep_points * most_dealer_sweeps(rules)
    return float((rules.rounds or 1) * a_round + rules.sweep_points * most_moves(rules))


class CasinoGame(pyspiel.Game):  # type: ignore[misc]
    """``python_casino``. Seat 0 leads, actions are ``steps``, and returns are margins."""

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        params = DEFAULTS | dict(params or {})
        for name in params:
            one_of("parameter", name, DEFAULTS)
        rules = rules_from(params)
        params["players"] = rules.players
        encoding = Encoding(rules)
        # A move takes a card, a value and a finish at most, and leaves one item to be added later.
        longest = 4 * most_moves(rules) + params["rounds"] * rules.table_size
        info = pyspiel.GameInfo(
            num_distinct_actions=encoding.action_count,
            max_chance_outcomes=52,
            num_players=rules.players,
            min_utility=-_most_points(rules),
            max_utility=_most_points(rules),
            utility_sum=0.0,
            max_game_length=longest,
        )
        super().__init__(_TYPE, info, params)
        self.rules = rules
        self._encoding = encoding
        self._first = Node.first(rules)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.get_parameters(),)

    def new_initial_state(self) -> "CasinoState":
        """The state before any card is dealt."""
        return CasinoState(self, self._first)

    def max_chance_nodes_in_history(self) -> int:
        return (self.rules.rounds or 1) * len(self.rules.deck)

    def make_py_observer(
        self, iig_obs_type: Any = None, params: Any = None
    ) -> PresentObserver | InformationStateObserver | PartObserver:
        """What one seat sees, with perfect recall or without. Other kinds give only strings."""
        if isinstance(iig_obs_type, Mapping):  # without a type, OpenSpiel passes the params first
            params = params or iig_obs_type
        if params:
            raise CasinoError(f"observers take no parameters, not {shown(params)}")
        if not isinstance(iig_obs_type, pyspiel.IIGObservationType):
            return PresentObserver(self.rules)
        hands = _HANDS_SHOWN[iig_obs_type.private_info]
        if hands != "own" or not iig_obs_type.public_info:
            return PartObserver(iig_obs_type.public_info, hands, iig_obs_type.perfect_recall)
        if iig_obs_type.perfect_recall:
            return InformationStateObserver(self.rules)
        return PresentObserver(self.rules)


class CasinoState(pyspiel.State):  # type: ignore[misc]
    """A state of ``python_casino``. A chance action is a card, and a hand comes lowest first."""

    def __init__(self, game: CasinoGame, node: Node) -> None:
        super().__init__(game)
        self._node = node

    def current_player(self) -> int:
        node = self._node
        if node.seat is not None:
            return node.seat
        return _CHANCE if node.due else _TERMINAL

    def is_terminal(self) -> bool:
        return self._node.seat is None and not self._node.due

    def _legal_actions(self, player: int) -> list[int]:
        return self._node.actions().copy()

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return self._node.chances()

    def _apply_action(self, action: int) -> None:
        self._node = self._node.child(action)

    def _action_to_string(self, player: int, action: int) -> str:
        if player == _CHANCE:
            return f"deal {Card(action)}"
        last = self.get_game().num_distinct_actions() - 1
        return step_text(integer("an action", action, 0, last))

    def returns(self) -> list[float]:
        """By seat, its side's margin, negated under ``lowest_wins``. Zeros before the end."""
        node = self._node
        return node.margins(node.game) if self.is_terminal() else [0.0] * node.game.rules.players

    def __str__(self) -> str:
        return "\n".join([str(self._node.game), *map(step_text, self._node.steps)])

    def _node_for(self, player: int) -> Node:
        if not 0 <= player < self._node.game.rules.players:
            raise CasinoError(f"there is no seat {player} at this table")
        return self._node

    def resample_from_infostate(
        self, player_id: int, probability_sampler: Callable[[], float]
    ) -> "CasinoState":
        """A state with a legal history that the seat cannot tell from this one.

        Between deals, all hidden hands that allow the moves made are as likely.
        """
        rng = random.Random(probability_sampler())
        first, history = resample(self._node_for(player_id), player_id, rng)
        state = CasinoState(self.get_game(), first)
        for action in history:
            state.apply_action(action)
        return state

    def _settled_game(self) -> Game:
        if self._node.due:
            raise CasinoError("cards are being dealt: apply a chance outcome first")
        return self._node.game

    def view(self, seat: int | None = None) -> View:
        """What a seat knows, the mover unless named. An unfinished move is no part of it."""
        game = self._settled_game()
        return game.view(game.to_move if seat is None else seat)

    def to_game(self, rng: np.random.Generator | int | None = None) -> Game:
        """The position as a ``Game``, before any unfinished move, with its deck shuffled."""
        game = self._settled_game().copy()
        if not isinstance(rng, np.random.Generator):
            rng = np.random.default_rng(None if rng is None else integer("seed", rng, 0))
        stack_stock(game, rng.permutation(from_bits(game._number("stock"))))
        game._states["seed"] = rng.integers(2**63)
        game._dealt_from_start = False
        return game

    def actions_for(self, move: MoveLike) -> list[int]:
        """The actions that make a legal move, from as far as it has got."""
        game = self._settled_game()
        encoding = self.get_game()._encoding
        code = game._checked(move)
        actions: list[int] = encoding._actions_to(
            game._rule_tables, self._node.drafts(), game._states, code
        )
        return actions

    def play(self, move: MoveLike) -> None:
        """Apply all the actions of a legal move."""
        for action in self.actions_for(move):
            self.apply_action(action)

    @property
    def steps(self) -> tuple[int, ...]:
        """The actions of the unfinished move. Empty at the start of a turn."""
        return self._node.steps

    @property
    def moves(self) -> tuple[Move, ...]:
        """The moves finished since the first state."""
        return tuple(unpack(event.move) for event in self._node.events if isinstance(event, Moved))


pyspiel.register_game(_TYPE, CasinoGame)


@functools.lru_cache(maxsize=32)
def _game_of(rules: Rules) -> CasinoGame:
    return CasinoGame(parameters_of(rules))


def load_game(rules: Rules | str = "finnish") -> CasinoGame:
    """The OpenSpiel game of a preset or of any rules: one round, unless they set ``rounds``."""
    return _game_of(check_rules(rules))


def state_from_game(game: Game) -> CasinoState:
    """A state that plays out a game's current round. For a view, pass ``view.sample_game()``.

    The deck's order is forgotten. History, recall and returns all count from this position.
    """
    if not isinstance(game, Game):
        raise CasinoError(f"expected a Game, as from view.sample_game(), not {shown(game)}")
    if game.is_over:
        raise CasinoError("the game is over, so it has no round to play out")
    spiel_game = load_game(game.rules.replace(rounds=1))
    past = Past([], [], []) if game._past.rounds else game._past.copy()
    origin = Game._of(spiel_game.rules, game.copy()._states, past)
    for field in ("finished", "seed", "deck"):
        origin._states[field] = 0
    stack_stock(origin, from_bits(origin._number("stock")))
    return CasinoState(spiel_game, Node.at(origin))
