"""Choosing among moves by playing each out in the same sampled deals."""

from casino_agents.search.kernels.values import margin_so_far, round_value
from casino_env.engine.compiler.bits import count
from casino_env.engine.compiler.jit import entry, kernel
from casino_env.engine.compiler.structs import copy_struct
from casino_env.engine.game.chance import derive
from casino_env.engine.game.greedy import cheapest, first_build, greedy_move
from casino_env.engine.game.groups import subset_sums
from casino_env.engine.game.hidden import imagine
from casino_env.engine.game.legality import building_cards
from casino_env.engine.game.play import play_in_round
from casino_env.engine.game.rule_table import RuleTable
from casino_env.engine.game.state import State, cards_of, spare_states
from casino_env.support.checks import Array

ROOMY = 10  # on a table of more cards than this, greedy's search is slow
CROWDED_COST = 40  # so a move there costs this much of the budget, in place of 1


@kernel
def playout_move(state: State, rules: RuleTable) -> int:
    """Greedy's move, but a build rather than a trail."""
    move = greedy_move(state, rules)
    if rules.building and not cards_of(move):
        builds = building_cards(state, rules, subset_sums(rules, state.loose))
        if builds:
            return first_build(state, rules, cheapest(rules, builds))
    return move


@kernel
def play_out(
    state: State, rules: RuleTable, move: int, to_win: bool, last_stock: int
) -> tuple[float, int]:
    """The value of a move to its mover, and the work done, in playouts.

    Play goes on to the round's end, or until a deal leaves fewer than ``last_stock`` cards.
    """
    side = rules.side_of[state.to_move]
    work = 1
    while not play_in_round(state, rules, move):
        if count(state.stock) < last_stock:
            return margin_so_far(state, rules, side), work
        if count(state.loose) > ROOMY:
            work += CROWDED_COST
        move = playout_move(state, rules)
    return round_value(state, rules, side, to_win), work


@entry
def add_playouts(
    rule_tables: Array,
    states: Array,
    moves: Array,
    totals: Array,
    seed: int,
    budget: int,
    to_win: bool,
    last_stock: int,
) -> int:
    """Add each move's value in deal after deal to its total. Give how many deals the budget bought.

    ``states`` holds a mover's view, so the true hidden cards play no part.
    """
    rules = rule_tables[0]
    world = spare_states()[0]
    game = spare_states()[0]
    worlds = 0
    copy_struct(world, states[0])
    while budget > 0:
        imagine(world, rules, world.to_move, derive(seed, worlds))
        worlds += 1
        for index in range(len(moves)):
            copy_struct(game, world)
            value, work = play_out(game, rules, moves[index], to_win, last_stock)
            totals[index] += value
            budget -= work
    return worlds
