"""Refusals of uses of an environment that would run, but give wrong results."""

import dataclasses
import difflib
import inspect
import warnings
from collections.abc import Collection
from typing import Any

import numpy as np

from casino_env.encoding.encoding import ActionRefused
from casino_env.envs.games import Games
from casino_env.envs.libraries import running_calls
from casino_env.envs.settings import Settings
from casino_env.errors import CasinoError, IllegalMove
from casino_env.rules import Rules
from casino_env.support.checks import Array, shown

FORFEITS_IN_A_ROW = 4
"""How many episodes running a game may forfeit by default. The next illegal action raises."""

_MASK_ADVICE = (
    'Choose among the actions of the mask, or pass illegal="forfeit" if forfeits are meant.'
    " In Stable-Baselines3, use sb3-contrib's MaskablePPO, MaskableEvalCallback and"
    " evaluate_policy, since the plain ones do not read the mask"
)
_AFTER_FORFEITS = f", after {FORFEITS_IN_A_ROW} episodes in a row were forfeited. {_MASK_ADVICE}"
# Gymnasium, Stable-Baselines3, PettingZoo and TorchRL try random actions in these functions.
_CHECKERS = {"check_env", "api_test", "check_env_specs", "auto_register_info_dict"}

_RESET_OPTIONS = ("game", "states", "reset_mask")
_ARGUMENTS = {
    *("rules", "opponent", "partner", "seat", "seed"),
    *inspect.signature(Settings.of).parameters,
    *(field.name for field in dataclasses.fields(Rules)),
}
_API_TESTS_OPTION = "options"  # PettingZoo's api_test passes it to every environment


class MaskGuard:
    """Decides, game by game, whether an action outside the mask forfeits or raises."""

    def __init__(self, illegal: str | None, games: int) -> None:
        self._illegal = illegal
        self._streaks = np.zeros(games, np.int64)
        self.is_counting = False
        """Whether some game forfeited its last episode, so that ``note`` must see every ending."""

    def check_forfeit(self, problem: str) -> None:
        """Raise unless the only game may be forfeited. ``problem`` describes the action."""
        if self._illegal == "raise":
            raise IllegalMove(problem)
        if self._streaks[0] >= FORFEITS_IN_A_ROW:
            raise IllegalMove(f"{problem}{_AFTER_FORFEITS}")

    def checked(self, games: Games, actions: Any, running: Array | None = None) -> Array:
        """A batch's actions, safe for a kernel. Masks bind only the games that are ``running``."""
        checked = games.check(actions, running)
        if self.is_counting:
            bound = self._streaks >= FORFEITS_IN_A_ROW
            if running is not None:
                bound &= running
            try:
                games.settings.encoding._check_actions(checked, games.turns, bound)
            except ActionRefused as refusal:
                raise ActionRefused(refusal.problem + _AFTER_FORFEITS, refusal.game) from None
        return checked

    def note(self, ended: Array, forfeited: Array) -> None:
        """Count a step's endings. Both arrays have a flag for each game."""
        if self._illegal is not None:
            return
        if forfeited.any():
            if any(running_calls(_CHECKERS)):
                return
            if any(running_calls({"evaluate_policy"})):  # it may score a single episode a game
                raise IllegalMove(f"the evaluation would score a forfeit. {_MASK_ADVICE}")
            warnings.warn(
                f"An action outside the mask forfeits the episode. {_MASK_ADVICE}.", stacklevel=1
            )
        self._streaks[ended & ~forfeited] = 0
        self._streaks[forfeited] += 1
        self.is_counting = bool(self._streaks.any())


def reset_options(options: object, known: Collection[str]) -> dict[str, Any]:
    """A reset's options. Wrappers pass on their own, so one unlike any of ours is let through."""
    if options is None:
        return {}
    if not isinstance(options, dict):
        raise CasinoError(f"options must be a dict, not {shown(options)}")
    for name in options:
        if name in known or name == _API_TESTS_OPTION:
            continue
        problem = (
            f"this environment has no reset option {shown(name)},"
            f" only {' and '.join(map(repr, known))}"
        )
        if name == "states":
            raise CasinoError(f"{problem}: states.game(i) gives a game to begin from")
        if name in _ARGUMENTS:
            raise CasinoError(f"{problem}: give it as an argument")
        if difflib.get_close_matches(str(name).lower(), _RESET_OPTIONS, cutoff=0.8):
            raise CasinoError(problem)
        warnings.warn(f"{problem}, so it leaves that to its wrappers", stacklevel=3)
    return options
