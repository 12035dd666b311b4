"""The OpenSpiel game: its contract, what its states hide, and the solution of `mini`."""

import collections
import copy
import itertools
import math
import pickle
import random

import numpy as np
import pytest

from casino_env import CasinoError, Encoding, Game, IllegalMove, Rules
from casino_env.players.agents import GreedyAgent, RandomAgent
from tests.helpers import (
    FAMILY_SEEDS,
    env_at,
    legal_actions,
    lively_move,
    random_switches,
    run_python,
)

pyspiel = pytest.importorskip("pyspiel")

from open_spiel.python.algorithms.gambit import export_gambit  # noqa: E402
from open_spiel.python.policy import UniformRandomPolicy  # noqa: E402

from casino_env.envs.open_spiel import AgentPolicy, PolicyAgent, load_game, state_from_game  # noqa: E402

FULL_GAMES = [
    Rules.preset("finnish", players=3),
    Rules.preset("classic"),
    Rules.preset("classic", players=4, free_trail=False),
    Rules.preset("classic", build_duty=False, rounds=2),
    *map(Rules.preset, ("scopone", "pasur", "royal", "laisto")),
    Rules.preset("escoba", rounds=2, dealer_sweep=1, table_limits={"7": 0}),
]


def states_in_play(state, rng):
    """Each state of a random game."""
    while not state.is_terminal():
        yield state
        if state.is_chance_node():
            state = state.child(*rng.choices(*zip(*state.chance_outcomes(), strict=True)))
        else:
            state = state.child(rng.choice(state.legal_actions()))
    yield state


def all_states(state):
    yield state
    for action in state.legal_actions():
        yield from all_states(state.child(action))


def deal(state, cards):
    """Deal from the top of a list of cards, as the rules do, until a seat is to move."""
    rules = state.get_game().rules
    sizes = [min(rules.hand_size, len(cards) // rules.players)] * rules.players
    table_size = rules.table_size * (len(cards) == len(rules.deck))
    if table_size:
        sizes = [min(rules.hand_size, (len(cards) - table_size) // rules.players)] * rules.players
    *hands, table = (sorted(cards.pop(0) for _ in range(size)) for size in [*sizes, table_size])
    for card in itertools.chain(*([table, *hands] if rules.table_limits else [*hands, table])):
        state.apply_action(card)


@pytest.mark.parametrize(
    "parameters",
    [
        "preset=mini",
        "preset=finnish",
        "preset=classic",
        "preset=escoba",
        "preset=royal",
        "preset=classic,players=4,rounds=2,switches=free_trail:false;card_points.TD:3",
    ],
)
def test_openspiels_own_checks_pass(parameters):
    game = pyspiel.load_game(f"python_casino({parameters})")
    pyspiel.random_sim_test(game, num_sims=2, serialize=True, verbose=False)


@pytest.mark.parametrize("seed", [*range(10), *FAMILY_SEEDS])
def test_any_rules_survive_the_game_string_and_pickling(seed):
    rules = Rules.from_dict(random_switches(seed)).replace(card_points={"7S": 3}, rounds=2)
    game = load_game(rules)
    assert pyspiel.load_game(str(game)).rules == pickle.loads(pickle.dumps(game)).rules == rules


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"preset": "fin"}, "unknown preset"),
        ({"players": 5}, "players must be from 2 to 4"),
        ({"rounds": 0}, "rounds must be from 1"),
        ({"switches": "free_trail"}, "write name:value"),
        ({"switches": "free_trial:false"}, "did you mean 'free_trail'"),
        ({"switches": "players:3"}, "parameter of its own"),
    ],
)
def test_a_bad_parameter_is_named(parameters, cause):
    with pytest.raises(CasinoError, match=cause):
        pyspiel.load_game("python_casino", parameters)


