"""``Search``, and the agents that are settings of it."""

import random

import numpy as np
import pytest

from casino_agents import evaluate, from_function, load
from casino_agents.search import Search, beliefs, deal_values
from casino_agents.search.rival import Lookalike
from casino_agents.search.stages import Playouts, staged_values
from casino_agents.search.worlds import given_away
from casino_env import CasinoError, Encoding, Game, Rules, States
from casino_env.engine.packing import pack
from tests.agents.users_agents import Tally
from tests.helpers import ROOT, crowded_game, positions_in_play, reshuffled, run_python

RUN = ROOT / "tests/samples/run-v1"


def played(rules, moves, seed=0):
    game, net = Game(rules, seed=seed), load("net")
    for _ in range(moves):
        game.play(net.choose(game.view(game.to_move)))
    return game


@pytest.mark.filterwarnings("ignore:this network was trained on", "ignore:.* has no network for")
@pytest.mark.parametrize(
    "spec",
    [
        "search:worlds=8",
        "champion:worlds=6",
        pytest.param("champion:worlds=6,objective=win", marks=pytest.mark.slow),
        "master:worlds=6",
        "pro:sample=true",
        "net",
        "net:sample=true",
    ],
)
def test_an_agent_plays_any_rules_legally_and_blind_to_hidden_cards(spec):
    rng = random.Random(0)
    games = [game for seed in range(15) for game in positions_in_play(seed, every=8)]
    for game in [*games, crowded_game("finnish"), crowded_game("classic")]:
        twin = reshuffled(game, game.to_move, rng)
        move, same = (load(spec, seed=1).choose(each.view(game.to_move)) for each in (game, twin))
        assert game.is_legal(move)
        assert move == same


@pytest.mark.parametrize("name", ["search", "champion", "master"])
@pytest.mark.parametrize("objective", ["margin", "win"])
def test_move_values_cover_the_menu_best_first_in_their_unit(name, objective):
    hands, table = ["TD 3C 9H KH", "TH TC 4C QS"], "TS 6H JC QD"
    game = Game.from_position("finnish", hands, table, deck="rest", scores=(0, 9), seed=0)
    agent = load(f"{name}:worlds=50,objective={objective}", seed=0)
    values = agent.move_values(game.view(0))
    assert set(values) == set(game.legal_moves())
    assert list(values.values()) == sorted(values.values(), reverse=True)
    by_text = {str(move): value for move, value in values.items()}
    assert by_text["TD takes 6H TS"] > by_text["TD trails"]
    low, high = {"points": (0, 8), "win chance": (0.02, 0.5)}[agent.value_unit]
    assert low < max(values.values()) < high


@pytest.mark.parametrize(("objective", "minds"), [("margin", False), ("win", True)])
def test_only_playing_to_win_minds_the_totals(objective, minds):
    game, differs = Game(Rules(sweep_limit=None), seed=0), False
    while not game.rounds:
        moves = set()
        for totals in ((15, 9), (9, 15)):
            game._states["totals"][0, :2] = totals
            agent = load(f"search:worlds=64,objective={objective}", seed=0)
            moves.add(agent.choose(game.view(game.to_move)))
        differs |= len(moves) > 1
        game.play(min(moves, key=str))
    assert differs == minds


