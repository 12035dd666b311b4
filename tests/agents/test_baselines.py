import random
from collections import Counter

import pytest
from scipy import stats

from casino_agents import evaluate, load
from casino_env import CasinoError, Game
from tests.helpers import crowded_game, positions_in_play, reshuffled

BASELINES = ["random", "greedy", "counter"]


def choice(name, game, seed=0):
    return load(name, seed).choose(game.view(game.to_move))


@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline_plays_legally_and_blind_to_hidden_cards(name):
    rng = random.Random(0)
    games = [game for seed in range(15) for game in positions_in_play(seed, every=6)]
    for game in [*games, crowded_game("finnish"), crowded_game("classic")]:
        move = choice(name, game)
        assert game.is_legal(move)
        assert choice(name, reshuffled(game, game.to_move, rng)) == move


def test_random_chooses_card_and_verb_uniformly_and_follows_its_policy():
    view = Game.from_position("classic", ["3C 8D", "KS KH"], "5D 8H 2S 6S").view(0)
    agent = load("random", seed=0)
    policy, by_verb = agent.policy(view), Counter()
    assert set(policy) == set(view.legal_moves())
    for move, chance in policy.items():
        by_verb[move.card, move.verb] += chance
    assert list(by_verb.values()) == pytest.approx([1 / 4] * 4)
    drawn = Counter(agent.choose(view) for _ in range(4000))
    assert (
        stats.chisquare([drawn[m] for m in policy], [4000 * p for p in policy.values()]).pvalue
        > 0.001
    )


@pytest.mark.parametrize(("rules", "least"), [("finnish", 0.5), ("classic", 3.2)])
def test_counter_beats_greedy(rules, least):
    assert evaluate("counter", "greedy", rules, rounds=1000, workers=1).margin.low > least


def test_counter_does_not_offer_a_sweep():
    game = Game.from_position("finnish", ["3H QH", "9H 9D"], "6D", deck="9C KH")
    assert (str(choice("greedy", game)), str(choice("counter", game))) == ("3H trails", "QH trails")


@pytest.mark.parametrize(("other_hand", "move"), [("KS KH JS", "builds"), ("8S KH JS", "trails")])
def test_counter_builds_only_when_it_is_safe(other_hand, move):
    game = Game.from_position("classic", ["AC 8D QH", other_hand], "7S")
    assert choice("counter", game).verb == move


def test_counter_keeps_its_capture_for_last():
    game = Game.from_position("classic", ["5H QH", "KS 9S"], "5D TD AS 9H")
    assert str(choice("counter", game)) == "QH trails"


@pytest.mark.parametrize("name", BASELINES)
def test_an_agent_takes_only_a_view_of_the_mover(name):
    with pytest.raises(CasinoError, match="seat 0 is to move"):
        load(name).choose(Game().view(1))
    with pytest.raises(TypeError, match="given a View"):
        load(name).choose(Game())