@pytest.mark.parametrize("rules", FULL_GAMES, ids=str)
def test_it_plays_as_the_engine_and_the_steps_environment_do(rules):
    state, rng = load_game(rules).new_initial_state(), random.Random(1)
    game, deck = Game(state.get_game().rules, seed=1), []
    while not game.is_over:
        if state.is_chance_node():
            deck = deck or list(game.decks[-1])
            deal(state, deck)
        view, move = game.view(game.to_move), lively_move(game, rng)
        assert state.view() == view
        seen, mask = Encoding(game.rules).observe(view)
        assert state.observation_tensor() == seen.tolist()
        assert state.legal_actions() == np.flatnonzero(mask).tolist()
        if len(actions := state.actions_for(move)) > 1:
            env = env_at(game)
            env.step(actions[0])
            assert state.child(actions[0]).legal_actions() == legal_actions(env)
        state.play(move)
        game.play(move)
    assert state.moves == game.history
    scores = [game.scores[rules.side_of(seat)] for seat in range(rules.players)]
    margins = [s - (sum(game.scores) - s) / (rules.sides - 1) for s in scores]
    assert state.returns() == [-margin if rules.lowest_wins else margin for margin in margins]


def test_every_first_table_within_the_limits_is_as_likely_and_a_preset_keeps_its_players():
    rules = Rules.preset("scopa", deck="AS 2S 3S KS KH KD", hand_size=1, table_size=3)
    chances, pending = collections.Counter(), [(load_game(rules).new_initial_state(), 1.0)]
    for state, chance in pending:
        if state.is_chance_node():
            pending += [(state.child(card), chance * p) for card, p in state.chance_outcomes()]
        else:
            chances[state.to_game().table] += chance
    assert list(chances.values()) == pytest.approx([1 / 19] * 19)  # all but the three kings
    assert pyspiel.load_game("python_casino(preset=scopone)").num_players() == 4


def test_every_hand_is_as_likely():
    chances = collections.Counter()
    pending = [(load_game("mini").new_initial_state(), 1.0)]
    for state, chance in pending:
        if state.is_chance_node():
            pending += [(state.child(card), chance * p) for card, p in state.chance_outcomes()]
        else:
            chances[state.to_game().hands] += chance
    assert list(chances.values()) == pytest.approx([1 / 90] * math.comb(6, 2) * math.comb(4, 2))


def test_an_illegal_action_is_refused_and_a_clone_is_independent():
    state = state_from_game(Game("classic", seed=0))
    before = str(state), state.history()
    with pytest.raises(IllegalMove, match="action 156 is not legal"):
        state.apply_action(156)
    state.clone().play(next(state.view().legal_moves()))
    assert (str(state), state.history()) == before


def knowledge(state, seat):
    return (
        state.information_state_string(seat),
        state.observation_string(seat),
        state.information_state_tensor(seat),
        state.observation_tensor(seat),
    )


@pytest.mark.parametrize("rules", FULL_GAMES, ids=str)
def test_a_resampled_state_looks_the_same_and_its_history_replays(rules):
    game, rng, changed = load_game(rules), random.Random(2), 0
    states = list(states_in_play(game.new_initial_state(), rng))[::5]
    for state in states:
        seat = rng.randrange(rules.players)
        other = state.resample_from_infostate(seat, rng.random)
        assert knowledge(other, seat) == knowledge(state, seat)
        replayed = game.new_initial_state()
        for action in other.history():
            replayed.apply_action(action)
        assert str(replayed) == str(other)
        changed += str(other) != str(state)
    assert changed > len(states) / 4


def test_no_hidden_card_is_named_in_an_information_state():
    for state in states_in_play(load_game("classic").new_initial_state(), random.Random(3)):
        for seat in () if state.is_chance_node() else (0, 1):
            view, text = state.view(seat), state.information_state_string(seat)
            assert all(str(card) in text for card in view.hand + view.table)
            text += state.observation_string(seat)
            assert not [card for card in view.unseen if str(card) in text]


def resampled_hands(state, count):
    rng = random.Random(0)
    others = (state.resample_from_infostate(1, rng.random) for _ in range(count))
    return collections.Counter(" ".join(map(str, other.to_game().hands[0])) for other in others)


def test_resampling_gives_a_builder_its_promised_card_and_favours_no_hand():
    hands, deck = ["3C 8S KD", "2H 2D QS"], "8H JC"
    state = state_from_game(Game.from_position("classic", hands, "5D", deck=deck))
    state.play("3C builds 8 on 5D")
    counts = resampled_hands(state, 500)
    assert set(counts) == {"8S 8H", "8S JC", "8S KD", "8H JC", "8H KD"}
    assert all(70 < count < 130 for count in counts.values())


