"""The games that runs train in."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from stable_baselines3.common.logger import Logger

from casino_agents.registry import load
from casino_agents.training.config import TrainConfig
from casino_agents.training.league import League
from casino_agents.training.settings import NONE, PAST, SELF_PLAY
from casino_env import BatchEnv, CasinoError, CasinoVectorEnv, Rules, View
from casino_env.envs.batch import share_out
from casino_env.rules.fields import MAX_TOTAL
from casino_env.support.checks import Array

_TRIAL_GAMES = 4


class _Seen(NamedTuple):
    """What the movers of some games see."""

    observations: Array
    masks: Array
    seats: Array


def _joined(arrays: Sequence[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


class TrainingGames:
    """First the games that are played from every seat, and then those against the league.

    No match is cut off, however long it lasts, so a learner estimates the rest of it as it does at
    the end of any rollout.
    """

    observations: Array
    """Games × values, as each mover sees them. The next step may overwrite them."""
    legal: Array
    """Games × actions, of flags."""
    seats: Array

    def __init__(self, config: TrainConfig, league: League, seed: int) -> None:
        arguments: dict[str, Any] = config.env_arguments()
        arguments |= {"illegal": "raise", "max_rounds": MAX_TOTAL}
        arguments |= {"copy": False, "dtype": "int8", "threads": config.threads}
        self.encoding = config.game_encoding()
        self.seat_count = max(rules.players for rules in config.all_rules())
        self.moves = 0
        """How many whole moves the learner has made."""
        self._seed: int | None = seed
        self._parts: list[BatchEnv | CasinoVectorEnv] = []
        counts = []
        if alone := config.games - league.against:
            self._parts.append(BatchEnv(alone, **arguments))
            counts.append(alone)
        shares = share_out(league.against, config.all_rules()) if league.against else []
        for rules, count in shares:
            players: Any = {"opponent": league.opponent, "partner": league.partner, "rules": rules}
            self._parts.append(
                CasinoVectorEnv(count, autoreset_mode="SameStep", **arguments | players)
            )
            counts.append(count)
        self._spans = [slice(*ends) for ends in pairwise(accumulate(counts, initial=0))]

    def begin(self) -> None:
        """Deal, unless that is done. It waits for the first update, when the league is ready."""
        if self._seed is None:
            return
        seeds = np.random.SeedSequence(self._seed).generate_state(len(self._parts))
        self._seed = None
        seen = []
        for part, seed in zip(self._parts, seeds.tolist(), strict=True):
            if isinstance(part, BatchEnv):
                seen.append(_Seen(*part.reset(seed)[:3]))
            else:
                observations, info = part.reset(seed=seed)
                seen.append(_Seen(observations, info["action_mask"], info["seat"]))
        self._note(seen)

    def step(self, actions: Array) -> tuple[Array, Array]:
        """Take an action in each game. Give what each seat was paid, and which episodes ended."""
        rewards = np.zeros((len(actions), self.seat_count), np.float32)
        dones = np.empty(len(actions), np.bool_)
        seen = []
        for part, span in zip(self._parts, self._spans, strict=True):
            if isinstance(part, BatchEnv):
                observations, masks, seats, paid, terminated, truncated = part.step(actions[span])
                rewards[span] = paid
            else:
                observations, paid, terminated, truncated, info = part.step(actions[span])
                masks, seats = info["action_mask"], info["seat"]
                rewards[np.arange(span.start, span.stop), self.seats[span]] = paid
            dones[span] = terminated | truncated
            seen.append(_Seen(observations, masks, seats))
        self._note(seen)
        self.moves += len(actions)
        if self.encoding.actions == "steps":  # some moves are not finished
            self.moves -= int(self.encoding.layout.read(self.observations, "move_verb").sum())
        return rewards, dones

    def _note(self, seen: Sequence[_Seen]) -> None:
        self.observations = _joined([part.observations for part in seen])
        self.legal = _joined([part.masks for part in seen]) != 0
        self.seats = np.concatenate([part.seats for part in seen])

    def state(self) -> Array:
        """Games × values, with the hidden cards."""
        return _joined([part.state() for part in self._parts])

    def views(self, games: Array) -> Iterator[View]:
        """The learner's view in each of some games, in rising order."""
        for part, span in zip(self._parts, self._spans, strict=True):
            for game in games[(games >= span.start) & (games < span.stop)].tolist():
                yield part.game(game - span.start).view(int(self.seats[game]))


def without_env(kind: Any, policy: Any, space: Any, config: TrainConfig, **options: Any) -> Any:
    """A model of Stable-Baselines3 that only learns, from games that are played here."""
    model = kind(policy, None, device=config.device, _init_setup_model=False, **options)
    model.observation_space = space
    model.action_space = config.game_encoding().action_space()
    model.n_envs = config.games
    model._setup_model()
    model.set_logger(Logger(None, []))
    return model


def try_out_players(config: TrainConfig) -> None:
    """Let each opponent and any partner play a round, since a league may draw one only late."""
    opponents = [spec for spec, weight in config.opponent_weights().items() if weight]
    for spec in dict.fromkeys([*opponents, config.partner]):
        if spec in (NONE, SELF_PLAY, PAST):
            continue
        agent = load(spec, 0, allow_pickle=config.allow_pickle)
        try:
            for rules in config.all_rules():
                _play_a_round(config, rules, agent)
        except CasinoError as error:
            raise CasinoError(f"{spec} cannot play in this run: {error}") from error


def _play_a_round(config: TrainConfig, rules: Rules, opponent: Any) -> None:
    """Make about a round's random moves against an agent."""
    arguments: dict[str, Any] = config.env_arguments() | {"rules": rules}
    games = CasinoVectorEnv(_TRIAL_GAMES, opponent=opponent, **arguments)
    games.reset(seed=0)
    actions_a_move = 1 if config.actions == "menu" else 4
    for _ in range(actions_a_move * len(rules.deck) // rules.players):
        games.step(games.sample_actions())
