"""``pro``, ``master`` and the table of match chances."""

import functools
import random

import numpy as np
import pytest

from benchmarks.calibration import claims
from casino_agents import evaluate, load
from casino_agents.networks.shipped import WEIGHTS, pro_networks
from casino_agents.registry import playing_spec
from casino_agents.search.master import strongest
from casino_agents.search.match_chances import STEP, MatchChances
from casino_agents.training import TrainConfig, read_config
from casino_agents.training.shipping import measure_rounds
from casino_env import CasinoError, Game, Rules, States, read_records
from casino_env.cards import DECK
from tests.helpers import reshuffled

GAMES = ["finnish", "classic"]
# Whether sweeps counted, the leader's points, the other's, and the margin that was expected.
ROUNDS = np.array([[1, 3, 1, 4], [1, 0, 2, -4], [1, 2, 2, 0], [0, 1, 0, 4], [0, 0, 2, -4]] * 40)


@pytest.mark.parametrize("name", ["finnish-2", "classic-2"])
def test_a_shipped_file_is_small_and_says_how_it_was_made(name):
    network, file = pro_networks()[name], WEIGHTS / "pro" / f"{name}.safetensors"
    config = TrainConfig.from_dict(read_config(file.with_suffix(".toml")))
    assert file.stat().st_size < 5_000_000
    assert network.about["command"].endswith(f"shipping pro/{name}")
    assert network.about["steps"] >= config.steps
    assert network.about["temperature"] == config.temperature
    assert network.encoding.rules == config.game_rules()


@pytest.mark.slow
@pytest.mark.parametrize("rules", GAMES)
def test_pro_beats_net(rules):
    assert evaluate("pro", "net", rules, rounds=1000, seed=5, workers=1).margin.low > 0


@pytest.mark.slow
@pytest.mark.parametrize("rules", GAMES)
def test_master_beats_net(rules):
    found = evaluate("master:worlds=30", "net", rules, rounds=80, workers=1, correct_luck=True)
    assert found.corrected_margin.low > 0.3


@pytest.mark.parametrize("rules", GAMES)
@pytest.mark.parametrize("spec", ["pro", "master:worlds=12", "master:worlds=12,objective=win"])
def test_games_that_differ_only_in_hidden_cards_give_the_same_choice(rules, spec):
    game, rng = Game(rules, seed=3), random.Random(0)
    while len(game.history) < 20:
        views = [each.view(game.to_move) for each in (game, reshuffled(game, game.to_move, rng))]
        move, same = (load(spec, seed=1).choose(view) for view in views)
        assert move == same
        game.play(move)


@pytest.mark.filterwarnings("ignore:this network was trained on")
@pytest.mark.parametrize("rules", [Rules(players=3), Rules.preset("scopa"), Rules.preset("small")])
@pytest.mark.parametrize(
    ("spec", "stand_in"), [("pro", "net"), ("master:worlds=2", "champion:worlds=60")]
)
def test_without_a_network_they_play_as_the_agent_below(rules, spec, stand_in):
    agent, other, game = load(spec, seed=2), load(stand_in, seed=2), Game(rules, seed=0)
    for _ in range(4):
        move = agent.choose(view := game.view(game.to_move))
        assert move == other.choose(view)
        game.play(move)
    assert playing_spec(spec, rules) == stand_in
    assert strongest(rules) == "champion"


@pytest.mark.parametrize("spec", ["pro", "master:worlds=5"])
def test_under_like_rules_they_use_the_nearest_network_and_say_so(spec):
    game = Game("standard", seed=0)
    with pytest.warns(UserWarning, match="this network was trained on classic"):
        assert game.is_legal(load(spec).choose(game.view(0)))
    assert strongest(game.rules) == "master"


def test_pro_acts_on_batches_with_the_deals_history():
    agent, states = (
        load("pro"),
        States.from_seeds(range(9), "classic", actions="menu", history="deal"),
    )
    played = states.copy()
    played.play(agent)
    states.step(agent.act_batch(*states.observe()))
    assert list(states.last_moves) == list(played.last_moves)
    with pytest.raises(CasinoError, match='history="deal"'):
        agent.act_batch(*States.from_seeds([0], actions="menu").observe())


def test_master_doubts_a_hand_that_would_have_swept():
    dealt = ["2H", "5C", "7D", "9S", "8H", "QC", "JD", "6S"]
    table = ["AS", "3H", "4D", "5H"]  # which a king would sweep
    others = [str(card) for card in DECK if str(card) not in dealt + table]
    game = Game("finnish", decks=[dealt + table + others])
    assert sorted(map(str, game.table)) == sorted(table)
    game.play(next(move for move in game.legal_moves() if "trails" in str(move)))
    worlds, odds = load("master", seed=0)._worlds(game.view(1))
    kings = ["K" in str(worlds.game(index).hands[0]) for index in range(len(worlds))]
    assert np.average(kings, weights=odds) < 0.2 * np.mean(kings)


