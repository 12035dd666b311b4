"""Pools, partners and recurrent agents in the other seats of a learner's games."""

import numpy as np
import pytest

from casino_agents import load
from casino_env import AgentError, CasinoEnv, CasinoError, CasinoVectorEnv, Rules
from tests.agents.users_agents import Tally
from tests.helpers import recurrent_move

TEAMS = Rules.preset("finnish", players=4, teams=True, rounds=1)
ROUND = {"actions": "menu", "episode": "round"}


class Fixed:
    """Plays the first or the last legal move."""

    def __init__(self, place):
        self.place = place

    def choose(self, view):
        return list(view.legal_moves())[self.place]


class Runner:
    """The single environment or a vector of one, behind the same calls."""

    def __init__(self, kind, *rules, **arguments):
        self.is_vector = kind == "vector"
        count = (1,) * self.is_vector
        self.env = (CasinoVectorEnv if count else CasinoEnv)(*count, *rules, **arguments)

    def turns(self, seed, count):
        """Play so many of the learner's turns. Give the first game, the last, and the info."""
        _, info = self.env.reset(seed=[seed] if self.is_vector else seed)
        first = self.game
        for _ in range(count):
            *_, info = self.env.step([0] if self.is_vector else 0)
        return first, self.game, {k: v[0] if self.is_vector else v for k, v in info.items()}

    @property
    def game(self):
        return self.env.game(0) if self.is_vector else self.env.game.copy()


def others_turns(first, last, learner):
    """Each position after ``first`` in which another seat moved, with its move."""
    game = first.copy()
    for move in last.history[len(first.history) :]:
        if game.to_move != learner:
            yield game.copy(), move
        game.play(move)


@pytest.mark.parametrize("kind", ["single", "vector"])
def test_the_opponent_named_in_the_info_plays_and_the_partner_plays_apart(kind):
    pool, partner, drawn = [Fixed(0), Fixed(-1)], load("counter"), set()
    runner = Runner(kind, TEAMS, opponent=dict.fromkeys(pool, 1), partner=partner, actions="menu")
    for seed in range(8):
        first, last, info = runner.turns(seed, 6)
        drawn.add(info["opponent"])
        for game, move in others_turns(first, last, info["seat"]):
            agent = partner if game.to_move == (info["seat"] + 2) % 4 else pool[info["opponent"]]
            assert move == agent.choose(game.view(game.to_move))
    assert drawn == {0, 1}


@pytest.mark.parametrize("actions", ["steps", "menu"])
@pytest.mark.parametrize("kind", ["single", "vector"])
def test_a_recurrent_opponent_has_a_state_for_each_seat_and_episode(kind, actions):
    agent = Tally(actions, "deal")
    runner = Runner(kind, TEAMS, opponent=agent, actions="menu", seat=0)
    for seed in range(2):
        memories = {}
        for game, move in others_turns(*runner.turns(seed, 5)[:2], learner=0):
            assert move == recurrent_move(agent, game, memories)
        assert memories.keys() == {1, 2, 3}


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_game_that_restarts_by_itself_renews_the_state(mode):
    agent = Tally()
    envs = CasinoVectorEnv(2, "mini", opponent=agent, actions="menu", seat=0, autoreset_mode=mode)
    envs.reset(seed=0)
    while not envs.step([0, 0])[2].all():
        pass
    if mode == "NextStep":
        envs.step([0, 0])
    first, memories = envs.game(1), {}
    envs.step([0, 0]), envs.step([0, 0])
    for game, move in others_turns(first, envs.game(1), learner=0):
        assert move == recurrent_move(agent, game, memories)
    assert memories


def test_games_draw_by_weight_at_each_episode_and_a_new_pool_waits_for_the_next():
    pool = {"greedy": 3, "counter": 0, "random": 1}
    envs = CasinoVectorEnv(2000, "mini", opponent=pool, autoreset_mode="SameStep", **ROUND)
    trails = np.zeros(2000, int)

    def next_draw():
        while not (step := envs.step(trails))[2].all():
            assert np.array_equal(step[4]["opponent"], drawn)
        assert np.array_equal(step[4]["final_info"]["opponent"], drawn)
        return step[4]["opponent"]

    drawn = envs.reset(seed=0)[1]["opponent"]
    assert np.bincount(drawn) / 2000 == pytest.approx([0.75, 0, 0.25], abs=0.03)
    assert np.array_equal(envs.reset(seed=0)[1]["opponent"], drawn)
    assert (drawn != (drawn := next_draw())).mean() == pytest.approx(3 / 8, abs=0.04)
    envs.set_opponents({"random": 0, "greedy": 1})
    assert (next_draw() == 1).all()


@pytest.mark.parametrize("kind", ["single", "vector"])
@pytest.mark.parametrize(
    ("pool", "cause"),
    [
        ({}, "above 0"),
        ({"greedy": 0}, "above 0"),
        ({"greedy": -1, "random": 2}, "weight of 'greedy'"),
        ({"greedy": float("nan")}, "finite"),
        ({"greedy": float("inf")}, "finite"),
        ({"greedy": "3"}, "number"),
        ({"greedy": 1, "gredy": 1}, "gredy"),
    ],
)
def test_a_bad_pool_is_refused_and_the_old_one_stays(kind, pool, cause):
    with pytest.raises(CasinoError, match=cause):
        Runner(kind, opponent=pool)
    runner = Runner(kind, opponent={"greedy": 0, "random": 1}, **ROUND)
    before = runner.turns(0, 5)[1].history
    with pytest.raises(CasinoError, match=cause):
        runner.env.set_opponents(pool)
    assert runner.turns(0, 5)[1].history == before


@pytest.mark.parametrize("kind", ["single", "vector"])
def test_a_partner_needs_teams(kind):
    with pytest.raises(CasinoError, match="teams"):
        Runner(kind, partner="greedy")


@pytest.mark.parametrize(
    ("method", "broken", "cause"),
    [
        ("initial_state", lambda count: np.zeros(count + 1), "rows"),
        (
            "act_with_state",
            lambda seen, masks, states: masks.argmax(axis=1),
            r"\(actions, states\)",
        ),
        (
            "act_with_state",
            lambda seen, masks, states: (masks.argmax(axis=1), states[:, 0]),
            "shape",
        ),
    ],
)
def test_a_recurrent_agents_mistake_is_named(method, broken, cause):
    agent = Tally()
    setattr(agent, method, broken)
    with pytest.raises(AgentError, match=cause):
        CasinoVectorEnv(3, opponent=agent, seat=1).reset(seed=0)
