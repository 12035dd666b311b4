"""An agent as a strategy: the chance of each move in each view, which must never vary."""

import zlib
from collections import Counter

import numpy as np

from casino_agents.evaluation.entrants import Entrant
from casino_agents.search.kernels.labels import label
from casino_agents.search.rival import Rival
from casino_env import AgentError, CasinoError, Move, Options, States, View
from casino_env.players.asking import TOLERANCE, ChoiceFailed, choose_one, has_policy, is_recurrent

_PROBES = 4
# So many views are asked about again. An agent with a policy is taken at its word but for a few.
_CHECKED = 20_000
_SPOT_CHECKED = 200
_SPOT_CHECKS_A_BATCH = 8


class NoStrategy(CasinoError):
    """An agent's moves vary, and it does not tell their chances."""


class EstimatedAgent:
    """Stands for an agent that draws random numbers: its policy is the shares of many answers.

    Each position has a random stream of its own, so the estimate is the same wherever it is made.
    """

    def __init__(self, entrant: Entrant, samples: int, seed: int) -> None:
        if is_recurrent(entrant.agent):
            raise CasinoError(
                f"the method sample cannot ask {entrant.name} about a position alone, since it is"
                " recurrent: use search or train"
            )
        self._entrant = entrant
        self._samples = samples
        self._seed = seed
        self.remembers = getattr(entrant.agent, "remembers", "round")
        self._policies: dict[bytes, dict[Move, float]] = {}

    def policy(self, view: View) -> dict[Move, float]:
        moves = view._past.moves
        if self.remembers == "deal":
            moves = moves[len(moves) - sum(map(len, view.played)) :]
        key = view._states.tobytes() + np.array(moves, np.int64).tobytes()
        if key not in self._policies:
            agent = self._entrant.seeded((self._seed << 32 | zlib.crc32(key)) % 2**63)
            answers = Counter(choose_one(agent, view) for _ in range(self._samples))
            self._policies[key] = {move: count / self._samples for move, count in answers.items()}
        return self._policies[key]

    def choose(self, view: View) -> Move:
        """Its likeliest move."""
        policy = self.policy(view)
        return max(policy, key=policy.__getitem__)


class Strategy(Rival):
    """A rival whose answers are checked."""

    def __init__(self, entrant: Entrant, seed: int) -> None:
        super().__init__(entrant.seeded(seed))
        self._entrant = entrant
        self._seed = seed
        self._has_policy = has_policy(self.agent) and not self.is_recurrent
        declared = getattr(self.agent, "deterministic", None)
        if declared is False and not self._has_policy:
            raise self._refusal("it says that it is not deterministic")
        self._to_check = 0 if declared is True else _SPOT_CHECKED if self._has_policy else _CHECKED
        self._answers: list[tuple[States, Options]] = []

    def _refusal(self, cause: str) -> CasinoError:
        return NoStrategy(
            f"cannot give the exact exploitability of {self._entrant.name}: {cause}."
            " An agent must be deterministic, or have a policy(view) that gives each move's"
            " probability. The methods sample, search and train give a bound for any"
        )

    def _ask(self, states: States) -> Options:
        options = self._answer(states)
        self.questions += len(states)
        if self._to_check > 0:
            most = _SPOT_CHECKS_A_BATCH if self._has_policy else self._to_check
            games, moves, chances = options
            kept = games < most
            self._answers.append((states[:most], Options(games[kept], moves[kept], chances[kept])))
            self._to_check -= min(most, len(states))
            self._ask_again(*self._answers[-1])
        return options

    def probe(self) -> None:
        """Refuse an agent whose answers depend on its seed, or on what it was asked before."""
        for probe in range(1, _PROBES):
            if hasattr(self.agent, "reseed") or not self.is_recurrent:  # else it would lose memory
                self.agent = self._entrant.seeded(self._seed + probe)
            self._answers.reverse()
            for answer in self._answers:
                self._ask_again(*answer)
        self._answers = []
        self._to_check = 0

    def _ask_again(self, states: States, first: Options) -> None:
        again = self._answer(states)
        games = np.concatenate([first.games, again.games])
        pairs, _ = label(games, np.concatenate([first.moves.codes, again.moves.codes]))
        changes = np.bincount(pairs, np.concatenate([first.chances, -again.chances]))
        if np.abs(changes).max() > TOLERANCE:
            asked = "policy()" if self._has_policy else "move"
            raise self._refusal(f"its {asked} varies in one and the same position")

    def _answer(self, states: States) -> Options:
        try:
            return states.options(self.agent)
        except ChoiceFailed as failure:
            view = states.view(failure.index)
            raise AgentError(
                f"agent {self._entrant.name} failed at seat {view.seat}: {failure}\n{view}"
            ) from failure
