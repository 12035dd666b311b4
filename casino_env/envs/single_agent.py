"""The Gymnasium environment: one seat against an opponent. Also its form with the mask observed."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from casino_env.engine.encoding.episode import TERMINATED, TRUNCATED
from casino_env.envs.episode import Episode, PlaysEpisode
from casino_env.envs.guards import reset_options
from casino_env.envs.libraries import meet_stable_baselines
from casino_env.envs.lineup import Lineup
from casino_env.envs.settings import Settings
from casino_env.errors import CasinoError, ResetNeeded
from casino_env.players.views import Views
from casino_env.render.modes import RENDER_MODES, check_mode, render, shows_all
from casino_env.rules import Rules
from casino_env.support.checks import Array, integer, shown

_THE_GAME = np.zeros(1, np.int64)  # its index, where code for many games asks for some


class CasinoEnv(PlaysEpisode, gymnasium.Env[Any, Any]):
    """One seat of a game whose other seats ``opponent`` plays, but for any ``partner``'s.

    It takes the arguments of :func:`casino_env.env`. The learner's seat is drawn for each episode,
    unless ``seat`` fixes it. ``info`` holds that ``seat`` and the ``action_mask``. ``opponent`` may
    be a pool, which maps agents to weights, and ``info["opponent"]`` says which was drawn.
    """

    metadata: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": 2}  # noqa: RUF012

    def __init__(
        self,
        rules: Rules | str = "finnish",
        *,
        opponent: Any = "greedy",
        partner: Any = None,
        seat: int | None = None,
        render_mode: str | None = None,
        render_hands: str = "own",
        dtype: Any = "float32",
        **arguments: Any,
    ) -> None:
        self._settings = Settings.of(rules, dtype=dtype, **arguments).for_seat(seat)
        self._episode = Episode(self._settings)
        self._lineup = Lineup(1, self.encoding, opponent, partner)
        self._seat = 0
        self._mask: NDArray[np.int8] | None = None
        self.render_mode = check_mode(render_mode)
        self._shows_all = shows_all(render_hands, render_mode, default="own")
        self.observation_space = self._settings.observation_space()
        self.action_space = self.encoding.action_space()
        self.state_space = self._settings.state_space()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Deal from ``seed``, or copy ``options["game"]``, and play on to the learner's turn."""
        episode = self._episode
        meet_stable_baselines()
        episode.reset(seed, reset_options(options, ["game"]).get("game"))
        super().reset(seed=None if seed is None else integer("seed", seed, 0))
        self._seat = episode.learner
        if self._settings.seat < 0 and not episode.game.hand_sizes[self._seat]:
            self._seat = episode.to_move  # in a given game, the seat drawn might never move
        self._lineup.begin(_THE_GAME, episode.opponent_seeds)
        self._lineup.reseed(int(episode.opponent_seeds[0]) % 2**64)
        return self._play_on()

    def set_opponents(self, opponent: Any) -> None:
        """Replace the opponent, or the pool, from the next episode on."""
        self._lineup.set_opponents(opponent)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Take an action. The reward is all that the learner is paid until it acts again."""
        episode = self._episode
        if episode.to_move != self._seat and not episode.ended:
            raise ResetNeeded("the opponent failed to move: call reset() to begin again")
        episode.step(action)
        observation, info = self._play_on()
        reward = float(episode.rewards[self._seat])
        episode.rewards.fill(0.0)
        return observation, reward, episode.ended == TERMINATED, episode.ended == TRUNCATED, info

    def _play_on(self) -> tuple[Array, dict[str, Any]]:
        episode = self._episode
        while episode.to_move != self._seat and not episode.ended:
            views = Views.of_view(episode.game.view(episode.to_move))
            is_partner = (episode.to_move - self._seat) % self.rules.sides == 0
            episode.play(int(self._lineup.player(0, is_partner).choose(views, _THE_GAME)[0]))
        if self.render_mode == "human":
            self.render()
        observation, mask = episode.observe(self._seat)
        self._mask = mask.copy()
        drawn = {"opponent": int(self._lineup.places[0])} if self._lineup.is_pool else {}
        return observation, {"action_mask": mask, "seat": self._seat} | drawn

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions are legal, as sb3-contrib asks for them."""
        if self._mask is None:
            raise ResetNeeded("there is no game yet: call reset() first")
        return self._mask.astype(np.bool_)

    def render(self) -> Any:
        """What the learner sees, or all hands, in the form of ``render_mode``."""
        game = self.game
        return render(game if self._shows_all else game.view(self._seat), self.render_mode)


class MaskInObservation(
    gymnasium.ObservationWrapper[Any, Any, Any], gymnasium.utils.RecordConstructorArgs
):
    """Wraps ``env`` to observe a dict, whose keys are named by ``observation`` and ``mask``.

    Tianshou reads ``obs`` and ``mask``. The mask has the observation's dtype, so that wrappers may
    normalise the whole dict.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        observation: str = "observation",
        mask: str = "action_mask",
    ) -> None:
        game = getattr(env, "unwrapped", None)
        if not isinstance(game, CasinoEnv):
            raise CasinoError(f"expected a Casino environment of gymnasium.make, not {shown(env)}")
        if observation == mask:
            raise CasinoError(f"the observation and the mask cannot both be {shown(mask)}")
        gymnasium.utils.RecordConstructorArgs.__init__(self, observation=observation, mask=mask)
        gymnasium.ObservationWrapper.__init__(self, env)
        self._game = game
        self._keys = (observation, mask)
        self._dtype = np.dtype(game.observation_space.dtype)
        masks = spaces.Box(0, 1, (game.encoding.action_count,), self._dtype.type)
        self.observation_space = spaces.Dict({observation: env.observation_space, mask: masks})

    def observation(self, observation: Any) -> dict[str, Any]:
        """The dict that holds a flat observation and the present mask."""
        mask = self._game.action_masks().astype(self._dtype)
        return dict(zip(self._keys, (observation, mask), strict=True))
