"""One layout for all rules, and batches of several."""

import copy
import dataclasses
import hashlib

import gymnasium
import numpy as np
import pytest

import casino_env
from casino_env import PRESETS, BatchEnv, CasinoError, Encoding, Game, IllegalMove, Rules

SEATED = [
    *map(Rules.preset, PRESETS),
    Rules.preset("classic", players=3),
    Rules.preset("classic", players=4),
    Rules(players=4),
    Rules.preset("escoba", most_sevens_points=1, ties="carry"),
]
MIXED = ["finnish", "classic", Rules.preset("scopa", players=3)]


def shown_rules(rules):
    batch = BatchEnv(1, rules, layout="family")
    return batch.layout.read(batch.reset(0).observation, "rules").tobytes()


@pytest.mark.parametrize("history", [None, "deal", "round"])
@pytest.mark.parametrize("actions", ["steps", "menu"])
def test_all_rules_have_the_same_spaces(actions, history):
    first, *others = (Encoding(each, actions, history=history, layout="family") for each in SEATED)
    for other in others:
        assert other.observation_space() == first.observation_space()
        assert other.action_space() == first.action_space()
        assert dict(other.state_layout) == dict(first.state_layout)


def assert_holds_the_same(wide_layout, wide, own_layout, own):
    """Each field begins with what the rules' own layout has there, and is 0 beyond that."""
    for name in wide_layout.keys() - {"game", "rules"}:
        found = wide_layout.read(wide, name).copy()
        if name in own_layout:
            expected = own_layout.read(own, name)
            shared = tuple(map(slice, expected.shape))
            np.testing.assert_array_equal(found[shared], expected, name)
            found[shared] = 0
        assert not found.any(), name


@pytest.mark.parametrize("actions", ["steps", "menu"])
@pytest.mark.parametrize("rules", SEATED, ids=str)
def test_it_shows_what_the_rules_own_layout_shows(rules, actions):
    own = BatchEnv(4, rules, actions=actions, history="deal")
    wide = BatchEnv(4, rules, actions=actions, history="deal", layout="family")
    own.reset(0)
    wide.reset(0)
    for step in range(70):
        chosen = own.sample_actions()
        expected, found = own.step(chosen), wide.step(chosen)
        assert found.action_mask.nonzero()[1].tolist() == expected.action_mask.nonzero()[1].tolist()
        assert (found.rewards == expected.rewards).all()
        assert (found.observation <= wide.observation_space.high).all()
        if step % 10 == 0:
            layouts = wide.encoding.state_layout, own.encoding.state_layout
            assert_holds_the_same(layouts[0], wide.state(), layouts[1], own.state())


ANOTHER_VALUE = {
    "players": 3,
    "teams": True,
    "target": 16 + 128,
    "rounds": 128,
    "ties": "void",
    "sweep_limit": None,
    "sweep_cancel": "all",
    "face_capture": "one",
    "hand_values": {"KS": 12},
    "table_values": {"KS": 12},
    "second_values": {"AS": 1},
    "card_points": {"KC": 1},
    "deck": casino_env.cards.DECK[4:],
    "capture": "fewest",
    "sweepers": "JS",
    "table_limits": {"K": 0},
    "dealer_sweep": 15,
    "majority_suit": "D",
}


@pytest.mark.parametrize("name", [field.name for field in dataclasses.fields(Rules)])
def test_the_field_rules_tells_of_every_switch(name):
    needs_faces = name in ("building", "sweepers")
    base = Rules.preset("classic", building=False) if needs_faces else Rules(players=4)
    old = getattr(base, name)
    new = (
        ANOTHER_VALUE[name]
        if name in ANOTHER_VALUE
        else type(old)(not old if old in (0, 1) else old + 1)
    )
    if name == "sweepers":
        base = Rules.preset("pasur")
    assert shown_rules(base.replace(**{name: new})) != shown_rules(base)


