import copy
import pickle
import random

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, render_test, seed_test
from pettingzoo.test.state_test import test_state as check_state

import casino_env
from casino_env import CasinoError, Game, IllegalMove, ResetNeeded, Rules
from tests.helpers import FAMILY_SEEDS, env_at, legal_actions, play_out, random_switches

ENCODINGS = ["steps", "menu"]
SEATS = [
    {"players": 2},
    {"players": 3},
    {"players": 4, "teams": False},
    {"players": 4, "teams": True},
]


@pytest.mark.filterwarnings(
    "ignore:Observation", "ignore:.*observation", "ignore:.*([Ss]tate|forfeits)"
)
@pytest.mark.parametrize("seats", SEATS, ids=str)
@pytest.mark.parametrize("actions", ENCODINGS)
@pytest.mark.parametrize("preset", ["finnish", "classic"])
def test_pettingzoos_own_tests_pass(preset, actions, seats):
    def make():
        return casino_env.env(preset, actions=actions, reward="margin", **seats)

    api_test(make(), num_cycles=400)
    seed_test(make, num_cycles=100)
    check_state(make(), 20)


def test_pettingzoos_render_test_passes(capsys):
    render_test(casino_env.env)
    assert "<- to move" in capsys.readouterr().out


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="this PettingZoo has no registry")
def test_both_games_are_in_pettingzoos_registry():
    env = pettingzoo.make("aec", "casino_env/Classic-v0", players=3)
    assert env.rules == Rules.preset("classic", players=3)
    assert pettingzoo.make("aec", "casino_env/Finnish-v0").rules == Rules()


def returns(env, trace):
    return [sum(step[3] for step in trace if step[0] == agent) for agent in env.possible_agents]


@pytest.mark.parametrize("reward", ["win", "points", "margin"])
@pytest.mark.parametrize("seed", [*range(30), *FAMILY_SEEDS])
def test_rewards_add_up_to_the_score_sheet(seed, reward):
    rules = Rules.from_dict(random_switches(seed))
    env = casino_env.env(rules, actions=ENCODINGS[seed % 2], reward=reward, illegal="raise")
    env.reset(seed=seed)
    earned, game = returns(env, play_out(env, random.Random(seed))), env.game
    others = rules.sides - 1
    scores = [-score if rules.lowest_wins else score for score in game.scores]
    by_side = {
        "points": scores,
        "margin": [score - (sum(scores) - score) / others for score in scores],
        "win": [
            0 if game.winner is None else 1 if side == game.winner else -1 / others
            for side in range(rules.sides)
        ],
    }[reward]
    assert game.is_over
    assert earned == pytest.approx([by_side[seat % rules.sides] for seat in range(rules.players)])


def test_points_are_paid_on_capture_and_a_cancelled_sweep_is_taken_back():
    game = Game.from_position("finnish", ["5S KS", "QS QH"], "AH 4C", deck="JS JH", sweeps=[0, 1])
    env = env_at(game, reward="points")
    env.step(*env.actions_for("5S takes AH 4C"))
    assert env.rewards == {"player_0": 1.0, "player_1": -1.0}
    env.step(*env.actions_for("QS trails"))
    assert env.rewards == {"player_0": 0.0, "player_1": 0.0}


def test_players_who_never_capture_are_truncated():
    env = casino_env.env(max_rounds=2)
    env.reset(seed=0)
    for _ in range(96):
        assert not any(env.truncations.values())
        env.step(legal_actions(env)[0])
    seen, *outcome = env.last()
    assert (outcome, seen["action_mask"].any()) == ([0.0, False, True, {}], False)


def test_a_round_has_a_random_leader_and_a_seed_deals_as_it_does_for_a_game():
    env, leaders = casino_env.env(episode="round", players=3), set()
    for seed in range(20):
        env.reset(seed=seed)
        leaders.add(env.agent_selection)
        assert env.game.decks == Game(seed=seed).decks
    assert leaders == set(env.possible_agents)
    play_out(env, random.Random(0))
    assert len(env.game.rounds) == 1


