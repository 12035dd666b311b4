"""What the wider family adds, beyond its cases and the reference."""

import itertools
import json
import math
import random

import numpy as np
import pytest

from casino_env import (
    PRESETS,
    CasinoError,
    Encoding,
    Game,
    IllegalMove,
    Move,
    Record,
    Rules,
    States,
)
from casino_env.rules.mixes import ways_to_fill
from casino_env.rules.rules import round_points
from tests import reference
from tests.helpers import FAMILY, ROOT, crowded_game, env_at, fork, legal_actions


def uniform_rounds(preset, count):
    """Single rounds in which every legal move is as likely."""
    states = States.from_seeds(np.arange(count, dtype=np.uint64), preset, rounds=1)
    rng = np.random.default_rng(0)
    while not states.done.all():
        options = states.options()
        sizes = np.bincount(options.games)
        states.make(options.moves[np.cumsum(sizes) - sizes + rng.integers(sizes)])
    return states


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "shares"),
    [("scopone", (45.7, 41.7, 12.6)), ("scopone_scientifico", (48.3, 39.6, 12.1))],
)
def test_random_play_favours_the_dealers_side_as_published(preset, shares):
    leader, dealer = uniform_rounds(preset, 100_000).scores.T
    found = [100 * np.mean(won) for won in (dealer > leader, leader > dealer, leader == dealer)]
    assert found == pytest.approx(shares, abs=1)


def test_escobas_leftovers_total_ten_modulo_fifteen():
    rules, rng = Rules.preset("escoba", rounds=1), random.Random(0)
    for seed in range(60):
        game = Game(rules, seed)
        while not game.is_over:
            table, move = set(game.table), rng.choice(list(game.legal_moves()))
            game.play(move)
        left = table - set(move.table_cards) if move.table_cards else table | {move.card}
        assert sum(rules.table_values[card] for card in left) % 15 == 10