def test_the_family_layout_of_version_0_stays_as_it_is():
    digest = hashlib.sha256()
    for actions in ("steps", "menu"):
        batch = BatchEnv(len(PRESETS), PRESETS, actions=actions, history="deal")
        batch.reset(0)
        for _ in range(60):
            digest.update(batch.step(batch.sample_actions()).observation)
    assert digest.hexdigest()[:16] == "7fe780186b3a5637"


def test_every_environment_takes_the_layout():
    size = Encoding("scopa", layout="family").layout.size
    aec = casino_env.env("mini", layout="family")
    aec.reset(seed=0)
    assert aec.last()[0]["observation"].shape == (size,)
    name = "casino_env/Classic-v0"
    assert gymnasium.make(name, layout="family").reset(seed=0)[0].shape == (size,)
    assert gymnasium.make_vec(name, 2, layout="family").reset(seed=0)[0].shape == (2, size)
    assert casino_env.States.from_seeds([0], layout="family").observe()[0].shape == (1, size)


@pytest.mark.parametrize("arguments", [{}, {"actions": "menu", "dtype": "float32", "copy": True}])
def test_each_game_of_a_mixed_batch_plays_as_it_would_among_its_own(arguments):
    arguments |= {"episode": "round", "reward": "margin"}
    mixed = BatchEnv(6, MIXED, **arguments)
    assert mixed.rules_index.tolist() == [0, 0, 1, 1, 2, 2]
    alone = [BatchEnv(6, rules, layout="family", **arguments) for rules in MIXED]
    for batch in (mixed, *alone):
        batch.reset(3)
    ended = 0
    for count in range(130):
        mixed = copy.deepcopy(mixed) if count == 5 else mixed
        step = mixed.step(mixed.sample_actions())
        expected = [batch.step(batch.sample_actions()) for batch in alone]
        for game, index in enumerate(mixed.rules_index):
            own, players = expected[index], mixed.rules[index].players
            assert (step.observation[game] == own.observation[game]).all()
            assert step.rewards[game].tolist() == [*own.rewards[game], 0][:3]
            assert mixed.hands()[game, :players].tolist() == alone[index].hands()[game].tolist()
            if step.terminated[game]:
                ended += 1
                assert mixed.final_game(game).scores == alone[index].final_game(game).scores
                assert len(mixed.final_observation(game)) == players
    assert ended >= 6
    assert (mixed.state()[4] == alone[2].state()[4]).all()
    assert mixed.states([5]).game(0).history == mixed.game(5).history


def test_weights_share_out_the_games():
    batch = BatchEnv(8, {"finnish": 3, "royal": 0, "scopa": 1})
    assert batch.rules_index.tolist() == [0] * 6 + [2] * 2
    assert batch.rules == tuple(map(Rules.preset, ("finnish", "royal", "scopa")))


def test_a_refusal_names_the_game_and_changes_none():
    batch = BatchEnv(6, MIXED, actions="menu", illegal="raise")
    batch.reset(0)
    before = batch.state()
    with pytest.raises(IllegalMove, match="outside the mask, in game 5"):
        batch.step([0, 0, 0, 0, 0, 31])
    with pytest.raises(CasinoError, match="this environment plays classic"):
        batch.reset(1, {"game": Game(Rules(), 0)})
    with pytest.raises(CasinoError, match="States have one set of rules"):
        batch.states()
    assert (batch.state() == before).all()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: BatchEnv(2, MIXED), "2 games are too few"),
        (lambda: BatchEnv(4, []), "number of rules must be at least 1"),
        (lambda: BatchEnv(4, {"finnish": -1}), "weight of 'finnish'"),
        (lambda: BatchEnv(4, MIXED, layout="own"), 'need layout="family"'),
        (lambda: BatchEnv(4, layout="wide"), "unknown layout"),
        (lambda: casino_env.env(MIXED), "Only BatchEnv and training take several"),
    ],
)
def test_bad_lists_are_refused(make, cause):
    with pytest.raises(CasinoError, match=cause):
        make()