def test_an_episode_from_a_given_game_plays_a_copy_with_its_stacked_decks():
    decks = [Game(seed=seed).decks[0] for seed in (1, 2)]
    game = Game(decks=decks)
    env = env_at(game)
    play_out(env, random.Random(0))
    assert (game.history, env.game.decks[:2]) == ((), tuple(decks))
    with pytest.raises(
        CasinoError, match="the game is classic, but this environment plays finnish"
    ):
        env.reset(options={"game": Game("classic")})


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("actions", ENCODINGS)
def test_a_copy_plays_on_identically_from_the_middle_of_a_move(actions, duplicate):
    game = Game.from_position("classic", ["8S 3C", "KD 4H"], "5D 8H 2C 6C", seed=1)
    env = env_at(game, actions=actions, reward="margin")
    if actions == "steps":
        env.step(52 + 28)
        assert not env.game.history
    twin = duplicate(env)
    for _ in range(2):  # the next episode too
        assert play_out(env, random.Random(1)) == play_out(twin, random.Random(1))
        env.reset()
        twin.reset()


@pytest.mark.parametrize("illegal", ["raise", "forfeit"])
@pytest.mark.parametrize(
    "action", [-1, 157, 2**70, 1.0, "3", None, True, [1], np.array([1, 2])], ids=repr
)
def test_a_malformed_action_is_refused_and_changes_nothing(action, illegal):
    env = casino_env.env(illegal=illegal)
    env.reset(seed=0)
    before = pickle.dumps(env)
    with pytest.raises(CasinoError, match="an action must be"):
        env.step(action)
    assert pickle.dumps(env) == before


def test_an_action_outside_the_mask_can_raise_and_change_nothing():
    env = env_at(Game(seed=0))
    before = pickle.dumps(env)
    with pytest.raises(IllegalMove, match="action 156 is outside the mask"):
        env.step(156)
    assert pickle.dumps(env) == before


@pytest.mark.parametrize(
    ("reward", "expected"),
    [("win", [-1, 1]), ("points", [-(2 + 36 + 3), 0]), ("margin", [-(2 + 36 + 3), 2 + 36 + 3])],
)
def test_a_forfeit_gives_up_the_return_so_far_and_a_bound_on_the_points(reward, expected):
    game = Game.from_position("finnish", ["TS 4S", "QS QH"], "TD 2H", carried=[1, 2])
    env = env_at(game, reward=reward, episode="round", illegal="forfeit")
    for move in ("TS takes TD", "QS trails"):
        env.step(*env.actions_for(move))
    env.step(156)
    assert list(env.rewards.values()) == expected  # 10 points and 26 sweeps make 36
    assert all(env.terminations.values())
    assert len(env.game.history) == 2


def test_an_environment_is_used_only_between_a_reset_and_the_end():
    env = casino_env.env(episode="round")
    for call in (
        lambda: env.step(0),
        env.last,
        env.agent_iter,
        env.state,
        lambda: env.observe("player_0"),
    ):
        with pytest.raises(ResetNeeded, match=r"call reset\(\) first"):
            call()
    env.reset(seed=0)
    while not env.game.is_over:
        env.step(legal_actions(env)[0])
    for _ in range(2):
        with pytest.raises(ResetNeeded, match="the episode has ended"):
            env.step(0)
        play_out(env, None)
    env.reset(seed=0)
    env.game.play(next(env.game.legal_moves()))
    with pytest.raises(ResetNeeded, match="played on outside the environment"):
        env.step(0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"actions": "step"}, "did you mean 'steps'"),
        ({"rewards": "win"}, "did you mean 'reward'"),
        ({"episode": "deal"}, "unknown episode"),
        ({"illegal": "ignore"}, "illegal action"),
        ({"max_rounds": 0}, "max_rounds must be"),
        ({"version": 1}, "unknown version 1"),
        ({"render_mode": "svg"}, "unknown render_mode"),
        ({"actions": "menu", "menu_size": 7}, "menu_size must be from 8 to 1024"),
    ],
)
def test_a_bad_argument_is_named(arguments, cause):
    with pytest.raises(CasinoError, match=cause):
        casino_env.env(**arguments)
