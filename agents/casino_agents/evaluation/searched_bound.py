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
from casino_env._batch.choosing import ChoiceFailed
from casino_env._support.clock import working_clock

__all__: list[str] = []

DEFAULT_ROUNDS = 400
_MOST_HOURS = 1.0  # that the agent may take to answer all the response's questions
_TIMED_BATCHES = (1, 4, 32, 256, 256)
_TIMING_SECONDS = 0.2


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
    entrant = Entrant.of(agent, allow_pickle=allow_pickle)
    asked = Entrant.of(agent if model is None else model, allow_pickle=allow_pickle)
    asked = asked.apart_from(entrant)
    if model is None:
        _check_speed(asked, terms)
    stands_in = model is not None and model is not agent and asked.identity != entrant.identity
    response = SearchedResponse(asked.seeded(seed), stands_in=stands_in, seed=seed)
    played = play_duel([Entrant.of(response)], [entrant], terms, workers, progress=progress)
    stand_in = asked.identity if stands_in else None
    return ExploitabilityBound(played, 0, method="search", response=response, model=stand_in)


def _check_speed(entrant: Entrant, terms: Terms) -> None:
    """Refuse an agent that would take too long, as timed on ever more games."""
    agent, times = entrant.seeded(0), []
    for count in _TIMED_BATCHES:
        states, started = States.from_seeds(np.arange(count), terms.rules), working_clock()
        try:
            states.options(agent)
        except ChoiceFailed as failure:
            raise AgentError(f"agent {entrant.name} failed: {failure}") from failure
        times.append((working_clock() - started) / count)
        if count > 1 and times[-1] * count > _TIMING_SECONDS:  # a first call may be slow only once
            break
    questions = 2 * terms.deals * QUESTIONS_A_ROUND * len(terms.rules.deck) / 52
    if (hours := min(times) * questions / 3600) > _MOST_HOURS:
        raise CasinoError(
            f"{entrant.name} is too slow to search against: at {1000 * min(times):.2g} ms a move,"
            f" it would take about {hours:,.0f} CPU-hours to answer the response's questions. Name"
            ' a quicker agent that plays like it, as in --model net or model="net": the bound'
            " still holds. To wait instead, name the agent itself as the model"
        )
