import random
from itertools import combinations

import numpy as np
import pytest

from casino_env import Encoding, Game, Move, Rules, parse_cards
from tests import reference
from tests.helpers import FAMILY_SEEDS, env_at, legal_actions, positions_in_play, reshuffled


def cards_in(plane):
    return tuple(np.flatnonzero(plane))


def seen_by(env, seat):
    agent = env.possible_agents[seat]
    return [array.tobytes() for array in env.observe(agent).values()], env.infos[agent]


@pytest.mark.parametrize("actions", ["steps", "menu"])
@pytest.mark.parametrize("seed", [*range(15), *FAMILY_SEEDS])
def test_hidden_cards_never_change_what_a_seat_is_given(seed, actions):
    rng = random.Random(seed)
    for game in positions_in_play(seed, every=6):
        env, other = env_at(game, actions=actions), env_at(game, actions=actions)
        assert env.state_space.contains(env.state())
        for seat in range(game.rules.players):
            other.reset(options={"game": reshuffled(game, seat, rng)})
            assert seen_by(env, seat) == seen_by(other, seat)
            from_view = env.encoding.observe(game.view(seat))
            assert [array.tobytes() for array in from_view] == seen_by(env, seat)[0]
            assert from_view[1].any() == (seat == game.to_move)


@pytest.mark.parametrize("seed", [*range(15), *FAMILY_SEEDS])
def test_an_observation_holds_the_position_relative_to_its_seat(seed):
    for game in positions_in_play(seed, every=4):
        rules, encoding = game.rules, Encoding(game.rules)
        for seat in range(rules.players):
            view = game.view(seat)
            observation = encoding.observe(view)[0]
            read = {name: encoding.layout.read(observation, name) for name in encoding.layout}
            seats = [(seat + step) % rules.players for step in range(rules.players)]
            sides = [other % rules.sides for other in seats[: rules.sides]]
            for name in ("hand", "table", "unseen"):
                assert cards_in(read[name]) == getattr(view, name)
            assert list(map(cards_in, read["piles"])) == [view.piles[side] for side in sides]
            assert list(map(cards_in, read["played"])) == [view.played[s] for s in seats[1:]]
            assert list(read["hand_sizes"]) == [view.hand_sizes[s] for s in seats]
            for name in ("to_move", "leader", "last_capturer"):
                assert list(read[name]) == [s == getattr(view, name) for s in seats]
            assert list(read["sweeps"]) == [view.sweeps[side] for side in sides]
            assert list(read["totals"]) == [view.scores[side] for side in sides]
            carried = (*read["carried"], *read.get("primiera_carried", ()))
            if view.rules.most_sevens_points:
                carried += tuple(read.get("sevens_carried", [0]))
            assert (carried, read["deck_size"]) == (view.carried, view.deck_size)
            for side, bests in zip(sides, read.get("primiera", ()), strict=False):
                assert sum(bests) * all(bests) == reference.primiera(
                    list(map(str, view.piles[side]))
                )
            for number, build in enumerate(view.builds, 1):
                assert cards_in(read["build_number"] == number) == build.cards
                facts = [
                    set(read[f"build_{name}"][list(build.cards)])
                    for name in ("value", "owner", "multiple")
                ]
                assert facts == [{build.value}, {seats.index(build.owner) + 1}, {build.is_multiple}]
            if rules.building:
                promised = [tuple(np.flatnonzero(row) + 1) for row in read["promised"]]
                assert promised == [view.promised[s] for s in seats]


def test_only_the_mover_observes_the_unfinished_move():
    env = env_at(Game.from_position("finnish", ["9S", "KS"], "2H 2D 3H 4H 7H 9H"))
    waiting = seen_by(env, 1)
    for action in (52 + 32, 104 + 33, 104 + 13):
        env.step(action)
    observation = env.observe("player_0")["observation"]
    read = {name: env.layout.read(observation, name).tolist() for name in env.layout}
    assert cards_in(read["move_card"]) == parse_cards("9S")
    assert cards_in(read["move_chosen"]) == parse_cards("3H 4H 9H")  # the three was forced
    assert [read[f"move_{name}"] for name in ("verb", "value", "lacking", "bounds")] == [
        [1, 0],
        [9],
        [2],
        [9, 13],
    ]
    assert legal_actions(env) == [104 + 5, 104 + 6]
    assert seen_by(env, 1) == waiting


def test_the_state_adds_the_hidden_cards():
    env = env_at(game := Game("classic", seed=1, leader=1))
    state, layout = env.state(), env.encoding.state_layout
    assert np.array_equal(state[: env.layout.size], env.observe("player_1")["observation"])
    assert cards_in(layout.read(state, "hands")[0]) == game.hands[0]
    assert list(layout.read(state, "deck_order")[list(game.deck)]) == list(range(1, 41))


def test_large_totals_are_clipped_into_the_space():
    game = Game.from_position(Rules(target=500), ["AS", "2S"], scores=[490, 130], carried=[200, 0])
    for actions in ("steps", "menu"):
        env = env_at(game, actions=actions)
        assert env.observation_space("player_0").contains(seen := env.observe("player_0"))
        assert list(env.layout.read(seen["observation"], "needed")) == [10, 127]


def menu_rows(game, **arguments):
    encoding, view = Encoding(game.rules, "menu", **arguments), game.view(game.to_move)
    rows, parts = (
        encoding.layout.read(encoding.observe(view)[0], "rows"),
        encoding.layout.parts("rows"),
    )
    menu = encoding.menu(view)
    assert not rows[len(menu) :].any()
    return {
        move: {name: row[parts[name]].tolist() for name in parts}
        for move, row in zip(menu, rows, strict=False)
    }


