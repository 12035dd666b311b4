"""A slow best response over a round's whole tree of single games, to check the solver against."""

import functools
import itertools
import math
from collections import Counter, defaultdict

from casino_env import Game
from casino_env.rules.scoring import margin


def _all_deals(rules):
    """Every way that a round can begin. The order of the cards within a hand makes no other."""
    games, counts = {}, Counter()
    for deck in itertools.permutations(rules.deck):
        game = Game(rules, seed=0, decks=[deck])
        games[deal := (game.hands, game.table, game.deck)] = game
        counts[deal] += 1
    return [(game, counts[deal] / counts.total()) for deal, game in games.items()]


def _after(game, move):
    game = game.copy()
    game.play(move)
    return game


def _best_margin(worlds, seat, odds):
    """The most that a seat can expect from some worlds, weighted by their chances.

    It must make one move in all the worlds that look alike to it. A view holds the history, so
    views that differ never look alike again, and each group can be solved alone.
    """
    groups, total = defaultdict(list), 0.0
    for game, chance in worlds:
        groups[game.view(seat)].append((game, chance))
    for view, alike in groups.items():
        if view.is_over:
            total += margin(view.scores, view.side) * math.fsum(chance for _, chance in alike)
        elif view.to_move == seat:
            total += max(
                _best_margin([(_after(game, move), p) for game, p in alike], seat, odds)
                for move in view.legal_moves()
            )
        else:
            replies = [
                (_after(game, move), chance * share)
                for game, chance in alike
                for move, share in odds(game.view(game.to_move)).items()
            ]
            total += _best_margin(replies, seat, odds)
    return total


def best_responses(agent, rules):
    """Each seat's best margin against an agent that has a policy."""
    deals, odds = _all_deals(rules.replace(rounds=1)), functools.cache(agent.policy)
    return [_best_margin(deals, seat, odds) for seat in range(rules.players)]
