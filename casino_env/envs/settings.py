"""The arguments that every environment takes."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from casino_env.encoding import Encoding, Layout
from casino_env.engine.encoding.fields import REWARDS, SPEC
from casino_env.engine.game.rule_table import rule_table
from casino_env.engine.game.state import NOBODY
from casino_env.engine.packing import structs_from
from casino_env.envs.libraries import RulesStamp
from casino_env.errors import CasinoError
from casino_env.game import Game
from casino_env.position import Position
from casino_env.rules import Rules
from casino_env.rules.fields import MAX_TOTAL
from casino_env.rules.rules import check_rules, most_dealer_sweeps, round_points
from casino_env.support.checks import Array, integer, one_of, shown, unknown


@dataclass(frozen=True)
class Settings:
    """An environment's checked arguments."""

    encoding: Encoding
    episode: str
    reward: str
    illegal: str | None
    """``None`` lets an illegal action forfeit, but not episode after episode."""
    max_rounds: int
    seat: int = NOBODY
    dtype: str = "int8"

    @classmethod
    def of(
        cls,
        rules: Rules | str = "finnish",
        *,
        actions: Any = "steps",
        episode: str = "match",
        reward: str = "win",
        illegal: str | None = None,
        max_rounds: int = 50,
        menu_size: int = 32,
        lookahead: bool = True,
        version: int = 0,
        dtype: Any = "int8",
        history: Any = None,
        layout: Any = "own",
        **switches: Any,
    ) -> "Settings":
        known = [field.name for field in dataclasses.fields(Rules)]
        if strangers := switches.keys() - known:
            arguments = cls.of.__kwdefaults__ or {}
            raise unknown("argument or switch", min(strangers), [*arguments, *known])
        rules = check_rules(rules, **switches)
        if one_of("episode", episode, ("match", "round")) == "round":
            if switches.get("rounds", 1) != 1:
                raise CasinoError('episode="round" plays one round: for more rounds, leave it out')
            rules = _one_round_of(rules)
        encoding = Encoding(
            rules,
            actions,
            menu_size=menu_size,
            lookahead=lookahead,
            version=version,
            history=history,
            layout=layout,
        )
        if actions == "steps":
            for name in ("menu_size", "lookahead"):
                if getattr(encoding, name) != getattr(Encoding, name):
                    raise CasinoError(f'{name} is for actions="menu": add that, or leave it out')
        if illegal is not None:
            one_of("way to handle an illegal action", illegal, ("forfeit", "raise"))
        return cls(
            _shared(encoding),
            episode,
            one_of("reward", reward, REWARDS),
            illegal,
            integer("max_rounds", max_rounds, 1, MAX_TOTAL),
            dtype=_dtype_name(dtype),
        )

    @property
    def rules(self) -> Rules:
        return self.encoding.rules

    def for_seat(self, seat: int | None) -> "Settings":
        """With a single agent's seat fixed, unless it is ``None``."""
        if seat is None:
            return self
        return dataclasses.replace(self, seat=integer("seat", seat, 0, self.rules.players - 1))

    def differences(self, other: "Settings", but_for: str) -> str:
        """The arguments in which two differ, for an error. Empty if they differ in none."""
        own = vars(self) | self.encoding.arguments()
        others = vars(other) | other.encoding.arguments()
        names = [name for name in own if name not in ("encoding", but_for)]
        return ", ".join(
            f"{name} ({others[name]} and {own[name]})"
            for name in names
            if own[name] != others[name]
        )

    def check_start(self, position: Position) -> None:
        """Refuse a game, or a view of one, that no episode of these settings can begin from."""
        rules = _one_round_of(position.rules) if self.episode == "round" else position.rules
        if rules is not self.rules and rules != self.rules:
            raise CasinoError(
                f"the game is {position.rules}, but this environment plays {self.rules}"
            )
        if position.is_over:
            raise CasinoError("the game is over, so no episode can begin from it")

    def adopted(self, given: object) -> Game:
        """A copy of a user's game, for an episode to begin from."""
        if not isinstance(given, Game):
            raise CasinoError(f'options["game"] must be a Game, not {shown(given)}')
        self.check_start(given)
        game = given.copy()
        game._rules = self.rules
        game._rule_tables = rule_table(self.rules)
        return game

    def cast(self, observations: Array) -> Array:
        """What the kernels wrote, in the environment's ``dtype``."""
        return observations if self.dtype == "int8" else observations.astype(self.dtype)

    def observation_space(self) -> spaces.Box:
        """A new space. Its ``casino_rules`` tell which game a model saved with it has learned."""
        space = spaces.Box(0, self.cast(self.encoding.layout.high), dtype=np.dtype(self.dtype).type)
        vars(space)["casino_rules"] = self.rules.to_dict()
        vars(space)["casino_stamp"] = RulesStamp()
        return space

    def state_space(self) -> spaces.Box:
        high = self.cast(self.encoding.state_layout.high)
        return spaces.Box(0, high, dtype=np.dtype(self.dtype).type)

    def specs(self) -> Array:
        """The struct that kernels read."""
        rules = self.rules
        specs = structs_from(self.encoding._specs.tobytes(), SPEC)
        specs["reward"] = REWARDS.index(self.reward)
        specs["max_rounds"] = self.max_rounds
        specs["random_leader"] = self.episode == "round"
        specs["learner"] = self.seat
        most_sweeps = len(rules.deck) // 2 + most_dealer_sweeps(rules)  # each takes two cards
        specs["round_bound"] = round_points(rules) + rules.sweep_points * most_sweeps
        return specs


@functools.lru_cache(maxsize=64)
def _one_round_of(rules: Rules) -> Rules:
    return rules.replace(rounds=1)


# An encoding works out its layout once, so searches that make States for every move share it.
_shared = functools.lru_cache(maxsize=64)(lambda encoding: encoding)


def _dtype_name(dtype: Any) -> str:
    name = np.dtype(dtype).name if isinstance(dtype, type | np.dtype) else dtype
    return one_of("dtype", name, ("int8", "float32"))


class Configured:
    """What every environment tells of its arguments."""

    _settings: Settings

    @property
    def rules(self) -> Rules:
        """The rules played."""
        return self._settings.rules

    @property
    def encoding(self) -> Encoding:
        """The observations and actions."""
        return self._settings.encoding

    @property
    def layout(self) -> Layout:
        """The names of an observation's slices."""
        return self._settings.encoding.layout