def test_resampling_gives_no_capture_or_build_to_a_seat_that_had_to_trail():
    rules = Rules.preset("classic", free_trail=False)
    game = Game.from_position(rules, ["KD QH JH", "TS TH TC"], "5D", deck="5S 2C 7C 9S")
    state = state_from_game(game)
    state.play("KD trails")
    pairs = {" ".join(pair) for pair in itertools.combinations(["2C", "7C", "9S", "JH", "QH"], 2)}
    assert set(resampled_hands(state, 150)) == pairs - {"2C 7C"}


def test_a_seat_recalls_how_it_grouped_a_capture_and_nobody_else_learns_it():
    game = Game.from_position("classic", ["6S KD", "QS QH"], "AS AH 5D 5C")
    ends = [
        state
        for state in all_states(state_from_game(game))
        if list(map(str, state.moves)) == ["6S takes AS AH 5D 5C"] and not state.steps
    ]
    first, second = ends
    assert knowledge(first, 1) == knowledge(second, 1)
    assert first.information_state_string(0) != second.information_state_string(0)
    assert first.information_state_tensor(0) != second.information_state_tensor(0)


def test_a_state_from_a_later_round_plays_out_that_round():
    game, rng = Game("finnish", seed=4), random.Random(4)
    while len(game.history) < 48 + 42:
        game.play(lively_move(game, rng))
    state = state_from_game(game)
    while not state.is_terminal():
        state.play(move := lively_move(game, rng))
        game.play(move)
    first, second = game.rounds[1].points
    assert state.returns() == [first - second, second - first]


def test_mini_has_the_documented_size_and_perfect_recall_in_strings_and_tensors():
    pasts, tensors, histories = {}, {}, 0
    pending = [(load_game("mini").new_initial_state(), ((), ()))]
    while pending:
        state, own_pasts = pending.pop()
        histories += 1
        if (seat := state.current_player()) >= 0:
            text, tensor = state.information_state_string(), state.information_state_tensor()
            assert pasts.setdefault(text, own_pasts[seat]) == own_pasts[seat]
            assert tensors.setdefault(text, tensor) == tensor
        for action in state.legal_actions():
            after = [(*p, text, action) if s == seat else p for s, p in enumerate(own_pasts)]
            pending.append((state.child(action), after))
    assert len(set(map(tuple, tensors.values()))) == len(pasts)
    assert (histories, len(pasts)) == (19_070, 8_407)


@pytest.mark.slow
def test_cfr_plus_solves_mini_and_finds_its_value():
    game = pyspiel.load_efg_game(export_gambit(load_game("mini")))  # the same tree, in C++
    solver = pyspiel.CFRPlusSolver(game)
    for _ in range(100):
        solver.evaluate_and_update_policy()
    policy = solver.average_policy()
    assert pyspiel.exploitability(game, policy) < 0.01
    value, _ = pyspiel.expected_returns(game.new_initial_state(), policy, -1, True)
    assert value == pytest.approx(-1.379, abs=0.002)


def test_a_wrapped_agent_makes_its_moves_of_several_steps():
    class Chooser:
        def choose(self, view):
            return "6S takes AS 2H 4C 5D"

    state = state_from_game(Game.from_position("classic", ["6S KD", "QS QH"], "AS 2H 4C 5D 6H"))
    policy = AgentPolicy(state.get_game(), Chooser())
    while not state.moves:
        (action,) = (a for a, chance in policy.action_probabilities(state).items() if chance)
        state.apply_action(action)
    assert len(state.history()) > 1
    assert str(state.moves[0]) == "6S takes AS 2H 4C 5D"


class Listener:
    """A policy that takes the last legal action, and notes what it was asked."""

    def __init__(self, game):
        self.game, self.asked = game, []

    def action_probabilities(self, state):
        self.asked.append(state.information_state_string())
        return {state.legal_actions()[-1]: 1.0}


@pytest.mark.parametrize("rules", FULL_GAMES[:3], ids=str)
def test_a_policy_as_an_agent_is_asked_in_the_seats_true_information_state(rules):
    rng, game = random.Random(0), Game(rules, seed=1)
    state = load_game(rules).new_initial_state()
    agent = PolicyAgent(listener := Listener(state.get_game()))
    while not game.rounds:
        if state.is_chance_node():
            table = () if game.history else game.table
            for card in itertools.chain(*game.hands, table):
                state.apply_action(int(card))
        if len(game.history) % 5 == 0:
            listener.asked.clear()
            view = game.view(game.to_move)
            assert agent.policy(view) == {agent.choose(view): 1.0}
            assert listener.asked[0] == state.information_state_string()
        state.play(move := lively_move(game, rng))
        game.play(move)


