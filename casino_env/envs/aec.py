"""The PettingZoo environment."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from casino_env.engine.encoding.episode import TERMINATED, TRUNCATED
from casino_env.envs.episode import Episode, PlaysEpisode
from casino_env.envs.guards import reset_options
from casino_env.envs.settings import Settings
from casino_env.errors import CasinoError, ResetNeeded
from casino_env.render.modes import RENDER_MODES, check_mode, render, shows_all
from casino_env.rules import Rules
from casino_env.support.checks import unknown

_MOST_IDLE_TURNS = 1000


class CasinoAECEnv(PlaysEpisode, AECEnv):  # type: ignore[misc]
    """Casino for all seats. It makes the checks of PettingZoo's wrappers itself, so needs none.

    It takes the ``rules`` and the other ``arguments`` of :func:`casino_env.env`. A loop over
    ``agent_iter()`` that does not call ``step`` gets a warning, and an error after 1,000 turns.
    Behind a wrapper the loop is the wrapper's, so put ``OrderEnforcingWrapper`` outermost for that
    check. If a wrapper sets an agent's ``truncations`` or ``terminations``, the episode ends for
    all at that agent's turn.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        "name": "casino_v0",
        "render_modes": list(RENDER_MODES),
        "render_fps": 2,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        rules: Rules | str = "finnish",
        *,
        render_mode: str | None = None,
        render_hands: str = "all",
        **arguments: Any,
    ) -> None:
        self._settings = Settings.of(rules, **arguments)
        self._episode = Episode(self._settings)
        self.render_mode = check_mode(render_mode)
        self._shows_all = shows_all(render_hands, render_mode, default="all")
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        encoding = self.encoding
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=self._settings.observation_space(),
                action_mask=spaces.Box(0, 1, (encoding.action_count,), np.int8),
            )
            for agent in self.possible_agents
        }
        self.action_spaces = {agent: encoding.action_space() for agent in self.possible_agents}
        self.state_space = self._settings.state_space()
        self.agents: list[str] = []
        self._rewards_shown = False
        self._idle_turns = 0  # given by agent_iter since the last step

    def _seat_of(self, agent: str) -> int:
        try:
            return self._seats[agent]
        except (KeyError, TypeError):
            raise unknown("agent", agent, self.possible_agents) from None

    def observation_space(self, agent: str) -> spaces.Dict:
        """An agent's dict of the flat ``observation`` and the ``action_mask``."""
        return self.observation_spaces[self.possible_agents[self._seat_of(agent)]]

    def action_space(self, agent: str) -> "spaces.Discrete[Any]":
        """An agent's actions, most of which are masked at any time."""
        return self.action_spaces[self.possible_agents[self._seat_of(agent)]]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Deal a new game, or begin from a copy of ``options["game"]``.

        A ``seed`` deals the decks of ``Game(rules, seed)``, and later resets follow from it.
        """
        self._episode.reset(seed, reset_options(options, ["game"]).get("game"))
        self._idle_turns = 0
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self.agent_selection = self.possible_agents[self._episode.to_move]
        self._skip_agent_selection = None
        self._rewards_shown = False

    def observe(self, agent: str) -> dict[str, Any]:
        """What an agent knows. Unless it is to move, its mask is empty."""
        observation, mask = self._episode.observe(self._seat_of(agent))
        return {"observation": observation, "action_mask": mask}

    def last(self, observe: bool = True) -> Any:
        """The selected agent's observation, reward since it acted, flags and info.

        Without ``observe``, the observation is ``None``.
        """
        if not self.agents:
            self._refuse_without_episode()
        agent = self.agent_selection
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        """The agent to step next, until all have left or ``max_iter`` have been given."""
        self.game  # noqa: B018 - raises before the first reset
        self._idle_turns = 0
        return self._agents_in_turn(max_iter)

    def _agents_in_turn(self, limit: int) -> Iterator[str]:
        while self.agents and limit > 0:
            if self._idle_turns:
                self._warn_of_missing_step()
            limit -= 1
            self._idle_turns += 1
            yield self.agent_selection

    def _warn_of_missing_step(self) -> None:
        """A loop may go round again to ask for another action, but not for ever."""
        message = "a loop over agent_iter() must call step(), or the same agent comes again"
        if self._idle_turns >= _MOST_IDLE_TURNS:
            raise CasinoError(f"{message}: it has done so {self._idle_turns:,} times")
        if self._idle_turns == 1:
            warnings.warn(message, stacklevel=3)

    def _refuse_without_episode(self) -> None:
        self.game  # noqa: B018 - raises before the first reset
        raise ResetNeeded("the episode has ended: call reset() to begin another")

    def step(self, action: Any) -> None:
        """Take the selected agent's action. After the end, each steps with ``None``."""
        episode = self._episode
        self._idle_turns = 0
        if episode.ended or not self.agents:
            self._leave(action)
            return
        agent = self.agent_selection
        if self.truncations[agent] or self.terminations[agent]:  # as a wrapper may have set them
            self._leave(action)
            return
        moved = episode.step(action)
        self._cumulative_rewards[agent] = 0.0
        if episode.is_paid or self._rewards_shown:
            self._rewards_shown = episode.is_paid
            self.rewards = dict(zip(self.agents, episode.rewards.tolist(), strict=True))
            self._accumulate_rewards()
            episode.rewards.fill(0.0)
        if moved:
            self.agent_selection = self.possible_agents[episode.to_move]
            if episode.ended:
                flags = self.terminations if episode.ended == TERMINATED else self.truncations
                flags.update(dict.fromkeys(self.agents, True))
            if self.render_mode == "human":
                self.render()

    def _leave(self, action: Any) -> None:
        if not self.agents:
            self._refuse_without_episode()
        if action is not None:
            raise ResetNeeded("the episode has ended: step each agent with None, or call reset()")
        if not self._episode.ended:  # the game cannot go on with an empty seat
            self._episode.ended = TRUNCATED
            for agent in self.agents:
                self.truncations[agent] |= not self.terminations[agent]
        self._was_dead_step(None)

    def render(self) -> Any:
        """The game with all hands face up, or the mover's own, in the form of ``render_mode``."""
        game = self.game
        return render(game if self._shows_all else game.view(game.to_move), self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""


def env(
    rules: Rules | str = "finnish",
    *,
    actions: str = "steps",
    episode: str = "match",
    reward: str = "win",
    illegal: str | None = None,
    max_rounds: int = 50,
    menu_size: int = 32,
    lookahead: bool = True,
    render_mode: str | None = None,
    render_hands: str = "all",
    version: int = 0,
    dtype: Any = "int8",
    history: str | None = None,
    **switches: Any,
) -> CasinoAECEnv:
    """A PettingZoo AEC environment. All the other environments take these arguments too.

    An argument that would do nothing raises ``CasinoError``, such as ``menu_size`` under ``steps``.
    So does a reset option that is another environment's, a misspelling of one, or an argument's
    name. Any other option may be meant for a wrapper, and gets a warning.

    :param rules: A preset's name, a ``Rules``, or the path of a TOML file of rules.
    :param actions: ``steps``, in which an action is a part of a move, or ``menu``, in which it is a
        whole move from a list.
    :param episode: A ``match``, or one ``round`` whose leader is drawn at random.
    :param reward: ``win`` pays at the end. ``points`` pays a side's points as they are won, and
        ``margin`` those less the other sides' mean.
    :param illegal: What an action outside the mask does: ``raise`` or ``forfeit``. By default it
        forfeits with a warning, but raises once a game has forfeited four episodes in a row.
    :param max_rounds: A match is truncated so many rounds after the reset.
    :param menu_size: The most moves on a ``menu``, up to 1,024.
    :param lookahead: Whether a menu's rows say what each move leaves open.
    :param render_mode: ``ansi``, ``human`` or ``rgb_array``. ``BatchEnv`` does not render.
    :param render_hands: Whose cards show: ``all``, or the ``own`` of the mover or the learner,
        which is the default under Gymnasium.
    :param version: Pins the observations, actions, rewards and seeding. Only 0 exists.
    :param dtype: That of the observations: ``int8``, or ``float32``, which is the default under
        Gymnasium and Stable-Baselines3. Both hold the same values. ``int8`` is quicker and a
        quarter of the size, but cannot hold normalised values.
    :param history: ``deal`` or ``round`` adds the moves made so far to the observations.
    :param switches: Any field of ``Rules``, such as ``players=4``. Also ``layout="family"``, which
        gives observations and actions of one size under all rules.
    """
    return CasinoAECEnv(
        rules,
        actions=actions,
        episode=episode,
        reward=reward,
        illegal=illegal,
        max_rounds=max_rounds,
        menu_size=menu_size,
        lookahead=lookahead,
        render_mode=render_mode,
        render_hands=render_hands,
        version=version,
        dtype=dtype,
        history=history,
        **switches,
    )
