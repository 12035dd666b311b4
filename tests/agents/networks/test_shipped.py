import shutil

import pytest

from casino_agents import evaluate, load
from casino_agents.networks import Network
from casino_agents.networks.shipped import WEIGHTS
from casino_agents.training import TrainConfig, read_config
from casino_agents.training.shipping import ship
from casino_env import BatchEnv, Game, Rules
from tests.helpers import ROOT


@pytest.mark.filterwarnings("error:this network")
@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.parametrize("preset", ["finnish", "classic"])
def test_each_game_has_a_small_network_as_strong_as_its_file_says(preset, players):
    rules, path = Rules.preset(preset, players=players), WEIGHTS / f"{preset}-{players}.safetensors"
    network, config = (
        load("net").network_for(rules),
        TrainConfig.from_dict(read_config(path.with_suffix(".toml"))),
    )
    assert (network.encoding.rules, config.episode) == (rules, "match")
    assert 0 <= network.about["steps"] - config.steps < config.games * config.rollout
    assert path.stat().st_size <= 2_000_000
    margin = evaluate("net", "counter", rules, rounds=600, seed=5, workers=1).margin
    assert margin.low > 0
    assert margin.mean == pytest.approx(network.about["margins"]["counter"]["mean"], abs=0.4)
    batch = BatchEnv(1, rules, actions="menu")
    step, view = batch.reset(0), batch.game(0).view(0)
    (action,) = load("net").act_batch(step.observation, step.action_mask)
    assert batch.encoding.menu(view)[action] == load("net").choose(view)


def test_under_other_switches_it_says_once_what_it_was_trained_on():
    agent, game = load("net"), Game(Rules.preset("standard", rounds=1), seed=0)
    with pytest.warns(UserWarning, match="trained on classic, not standard") as said:  # noqa: PT031
        while not game.is_over:
            game.play(agent.choose(game.view(game.to_move)))
    assert len(said) == 1


@pytest.mark.slow
def test_one_command_trains_a_file_and_records_its_strength(tmp_path):
    shutil.copy(ROOT / "tests/samples/run-v1/config.toml", tmp_path / "tiny.toml")
    ship("tiny", tmp_path / "runs", tmp_path)
    network = Network.load(tmp_path / "tiny.safetensors")
    about = network.about
    assert about["command"].endswith("shipping tiny")
    assert about["margins"]["greedy"]["low"] < about["margins"]["greedy"]["high"]