def test_an_agent_made_a_policy_and_back_has_the_same_odds():
    game, rng = Game("classic", seed=2), random.Random(2)
    for _ in range(3):
        game.play(lively_move(game, rng))
    view = game.view(game.to_move)
    agent = PolicyAgent(AgentPolicy(load_game("classic"), "greedy"), seed=0)
    assert agent.policy(view) == GreedyAgent().policy(view)
    agent = PolicyAgent(UniformRandomPolicy(load_game("classic")), seed=0)
    assert agent.policy(view) == pytest.approx(odds := RandomAgent().policy(view))
    drawn = {agent.choose(view) for _ in range(20)}
    assert len(drawn & odds.keys()) == len(drawn) > 1


@pytest.mark.parametrize(
    ("game", "cause"),
    [
        (Game("classic", seed=0), "the policy is for"),
        (Game("finnish", seed=0, leader=1), "that seat 0 leads"),
        (Game.from_position("finnish", ["8S 3C", "KD 4H"], "5D"), "from its first deal"),
    ],
)
def test_a_policy_as_an_agent_refuses_a_game_that_it_cannot_follow(game, cause):
    with pytest.raises(CasinoError, match=cause):
        PolicyAgent(Listener(load_game())).choose(game.view(game.to_move))


def test_without_openspiel_the_error_names_the_extra_and_exact_figures_still_work():
    code = """
import sys
sys.modules["pyspiel"] = sys.modules["open_spiel"] = None
import casino_agents
from casino_agents.evaluation.exploit import exploitability
print(exploitability("greedy"))
casino_agents.load("ismcts")
"""
    ran = run_python("-c", code)
    assert "(exact)" in ran.stdout
    assert "CasinoError: OpenSpiel is not installed: install the openspiel extra" in ran.stderr


@pytest.mark.parametrize("preset", ["mini", "classic"])
def test_openspiel_can_write_a_playthrough(preset):
    from open_spiel.python.algorithms.generate_playthrough import playthrough

    text = playthrough(f"python_casino(preset={preset})", None, seed=0)
    assert all(word in text for word in ("PublicObservationString", "PrivateObservationString(1)"))


@pytest.mark.parametrize("recalls", [False, True])
@pytest.mark.parametrize(
    ("hands", "public", "seen"),
    [("NONE", True, [2]), ("SINGLE_PLAYER", False, [1]), ("ALL_PLAYERS", True, [0, 1, 2])],
)
def test_an_observer_sees_only_the_part_that_it_was_made_for(hands, public, seen, recalls):
    state = load_game("finnish").new_initial_state()
    while state.is_chance_node():
        state.apply_action(state.legal_actions()[0])
    kind = pyspiel.IIGObservationType(public, recalls, getattr(pyspiel.PrivateInfoType, hands))
    text, game = state.get_game().make_py_observer(kind).string_from(state, 1), state.to_game(0)
    parts = [*game.hands, game.table, game.deck]
    assert [n for n, cards in enumerate(parts) if any(str(card) in text for card in cards)] == seen


class Picker:
    place = 0

    def choose(self, view):
        return list(view.legal_moves())[self.place]


def test_a_copy_of_an_agent_policy_plays_by_its_own_agent():
    game = load_game("finnish")
    state = game.new_initial_state()
    while state.is_chance_node():
        state.apply_action(state.legal_actions()[0])
    picker = Picker()
    original = AgentPolicy(game, picker)
    first = original.action_probabilities(state)
    copies = [copy.deepcopy(original), pickle.loads(pickle.dumps(original))]
    picker.place = -1
    assert original.action_probabilities(state) != first
    assert [each.action_probabilities(state) for each in copies] == [first, first]


def test_a_parameter_that_would_do_nothing_is_refused():
    game = load_game("mini")
    with pytest.raises(CasinoError, match="unknown parameter 'player'"):
        type(game)({"player": 3})
    with pytest.raises(CasinoError, match="observers take no parameters"):
        game.make_observer({"hands": "all"})
