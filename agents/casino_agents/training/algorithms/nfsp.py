"""Neural fictitious self-play: OpenSpiel's, on the OpenSpiel game. It has a learner for each seat.

The method is Heinrich and Silver's (arXiv 1603.01121).
Its networks read the information state and give ``steps`` actions, so no policy file holds them.
"""

import copy
import io
from typing import Any, ClassVar

import numpy as np
import torch

from casino_agents.search.exact_response import MAX_WHOLE_DECK
from casino_agents.training.config import TrainConfig, check_within
from casino_agents.training.settings import SELF_PLAY, SharedSettings, setting
from casino_agents.training.torch_state import restore_into, state_of
from casino_env import CasinoError
from casino_env.envs.open_spiel import CasinoGame, CasinoState, PolicyAgent, load_game
from casino_env.support.checks import Array, shown

# These come last, since the import above says which extra installs them.
from open_spiel.python import rl_environment  # isort: skip
from open_spiel.python.pytorch import dqn, nfsp  # isort: skip


_MAX_KEPT = 1 << 22


class NFSPSettings(SharedSettings):
    needs_cpu = True
    is_stored_as_state = True
    unused = ("menu_size", "lookahead")

    rollout: int = setting(1024, "The moves between rows of metrics.", (1, 1 << 21))
    minibatch: int = setting(128, "The size of a gradient step.", (1, 65_536))
    learn_every: int = setting(32, "A seat's steps between two gradient steps.", (4, 10**6))
    learning_rate: float = setting(0.001, "Adam's, for the best response.", (1e-12, 1))
    average_learning_rate: float = setting(0.003, "Adam's, for the average.", (1e-12, 1))
    anticipation: float = setting(0.5, "The share of rounds for the best response.", (1e-6, 1))
    buffer_size: int = setting(20_000, "What is kept for the best response.", (1, _MAX_KEPT))
    reservoir_size: int = setting(200_000, "What is kept for the average.", (1, _MAX_KEPT))
    learning_starts: int = setting(500, "What both need before learning begins.", (0, _MAX_KEPT))
    target_update: int = setting(200, "The steps between copies to the target.", (1, 10**12))
    epsilon: float = setting(0.06, "The best response's chance of a random action.", (1e-6, 1))


class _AveragePolicy:
    """A copy of each seat's average network, as an OpenSpiel policy."""

    def __init__(self, game: CasinoGame, networks: list[Any]) -> None:
        self.game = game
        self._networks = copy.deepcopy(networks)

    def action_probabilities(self, state: CasinoState) -> dict[int, float]:
        seat = state.current_player()
        legal = state.legal_actions()
        if len(legal) == 1:
            return {legal[0]: 1.0}
        with torch.no_grad():
            logits = self._networks[seat](torch.tensor(state.information_state_tensor(seat)))
        return dict(zip(legal, logits[legal].softmax(dim=0).tolist(), strict=True))


