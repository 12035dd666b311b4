"""``pro``, and who plays for it and for ``master``."""

import random

import pytest

from casino_agents import evaluate, load
from casino_agents.networks.shipped import WEIGHTS, shipped_networks
from casino_agents.registry import playing_spec
from casino_agents.search.agents import strongest
from casino_agents.training import TrainConfig, read_config
from casino_env import CasinoError, Game, Rules, States
from tests.helpers import reshuffled

GAMES = ["finnish", "classic", "scopa", "escoba", "pasur", "royal"]


@pytest.mark.parametrize("rules", GAMES)
def test_a_shipped_file_is_small_and_says_how_it_was_made(rules):
    name = f"{rules}-2"
    network, file = shipped_networks("pro")[name], WEIGHTS / "pro" / f"{name}.safetensors"
    config = TrainConfig.from_dict(read_config(file.with_suffix(".toml")))
    assert file.stat().st_size < 3_000_000
    assert network.about["command"].endswith(f"shipping pro/{name}")
    assert network.about["steps"] >= config.steps
    assert network.encoding.rules == config.game_rules()
    assert load("pro").network_for(Rules.preset(rules)) is network
    assert strongest(Rules.preset(rules)) == "master"


@pytest.mark.slow
@pytest.mark.parametrize("rules", GAMES)
def test_pro_beats_net(rules):
    assert evaluate("pro", "net", rules, rounds=1500, seed=5, workers=1).margin.low > 0


@pytest.mark.parametrize("rules", GAMES)
@pytest.mark.parametrize("spec", ["pro", "master:worlds=6"])
def test_games_that_differ_only_in_hidden_cards_give_the_same_choice(rules, spec):
    game, rng = Game(rules, seed=3), random.Random(0)
    while len(game.history) < 20:
        views = [each.view(game.to_move) for each in (game, reshuffled(game, game.to_move, rng))]
        move, same = (load(spec, seed=1).choose(view) for view in views)
        assert move == same
        game.play(move)


@pytest.mark.filterwarnings("ignore:this network was trained on")
@pytest.mark.parametrize("rules", [Rules(players=3), Rules.preset("spade"), Rules.preset("small")])
@pytest.mark.parametrize(
    ("spec", "stand_in"), [("pro", "net"), ("master:worlds=2", "champion:worlds=2")]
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