def test_the_dealer_sweeps_so_many_of_escobas_first_tables():
    rules = Rules.preset("escoba")
    by_total = {}
    for table in itertools.combinations(rules.deck, 4):
        by_total.setdefault(sum(rules.table_values[card] for card in table), []).append(table)
    assert (len(by_total[15]), len(by_total[30])) == (3120, 2492)
    for total, (table, *_) in by_total.items():
        rest = [card for card in rules.deck if card not in table]
        game = Game(rules, decks=[[*rest[:6], *table, *rest[6:]]])
        taken = (((), table), (0, total // 15), 1) if total % 15 == 0 else (((), ()), (0, 0), None)
        assert (game.piles, game.sweeps, game.last_capturer, game.history) == (*taken, ())


@pytest.mark.parametrize(
    ("preset", "redeals", "tables"), [("scopa", 145, 91_390), ("pasur", 76_499, 270_725)]
)
def test_so_many_first_tables_are_redealt(preset, redeals, tables):
    rules = Rules.preset(preset)
    assert math.comb(len(rules.deck), 4) == tables
    assert ways_to_fill(rules.table_limits, (), rules.deck, 4) == tables - redeals


def split_mix(seed, index):
    bits = (seed + (index + 1) * 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31


def test_a_redeal_shuffles_again_with_the_next_52_outputs():
    attempts = set()
    for seed in range(60):
        for attempt in itertools.count():
            deck = list(reference.CARDS)
            for place in range(51):
                output = split_mix(split_mix(seed, 0), 52 * attempt + place)
                other = place + ((output >> 16) * (52 - place) >> 48)
                deck[place], deck[other] = deck[other], deck[place]
            if not reference.Match([deck], "pasur").needs_redeal:
                break
        game = Game("pasur", seed)
        assert list(map(str, game.decks[0])) == deck
        assert set(map(str, game.table)) == set(deck[8:12])
        attempts.add(attempt)
    assert attempts >= {0, 1, 2}


def test_a_record_whose_deck_needs_a_redeal_is_refused():
    fields = json.loads(Record(Game(Rules.preset("pasur", table_limits=None), 0)).to_json())
    fields["decks"] = [" ".join(reversed(reference.CARDS))]
    with pytest.raises(CasinoError, match="needs a redeal"):
        Record.from_json(json.dumps(fields | {"rules": {"preset": "pasur"}}))


def test_a_round_has_the_rulebooks_points():
    expected = {"scopa": 4, "escoba": 4, "pasur": 20, "royal": 11, "spade": 24}
    for preset, points in expected.items():
        sheets = uniform_rounds(preset, 200).sheets.sum(axis=2)
        without_sweeps = (
            sheets.sum(axis=1) - sheets[:, Rules.preset(preset).categories.index("sweeps")]
        )
        assert without_sweeps.max() == round_points(Rules.preset(preset)) == points


@pytest.mark.parametrize(
    ("preset", "switches", "cause"),
    [
        ("classic", {"capture": "one"}, 'building needs capture="any"'),
        ("classic", {"sweepers": "JS"}, "does not go with sweepers"),
        ("escoba", {"building": True, "capture": "any"}, "the same in the hand and on the table"),
        ("royal", {"second_values": {"A": 15}}, "at most 14, but AS is 1 or 15"),
        ("pasur", {"sweepers": "2S"}, "a sweeper must be valueless"),
        ("classic", {"second_values": {"K": 3}}, "a second value needs a first"),
        ("mini", {"table_size": 2, "table_limits": {"3": 0, "4": 0, "7": 0}}, "no table of 2"),
        ("finnish", {"table_size": 24, "table_limits": dict.fromkeys("A234567", 0)}, "too long"),
        ("scopa", {"table_limits": {"KS": 1}}, "unknown rank in table_limits"),
        ("scopa", {"table_limits": 3}, "must map ranks to numbers"),
        ("scopa", {"majority_suit": "coins"}, "unknown value of majority_suit"),
        ("escoba", {"dealer_sweep": 0}, "dealer_sweep must be from 1"),
    ],
)
def test_a_mix_that_makes_no_game_is_refused_with_its_cause(preset, switches, cause):
    with pytest.raises(CasinoError, match=cause):
        Rules.preset(preset, **switches)


def test_rules_that_the_first_release_could_write_keep_their_text():
    assert Rules.preset("small").to_dict() == {
        "preset": "mini", "deck": "2S 3S 3H 4S 5S 5H 7H 7C 9S TD", "hand_size": 3,
    }  # fmt: skip
    spade = Rules.preset("spade").to_dict()
    assert list(spade) == ["preset", "target", "card_points", "most_spades_points"]
    assert spade["preset"] == "standard"
    assert [str(Rules.preset(name)) for name in PRESETS] == list(PRESETS)
    assert [Rules.preset(name).to_dict() for name in FAMILY[:-1]] == [
        {"preset": n} for n in FAMILY[:-1]
    ]


def test_the_stored_family_records_replay():
    lines = (ROOT / "tests/samples/family-records-v1.jsonl").read_text().splitlines()
    records = list(map(Record.from_json, lines))
    assert [str(record.rules.replace(rounds=None)) for record in records[:8]] == list(FAMILY)
    assert [record.to_json() for record in records] == lines


@pytest.mark.parametrize(
    ("preset", "hands", "table", "move", "cause"),
    [
        ("scopa", "5S", "2H 3C 5D", "5S takes 2H 3C", "5D matches it alone"),
        ("scopa", "5S", "2H 3C AS 4D", "5S takes 2H 3C AS 4D", "just one card or set"),
        ("scopa", "5S", "5D", "5S trails", "it can capture, so it must"),
        ("escoba", "5S", "5D KC", "5S takes 5D", "together they make 10, not 15"),
        ("pasur", "JS", "3H JC QH", "JS takes 3H", "every card with a value.*here 3H JC$"),
        ("laisto", "QS", "6D 6C QH", "QS takes QH", "may leave no card or set that adds up to 12"),
        ("royal", "AS", "AH KC 2D", "AS takes 2D", "adds up to 1 or to 14"),
        ("royal", "AS", "KC", "AS builds 15 on KC", "from 1 to 14"),
    ],
)
def test_a_refusal_speaks_of_the_games_own_rule(preset, hands, table, move, cause):
    with pytest.raises(IllegalMove, match=cause):
        Game.from_position(preset, [hands, "7H"], table).play(move)


def test_one_ace_cannot_back_two_values_of_a_position():
    builds = [
        {"cards": "6C 8D", "value": 14, "owner": 0},
        {"cards": "AH AD", "value": 1, "owner": 0},
    ]
    with pytest.raises(CasinoError, match="holds no 1 that backs no other value"):
        Game.from_position("royal", ["AS 2S", "3S 4S"], builds=builds)


def test_a_promised_fourteen_is_either_ace_as_often():
    builds = [{"cards": "6C 8D", "value": 14, "owner": 1}]
    game = Game.from_position("royal", ["2S 3S", "AS 4S"], builds=builds, deck="AH 5S")
    hands = States.from_views(game.view(0), copies=5000, seed=0).hands()[:, 1]
    assert np.unique(hands, return_counts=True)[1] == pytest.approx([1000] * 5, abs=100)


def test_a_tied_primiera_is_carried_and_has_its_own_line():
    rules = Rules.preset("scopa", ties="carry")
    piles = ["AS 2C 4D 5H", "AH 3D 6S KC"]
    game = Game.from_position(rules, ["", "QS"], to_move=1, piles=piles, carried={"primiera": 2})
    game.play("QS trails")
    assert game.carried == (1, 1, 3)
    assert game.rounds[0].breakdown["primiera"] == (0, 0)
    assert "3 carried for primiera" in " ".join(str(game).split())
    assert "primiera" not in Rules().categories


def test_rows_tell_apart_captures_that_differ_only_in_primiera():
    game = Game.from_position("scopa", ["7S", "AS"], "7H 7C", piles=["6H", "6C 2H"])
    encoding = Encoding(game.rules, "menu")
    rows = encoding.layout.read(encoding.observe(game.view(0))[0], "rows")[:2]
    assert list(map(str, encoding.menu(game.view(0)))) == ["7S takes 7H", "7S takes 7C"]
    parts = encoding.layout.parts("rows")
    assert parts.read(rows, "primiera_gain").tolist() == [[21, 3, 0, 0], [21, 0, 0, 21]]
    assert parts.read(rows, "primiera_on_table").tolist() == [[0, 0, 0, 3], [0, 9, 0, 0]]


@pytest.mark.parametrize(
    "switches",
    [{"capture": "full"}, {"capture": "full", "lowest_wins": True}, {"capture": "match_first"}],
)
def test_forty_table_cards_can_be_played_under_any_capture(switches):
    crowded = crowded_game("finnish")
    game = Game.from_position(Rules(**switches), crowded.hands, crowded.table)
    for move in env_at(game, actions="menu").menu():
        steps = env_at(game)
        for action in steps.actions_for(move):
            steps.step(action)
        assert steps.game.history == (move,)


def test_under_fewest_a_card_takes_only_the_smallest_sets():
    rules = Rules.preset("scopa", capture="fewest")
    game = Game.from_position(rules, ["7D", "KS"], "AH 2H 4H 3S")
    assert [str(move) for move in game.legal_moves()] == ["7D takes 3S 4H"]
    with pytest.raises(IllegalMove, match="as few cards as it can, and a smaller set adds up to 7"):
        game.play("7D takes AH 2H 4H")


@pytest.mark.parametrize("preset", ["scopa", "escoba", "finnish"])
def test_under_fewest_the_reference_the_steps_and_the_lookahead_agree(preset):
    switches = {"preset": preset, "capture": "fewest"}
    rules = Rules.from_dict(switches)
    encoding = Encoding(rules, "menu", menu_size=128)
    worst_loss = encoding.layout.parts("rows")["worst_loss"].start
    for seed in range(12):
        rng = random.Random(seed)
        table = rng.sample(reference.CARDS[:20], 7)
        own, other = rng.sample([str(c) for c in rules.deck if str(c) not in table], 2)
        game = Game.from_position(rules.replace(must_capture=False), [own, other], table)
        match = reference.Match([reference.CARDS], **switches, must_capture=False)
        match.hands, match.loose, match.deck = [[own], [other]], table, []
        expected = sorted(map(reference.write, match.legal_moves()))
        assert sorted(map(str, game.legal_moves())) == expected
        assert sorted(moves_by_steps(env_at(game))) == expected

        # After a trail, the other hand is the one unseen card, and its best capture is the loss.
        view = game.view(0)
        seen, _ = encoding.with_rules(game.rules).observe(view)
        row = encoding.with_rules(game.rules).menu(view).index(Move.parse(f"{own} trails"))
        match.play((own, None, ()))
        takes = [match.worth([card, *cards]) for card, _, cards in match.legal_moves() if cards]
        assert encoding.layout.read(seen, "rows")[row, worst_loss] == max(takes, default=0) // 5


def moves_by_steps(env):
    """The move at the end of every path of legal actions."""
    for action in legal_actions(env):
        branch = fork(env)
        branch.step(action)
        history = branch.unwrapped.game.history
        yield from [str(history[0])] if history else moves_by_steps(branch)


@pytest.mark.parametrize(
    ("piles", "points", "carried"),
    [(["7S 7H 7D", "7C"], (3, 0), 0), (["7S 7H", "7D 7C"], (0, 0), 3)],
)
def test_most_sevens_is_a_majority_whose_ties_are_carried(piles, points, carried):
    rules = Rules.preset("finnish", most_sevens_points=2)
    game = Game.from_position(rules, ["KS", "QS"], piles=piles, carried={"sevens": 1})
    game.play("KS trails")
    game.play("QS trails")
    assert game.rounds[0].breakdown["most_sevens"] == points
    assert "primiera" not in game.rounds[0].breakdown
    assert game.carried[-1] == carried
    encoding = Encoding(rules)
    assert encoding.layout.read(encoding.observe(game.view(0))[0], "sevens_carried") == carried


def test_a_batchs_sheets_have_the_line_for_sevens():
    states = States.from_seeds(range(8), "finnish", most_sevens_points=5, episode="round")
    states.play_out("greedy")
    assert set(states.sheets[:, -1].ravel()) == {0, 5}
    assert np.array_equal(states.sheets.sum(axis=1), states.scores)
