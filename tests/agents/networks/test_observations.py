"""An agent acts on a batch as it would choose, or refuses the batch."""

import dataclasses

import numpy as np
import pytest

from casino_agents import evaluate, from_function, load
from casino_agents.networks import NetworkAgent
from casino_env import AgentError, CasinoError, Game, Rules, States
from tests.helpers import ROOT

CARDS = ROOT / "tests/samples/cards-policy-v1.safetensors"


def batch(rules="finnish", actions="menu", **arguments):
    return States.from_seeds(range(5), rules, actions=actions, **arguments).observe()


def network_agent(rules):
    return NetworkAgent(load("net").network_for(Rules.preset(rules)))


def first_action(**arguments):
    return from_function(lambda _, mask: mask.argmax(), "menu", **arguments)


READERS = {
    "net": (lambda: load("net"), {}),
    "rows": (lambda: network_agent("finnish"), {}),
    "counter": (lambda: load("counter"), {}),
    "function": (first_action, {}),
    "pro": (lambda: load("pro"), {"history": "deal"}),
    "cards": (lambda: load(CARDS), {"actions": "steps"}),
}


@pytest.mark.parametrize("name", READERS)
def test_arrays_that_are_no_batch_are_refused(name):
    make, arguments = READERS[name]
    agent = make()
    observations, masks = batch(**arguments)
    actions = agent.act_batch(observations, masks)
    assert np.array_equal(agent.act_batch(observations.astype(np.float32), masks > 0), actions)
    assert len(agent.act_batch(observations[:0], masks[:0])) == 0
    for wrong in [
        (observations[:3], masks),
        (observations, masks[:1]),
        (observations[0], masks[0]),
        (observations, masks[:, :-1]),
        (observations[:, 1:], masks),
        (None, masks),
    ]:
        with pytest.raises(CasinoError):
            agent.act_batch(*wrong)


@pytest.mark.parametrize("name", ["net", "rows", "counter", "function"])
@pytest.mark.parametrize("arguments", [{"actions": "steps"}, {"lookahead": False}])
def test_another_encoding_is_refused(name, arguments):
    with pytest.raises(CasinoError, match='actions="menu"'):
        READERS[name][0]().act_batch(*batch(**arguments))


@pytest.mark.parametrize(
    ("trained", "played"),
    [
        ("classic", "spade"),
        ("spade", "classic"),
        ("scopa", "escoba"),
        ("finnish", "laisto"),
        ("finnish", Rules(players=3)),
        ("finnish", Rules.preset("finnish", hand_values={"A": 1})),
    ],
)
def test_another_game_is_refused_at_every_turn(trained, played):
    agent = network_agent(trained)
    states = States.from_seeds(range(8), played, actions="menu", episode="round")
    while not states.done.any():
        with pytest.raises(CasinoError, match=f"trained on {trained}"):
            agent.act_batch(*states.observe())
        states.play("greedy")
        if trained == "finnish":  # its values show only while such cards are unseen
            break


@pytest.mark.parametrize("rules", ["spade", "classic", "scopa"])
@pytest.mark.parametrize("spec", ["net", "counter"])
def test_a_batch_is_played_as_its_views_are_though_some_games_are_over(spec, rules):
    agent = load(spec)
    states = States.from_seeds(range(6), rules, actions="menu", episode="round")
    over = states[:1]
    over.play_out("greedy")
    states = States.concatenate([over, states])
    while not states.done.all():
        chosen = states.copy()
        chosen.play(agent)
        states.step(agent.act_batch(*states.observe()))
        assert list(states.last_moves) == list(chosen.last_moves)


def test_a_batch_of_two_games_is_refused():
    mixed = map(np.concatenate, zip(batch("classic"), batch("spade"), strict=True))
    with pytest.raises(CasinoError, match="not all of one game"):
        load("net").act_batch(*mixed)


def test_a_large_batch_is_checked_though_only_one_of_its_games_goes_on():
    observations, masks = States.from_seeds(range(200), "spade", actions="menu").observe()
    masks[np.arange(200) != 101] = 0
    with pytest.raises(CasinoError, match="other values or points"):
        network_agent("classic").act_batch(observations, masks)


def test_whole_networks_refuse_another_game_of_their_layout():
    spade = batch("spade", history="deal")
    with pytest.raises(CasinoError, match="one game that it has a network for"):
        load("pro").act_batch(*spade)
    with pytest.raises(CasinoError, match="other values or points"):
        NetworkAgent(load("pro").network_for(Rules.preset("classic"))).act_batch(*spade)
    with pytest.raises(CasinoError, match="not played to 16"):
        load(CARDS).act_batch(*batch(Rules(target=61), "steps"))


def test_normalised_observations_are_refused():
    observations, masks = batch()
    with pytest.raises(CasinoError, match="without normalising"):
        load("net").act_batch(observations / 2, masks)


def test_a_function_with_rules_refuses_other_games():
    agent = first_action(rules="scopa")
    with pytest.raises(CasinoError, match="field `game`"):
        agent.act_batch(*batch("escoba"))
    with pytest.raises(CasinoError, match="was made for scopa"):
        agent.choose(Game("finnish", 0).view(0))


@pytest.mark.parametrize("sample", [False, True])
def test_a_network_that_gives_nan_makes_no_move(sample):
    network = dataclasses.replace(load(CARDS).network)
    network.weights["scorer_out.bias"][0] = np.nan
    agent = NetworkAgent(network, sample=sample)
    with pytest.raises(AgentError, match="NaN"):
        evaluate(agent, "greedy", rounds=2, workers=1)
    with pytest.raises(CasinoError, match="NaN"):
        agent.policy(Game(seed=0).view(0))
    with pytest.raises(CasinoError, match="NaN"):
        agent.act_batch(*batch(actions="steps"))
