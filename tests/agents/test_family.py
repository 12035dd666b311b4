"""Agents, evaluation, training and play under the wider family's rules."""

import warnings

import pytest

from casino_agents import evaluate, exploitability, load, tournament
from casino_agents.benchmarking.suite import read_suite
from casino_agents.training import TrainConfig, train
from casino_env import BatchEnv, CasinoError, Game, Rules
from casino_env.render.scene import scene_of
from casino_env.rules.words import rulebook
from tests.helpers import FAMILY

pytestmark = pytest.mark.filterwarnings("error:this network")


@pytest.mark.parametrize("preset", FAMILY)
def test_counter_and_net_beat_greedy_and_act_on_a_batch_as_they_choose(preset):
    for name in ("counter", "net"):
        assert evaluate(name, "greedy", preset, rounds=500, seed=9, workers=1).stronger == 0
    batch = BatchEnv(20, preset, actions="menu")
    batch.reset(0)
    for _ in range(9):
        step = batch.step(batch.sample_actions())
    for agent in map(load, ("counter", "net")):
        for index, action in enumerate(agent.act_batch(step.observation, step.action_mask)):
            view = batch.game(index).view(int(step.seat[index]))
            assert batch.encoding.menu(view)[action] == agent.choose(view)


@pytest.mark.parametrize("preset", FAMILY)
@pytest.mark.parametrize("spec", ["search:worlds=20", "champion:worlds=4"])
def test_the_searches_play_a_round_without_a_warning(preset, spec):
    game, agent = Game(Rules.preset(preset, rounds=1), 3), load(spec, 0)
    while not game.is_over:
        game.play(agent.choose(game.view(game.to_move)))
    assert sum(game.scores) > 0


@pytest.mark.parametrize("name", ["greedy", "counter", "net", "search", "champion"])
def test_every_agent_shuns_points_where_the_lowest_wins(name):
    game = Game.from_position("laisto", ["TH 4S", "KH KC"], "TD", deck="QH QC QD QS JH JC JD JS")
    assert str(load(name, 0).choose(game.view(0))) == "4S trails"


def test_the_solved_ending_counts_primiera():
    piles = ["6S 6H 6D", "AS AH AD AC 3S 3H 3C 4S"]
    game = Game.from_position("scopa", ["7S", "KH"], "7H 7C KC", piles=piles)
    values = load("search", 0).move_values(game.view(0))
    # Seat 0 loses most cards either way, and has a primiera, the better one, only with the club.
    assert values.exact
    assert {str(move): value for move, value in values.items()} == {
        "7S takes 7C": 0,
        "7S takes 7H": -2,
    }


def test_under_lowest_wins_the_margin_keeps_its_sign_and_all_else_follows_the_game():
    result = evaluate("greedy", "random", "laisto", rounds=200, workers=1)
    assert result.margin.high < 0
    assert result.advantage == result.margin.negated()
    assert (result.stronger, result.win_rate.low > 0.5) == (0, True)
    standings = tournament(["random", "greedy"], "laisto", rounds=100, workers=1).standings
    assert standings[0]["name"] == "greedy"
    corrected = evaluate("greedy", "random", "laisto", rounds=30, correct_luck=True)
    assert corrected.corrected_margin.high < 0 < corrected.advantage.low


@pytest.mark.parametrize(
    "rules",
    [
        Rules.preset("mini", lowest_wins=True, capture="full", must_capture=True),
        Rules.preset("escoba", deck="5S 5H KD KC 7D JS", hand_size=1, table_size=2, rounds=1,
                     table_limits={"K": 1}),
    ],
    ids=["lowest", "escoba"],
)  # fmt: skip
def test_an_exact_response_wins_its_figure(rules):
    found = exploitability("random", rules)
    played = evaluate(found.response, "random", rules, rounds=1500, workers=1, seed=1).advantage
    assert found.exploitability == pytest.approx(played.mean, abs=played.high - played.low)


def test_a_network_plays_rules_with_and_without_a_primiera():
    for trained, played in ("scopa", "finnish"), ("finnish", "scopa"):
        agent, game = load("net")._agent_for(Rules.preset(trained)), Game(played, 0)
        with pytest.warns(UserWarning, match=f"trained on {trained}"):
            assert game.is_legal(agent.choose(game.view(0)))


