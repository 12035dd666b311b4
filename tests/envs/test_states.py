"""States against single games and environments, and what it refuses."""

import itertools
import pickle
import random

import numpy as np
import pytest

import casino_env
from casino_agents import load
from casino_env import AgentError, BatchEnv, CasinoError, Game, IllegalMove, Rules, States
from tests.agents.users_agents import Breaks, Tally
from tests.helpers import FAMILY_SEEDS, env_at, positions_in_play, random_switches, recurrent_move


def fingerprint(states):
    return states.state().tobytes(), states.done.tobytes(), states.scores.tobytes()


def in_play(count=8, rules="classic", steps=31, **arguments):
    batch = BatchEnv(count, rules, **arguments)
    batch.reset(seed=1)
    for _ in range(steps):
        batch.step(batch.sample_actions())
    return batch


@pytest.mark.parametrize("actions", ["steps", "menu"])
@pytest.mark.parametrize("seed", [*range(15), *FAMILY_SEEDS])
def test_states_agree_with_games_and_environments_move_for_move(seed, actions):
    rules = Rules.from_dict(random_switches(seed))
    arguments = {"actions": actions, "reward": "margin", "max_rounds": 2, "history": "round"}
    games = [Game(rules, seed + index) for index in range(2)]
    envs = [env_at(game, **arguments).unwrapped for game in games]
    states = States.from_games(games, **arguments)
    while not states.done.all():
        (observations, masks), chosen = states.observe(), states.sample_actions()
        going, movers = np.flatnonzero(~states.done), states.seat
        assert not masks[states.done].any()
        rewards = states.step(chosen)
        for index in going:
            env, game = envs[index], games[index]
            seen = env.observe(env.agent_selection)
            assert movers[index] == game.to_move
            assert np.array_equal(observations[index], seen["observation"])
            assert np.array_equal(masks[index], seen["action_mask"])
            env.step(int(chosen[index]))
            assert rewards[index] == pytest.approx(list(env.rewards.values()))
            if move := states.last_moves.move(index):
                stock, rounds = len(game.deck), len(game.rounds)
                game.play(move)
                ours = states.game(index)
                assert (ours.hands, ours.table, ours.builds) == (
                    game.hands,
                    game.table,
                    game.builds,
                )
                assert tuple(states.scores[index]) == game.scores
                has_dealt = len(game.deck) != stock or len(game.rounds) != rounds
                assert states.between_deals[index] == has_dealt
            assert states.done[index] == any(
                [*env.terminations.values(), *env.truncations.values()]
            )


@pytest.mark.parametrize("actions", ["steps", "menu"])
def test_a_batchs_states_go_on_as_the_batch_does_even_in_the_middle_of_a_move(actions):
    batch = in_play(64, actions=actions, reward="points")
    states, unfinished = batch.states(), 0
    for _ in range(20):
        chosen = batch.sample_actions()
        step = batch.step(chosen)
        assert np.array_equal(states.step(chosen), step.rewards)
        assert np.array_equal(states.observe()[0], step.observation)
        assert np.array_equal(states.last_moves.made, batch.moved)
        unfinished += (~batch.moved).sum()
    assert (unfinished > 0) == (actions == "steps")


def test_a_batch_begins_from_states():
    states, batch = in_play(history="deal").states(), BatchEnv(8, "classic", history="deal")
    step = batch.reset(options={"states": states})
    assert np.array_equal(step.observation, states.observe()[0])
    assert np.array_equal(batch.hands(), states.hands())


def test_indexing_repeating_and_joining_make_independent_copies():
    batch = in_play()
    states, everything = batch.states(), batch.state()
    picks = [([5, 0, 5], [5, 0, 5]), (slice(1, 3), [1, 2]), (-1, [7]), (np.arange(8) < 1, [0])]
    for given, rows in picks:
        assert np.array_equal(states[given].state(), everything[rows])
        assert np.array_equal(batch.states(given).state(), everything[rows])
    assert np.array_equal(states.repeat(3).state(), everything.repeat(3, axis=0))
    assert np.array_equal(states.repeat(np.arange(8)).state(), everything.repeat(range(8), axis=0))
    joined = States.concatenate([states[4:], states[[]], states[:4]])
    assert np.array_equal(joined.state(), np.roll(everything, 4, axis=0))
    for other in (joined, states.copy(), states[:], pickle.loads(pickle.dumps(states))):
        other.play_out("greedy")
    assert np.array_equal(states.state(), everything)


def test_no_games_at_all_are_no_error():
    none = in_play().states([])
    assert none.resample(0).observe()[0].shape == (0, none.layout.size)
    assert none.step([]).shape == none.play("net").shape == none.play_out("greedy").shape == (0, 2)


@pytest.mark.parametrize(
    "spec", ["greedy", "counter", "net", "tests.agents.users_agents:Breaks:how=never"]
)
@pytest.mark.parametrize("actions", ["steps", "menu"])
def test_any_agent_makes_the_move_that_it_makes_in_a_game(spec, actions):
    games, agent = [Game("classic", seed) for seed in range(3)], load(spec)
    states = States.from_games(games, actions=actions)
    for _ in range(12):
        states.play(agent)
        for index, game in enumerate(games):
            game.play(agent.choose(game.view(game.to_move)))
            assert states.game(index).history == game.history


def test_champion_chooses_in_a_batchs_view_as_in_the_single_game():
    game = Game("finnish", 5)
    states = States.from_games(game)
    for _ in range(11):
        states.play("greedy")
        game.play(states.last_moves.move(0))
    views = states.view(0), game.view(game.to_move)
    ours, single = (load("champion:worlds=100", 0).move_values(view) for view in views)
    assert ours == single


