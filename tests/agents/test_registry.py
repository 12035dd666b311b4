"""Which game is played, who is said to play it, and what is read from a policy file."""

import builtins
import dataclasses
import hashlib
import json
from types import SimpleNamespace

import numpy as np
import pytest

from casino_agents import evaluate, exploitability, from_function, load
from casino_agents.networks import Network, shipped
from casino_agents.networks.storage import read_file, with_header
from casino_agents.registry import AGENTS, UNKNOWN_RULES, playing_spec, rules_for
from casino_env import PRESETS, CasinoError, Encoding, Rules, read_records

pytestmark = pytest.mark.filterwarnings("ignore:this network")


def saved_run(folder, rules):
    """A run's folder whose policy says that it learned some rules."""
    network = load("net").network_for(rules)
    network = dataclasses.replace(network, encoding=network.encoding.with_rules(rules))
    network.save(folder / "policy.safetensors")
    return folder


def test_a_run_is_judged_with_its_own_players_and_switches(tmp_path):
    rules = Rules.preset("classic", players=4, teams=False, sweep_points=2)
    run = saved_run(tmp_path, rules)
    for agent in (run, run / "policy.safetensors", f"{run}:sample=true", load(run)):
        assert evaluate("greedy", agent, rounds=2, workers=1).rules == rules
    assert evaluate(run, "greedy", "standard", rounds=2).rules == Rules.preset("standard")


def test_options_of_a_command_change_the_runs_rules(tmp_path, casino):
    run = saved_run(tmp_path, Rules.preset("classic", players=4, target=11))
    _, out, _ = casino(["eval", run, "greedy", "--players", 2, "--rounds", 2, "--json"])
    assert json.loads(out)["rules"] == {"preset": "classic", "target": 11}


def test_runs_of_different_games_need_rules(tmp_path, casino):
    runs = [saved_run(tmp_path / name, Rules.preset(name)) for name in ("scopa", "escoba")]
    status, _, (said,) = casino(["eval", *runs, "--rounds", 2])
    assert status == 2
    assert all(words in said for words in ("learned scopa", "learned escoba", "--rules"))
    assert casino(["eval", *runs, "--rounds", 2, "--rules", "scopa"])[0] == 0


def test_an_episode_of_one_round_is_not_another_game(tmp_path):
    runs = [saved_run(tmp_path / str(rounds), Rules(rounds=rounds)) for rounds in (1, None)]
    assert rules_for(runs, default="mini") == Rules()


def test_exploit_plays_the_runs_game(tmp_path, casino):
    rules = Rules.preset("mini", sweep_points=3)
    run = saved_run(tmp_path, rules)
    assert exploitability(run).rules == rules
    assert json.loads(casino(["exploit", run, "--json"])[1])["rules"] == rules.to_dict()


def test_a_users_agent_names_its_game_by_an_encoding_that_is_not_the_default():
    class First:
        def __init__(self, rules):
            self.encoding = Encoding(rules, "menu")

    function = from_function(lambda _, mask: mask.argmax(), rules="pasur")
    assert rules_for([First("scopa"), First("finnish")]) == Rules.preset("scopa")
    assert rules_for([function, "net", load("counter")]) == Rules.preset("pasur")


@pytest.mark.parametrize(
    ("spec", "playing"),
    [
        ("pro", "net"),
        ("pro:sample=true", "net:sample=true"),
        ("master:worlds=1,objective=win", "champion:worlds=1,objective=win"),
    ],
)
def test_results_and_records_name_the_agent_that_plays(tmp_path, spec, playing):
    for agent in (spec, load(spec)):
        record = tmp_path / "games.jsonl"
        result = evaluate(agent, "greedy", "spade", rounds=2, workers=1, record=record)
        assert (result.names[0], result.hashes[0]) == (playing, load(playing).sha256)
        assert next(read_records(record)).agents == (playing, "greedy")
    assert playing_spec(spec, Rules()) == spec


def test_exploitability_names_the_agent_that_plays(casino):
    _, out, said = casino(["exploit", "pro", "--json"])
    assert json.loads(out)["agent"] == {"name": "net", "sha256": load("net").sha256}
    assert said == ["pro has no network for mini, so net plays."]


def test_master_hands_over_to_champion_at_its_own_budget():
    assert playing_spec("master", Rules(players=3)) == "champion:worlds=750"


@pytest.mark.parametrize("spec", ["net", "champion", "pro", "master"])
def test_a_shipped_agents_hash_covers_every_network(monkeypatch, spec):
    networks = shipped.shipped_networks("net")
    hashes = {load(spec).sha256}
    for name, network in list(networks.items()):
        monkeypatch.setitem(networks, name, dataclasses.replace(network, sha256="changed"))
        hashes.add(load(spec).sha256)
    assert len(hashes) == len(networks) + 1


def test_a_policy_that_is_replaced_while_it_loads_is_whole_and_has_its_own_hash(
    tmp_path, monkeypatch
):
    policy = saved_run(tmp_path / "run", Rules.preset("scopa")) / "policy.safetensors"
    later = saved_run(tmp_path / "later", Rules()) / "policy.safetensors"
    content = policy.read_bytes()
    really_open = builtins.open

    def open_then_replace(path, *arguments, **options):
        file = really_open(path, *arguments, **options)
        if path == policy and later.exists():
            later.replace(policy)
        return file

    monkeypatch.setattr(builtins, "open", open_then_replace)
    agent = load(policy)
    assert not later.exists()
    assert agent.trained_rules == Rules.preset("scopa")
    assert agent.sha256 == hashlib.sha256(content).hexdigest()


def test_weights_with_nan_are_neither_saved_nor_loaded(tmp_path):
    policy = saved_run(tmp_path, Rules()) / "policy.safetensors"
    network = Network.load(policy)
    network.weights["layers.0.bias"][0] = np.nan
    with pytest.raises(CasinoError, match=r"layers\.0\.bias holds NaN"):
        network.save(policy)
    file = read_file(policy)
    assert file.sha256 == network.sha256
    policy.write_bytes(with_header(network.weights, file.header))
    with pytest.raises(CasinoError, match="NaN"):
        load(policy)


def test_help_lists_every_preset_and_agent(casino):
    words = casino(["eval", "--help"])[1].replace(",", " ").replace(".", " ").replace(";", " ")
    assert {*PRESETS, *AGENTS} <= set(words.split())


def test_a_spec_cannot_grant_itself_trust(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.zip").touch()
    with pytest.raises(CasinoError, match="a spec cannot grant"):
        load("casino_agents:load:spec=model.zip,allow_pickle=true")
    trusted = load("casino_agents:load:spec=greedy,allow_pickle=true", allow_pickle=True)
    assert type(trusted) is type(load("greedy"))


def test_an_agent_that_cannot_tell_its_game_needs_rules():
    agent = SimpleNamespace(trained_rules=UNKNOWN_RULES)
    with pytest.raises(CasinoError, match="does not know which it last"):
        rules_for([agent])
    assert rules_for([agent], "mini") == Rules.preset("mini")