class NFSPLearner:
    """Each seat learns a best response by DQN, and the average of its past ones by imitation."""

    settings_model = NFSPSettings
    defaults: ClassVar = {"rules": "mini", "steps": 262_144, "evaluation_rounds": 100}

    @staticmethod
    def check(config: TrainConfig) -> None:
        needed = {"rules": "mini", "opponent": SELF_PLAY, "episode": "round", "reward": "margin"}
        for name, value in needed.items():
            given = getattr(config, name)
            if given != value:
                raise CasinoError(f"for nfsp, {name} must be {value}, not {shown(given)}")
        if len(config.game_rules().deck) > MAX_WHOLE_DECK:
            raise CasinoError("for nfsp, switches must leave the deck small enough to solve")
        if config.device not in ("cpu", "auto"):
            raise CasinoError("for nfsp, device must be cpu: OpenSpiel's agent runs nowhere else")
        check_within(config, "buffer_size", config.minibatch, _MAX_KEPT)
        check_within(config, "reservoir_size", config.minibatch, _MAX_KEPT)
        check_within(config, "learning_starts", 0, min(config.buffer_size, config.reservoir_size))

    def __init__(self, config: TrainConfig, steps: int = 0) -> None:
        self._config = config
        self.steps = steps
        self._game = load_game(config.game_rules().replace(rounds=1))
        seeds = np.random.default_rng(config.seed_at(steps)).integers(2**31, size=5).tolist()
        self._env = rl_environment.Environment(self._game)
        self._env.seed(seeds.pop())
        self._seats = [self._new_seat(seat, seeds[seat]) for seat in range(config.players)]

    def _new_seat(self, seat: int, seed: int) -> Any:
        config = self._config
        learner = nfsp.NFSP(
            seat,
            self._game.information_state_tensor_size(),
            self._game.num_distinct_actions(),
            list(config.layers),
            reservoir_buffer_capacity=config.reservoir_size,
            anticipatory_param=config.anticipation,
            batch_size=config.minibatch,
            rl_learning_rate=config.learning_rate,
            sl_learning_rate=config.average_learning_rate,
            min_buffer_size_to_learn=config.learning_starts,
            learn_every=config.learn_every,
            optimizer_str="adam",
            seed=seed,
            replay_buffer_capacity=config.buffer_size,
            update_target_network_every=config.target_update,
            epsilon_start=config.epsilon,
            epsilon_end=config.epsilon,
        )
        # OpenSpiel keeps the seed from the best response, which would begin alike in every run.
        response = learner._rl_agent
        for layer in response._q_network.modules():
            if isinstance(layer, torch.nn.Linear):
                layer.reset_parameters()
        response._target_q_network.load_state_dict(response._q_network.state_dict())
        return learner

    def update(self) -> dict[str, float]:
        """Play whole rounds until they hold a rollout's moves. The seats learn as they go."""
        goal = (self.steps // self._config.rollout + 1) * self._config.rollout
        while self.steps < goal:
            step = self._env.reset()
            while not step.last():
                step = self._env.step([self._seats[step.current_player()].step(step).action])
            for seat in self._seats:
                seat.step(step)
            self.steps += len(self._env.get_state.moves)  # a move may take several actions
        losses = {
            "average_loss": [seat.loss[0] for seat in self._seats],
            "loss": [seat.loss[1] for seat in self._seats],
        }
        return {name: float(np.mean(found)) for name, found in losses.items() if None not in found}

    def agent(self) -> PolicyAgent:
        return PolicyAgent(_AveragePolicy(self._game, [seat._avg_network for seat in self._seats]))

    def _networks(self) -> dict[str, tuple[Any, Any]]:
        """Each network with its optimiser. A target network has no moments in it."""
        found = {}
        for number, seat in enumerate(self._seats):
            response = seat._rl_agent
            found[f"{number}.average."] = seat._avg_network, seat._optimizer
            found[f"{number}.response."] = response._q_network, response._optimizer
            found[f"{number}.target."] = response._target_q_network, response._optimizer
        return found

    def state(self) -> dict[str, Array]:
        """OpenSpiel's own ``save`` fails. The reservoir is kept, as the average depends on it."""
        state = {
            prefix + name: array
            for prefix, parts in self._networks().items()
            for name, array in state_of(*parts).items()
        }
        for number, seat in enumerate(self._seats):
            if (reservoir := seat._reservoir_buffer) is not None:
                state[f"{number}.reservoir"] = _packed(reservoir, reservoir.add_calls)
            if (replay := seat._rl_agent._replay_buffer) is not None:
                state[f"{number}.replay"] = _packed(replay, replay.entry_index)
        return state

    def restore(self, state: dict[str, Array]) -> None:
        for prefix, (network, optimiser) in self._networks().items():
            own = {
                name.removeprefix(prefix): array
                for name, array in state.items()
                if name.startswith(prefix)
            }
            restore_into(network, optimiser, own)
        config = self._config
        for number, seat in enumerate(self._seats):
            if (packed := state.get(f"{number}.reservoir")) is not None:
                size, columns, added = _unpacked(packed, config.reservoir_size)
                seat._reservoir_buffer = nfsp.ReservoirBuffer(size, nfsp.Transition(*columns))
                seat._reservoir_buffer.add_calls = added
            if (packed := state.get(f"{number}.replay")) is not None:
                size, columns, added = _unpacked(packed, config.buffer_size)
                seat._rl_agent._replay_buffer = dqn.ReplayBuffer(size, dqn.Transition(*columns))
                seat._rl_agent._replay_buffer.entry_index = added


def _packed(buffer: Any, added: Array) -> Array:
    """A buffer's filled rows, compressed, since nearly all of their values are 0."""
    file = io.BytesIO()
    np.savez_compressed(file, *(column[: len(buffer)] for column in buffer.experience), added)
    return np.frombuffer(file.getvalue(), np.uint8)


def _unpacked(packed: Array, size: int) -> tuple[Array, list[Array], Array]:
    """The capacity, columns and count of additions, as OpenSpiel's buffers hold them."""
    *filled, added = np.load(io.BytesIO(packed.tobytes()), allow_pickle=False).values()
    columns = [np.zeros((size, *rows.shape[1:]), rows.dtype) for rows in filled]
    for column, rows in zip(columns, filled, strict=True):
        column[: len(rows)] = rows
    return np.array(size), columns, added
