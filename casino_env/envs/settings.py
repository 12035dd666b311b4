"""The arguments that every environment takes."""

import dataclasses
import warnings
from dataclasses import dataclass
from typing import Any

from casino_env._kernels.encoding.spec import REWARDS, SPEC
from casino_env._kernels.game.state import NOBODY, Array
from casino_env._model.packing import records_from
from casino_env._model.points import round_points
from casino_env._model.setup import check_rules
from casino_env._support.checks import integer, one_of, unknown
from casino_env.encoding import Encoding, Layout
from casino_env.rules import MAX_TOTAL, Rules

__all__: list[str] = []


@dataclass(frozen=True)
class Settings:
    """An environment's checked arguments."""

    encoding: Encoding
    episode: str
    reward: str
    illegal: str
    max_rounds: int
    seat: int = NOBODY

    @classmethod
    def of(
        cls,
        rules: Rules | str = "finnish",
        *,
        actions: Any = "steps",
        episode: str = "match",
        reward: str = "win",
        illegal: str = "forfeit",
        max_rounds: int = 50,
        menu_size: int = 32,
        lookahead: bool = True,
        version: int = 0,
        **switches: Any,
    ) -> "Settings":
        known = [field.name for field in dataclasses.fields(Rules)]
        for name in sorted(switches.keys() - known):
            raise unknown("argument or switch", name, [*cls.of.__kwdefaults__, *known])  # type: ignore[misc]
        if isinstance(rules, str):
            rules = Rules.preset(rules, **switches)
        else:
            rules = check_rules(rules).replace(**switches)
        if one_of("episode", episode, ("match", "round")) == "round":
            rules = rules.replace(rounds=1)
        return cls(
            Encoding(rules, actions, menu_size=menu_size, lookahead=lookahead, version=version),
            episode,
            one_of("reward", reward, REWARDS),
            one_of("way to handle an illegal action", illegal, ("forfeit", "raise")),
            integer("max_rounds", max_rounds, 1, MAX_TOTAL),
        )

    @property
    def rules(self) -> Rules:
        return self.encoding.rules

    def for_seat(self, seat: int | None) -> "Settings":
        """With a single agent's seat fixed, unless it is ``None``."""
        if seat is None:
            return self
        return dataclasses.replace(self, seat=integer("seat", seat, 0, self.rules.players - 1))

    def specs(self) -> Array:
        """The record that kernels read."""
        rules = self.rules
        specs = records_from(self.encoding._specs.tobytes(), SPEC)
        specs["reward"] = REWARDS.index(self.reward)
        specs["max_rounds"] = self.max_rounds
        specs["random_leader"] = self.episode == "round"
        specs["learner"] = self.seat
        most_sweeps = len(rules.deck) // 2  # a sweep takes at least two cards
        specs["round_bound"] = round_points(rules) + rules.sweep_points * most_sweeps
        return specs


def warn_of_forfeit(depth: int) -> None:
    """Tell the user, whose code is ``depth`` calls up, that an illegal action ended an episode."""
    warnings.warn(
        "An action outside the mask forfeits the episode."
        ' Choose among the legal actions, or pass illegal="raise" to stop here.',
        stacklevel=depth + 2,
    )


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