@pytest.mark.parametrize("players", [2, 3, 4])
def test_playouts_equal_the_policys_play_in_the_same_worlds(players):
    game = played(Rules.preset("classic", players=players), 4 * players + 1, seed=players)
    view = game.view(game.to_move)
    moves = Encoding(game.rules, "menu").menu(view)
    worlds, _ = beliefs(view, None, 5)
    ended = Search("net", opponent="counter")._play_out(
        view, worlds, np.array(list(map(pack, moves)))
    )
    agents = {True: load("net"), False: load("counter")}
    for index in range(len(ended)):
        each = worlds.game(index % len(worlds))
        each.play(moves[index // len(worlds)])
        while any(each.played):
            own = each.view(each.to_move)
            agent = agents[own.seat == view.seat] if len(own.hand) > 1 else load("greedy")
            each.play(agent.choose(own))
        assert each.history == ended.game(index).history


def test_stages_find_the_best_move_and_spend_least_on_the_worst():
    rng, truth = np.random.default_rng(0), np.array([0, 0.3, -0.1, -3, 0.2, -2])
    spent = np.zeros(6)

    def play(moves, count):
        spent[moves] += count
        values = truth[moves, None] + 5 * rng.normal(size=count)
        return Playouts(values + rng.normal(size=values.shape), np.ones(count) / count, False)

    values = staged_values(np.zeros(6), 2000, play, np.zeros(6))
    assert values.argmax() == 1
    assert values - values[1] == pytest.approx(truth - truth[1], abs=0.6)
    assert spent[3] == spent[5] < spent[1] / 4 <= 500


def test_stages_stop_once_the_moves_that_are_left_are_all_but_the_same():
    rng, spent = np.random.default_rng(0), []

    def play(moves, count):
        spent.append(count)
        values = 0.001 * rng.normal(size=(3, count))
        values[2] += rng.normal(-2, size=count)
        return Playouts(values[moves], np.ones(count) / count, False)

    assert staged_values(np.zeros(3), 3000, play, np.zeros(3)).argmin() == 2
    assert spent[0] == 200
    assert len(spent) <= 2


@pytest.mark.parametrize(
    ("priors", "penalties", "best"),
    [([0, 0], [0, 0], 0), ([-3, 0], [0, 0], 1), ([0, 0], [0.1, 0], 1)],
)
def test_priors_and_penalties_decide_between_moves_that_are_hard_to_tell_apart(
    priors, penalties, best
):
    table = np.random.default_rng(1).normal(size=(2, 30))
    table += [[0.05], [0]] - table.mean(axis=1, keepdims=True)
    playouts = Playouts(table, np.ones(30) / 30, False)
    values = staged_values(np.array(priors), 30, lambda *_: playouts, np.array(penalties))
    assert values.argmax() == best


def test_a_value_of_ones_own_judges_what_the_deal_leaves():
    view = played("finnish", 2).view(0)
    usual = Search("net", worlds=20, seed=0).move_values(view)
    same = Search("net", worlds=20, seed=0, value=deal_values).move_values(view)
    contrary = Search("net", worlds=20, seed=0, value=lambda states: -deal_values(states))
    assert usual == same
    assert contrary.move_values(view)[next(iter(usual))] == pytest.approx(
        -max(usual.values()), abs=1.5
    )
    assert next(iter(contrary.move_values(view))) != next(iter(usual))
    for wrong in (
        lambda states: np.zeros(len(states)),
        lambda states: np.nan * deal_values(states),
    ):
        with pytest.raises(CasinoError, match="value must give finite numbers of shape"):
            Search("net", worlds=4, value=wrong).move_values(view)


def test_a_belief_of_ones_own_gives_the_worlds():
    game = played("finnish", 2)

    def told_the_truth(view, count, seed):
        return States.from_games(game), [1.0]

    values = Search("greedy", belief=told_the_truth).move_values(game.view(0))
    for move, value in values.items():
        states = States.from_games(game)
        states.make([move])
        states.play_out("greedy", until="deal")
        assert value == pytest.approx(deal_values(states)[0, 0], abs=1e-4)
    with pytest.raises(CasinoError, match="belief must give"):
        Search(belief=lambda *_: (States.from_games(game), [0.0])).move_values(game.view(0))


@pytest.mark.filterwarnings("ignore:this network was trained on")
@pytest.mark.parametrize(
    "policy",
    [
        str(RUN),
        str(ROOT / "tests/samples/cards-policy-v1.safetensors"),
        "counter",
        from_function(lambda observation, mask: mask / mask.sum(), actions="steps"),
        Tally(),
    ],
    ids=["rows", "cards", "counter", "function", "recurrent"],
)
def test_any_kind_of_agent_can_be_searched(policy):
    agent = Search(policy, worlds=6, seed=0)
    game = Game((agent.trained_rules or Rules()).replace(rounds=1), seed=0)
    while not game.is_over:
        game.play(agent.choose(game.view(game.to_move)))
    assert len(game.rounds) == 1


def test_a_spec_puts_a_search_on_any_agent(casino):
    plain, searched = load(RUN), load(f"{RUN}:search=7,objective=win", seed=1)
    assert isinstance(searched, Search)
    assert (searched._worlds, searched.value_unit) == (7, "win chance")
    assert searched.sha256 != plain.sha256
    view = Game(seed=0).view(0)
    champion = load("champion:worlds=9", seed=2).move_values(view)
    assert load("net:search=9", seed=2).move_values(view) == champion
    status, printed, _ = casino("eval pro:search=2 greedy --rules spade --rounds 2 --workers 1")
    assert (status, printed.split()[0]) == (0, "net:search=2")


@pytest.mark.slow
@pytest.mark.parametrize("rules", ["finnish", "classic"])
@pytest.mark.parametrize(
    ("agent", "rival"),
    [("search:worlds=100", "counter"), ("net:search=20", "net"), ("master:worlds=20", "net")],
)
def test_a_small_search_is_clearly_stronger(rules, agent, rival):
    found = evaluate(agent, rival, rules, rounds=80, workers=1, correct_luck=True)
    assert found.corrected_margin.low > 0


def test_rules_without_a_value_network_are_played_out_to_the_end():
    rules = Rules(card_points={"7S": 15}, rounds=1)
    hands, table = ["7H 2C KD QS", "8H 9C JD JS"], "7S 3H KC 4D"
    view = Game.from_position(rules, hands, table, deck="rest", seed=0).view(0)
    values = Search("greedy", worlds=50, seed=0).move_values(view)
    assert str(next(iter(values))) == "7H takes 3H 4D 7S"
    assert 11 < max(values.values()) < 22


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("search:objective=points", "unknown objective 'points'"),
        ("net:search=0", "worlds must be from 1"),
        ("net:objective=win", "unknown option of net:objective=win"),
        ("champion:search=5", "searches already"),
    ],
)
def test_a_bad_option_is_refused(spec, cause):
    with pytest.raises(CasinoError, match=cause):
        load(spec)