@pytest.mark.parametrize("rules", GAMES)
def test_in_endings_master_takes_as_much_from_a_weak_rival_as_champion_does(rules):
    states, rival = States.from_seeds(range(30), rules), load("greedy")
    for _ in range(5):
        states.play_out(rival, until="deal")

    def mean_lead(agent):
        games = [states.game(index) for index in range(len(states))]
        for game in games:
            for _ in range(8):
                game.play((rival if game.to_move else agent).choose(game.view(game.to_move)))
        return np.mean([game.scores[0] - game.scores[1] for game in games])

    assert mean_lead(load("master", seed=0)) >= mean_lead(load("champion", seed=0)) - 0.15


@pytest.mark.parametrize("switches", [{}, {"rounds": 1}, {"rounds": 3}, {"sweep_limit": None}])
def test_match_chances_are_those_of_playing_the_measured_rounds(switches):
    rules = Rules(**{"target": 6, "sweep_limit": 3} | switches)

    @functools.cache
    def chance(own, other, finished):
        """Of the seat that has just led."""
        if finished == (rules.rounds or 40) or (max(own, other) >= 6 and own != other):
            return (1 + np.sign(own - other)) / 2
        counts = rules.sweep_limit is None or max(own, other) <= rules.sweep_limit
        rounds = [row for row in ROUNDS[:5].tolist() if row[0] == counts]
        return 1 - np.mean([chance(other + a, own + b, finished + 1) for _, a, b, _ in rounds])

    table = MatchChances(ROUNDS, rules).by_points((2, 1), 0)
    for own, other in np.ndindex(6, 6):
        assert table[own, other] == pytest.approx(chance(2 + own, 1 + other, 1), abs=1e-4)


@pytest.mark.parametrize("totals", [(0, 0), (990, 400), (3, 999), (1040, 1040)])
def test_a_distant_target_still_gives_chances_that_rise_with_the_margin(totals):
    margins, chances = MatchChances(ROUNDS, Rules(target=1000)).by_margin(totals, 7, 1)
    assert (margins[0], margins[-1]) == (-4 * STEP, 4 * STEP)
    assert 0 <= chances[0] <= chances[-1] <= 1
    assert (chances[-1] - chances[0] > 0.1) == (totals[0] == totals[1])


@pytest.mark.slow
@pytest.mark.parametrize("rules", GAMES)
def test_the_stated_chances_fit_new_matches(rules):
    network = pro_networks()[f"{rules}-2"]
    chances = MatchChances(network.rounds, network.encoding.rules)
    states = States.from_seeds(range(400), rules, actions="menu", history="deal", reward="margin")
    states.play_out("pro", until="round")
    earned = sum(states.play_out("pro", until="deal")[:, 1] for _ in range(3))
    expected = earned + network.deal_values(states.observe()[0])
    stated = np.array(
        [
            np.interp(margin, *chances.by_margin((own, other), 1, 3))
            for margin, (other, own) in zip(expected, states.scores.tolist(), strict=True)
        ]
    )
    states.play_out("pro")
    won = states.scores[:, 1] > states.scores[:, 0]
    for group in (stated < 0.5, stated >= 0.5):
        assert won[group].mean() == pytest.approx(stated[group].mean(), abs=0.09)
    assert stated.std() > 0.2


@pytest.mark.slow
def test_measured_rounds_are_like_the_shipped_ones():
    network = pro_networks()["finnish-2"]
    rounds = measure_rounds(network, 1, seed=9)
    assert rounds.mean(axis=0) == pytest.approx(network.rounds.mean(axis=0), abs=1.5)
    assert np.corrcoef(rounds[:, 1] - rounds[:, 2], rounds[:, -1])[0, 1] > 0.7


def test_playing_to_win_states_a_certain_win_as_one():
    piles = ["AS AH AD AC 2S TD", "3C"]
    game = Game.from_position("finnish", ["5H", "9C"], "5D", deck="", piles=piles, scores=(15, 2))
    assert max(load("master:objective=win").move_values(game.view(0)).values()) == 1
    game = Game.from_position("finnish", ["5H", "9C"], "5D", deck="", piles=piles, scores=(0, 2))
    assert 0.5 < max(load("master:objective=win").move_values(game.view(0)).values()) < 0.95


@pytest.mark.parametrize("rules", GAMES)
def test_calibration_sets_one_stated_chance_a_round_against_the_movers_result(rules, tmp_path):
    class SureOfSeatZero:
        def move_values(self, view):
            return {"best": float(view.side == 0), "worst": 0.0}

    evaluate("greedy", "counter", rules, matches=3, workers=1, record=tmp_path / "games.jsonl")
    for record in read_records(tmp_path / "games.jsonl"):
        found = list(claims(record, SureOfSeatZero(), np.random.default_rng(0)))
        assert len(found) == len(record.decks)
        assert all((stated == won) == (record.game.winner == 0) for stated, won in found)
