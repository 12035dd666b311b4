"""A lower bound on exploitability, from a response that searches against the agent itself."""

from collections.abc import Callable
from typing import Any

import numpy as np

from casino_agents.evaluation.blocks import Terms
from casino_agents.evaluation.duel import play_duel
from casino_agents.evaluation.entrants import Entrant
from casino_agents.evaluation.exploit_results import ExploitabilityBound
from casino_agents.search.luck.model import model_for
from casino_agents.search.responses.searched import QUESTIONS_A_ROUND, SearchedResponse
from casino_env import AgentError, CasinoError, Rules, States
from casino_env._batch.agents import GreedyAgent
from casino_env._batch.choosing import ChoiceFailed
from casino_env._batch.views import Views
from casino_env._support.arrays import Array
from casino_env._support.clock import working_clock

DEFAULT_ROUNDS = 400
_MOST_HOURS = 1.0  # that the agent may take to answer all the response's questions
_TIMED_BATCHES = (1, 4, 32, 256, 256)
_TIMING_SECONDS = 0.2
_COUNTED_DEALS = 2


def searched_bound(
    agent: Any,
    rules: Rules,
    seed: int,
    workers: int | None,
    allow_pickle: bool,
    progress: Callable[[int, int], None] | None,
    rounds: int = DEFAULT_ROUNDS,
    model: Any = None,
) -> ExploitabilityBound:
    """Play the response against the real agent, whichever ``model`` of it the response asks."""
    if rules.players != 2:
        raise CasinoError(f"the method search is for two players, unlike {rules}: use train")
    terms = Terms.of(rules, rounds, None, seed, 1, correct_luck=model_for(rules) is not None)
    entrant = Entrant.of(agent, allow_pickle=allow_pickle).under(rules)
    asked = Entrant.of(agent if model is None else model, allow_pickle=allow_pickle).under(rules)
    is_same_spec = asked.spec is not None and asked.spec == entrant.spec
    stands_in = model is not None and model is not agent and not is_same_spec
    asked = asked.apart_from(entrant)
    if model is None:
        _check_speed(asked, terms)
    response = SearchedResponse(asked.seeded(seed), stands_in=stands_in, seed=seed)
    played = play_duel([Entrant.of(response)], [entrant], terms, workers, progress=progress)
    stand_in = asked.identity if stands_in else None
    return ExploitabilityBound(played, 0, method="search", response=response, model=stand_in)


def _check_speed(entrant: Entrant, terms: Terms) -> None:
    """Refuse an agent that would take too long to answer the response's questions."""
    seconds = _seconds_a_move(entrant, terms.rules)
    hours_a_question = seconds * 2 * terms.deals / 3600  # each deal is played from both seats
    if hours_a_question * QUESTIONS_A_ROUND <= _MOST_HOURS:
        return
    hours = hours_a_question * _questions_a_round(entrant, terms.rules)
    if hours > _MOST_HOURS:
        raise CasinoError(
            f"{entrant.name} is too slow to search against: at {1000 * seconds:.2g} ms a move,"
            f" it would take about {hours:,.1f} CPU-hours to answer the response's questions. Name"
            ' a quicker agent that plays like it, as in --model net or model="net": the bound'
            " still holds. To wait instead, name the agent itself as the model"
        )


def _seconds_a_move(entrant: Entrant, rules: Rules) -> float:
    """An agent's best time, over ever more games."""
    agent = entrant.seeded(0)
    times = []
    for count in _TIMED_BATCHES:
        states = States.from_seeds(np.arange(count), rules)
        started = working_clock()
        try:
            states.options(agent)
        except ChoiceFailed as failure:
            raise AgentError(f"agent {entrant.name} failed: {failure}") from failure
        times.append((working_clock() - started) / count)
        if count > 1 and times[-1] * count > _TIMING_SECONDS:  # a first call may be slow only once
            break
    return min(times)


class _CountedGreedy(GreedyAgent):
    questions = 0

    def _choose_all(self, views: Views) -> Array:
        self.questions += len(views)
        return super()._choose_all(views)


def _questions_a_round(entrant: Entrant, rules: Rules) -> float:
    """How many moves the response asks for under some rules, counted with a quick agent."""
    counted = _CountedGreedy()
    counted.remembers = getattr(entrant.agent, "remembers", "round")
    response = Entrant.of(SearchedResponse(counted))
    terms = Terms.of(rules, _COUNTED_DEALS, None, 0, 1)
    play_duel([response], [Entrant.of("greedy")], terms, workers=1)
    return counted.questions / (2 * _COUNTED_DEALS)