def test_a_recurrent_policy_must_be_its_own_belief():
    with pytest.raises(CasinoError, match="must be the belief too"):
        Search(Tally(), belief="net")


@pytest.mark.slow
def test_no_search_leaves_its_arrays():
    script = """
from casino_agents import load, solve
from casino_env import Rules
from tests.helpers import crowded_game, positions_in_play

games = [game for seed in range(10) for game in positions_in_play(seed, every=4)]
for game in [*games, crowded_game("finnish"), crowded_game("classic")]:
    load("search:worlds=4", 0).move_values(game.view(game.to_move))
solve(Rules.preset("classic", deck="AS 2S 2H 3C 4H 5S 5H 6D 7S", hand_size=2, table_size=0))
"""
    ran = run_python("-c", script, env={"NUMBA_BOUNDSCHECK": "1"})
    assert ran.returncode == 0, ran.stderr


def test_a_list_of_opponents_share_the_worlds_out():
    view = Game("finnish", seed=3).view(0)
    worlds = States.from_views(view, copies=8, seed=0)
    moves = np.array([pack(next(view.legal_moves()))])

    def endings(opponent):
        return Search("net", opponent=opponent)._play_out(view, worlds, moves).position_keys()

    greedy, counter, mixed = map(endings, ["greedy", "counter", ["greedy", "counter"]])
    assert (greedy[1::2] != counter[1::2]).any()
    assert (mixed[::2] == greedy[::2]).all()
    assert (mixed[1::2] == counter[1::2]).all()
    with pytest.raises(CasinoError, match="empty list"):
        Search("net", opponent=[])


def test_all_the_opponents_together_explain_a_move():
    game = Game("finnish", seed=3)
    game.play(load("net").choose(game.view(0)))
    codes = np.full(40, pack(game.history[0]))
    before = States.from_views(game.view(1), copies=40, seed=0).rewound()

    def likelihoods(opponent):
        return Search("net", opponent=opponent)._belief.likelihoods(before, codes)

    pro, net, both = map(likelihoods, ["pro", "net", ["pro", "net"]])
    assert abs(pro - net).max() > 0.05
    assert both == pytest.approx((pro + net) / 2)


def test_secrecy_changes_choices_towards_moves_that_tell_less_and_leaves_values_alone():
    told = []
    for seed in range(12):
        view = played("finnish", 2, seed).view(0)
        plain, secret = (Search("net", secrecy=share, seed=0) for share in (0, 0.5))
        assert plain.move_values(view) == secret.move_values(view)
        moves = np.array([pack(agent.choose(view)) for agent in (plain, secret)])
        told.append(given_away(view, moves, Lookalike(load("net")), seed))
    plainly, secretly = np.mean(told, axis=0)
    assert secretly < plainly - 0.3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"secrecy": 2}, "secrecy must be from 0 to 1"),
        ({"secrecy": 0.1, "belief": "uniform"}, "needs a belief that is an agent"),
        ({"secrecy": 0.1, "belief": beliefs}, "needs a belief that is an agent"),
        ({"secrecy": 0.1, "policy": Tally()}, "not a recurrent one"),
    ],
)
def test_secrecy_is_refused_where_it_could_not_take_effect(arguments, cause):
    with pytest.raises(CasinoError, match=cause):
        Search(**arguments)