@pytest.mark.parametrize(
    ("preset", "settings"),
    [
        ("scopone", {"algo": "dmc"}),
        ("scopa", {"init": "net", "hidden_critic": True}),
        ("royal", {"network": "cards"}),
        ("royal", {}),
    ],
)
def test_it_trains_at_the_presets_number_of_players(tmp_path, preset, settings):
    config = TrainConfig(
        rules=preset, steps=1, games=16, minibatch=64, evaluation_rounds=2, **settings
    )
    assert config.game_rules() == Rules.preset(preset)
    train(config, tmp_path)
    game = Game(preset, 0)
    assert game.is_legal(load(tmp_path).choose(game.view(0)))


def test_the_family_suite_has_every_game():
    tasks = read_suite("family").tasks
    assert [task.config.game_rules() for task in tasks] == list(map(Rules.preset, FAMILY))


@pytest.mark.parametrize(
    ("preset", "words"),
    [
        ("scopa", ["no 8, no 9, no 10", "3 kings is dealt again", "1 for most diamonds"]),
        ("escoba", ["making 15 together with it", "The dealer takes a first table"]),
        ("pasur", ["making 11", "JS JH JD JC takes all", "7 for most clubs"]),
        ("royal", ["instead say that an ace counts 14"]),
        ("laisto", ["leave no such group", "The lowest total wins"]),
    ],
)
def test_the_rulebook_tells_each_game_in_its_own_words(preset, words):
    text = " ".join(paragraph for _, paragraph in rulebook(Rules.preset(preset)))
    assert [each for each in words if each not in text] == []


def test_a_score_sheet_shows_the_primiera():
    piles = ["7S 7H 7C KD", "6S 6H 6C 7D"]
    game = Game.from_position("scopa", ["", "KS"], to_move=1, piles=piles, last_capturer=0)
    game.play("KS trails")
    assert scene_of(game).sheet.rows[1:3] == (
        ("Most diamonds", "1 diamond: 0 points", "1 diamond: 0 points"),
        ("Primiera", "worth 73: 0 points", "worth 75: 1 point"),
    )


def test_under_fewest_and_most_sevens_agents_play_or_hand_over_or_refuse():
    warnings.filterwarnings("ignore", "this network")
    rules = Rules.preset("escoba", capture="fewest", most_sevens_points=1, ties="carry", rounds=1)
    for spec in ("counter", "net", "search:worlds=2", "champion:worlds=2"):
        agent = load(spec, 0)
        game = Game(rules, 3)
        while not game.is_over:
            game.play(agent.choose(game.view(game.to_move)))
    assert load("pro")._stand_in(rules) == "net"
    assert load("master:worlds=9")._stand_in(rules) == "champion:worlds=9"
    with pytest.raises(CasinoError, match="cannot measure luck, since no value network fits"):
        evaluate("greedy", "random", rules, rounds=2, correct_luck=True)
    chances = load("search:worlds=50,objective=win", 0).move_values(Game(rules, 0).view(0))
    assert 0.2 < max(chances.values()) < 0.8


def test_the_solved_ending_takes_the_fewest_cards_and_counts_sevens():
    def values(**switches):
        rules = Rules.preset("escoba", primiera_points=0, **switches)
        game = Game.from_position(rules, ["JH", "KH"], "7C 3C 4C", deck="", last_capturer=0)
        found = load("search", 0).move_values(game.view(0))
        assert found.exact
        return {str(move): value for move, value in found.items()}

    plain = values()
    assert len(plain) == 2
    assert values(capture="fewest", most_sevens_points=1) == {
        "JH takes 7C": plain["JH takes 7C"] + 1
    }


def test_an_evaluation_counts_the_dealers_sweeps():
    result = evaluate("greedy", "random", "escoba", matches=40, workers=1)
    own, other = (agent["sweeps_per_round"] for agent in result.agents)
    assert own - other == pytest.approx(result.by_category["sweeps"].mean)
    sheets = result._outcomes.sheets[:, :, result.rules.categories.index("sweeps")]
    assert (result._outcomes.sweeps == sheets).all()
