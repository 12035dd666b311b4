"""Expert iteration: its solved endings, its search, its network, and that it learns."""

import numpy as np
import pytest
import torch

from casino_agents import evaluate, load
from casino_agents.networks.deals import PUBLIC, reader_of
from casino_agents.networks.kernels.deal_inputs import IN_MOVE, IN_POSITION, VALUES
from casino_agents.search import ending_values
from casino_agents.training import TrainConfig
from casino_agents.training.algorithms.expert_targets import Targets, TargetSearch
from casino_agents.training.learner import Trainee
from casino_agents.training.networks.deals import Deals
from casino_env import CasinoError, Game, Rules, States
from tests.helpers import ROOT, crowded_game, run_python

TASK = {"actions": "menu", "history": "deal", "reward": "margin"}
TINY = {"games": 2, "network_options": {"widths": [8, 8, 8]}}


def after_deals(rules, deals, games=12):
    states = States.from_seeds(range(games), rules, **TASK)
    for _ in range(deals):
        states.play_out("counter", until="deal")
    return states


def inputs_of(states):
    everyone = np.arange(len(states))
    return reader_of(states.encoding).read(*states.observe(), everyone)[0]


def by_value(inputs, start):
    return {value + 1: int(n) for value, n in enumerate(inputs[start : start + VALUES]) if n}


@pytest.mark.parametrize(
    ("rules", "deals"),
    [("finnish", 5), ("finnish", 11), ("classic", 11), ("laisto", 5), ("scopa", 5)],
)
def test_ending_values_are_those_of_the_searchers(rules, deals):
    states, searcher = after_deals(rules, deals), load("search")
    for _ in range(sum(states.view(0).hand_sizes)):
        for index, values in enumerate(ending_values(states, budget=10**8)):
            menu, exact = (
                states.encoding.menu(view := states.view(index)),
                searcher.move_values(view),
            )
            assert values[: len(menu)].tolist() == [exact[move] for move in menu]
            assert np.isnan(values[len(menu) :]).all()
        states.play("greedy")


def test_endings_that_cannot_be_solved_are_refused_or_marked():
    for states, cause in (
        (after_deals("finnish", 4), "game 0 is not in its final deal"),
        (States.from_seeds([0]), 'actions="menu"'),
        (States.from_seeds([0], Rules(players=3), actions="menu"), "two players"),
        (Game(), "takes States"),
    ):
        with pytest.raises(CasinoError, match=cause):
            ending_values(states)
    assert np.isnan(ending_values(States.from_games(crowded_game("finnish"), **TASK))).all()


def test_a_target_is_the_playout_of_its_move_and_the_judgement_after_it():
    """With a policy that always takes the menu's first move, and a judge that counts the table."""

    def points(_, masks):
        return np.where(masks, -1.0 * np.arange(masks.shape[1]), -np.inf)

    def judge(observations, _):
        return start.layout.read(observations, "table").sum(axis=1) / 8

    start = after_deals("classic", 6, games=3)  # a second round, which seat 1 leads
    config = TrainConfig(algo="expert", temperature=0.001, doubt=100.0, breadth=3)
    search = TargetSearch(points, judge, config, np.random.default_rng(0))
    assert (search.play_round(start.copy()).rounds_finished == 2).all()
    targets = search.deals[0]
    assert (targets.observations == start.observe()[0]).all()
    assert (np.isfinite(targets.margins).sum(axis=1) == 3).all()
    for game, action in np.argwhere(np.isfinite(targets.margins)):
        line = start[int(game)]
        margin = line.step([action])[0, 1] + sum(line.step([0])[0, 1] for _ in range(7))
        assert targets.margins[game, action] == margin + judge(*line.observe())[0]
    assert [len(each.margins) for each in search.values] == [6] * 5


