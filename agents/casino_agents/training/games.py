"""The games that runs train in: self-play beside play against an opponent, in one ``VecEnv``."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from gymnasium import spaces

from casino_agents.registry import load
from casino_agents.training.config import TrainConfig
from casino_agents.training.league import League
from casino_agents.training.sb3.vec_env import SeatsVecEnv
from casino_agents.training.settings import NONE, PAST, SELF_PLAY
from casino_env import BatchEnv, CasinoError, CasinoVectorEnv, View
from casino_env.cards import DECK
from casino_env.engine.game.rule_table import hand_kinds
from casino_env.rules.fields import MAX_TOTAL, MAX_VALUE
from casino_env.support.checks import Array

_HAND = MAX_VALUE + 2  # cards by hand value, spades and points
HIDDEN_SIZE = 2 * _HAND
_TRIAL_GAMES = 4


class TrainingGames(SeatsVecEnv):
    """The first ``self_play`` games are played from every seat, and the rest against ``opponent``.

    With ``hidden``, an observation begins with the next seat's hand and all other hands together.
    Only the critic reads that. No episodes are reported. No match is cut off either, however long
    it lasts, so a learner estimates the rest of it as it does at the end of any rollout.
    """

    def __init__(
        self,
        self_play: int,
        against: int,
        opponent: Any,
        partner: Any = None,
        *,
        hidden: bool,
        **arguments: Any,
    ) -> None:
        arguments |= {"illegal": "raise", "copy": False, "max_rounds": MAX_TOTAL, "dtype": "int8"}
        self.moves = 0
        """How many whole moves the learner has made."""
        self._parts: list[BatchEnv | CasinoVectorEnv] = []
        if self_play:
            self._parts.append(BatchEnv(self_play, **arguments))
        if against:
            self._parts.append(
                CasinoVectorEnv(
                    against,
                    opponent=opponent,
                    partner=partner,
                    autoreset_mode="SameStep",
                    **arguments,
                )
            )
        self._edges = [self_play] if self_play and against else []
        super().__init__(self._parts[0], self_play + against)
        self._hidden = hidden
        if hidden:
            high = np.concatenate([np.full(HIDDEN_SIZE, 127, np.int8), self.layout.high])
            self.observation_space = spaces.Box(0, high, dtype=np.int8)
        self._counts = np.zeros((64, _HAND), np.float32)
        for card in DECK:
            self._counts[card, hand_kinds(self.rules)[card] - 1] = 1
            self._counts[card, MAX_VALUE:] = (
                card.suit == self.rules.majority_suit,
                self.rules.card_points[card],
            )

    def reset(self) -> Any:
        seeds = np.random.SeedSequence(self._begin_reset()[0]).generate_state(len(self._parts))
        seen = []
        for part, seed in zip(self._parts, seeds.tolist(), strict=True):
            if isinstance(part, BatchEnv):
                seen.append(part.reset(seed)[:3])
            else:
                observations, info = part.reset(seed=seed)
                seen.append((observations, info["action_mask"], info["seat"]))
        return self._observe(seen)

    def step_wait(self) -> Any:
        results: list[Sequence[Array]] = []
        shares = (np.split(each, self._edges) for each in (self._actions, self.seats))
        for part, actions, seats in zip(self._parts, *shares, strict=True):
            if isinstance(part, BatchEnv):
                results.append(part.step(actions))
            else:
                paid = np.eye(self.rules.players, dtype=np.float32)[seats]
                observations, rewards, *ends, info = part.step(actions)
                paid *= rewards[:, None]
                results.append((observations, info["action_mask"], info["seat"], paid, *ends))
        paid, terminated, truncated = map(np.concatenate, list(zip(*results, strict=True))[3:])
        rewards = self._pay(paid)
        dones = terminated | truncated
        observations = self._observe([result[:3] for result in results])
        self.moves += len(dones)
        if self.encoding.actions == "steps":
            self.moves -= int(observations[:, self.layout["move_verb"]].sum())  # those unfinished
        return observations, rewards, dones, [{}] * len(dones)

    def views(self, games: Array) -> Iterator[View]:
        """The learner's view in each of some games, in rising order."""
        spans = pairwise([0, *self._edges, self.num_envs])
        for part, (first, end) in zip(self._parts, spans, strict=True):
            for game in games[(games >= first) & (games < end)].tolist():
                yield part.game(game - first).view(int(self.seats[game]))

    def _observe(self, seen: Sequence[Sequence[Array]]) -> Array:
        observations, masks, self.seats = map(np.concatenate, zip(*seen, strict=True))
        self._masks = masks.view(np.bool_)
        if not self._hidden:
            return observations
        hands = np.concatenate([part.hands() for part in self._parts])
        games = np.arange(len(hands))
        following = hands[games, (self.seats + 1) % self.rules.players]
        sets = np.stack([following, hands.sum(axis=1) - hands[games, self.seats]], axis=1)
        cards = np.unpackbits(sets.astype("<i8").view(np.uint8), bitorder="little")
        counts = np.minimum(cards.reshape(-1, 64) @ self._counts, 127).astype(np.int8)
        return np.concatenate([counts.reshape(len(hands), -1), observations], axis=1)


def training_games(config: TrainConfig, league: League, *, hidden: bool = False) -> TrainingGames:
    """A config's games."""
    return TrainingGames(
        config.games - league.against,
        league.against,
        league.opponent,
        league.partner,
        hidden=hidden,
        **config.env_arguments(),
    )


def try_out_players(config: TrainConfig) -> None:
    """Let each opponent and any partner play a round, since a league may draw one only late."""
    opponents = [spec for spec, weight in config.opponent_weights().items() if weight]
    for spec in dict.fromkeys([*opponents, config.partner]):
        if spec in (NONE, SELF_PLAY, PAST):
            continue
        agent = load(spec, 0, allow_pickle=config.allow_pickle)
        try:
            _play_a_round(config, agent)
        except CasinoError as error:
            raise CasinoError(f"{spec} cannot play in this run: {error}") from error


def _play_a_round(config: TrainConfig, opponent: Any) -> None:
    """Make about a round's random moves against an agent."""
    games = CasinoVectorEnv(_TRIAL_GAMES, opponent=opponent, **config.env_arguments())
    _, info = games.reset(seed=0)
    rng = np.random.default_rng(0)
    actions_a_move = 1 if config.actions == "menu" else 4
    for _ in range(actions_a_move * len(games.rules.deck) // config.players):
        masks = info["action_mask"]
        lots = masks * (1 + rng.random(masks.shape))
        *_, info = games.step(lots.argmax(axis=1))