def test_a_row_says_what_its_move_takes_and_leaves():
    builds = [{"cards": "AH 5S", "value": 6, "owner": 1}]
    game = Game.from_position("classic", ["2S 8H KD", "6D 8C QS"], "TD 8S", builds)
    row = menu_rows(game)[Move.parse("2S builds 8 on AH 5S 8S")]
    assert (row["verb"], row["card_tally"], row["tally"]) == ([0, 1, 0], [1, 1], [4, 3, 2])
    assert (row["build_value"], row["multiple"], row["stolen"]) == ([8], [1], [2])
    assert (cards_in(row["table_left"]), row["table_tally"]) == ((9,), [1, 0, 2])
    assert (cards_in(row["hand_left"]), row["own_builds"]) == ((7, 12), [4, 3, 2])
    assert (row["build_risk"], row["build_loss"], row["raise_risk"]) == ([100], [65], [0])
    assert "build_risk" not in next(iter(menu_rows(game, lookahead=False).values()))


@pytest.mark.parametrize("seed", range(15))
def test_passed_holds_the_values_that_could_have_captured_at_a_trail_of_this_deal(seed):
    rng, rules = random.Random(seed), Rules.preset(("finnish", "classic")[seed % 2], players=3)
    game, encoding, passed = Game(rules, seed=seed), Encoding(rules), {}
    while not game.rounds:
        passed = passed if any(game.played) else {seat: set() for seat in range(3)}
        flags = encoding.layout.read(encoding.observe(game.view(0))[0], "passed")
        assert [set(np.flatnonzero(row) + 1) for row in flags] == [passed[1], passed[2]]
        move = rng.choice(Encoding(rules, "menu").menu(game.view(game.to_move)))
        if move.verb == "trails":
            sums = {0}
            for card in game.table:
                sums |= {total + rules.table_values[card] for total in sums}
            sums |= {build.value for build in game.builds}
            passed[game.to_move] |= sums & set(rules.hand_values) - {0}
            passed[game.to_move] |= {c // 4 + 1 for c in game.table if not rules.table_values[c]}
        game.play(move)


def test_informed_lookahead_rules_out_what_the_next_seat_passed():
    game = Game.from_position("finnish", ["KD QH 3H", "JH JC 3D"], "9H", deck="9S 9D 3C 5H 5D 6H")
    game.play("KD trails")
    row = menu_rows(game)[Move.parse("JH trails")]
    assert row["capture_risk"] == [round(100 * (1 - 6 * 5 / (8 * 7)))]  # two nines among eight
    assert row["informed"] == [0, 0, 0]


@pytest.mark.parametrize(
    ("rules", "hands", "table", "expected"),
    [
        # The ace's 1.6 lasts in the 4 hands of 7 without the nine. A 2, 7 or jack frees the TD.
        ("finnish", ["KD AH TD", "9S 2H JC"], "5H 9H", [18, 1, 2 * 4]),
        # With the ace and the king on the table, it is the 2S that lacks a 2.
        ("finnish", ["KD 2S 6D", "9S 2H JC"], "AH", [0, 0, 1]),
        # Nothing unseen takes the six, for a jack takes no 5 and 6. The 4 frees the TD.
        ("classic", ["KD 6S TD", "JS JH 3C"], "5H 6H", [11, 0, 2]),
    ],
)
def test_a_row_says_what_the_rest_of_the_hand_can_hope_for(rules, hands, table, expected):
    game = Game.from_position(rules, hands, table, deck="7C 7D 4C QC")
    row = menu_rows(game)[Move.parse("KD trails")]
    assert row["own_kept"] + row["own_points"] + row["own_helpers"] == expected


@pytest.mark.parametrize("seed", range(100))
def test_lookahead_is_the_mean_over_the_next_seats_possible_hands(seed):
    presets = (
        ("finnish", "classic", "standard") if seed < 40 else ("scopa", "escoba", "pasur", "royal")
    )
    rng, preset = random.Random(seed), presets[seed % len(presets)]
    cards = rng.sample(reference.PRESETS[preset]["deck"], 12)
    hand, table, unseen = cards[:2], cards[2 : 3 + seed % 2], cards[4:]
    game = Game.from_position(preset, [hand, unseen[:2]], table, deck=unseen[2:])
    for move, row in menu_rows(game).items():
        if move.verb == "builds":
            continue
        match = reference.Match([reference.CARDS], preset, dealer_sweep=None)
        match.loose, match.hands, match.deck = list(table), [list(hand), unseen], unseen[2:]
        match.play((str(move.card), None, [str(card) for card in move.table_cards]))
        captures = [move for move in match.legal_moves() if move[2] and not move[1]]
        gain = {
            card: max((-match.preference(m)[1] for m in captures if m[0] == card), default=0)
            for card in unseen
        }
        sweepers = {m[0] for m in captures if len(m[2]) == len(match.loose)} - set(
            match.rules["sweepers"]
        )
        hands = list(combinations(unseen, 2))
        assert (row["capturers"], row["sweepers"]) == (
            [sum(map(bool, gain.values()))],
            [len(sweepers)],
        )
        assert row["capture_risk"][0] == pytest.approx(
            100 * np.mean([any(map(gain.get, h)) for h in hands]), abs=0.51
        )
        assert row["sweep_risk"][0] == pytest.approx(
            100 * np.mean([bool(sweepers & set(h)) for h in hands]), abs=0.51
        )
        # Cards of one value count at their mean worth, which matters only when a hand holds two.
        assert row["expected_loss"][0] == pytest.approx(
            np.mean([max(map(gain.get, h)) for h in hands]) / 5, abs=1.3
        )