@pytest.mark.parametrize(("until", "moves"), [("deal", 8), ("round", 48), ("end", 96)])
def test_compiled_playouts_equal_greedys_moves_one_by_one(until, moves):
    quick = States.from_seeds(range(6), "classic", reward="margin", rounds=2, target=100)
    slow, mixed = quick.copy(), quick.copy()
    paid = sum(slow.play("greedy") for _ in range(moves))
    by_views = type("ByViews", (), {"choose": staticmethod(load("greedy").choose)})()
    for states, agent in (quick, "greedy"), (mixed, by_views):
        assert np.array_equal(states.play_out(agent, until), paid)
        assert fingerprint(states) == fingerprint(slow)


def test_only_the_games_named_move():
    states = States.from_seeds(range(4))
    states.play("random", where=[1, 3])
    assert states.seat.tolist() == states.last_moves.made.tolist() == [0, 1, 0, 1]


def test_a_finished_game_ignores_its_action_and_pays_nothing():
    ended = States.from_seeds([1], rounds=1, reward="margin")
    ended.play_out("random")
    both = States.concatenate([ended, States.from_seeds([2], rounds=1, reward="margin")])
    assert not both.step([-5, both.sample_actions()[1]])[0].any()
    assert not both.play("greedy")[0].any()
    assert fingerprint(both[0]) == fingerprint(ended)
    assert both.resample(0).done.tolist() == [True, False]


@pytest.mark.parametrize("actions", ["steps", "menu"])
def test_a_recurrent_agents_state_goes_with_each_copy(actions):
    agent, game, memories = Tally(actions), Game("classic", 3), {}
    states = States.from_games(game)
    for _ in range(10):
        states.play(agent)
        game.play(recurrent_move(agent, game, memories))
        assert states.game(0).history == game.history
        states = States.concatenate([States.from_seeds([0], "classic"), states.repeat(2)])[2]


def test_a_stacked_deck_of_a_later_round_is_dealt():
    deck = random.Random(0).sample(casino_env.cards.DECK, 52)
    states = States.from_games(Game("finnish", 0, decks=[deck, deck]))
    first = states.game(0).table
    states.play_out("greedy", "round")
    assert states.game(0).table == first


ENDED = Game("mini", 0)
while not ENDED.is_over:
    ENDED.play(next(ENDED.legal_moves()))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda s: s.step([0] * 7), r"shape \(8,\)"),
        (lambda s: s.step(np.zeros(8)), "integers"),
        (lambda s: s.step([*s.sample_actions()[:7], 999]), "range.*game 7"),
        (lambda s: s.step(s.observe()[1].argmin(axis=1)), "outside the mask"),
        (lambda s: s[8], "8"),
        (lambda s: s[[0.5]], "picked by an index"),
        (lambda s: s[np.ones(3, bool)], "8"),
        (lambda s: s.game(8), "index"),
        (lambda s: s.repeat(-1), "copies"),
        (lambda s: s.repeat([1, 2]), "8 counts"),
        (lambda s: s.repeat(10**12), "number of games"),
        (lambda s: s.resample("x"), "seed"),
        (lambda s: s.play(3), "an agent is"),
        (lambda s: s.play("greedy", where=[9]), "9"),
        (lambda s: s.play_out("greedy", "ever"), "until"),
        (lambda s: States.concatenate([s, States.from_seeds([0])]), "differ in rules"),
        (lambda s: States.concatenate([]), "at least one"),
        (lambda s: States.from_games([Game("finnish"), Game("classic")]), "share their rules"),
        (lambda s: States.from_games(ENDED), "is over"),
        (lambda s: States.from_views(ENDED.view(0)), "is over"),
        (lambda s: States.from_views(Game("finnish")), "View"),
        (lambda s: States.from_games(Game("finnish"), players=3), "this environment plays"),
        (lambda s: States.from_games(Game("finnish"), illegal="forfeit"), "always raises"),
        (lambda s: BatchEnv(3, "classic").reset(options={"states": s}), "3 games"),
        (lambda s: BatchEnv(8, "finnish").reset(options={"states": s}), "plays finnish"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(call, cause):
    states = in_play().states()
    before = fingerprint(states)
    with pytest.raises(CasinoError, match=cause):
        call(states)
    assert fingerprint(states) == before


def test_an_illegal_action_is_an_illegal_move():
    with pytest.raises(IllegalMove):
        States.from_seeds([0]).step([-1])


def test_a_failing_agent_changes_no_game():
    later = next(game for game in positions_in_play(6) if len(game.deck) == 24)
    states = States.from_games([Game(later.rules, 0), later])
    before = fingerprint(states)
    with pytest.raises(AgentError, match="division by zero"):
        states.play(Breaks())
    assert fingerprint(states) == before


def test_a_finished_game_has_no_mover_and_begins_no_episode():
    states = States.from_seeds([0], "mini")
    states.play_out("greedy")
    with pytest.raises(CasinoError, match="finished"):
        states.view(0)
    with pytest.raises(CasinoError, match="finished"):
        BatchEnv(1, "mini").reset(options={"states": states})


@pytest.mark.parametrize("endless", [range(10**12), range(10**30)], ids=["long", "longer"])
def test_a_limit_is_checked_before_the_items_are_listed(endless):
    states = States.from_seeds([0])
    for take in (
        States.from_seeds,
        States.from_games,
        states.repeat,
        states.make,
        states.__getitem__,
    ):
        with pytest.raises(CasinoError, match="at most 4,194,304 entries"):
            take(endless)


def test_an_endless_iterator_is_refused():
    with pytest.raises(CasinoError, match="at most 4,194,304 entries"):
        States.from_seeds(itertools.repeat(0))
