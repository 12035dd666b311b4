"""The agent that is responded to, as a response needs it."""

from typing import Any

import numpy as np

from casino_agents.agent import ObservingAgent
from casino_agents.neural import ShippedAgent
from casino_env import Moves, Options, States
from casino_env._batch.agents import GreedyAgent, RandomAgent
from casino_env._batch.choosing import is_recurrent


class Rival:
    """An agent, and what its play may depend on."""

    def __init__(self, agent: Any) -> None:
        self.agent = agent
        self.questions = 0
        """In how many positions it has been asked for its move."""
        self.is_recurrent = is_recurrent(agent)
        self.forgets_deals = getattr(agent, "remembers", None) == "deal" and not self.is_recurrent
        """Whether a position between deals is played alike, however it came about."""
        self.ignores_order = type(agent) in (GreedyAgent, RandomAgent, ShippedAgent) or (
            isinstance(agent, ObservingAgent)
            and type(agent).choose is ObservingAgent.choose
            and not (agent.encoding.history or self.is_recurrent)
        )
        """Whether that holds within a deal too."""

    def options(self, states: States) -> Options:
        """The moves that it may make in each of some games in step."""
        if (hand := int(states.hands()[0, states.seat[0]])) & hand - 1:
            return self._ask(states)
        # A last card often has one legal move, and then there is no need to ask.
        legal = states.options()
        is_forced = legal.chances == 1
        if not len(open_games := np.unique(legal.games[~is_forced])):
            return legal
        asked = self._ask(states[open_games])
        games = np.concatenate([legal.games[is_forced], open_games[asked.games]])
        codes = np.concatenate([legal.moves.codes[is_forced], asked.moves.codes])
        chances = np.concatenate([legal.chances[is_forced], asked.chances])
        order = np.argsort(games, kind="stable")
        return Options(games[order], Moves(codes[order]), chances[order])

    def _ask(self, states: States) -> Options:
        self.questions += len(states)
        return states.options(self.agent)