def test_the_network_is_shown_what_the_rival_passed_up_and_what_a_move_leaves():
    game = Game.from_position("finnish", ["4C KH", "9H 2D"], "3S 6H AC", deck="5S 7H 8D QC")
    states = States.from_games(game, **TASK)
    states.make(["4C trails"])
    (position,), _, moves, effects = inputs_of(states)
    assert by_value(position, IN_POSITION.trailed) == {4: 1}
    assert by_value(position, IN_POSITION.forgone_cards) == {
        1: 1,
        3: 1,
        4: 2,
        6: 1,
        7: 2,
        9: 2,
        10: 4,
    }
    assert by_value(position, IN_POSITION.forgone_points) == {1: 1, 4: 1, 7: 1, 10: 1}
    assert by_value(position, IN_POSITION.set_up) == dict.fromkeys((5, 8, 11, 13, 14), 1)
    row = list(map(str, states.encoding.menu(states.view(0)))).index("9H takes 3S 6H")
    assert by_value(moves[row], IN_MOVE.capturing) == {1: 1, 4: 1, 5: 1}
    assert by_value(effects[row], 3 * VALUES) == {5: 1}  # the value that would clear the table


@pytest.mark.parametrize("rules", ["finnish", "classic"])
def test_a_value_between_deals_knows_no_hand_and_luck_averages_out(rules):
    deals, _ = after_deals(rules, 5, games=1).every_deal()
    positions = inputs_of(deals).positions
    assert len(np.unique(positions[:, :PUBLIC], axis=0)) == 1 < len(np.unique(positions, axis=0))
    network, targets = Deals(deals.encoding), Targets.of(deals)
    torch.nn.init.normal_(network["value_out"].weight, std=0.1)
    plain, lucky = (network.deal_values(*targets[:size]).detach().numpy() for size in (2, 3))
    assert lucky.std() > 0.1
    assert lucky.mean() == pytest.approx(plain.mean(), abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("rules", ["finnish", "classic"])
def test_the_network_scores_alike_with_torch_and_without(rules):
    trainee = Trainee(TrainConfig(algo="expert", rules=rules, init="pro"))
    stored = load("pro").network_for(Rules.preset(rules))
    states = States.concatenate([after_deals(rules, 2), after_deals(rules, 5)])
    observations, masks = states.observe()
    scores = trainee._learner._scorer.module(observations, masks)[0].detach()
    # In points. Torch may be using bfloat16.
    errors = (scores.numpy()[masks != 0] - stored.legal_scores(observations, masks != 0)) * 0.05
    assert np.abs(errors).max() < 0.25


@pytest.mark.parametrize(
    "settings",
    [
        {"rules": "mini"},
        {"rules": "scopa", "episode": "round"},
        {"rules": "laisto", "side_lines": 0.0},
        {"switches": {"deck": "AS 3H 3C 4S", "hand_size": 2, "table_size": 0}},
    ],
    ids=str,
)
def test_expert_learns_from_any_game_of_two(settings):
    trainee = Trainee(TrainConfig(algo="expert", **TINY | settings | {"games": 8}))
    before, metrics = trainee.network().weights, trainee.update() | trainee.update()
    rules = trainee.config.game_rules()
    assert trainee.steps == 16 * (len(rules.deck) - rules.table_size)
    assert metrics["value_loss"] > 0
    assert any((array != before[name]).any() for name, array in trainee.network().weights.items())


@pytest.mark.slow
def test_a_short_run_beats_greedy_clearly():
    trainee = Trainee(TrainConfig(algo="expert", steps=100_000))
    while trainee.steps < 100_000:
        trainee.update()
    assert evaluate(trainee.player(), "greedy", rounds=500).margin.low > 0.8


@pytest.mark.slow
def test_a_stored_network_plays_without_torch():
    sample = ROOT / "tests/samples/deals-policy-v1.safetensors"
    code = (
        "import sys, casino_agents as c;"
        f"print(c.evaluate(r'{sample}', 'random', rounds=20, workers=1).margin.low > 3,"
        " 'torch' in sys.modules)"
    )
    assert run_python("-c", code).stdout.split() == ["True", "False"]


@pytest.mark.slow
def test_numbers_that_are_no_observation_are_read_within_bounds(tmp_path):
    code = (
        "import numpy as np, casino_agents as c; from casino_env import Rules;"
        "network = c.load('pro').network_for(Rules.preset('classic'));"
        "shape, rng = (400, network.encoding.layout.size), np.random.default_rng(0);"
        "junk = rng.integers(-128, 128, shape) * (rng.random(shape) < rng.random((400, 1)) ** 4);"
        "print(network.legal_scores(junk, np.ones((400, 32), bool)).shape)"
    )
    ran = run_python("-c", code, env={"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)})
    assert ran.stdout == "(12800,)\n", ran.stderr
