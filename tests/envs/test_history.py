"""The ``history`` field holds the moves so far, and nothing that a seat cannot see."""

import random

import gymnasium
import numpy as np
import pytest

import casino_env
from casino_env import BatchEnv, CasinoError, Encoding, Game, Record, Rules
from tests.helpers import FAMILY_SEEDS, env_at, lively_move, positions_in_play, reshuffled

VERBS = ["takes", "builds", "trails"]


def read_back(encoding, observation, seat):
    """The moves in an observation, each as (seat, verb, card, value, table cards)."""
    parts, rows = encoding.layout.parts("history"), encoding.layout.read(observation, "history")
    assert not rows[rows.any(axis=1).sum() :].any()
    return [
        (
            (seat + parts.read(row, "seat").argmax()) % encoding.rules.players,
            VERBS[parts.read(row, "verb").argmax()],
            parts.read(row, "card").argmax(),
            parts.read(row, "value").item(),
            np.flatnonzero(parts.read(row, "table_cards")).tolist(),
        )
        for row in rows[rows.any(axis=1)]
    ]


@pytest.mark.parametrize("span", ["deal", "round"])
@pytest.mark.parametrize("seed", [*range(15), *FAMILY_SEEDS])
def test_history_is_the_moves_in_order_and_leaks_nothing(seed, span):
    rng, made, before = random.Random(seed), [], None
    for game in positions_in_play(seed):
        if game.history:
            move = game.history[-1]
            said = move.verb, move.card, move.value or 0, sorted(move.table_cards)
            made.append((game.movers[-1], *said))
        stage = len(game.rounds), span == "deal" and len(game.deck)
        made, before = made if stage == before else [], stage
        encoding = Encoding(game.rules, ("steps", "menu")[seed % 2], history=span)
        seat = rng.randrange(game.rules.players)
        observation, _ = encoding.observe(game.view(seat))
        assert read_back(encoding, observation, seat) == made
        assert observation in encoding.observation_space()
        if rng.random() < 0.2:
            env = env_at(reshuffled(game, seat, rng), actions=encoding.actions, history=span)
            assert np.array_equal(env.observe(env.agents[seat])["observation"], observation)


@pytest.mark.parametrize("actions", ["steps", "menu"])
def test_every_other_field_stays_as_it_is(actions):
    view = list(positions_in_play(0))[13].view(0)
    plain, longer = (Encoding(view.rules, actions, history=span) for span in (None, "deal"))
    assert set(longer.layout) - set(plain.layout) == {"history"}
    for name in plain.layout:
        ours, theirs = (each.layout.read(each.observe(view)[0], name) for each in (plain, longer))
        assert np.array_equal(ours, theirs)


def test_a_batchs_games_know_their_rounds_moves_across_restarts():
    batch = BatchEnv(3, "mini", actions="menu", history="round")
    step, lengths = batch.reset(seed=0), np.zeros(3, int)
    for _ in range(40):
        step = batch.step(batch.sample_actions())
        lengths = np.where(step.terminated, 0, lengths + 1)
        for index in range(3):
            game = batch.game(index)
            seen, _ = batch.encoding.observe(game.view(game.to_move))
            assert len(game.history) == lengths[index]
            assert np.array_equal(step.observation[index], seen)


@pytest.mark.parametrize("opponent", ["greedy", "counter"])
def test_single_and_vector_environments_show_the_opponents_moves_too(opponent):
    arguments = {"actions": "menu", "history": "round", "opponent": opponent}
    single = gymnasium.make("casino_env/Classic-v0", **arguments).unwrapped
    vector = gymnasium.make_vec("casino_env/Classic-v0", 1, **arguments)
    single.reset(seed=4), vector.reset(seed=[4])
    for _ in range(30):
        (seen, *_, info), (batched, *_) = single.step(0), vector.step([0])
        assert np.array_equal(seen, batched[0])
    moves = read_back(single.encoding, seen, info["seat"])
    assert [move[2] for move in moves] == [move.card for move in single.game.history[48:]]


def test_arrays_from_records_have_it():
    game, rng, seen = Game("classic", 0), random.Random(0), []
    encoding = Encoding(game.rules, "menu", history="deal")
    for _ in range(12):
        seen.append(encoding.observe(game.view(game.to_move))[0])
        game.play(lively_move(game, rng))
    arrays = casino_env.records_to_arrays([Record(game)], actions="menu", history="deal")
    assert np.array_equal(arrays.observations, seen)


@pytest.mark.parametrize("given", ["match", True, 3])
def test_any_other_span_is_refused(given):
    with pytest.raises(CasinoError, match="history"):
        Encoding(Rules(), history=given)
