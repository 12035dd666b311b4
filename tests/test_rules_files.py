"""House rules in a TOML file serve wherever a preset's name does."""

import json
import shutil
from pathlib import Path

import pytest

import casino_env
from casino_agents.training import TrainConfig
from casino_env import CasinoError, Game, Rules
from tests.helpers import ROOT

SAMPLE = ROOT / "tests/samples/rules-v1.toml"
HOUSE = Rules.preset(
    "escoba",
    capture="fewest",
    primiera_points=0,
    most_sevens_points=1,
    dealer_sweep=None,
    card_points={"7S": 1},
)


def test_a_game_and_an_environment_take_a_file_and_further_switches():
    assert Game(SAMPLE).rules == Game(str(SAMPLE)).rules == HOUSE
    changed = casino_env.env(SAMPLE, players=4, card_points={"7H": 2}).rules
    assert changed == HOUSE.replace(players=4, teams=True, card_points={"7H": 2})


def test_a_command_takes_a_file(casino):
    shutil.copy(SAMPLE, "house.toml")
    _, out, _ = casino("eval greedy random --rules house.toml --switch target=5 --rounds 2 --json")
    assert Rules.from_dict(json.loads(out)["rules"]) == HOUSE.replace(target=5)


def test_a_config_keeps_the_rules_and_not_the_path(tmp_path):
    file = tmp_path / "house.toml"
    file.write_text("players = 3\n" + SAMPLE.read_text())
    config = TrainConfig(rules=str(file), switches={"target": 5})
    assert config.game_rules() == HOUSE.replace(players=3, target=5)
    assert "house" not in config.to_toml()
    assert TrainConfig(rules=file, players=2).game_rules() == HOUSE


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("target = 5", "names a preset"),
        ('preset = "escoba"\ntarjet = 5', "did you mean 'target'"),
        ('preset = "classic"\ncapture = "fewest"', "building needs"),
        ('version = 2\npreset = "escoba"', "upgrade"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, text, cause):
    file = Path(tmp_path, "house.toml")
    file.write_text(text)
    with pytest.raises(CasinoError, match=f"house.toml: .*{cause}"):
        Game(file)
