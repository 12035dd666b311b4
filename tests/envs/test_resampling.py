"""Resampled worlds fit what the mover knows, evenly, and say nothing of the real one."""

import itertools
import random
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from casino_env import Game, Rules, States
from tests.helpers import FAMILY_SEEDS, positions_in_play, reshuffled


def positions(seed):
    """Games of one set of rules. Under ``steps``, some are in the middle of a move."""
    games = list(positions_in_play(seed, every=2))
    return games, {"actions": ("steps", "menu")[seed % 2], "history": "round", "reward": "margin"}


@pytest.mark.parametrize("seed", [*range(20), *FAMILY_SEEDS])
def test_a_world_keeps_the_movers_observation_and_all_promised_cards(seed):
    games, arguments = positions(seed)
    states = States.from_games(games, **arguments)
    states.step(states.sample_actions())
    worlds = states.resample(seed)
    for ours, real in zip(worlds.observe(), states.observe(), strict=True):
        assert np.array_equal(ours, real)
    for index in np.flatnonzero(~states.done):
        world, real = worlds.game(index), states.game(index)
        assert sorted(itertools.chain(world.deck, *world.hands)) == sorted(
            itertools.chain(real.deck, *real.hands)
        )
        for build in world.builds if world.rules.build_duty else ():
            values = world.rules.hand_values, world.rules.second_values
            assert build.value in [each[c] for c in world.hands[build.owner] for each in values]


@pytest.mark.parametrize("seed", [*range(20), *FAMILY_SEEDS])
def test_worlds_and_their_futures_do_not_depend_on_the_hidden_cards(seed):
    (games, arguments), rng = positions(seed), random.Random(seed)
    others = [reshuffled(game, game.to_move, rng) for game in games]
    found = [States.from_games(each, **arguments).resample(7) for each in (games, others)]
    views = [game.view(game.to_move) for game in games]
    found.append(States.from_views(views, seed=7, **arguments))
    for _ in range(3):  # into later rounds, whose shuffles must not be the real ones either
        seen = {each.state().tobytes() + each.sample_actions().tobytes() for each in found}
        assert len(seen) == 1
        for each in found:
            each.play_out("greedy", "round")


@pytest.mark.parametrize("players", [2, 3])
def test_every_fitting_deal_is_as_likely(players):
    hands = ["2C 3C", "8H 4D", "KD 8C"][:players]
    build = {"cards": "3H 5H", "value": 8, "owner": 1}
    rules, deck = Rules.preset("classic", players=players), ["8S", "QC", "JC", "8D"][: 6 - players]
    game = Game.from_position(rules, hands, "9S", [build], deck=deck)
    unseen, eights = game.view(0).unseen, [c for c in game.view(0).unseen if str(c)[0] == "8"]
    fitting = set()
    for cards in itertools.permutations(unseen, 2 * (players - 1)):
        if set(cards[:2]) & set(eights):
            fitting.add(
                tuple((1 << a) | (1 << b) for a, b in zip(cards[::2], cards[1::2], strict=True))
            )
    worlds = States.from_games(game).repeat(30_000).resample(0)
    counts = Counter(map(tuple, worlds.hands()[:, 1:].tolist()))
    assert counts.keys() == fitting
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_the_deck_is_shuffled_evenly_too():
    worlds = States.from_views(Game("finnish", 0).view(0), copies=20_000, seed=0)
    on_top = (worlds.encoding.state_layout.read(worlds.state(), "deck_order") == 1).sum(axis=0)
    assert np.count_nonzero(on_top) == 44
    assert chisquare(on_top[on_top > 0]).pvalue > 0.001


def test_a_seed_fixes_the_worlds_and_none_draws_new_ones():
    states = States.from_seeds(range(4))
    hands = [states.resample(seed).hands().tobytes() for seed in (1, 1, 2, None, None)]
    assert hands[0] == hands[1]
    assert len(set(hands)) == 4
