"""Playing moves out to the end of the deal, in many worlds."""

from typing import Any

import numpy as np

from casino_agents.search._kernels.labels import label
from casino_env import Moves, States


def played_out(worlds: States, moves: Moves, own: Any, rival: Any) -> States:
    """For each move, every world after it and the rest of the deal. They must look alike now.

    ``own`` plays on for the mover, and must not draw its moves: it is asked once for all the worlds
    that it cannot tell apart.
    """
    which_move, which_world = np.divmod(np.arange(len(moves) * len(worlds)), len(worlds))
    seat = worlds.seat[0]
    states = worlds[which_world]
    states.make(moves[which_move])
    courses = which_move
    while not states.between_deals[0]:
        if states.seat[0] == seat:
            courses, firsts = label(courses)
            states.make(states[firsts].options(own).moves[courses])
        else:
            states.play(rival)
            courses, _ = label(courses, states.last_moves.codes)
    return states
