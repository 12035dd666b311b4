"""Returns and advantages for self-play, where each seat's turns form a trajectory of their own."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from casino_env.errors import CasinoError
from casino_env.support.checks import as_array, fraction


class SeatReturns(NamedTuple):
    """Each array is steps × games, and speaks for the seat that acted."""

    returns: NDArray[np.float32]
    advantages: NDArray[np.float32]
    known: NDArray[np.bool_]
    """False where the rollout ends before the seat acts again. The advantage there is 0."""


def seat_returns(
    seats: ArrayLike,
    rewards: ArrayLike,
    dones: ArrayLike,
    values: ArrayLike | None = None,
    *,
    last_seats: ArrayLike | None = None,
    last_values: ArrayLike | None = None,
    gamma: float = 1.0,
    gae_lambda: float = 1.0,
) -> SeatReturns:
    """Generalised advantage estimation over a ``BatchEnv`` rollout, seat by seat.

    The method is from Schulman et al. (2016), "High-Dimensional Continuous Control Using
    Generalized Advantage Estimation", arXiv:1506.02438.

    An action earns all that its seat is paid until it acts again, on whoever's turn, and ``gamma``
    discounts once for each of the seat's own actions.

    ``seats`` acted, and ``values`` are their estimates before acting (0 if left out). ``rewards``
    and ``dones`` are what each step gave. ``rewards`` is steps × games × seats, and the other three
    are steps × games. ``last_seats`` and ``last_values`` have an entry for each game: the mover
    after the rollout, and its estimate. To bootstrap a truncated game, add the value of each seat's
    final observation to that step's rewards.

    An estimate may be NaN, as for a forced action that no network was asked about. The return then
    passes through that step undiscounted, and its own return, advantage and ``known`` are 0.

    ``gae_lambda`` is the λ of the method: at 1, returns do not lean on ``values``.
    """
    paid = as_array("rewards", rewards).astype(np.float64, copy=False)
    if paid.ndim != 3:
        raise CasinoError(f"rewards must be steps × games × seats, not of shape {paid.shape}")
    gamma = fraction("gamma", gamma)
    gae_lambda = fraction("gae_lambda", gae_lambda)
    if (last_seats is None) != (last_values is None):
        raise CasinoError("last_seats and last_values go together")
    steps, count, players = paid.shape
    movers = _seats("seats", seats, (steps, count), players)
    ended = _shaped("dones", dones, (steps, count)).astype(bool)
    estimates = (
        np.zeros((steps, count)) if values is None else _shaped("values", values, (steps, count))
    )

    # By game and seat, looking forward: the return that the seat's previous action leads to.
    games = np.arange(count)
    ahead = np.zeros((count, players))
    reached = np.zeros((count, players), bool)
    if last_seats is not None:
        last = games, _seats("last_seats", last_seats, (count,), players)
        ahead[last] = gamma * _shaped("last_values", last_values, (count,))
        reached[last] = ~np.isnan(ahead[last])
    is_estimated = ~np.isnan(estimates)
    estimates = np.nan_to_num(estimates)
    returns = np.zeros((steps, count), np.float32)
    known = np.zeros((steps, count), bool)
    for step in reversed(range(steps)):
        ahead[ended[step]] = 0.0
        reached[ended[step]] = True
        ahead += paid[step]
        asked = games[is_estimated[step]]
        acted = (asked, movers[step, asked])
        estimate = estimates[step, asked]
        known[step, asked] = reached[acted]
        target = np.where(reached[acted], ahead[acted], estimate)
        returns[step, asked] = target
        ahead[acted] = gamma * (gae_lambda * target + (1 - gae_lambda) * estimate)
        reached[acted] = True
    return SeatReturns(returns, returns - estimates.astype(np.float32), known)


def _shaped(name: str, values: Any, shape: tuple[int, ...]) -> NDArray[Any]:
    array = as_array(name, values)
    if array.shape != shape:
        raise CasinoError(f"{name} must have shape {shape} to match rewards, not {array.shape}")
    return array


def _seats(name: str, values: Any, shape: tuple[int, ...], players: int) -> NDArray[Any]:
    array = _shaped(name, values, shape)
    if array.dtype.kind not in "iu" or (array < 0).any() or (array >= players).any():
        raise CasinoError(f"{name} must be integers from 0 to {players - 1}")
    return array
