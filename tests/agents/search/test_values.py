"""The value networks, and the chances to win that follow from them."""

import functools

import numpy as np
import pytest

from benchmarks.calibration import claims
from casino_agents import evaluate, load
from casino_agents.search import deal_values
from casino_agents.search.match_chances import MatchChances
from casino_agents.search.value_network import ValueNetwork, value_network
from casino_env import CasinoError, Game, Rules, States, read_records
from casino_env.rules import PRESETS
from tests.helpers import ROOT

pytestmark = pytest.mark.filterwarnings("ignore:this network was trained on")
GAMES = [
    *map(Rules.preset, PRESETS),
    *(Rules.preset(name, players=count) for name in ("finnish", "classic") for count in (3, 4)),
]
POINTS = np.array([[3, 1], [0, 2], [2, 2], [1, 0], [0, 2]])  # the leader's, and the other seat's


@pytest.mark.parametrize("rules", GAMES, ids=str)
def test_each_game_has_a_network_that_foretells_the_margin(rules):
    assert value_network(rules).rules == rules
    states = States.from_seeds(range(300), rules, episode="round", reward="margin")
    earned = np.zeros((300, rules.players))
    while not states.done.any():
        expected, so_far = deal_values(states), earned.copy()
        earned += states.play_out("net", until="deal")
    assert deal_values(states) == pytest.approx(earned, abs=1e-5)
    assert expected.sum(axis=1) == pytest.approx(np.zeros(300), abs=1e-3)
    errors = (earned - expected)[:, 0]
    assert abs(errors.mean()) < 4 * errors.std() / np.sqrt(300) + 0.1
    assert np.mean(errors**2) < 1.03 * np.var((earned - so_far)[:, 0])


def test_a_value_depends_on_no_hand_and_follows_the_leader():
    states = States.from_games([Game("classic", 3, leader) for leader in (0, 1)])
    states.play_out("greedy", until="deal")
    values = deal_values(states)
    assert values[0] == pytest.approx(values[1, ::-1])
    assert deal_values(states.with_hands(states.hands()[:, ::-1])) == pytest.approx(values)


def test_positions_that_it_cannot_judge_are_refused():
    states = States.from_seeds([0, 1])
    states.play("greedy", where=[1])
    with pytest.raises(CasinoError, match="game 1 is in the middle of a deal"):
        deal_values(states)
    with pytest.raises(CasinoError, match="no value network fits"):
        deal_values(States.from_seeds([0], Rules(card_points={"7S": 15})))
    with pytest.raises(CasinoError, match="takes States"):
        deal_values(Game())


@pytest.mark.parametrize("switches", [{}, {"rounds": 1}, {"rounds": 3}, {"lowest_wins": True}])
def test_match_chances_are_those_of_playing_the_measured_rounds(switches):
    rules = Rules(target=6, **switches)

    @functools.cache
    def chance(own, other, finished):
        """Of the seat that has just led."""
        if finished == (rules.rounds or 40) or (max(own, other) >= 6 and own != other):
            return (1 + rules.aim * np.sign(own - other)) / 2
        return 1 - np.mean([chance(other + a, own + b, finished + 1) for a, b in POINTS.tolist()])

    table = MatchChances(rules, POINTS, {}).by_points((2, 1), 0)
    for own, other in np.ndindex(6, 6):
        assert table[own, other] == pytest.approx(chance(2 + own, 1 + other, 1), abs=1e-4)


@pytest.mark.parametrize("totals", [(0, 0), (990, 400), (3, 999), (1040, 1040)])
def test_a_distant_target_still_gives_chances_that_rise_with_the_points(totals):
    chances = MatchChances(Rules(target=1000), POINTS, {}).by_points(totals, 7)[:6, 3]
    assert (np.diff(chances) > -1e-9).all()
    assert (chances[-1] - chances[0] > 0.1) == (totals[0] == totals[1])


@pytest.mark.parametrize(
    "rules",
    [
        pytest.param(rules, marks=[] if str(rules) == "scopa" else pytest.mark.slow, id=str(rules))
        for rules in [*GAMES, Rules(target=30, rounds=2)]
    ],
)
def test_the_stated_chances_come_true(rules):
    states = States.from_seeds(range(1000), rules, reward="win")
    for _ in range(0 if rules.rounds == 1 else 1):
        states.play_out("net", until="round")
    states = states[~states.done]
    states.play_out("net", until="deal")
    states = states[~states.done]
    stated = deal_values(states, "win")
    assert stated.sum(axis=1) == pytest.approx(rules.players / rules.sides)
    states.play_out("net")
    scores = rules.aim * states.scores
    is_best = scores == scores.max(axis=1, keepdims=True)
    won = is_best / is_best.sum(axis=1, keepdims=True)
    stated, won = stated[:, : rules.sides].ravel(), won.ravel()
    for group in np.array_split(np.argsort(stated), 4):
        assert won[group].mean() == pytest.approx(stated[group].mean(), abs=0.07)
    assert stated.std() > 0.1


def test_a_game_that_was_cut_off_has_the_chances_of_its_next_round():
    cut, going = (States.from_seeds(range(200), max_rounds=limit) for limit in (1, 9))
    for states in cut, going:
        states.play_out("greedy", until="round")
    differences = (deal_values(cut, "win") - deal_values(going, "win"))[:, 0]
    assert abs(differences.mean()) < 0.015
    assert differences.std() < 0.03


def test_playing_to_win_states_a_certain_win_as_one():
    piles = ["AS AH AD AC 2S TD", "3C"]
    game = Game.from_position("finnish", ["5H", "9C"], "5D", deck="", piles=piles, scores=(15, 2))
    assert max(load("master:objective=win").move_values(game.view(0)).values()) == 1
    game = Game.from_position("finnish", ["5H", "9C"], "5D", deck="", piles=piles, scores=(0, 2))
    assert 0.5 < max(load("master:objective=win").move_values(game.view(0)).values()) < 0.95


def test_calibration_sets_one_stated_chance_a_round_against_the_movers_result(tmp_path):
    class SureOfSeatZero:
        def move_values(self, view):
            return {"best": float(view.side == 0), "worst": 0.0}

    evaluate("greedy", "counter", matches=3, workers=1, record=tmp_path / "games.jsonl")
    for record in read_records(tmp_path / "games.jsonl"):
        found = list(claims(record, SureOfSeatZero(), np.random.default_rng(0)))
        assert len(found) == len(record.decks)
        assert all((stated == won) == (record.game.winner == 0) for stated, won in found)


def test_the_stored_sample_opens():
    network = ValueNetwork.load(ROOT / "tests/samples/value-v1.safetensors")
    points = network.expected_points(States.from_seeds([0], "mini"))
    assert points[0, 0] - points[0, 1] == pytest.approx(-1.3, abs=0.4)


@pytest.mark.slow
def test_one_command_fits_the_network_of_a_game_that_has_none(tmp_path):
    pytest.importorskip("torch")
    from casino_agents.training.shipping import ship_values

    rules = Rules.preset("scopa", players=3)
    assert value_network(rules) is None
    ship_values("values/scopa-3", 4000, tmp_path)
    network = ValueNetwork.load(tmp_path / "values/scopa-3.safetensors")
    assert network.about["command"].endswith("shipping values/scopa-3 --rounds 4000")
    states = States.from_seeds(range(400), rules, max_rounds=1)
    for _ in range(3):
        states.play_out("net", until="deal")
    expected = network.expected_points(states)
    states.play_out("net")
    assert np.mean((states.scores - expected) ** 2) < 0.5 * states.scores.var()
