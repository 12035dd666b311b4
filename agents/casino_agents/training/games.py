"""The games that runs train in, and their players: the learner, its past selves and opponents."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces

from casino_agents.networks.agents import agent_of
from casino_agents.networks.storage import StoredNetwork
from casino_agents.registry import load
from casino_agents.training.config import TrainConfig
from casino_agents.training.networks.choice import NetworkSettings, check_network
from casino_agents.training.sb3.vec_env import SeatsVecEnv
from casino_agents.training.settings import NONE, PAST, SELF_PLAY, setting
from casino_env import BatchEnv, CasinoError, CasinoVectorEnv, Rules, View
from casino_env.cards import DECK
from casino_env.engine.game.rule_table import hand_kinds
from casino_env.players.agents import BatchAgent, DelegatingAgent, generator
from casino_env.rules.fields import MAX_TOTAL, MAX_VALUE
from casino_env.support.checks import Array, integer

PAST_SELVES = 8
_MAX_ROLLOUT = 1 << 21  # steps, which take about 7 GB
_HAND = MAX_VALUE + 2  # cards by hand value, spades and points
HIDDEN_SIZE = 2 * _HAND
_TRIAL_GAMES = 4


class LeagueSettings(NetworkSettings):
    """The settings of the algorithms that learn from a batch of games, played in a league."""

    agent_settings: ClassVar[tuple[str, ...]] = ("init", "partner")

    partner: str = setting(NONE, "In teams, who plays beside the learner.")
    games: int = setting(256, "The games played at once.", (1, 65_536))
    rollout: int = setting(16, "Their steps between updates.", (2, 65_536))
    minibatch: int = setting(512, "The moves in a gradient step.", (2, _MAX_ROLLOUT))
    learning_rate: float = setting(0.002, "Adam's, which falls linearly to 0.", (1e-12, 1))
    gamma: float = setting(1.0, "The discount for each of a seat's own actions.", (0, 1))


def check_league(config: TrainConfig) -> None:
    """Refuse any of those settings that do not go together."""
    integer("games times rollout", config.games * config.rollout, 2, _MAX_ROLLOUT)
    if config.partner != NONE and not config.game_rules().teams:
        raise CasinoError(f"a partner needs rules with teams, unlike {config.game_rules()}")
    check_network(config)


class PastSelves(DelegatingAgent):
    """Up to ``size`` networks from across a run, of which the one drawn last plays."""

    def __init__(self, size: int, *, sample: bool) -> None:
        self._size = size
        self._sample = sample
        self.networks: list[StoredNetwork] = []
        self._rng = generator(0)

    def reseed(self, seed: int | None) -> None:
        self._rng = generator(seed)

    def renew(self, learner: StoredNetwork, progress: float) -> None:
        """Keep the learner whenever another ``1 / size`` of the run is done, and draw who plays."""
        if len(self.networks) <= progress * self._size:
            self.networks = [*self.networks, learner][-self._size :]
        network = self.networks[self._rng.integers(len(self.networks))]
        self._playing = agent_of(network, sample=self._sample, seed=int(self._rng.integers(2**63)))

    def _agent_for(self, rules: Rules) -> BatchAgent:
        return self._playing


class League:
    """A config's opponents and partner. With ``sample``, copies of the learner draw their moves.

    ``self`` takes its share of the games, in which the learner plays and learns from every seat.
    With a partner it has no such games, and a copy of it plays the other seats.
    """

    def __init__(self, config: TrainConfig, seed: int, *, sample: bool) -> None:
        self._config = config
        weights = config.opponent_weights()
        if past_share := getattr(config, "pool_share", 0):
            weights = {SELF_PLAY: 1 - past_share, PAST: past_share}
        self._past = PastSelves(getattr(config, "pool_size", PAST_SELVES), sample=sample)
        self._present = PastSelves(1, sample=sample)
        self._in_use: set[str] = set()
        self._past.reseed(seed)
        total = sum(weights.values())
        if config.partner == NONE:
            weights.pop(SELF_PLAY, None)
        self.against = min(math.ceil(sum(weights.values()) / total * config.games), config.games)
        """How many of the games have other players than the learner."""
        agents = {self._agent(spec): weight for spec, weight in weights.items() if weight}
        self.opponent = next(iter(agents)) if len(agents) == 1 else agents
        self.partner = None if config.partner == NONE else self._agent(config.partner)

    def _agent(self, spec: str) -> Any:
        self._in_use.add(spec)
        if spec in (SELF_PLAY, PAST):
            return self._past if spec == PAST else self._present
        return load(spec, allow_pickle=self._config.allow_pickle)

    def renew(self, learner: Callable[[], StoredNetwork], steps: int) -> None:
        """Bring the copies up to date. This comes before the first game and each rollout."""
        if PAST in self._in_use:
            self._past.renew(learner(), steps / max(self._config.steps, 1))
        if SELF_PLAY in self._in_use:
            self._present.renew(learner(), 1.0)

    def state(self) -> dict[str, Array]:
        """The weights of the past selves."""
        return {
            f"pool.{index}.{name}": array
            for index, network in enumerate(self._past.networks)
            for name, array in network.weights.items()
        }

    def restore(self, state: dict[str, Array], like: StoredNetwork) -> None:
        """Take up what :meth:`state` gave."""
        networks: list[StoredNetwork] = []
        first_name = next(iter(like.weights))
        while f"pool.{len(networks)}.{first_name}" in state:
            prefix = f"pool.{len(networks)}."
            weights = {name: np.array(state[prefix + name]) for name in like.weights}
            networks.append(replace(like, weights=weights))
        self._past.networks = networks


class _Seen(NamedTuple):
    """What the movers of some games see."""

    observations: Array
    masks: Array
    seats: Array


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
            self._counts[card, MAX_VALUE] = card.suit == self.rules.majority_suit
            self._counts[card, MAX_VALUE + 1] = self.rules.card_points[card]

    def reset(self) -> Any:
        seeds = np.random.SeedSequence(self._begin_reset()[0]).generate_state(len(self._parts))
        seen = []
        for part, seed in zip(self._parts, seeds.tolist(), strict=True):
            if isinstance(part, BatchEnv):
                step = part.reset(seed)
                seen.append(_Seen(step.observation, step.action_mask, step.seat))
            else:
                observations, info = part.reset(seed=seed)
                seen.append(_Seen(observations, info["action_mask"], info["seat"]))
        return self._observe(seen)

    def step_wait(self) -> Any:
        actions = np.split(self._actions, self._edges)
        seats = np.split(self.seats, self._edges)
        steps = list(map(self._step_part, self._parts, actions, seats))
        seen, paid, ended = zip(*steps, strict=True)
        rewards = self._pay(np.concatenate(paid))
        dones = np.concatenate(ended)
        observations = self._observe(seen)
        self.moves += len(dones)
        if self.encoding.actions == "steps":
            self.moves -= int(observations[:, self.layout["move_verb"]].sum())  # those unfinished
        return observations, rewards, dones, [{}] * len(dones)

    def _step_part(
        self, part: BatchEnv | CasinoVectorEnv, actions: Array, seats: Array
    ) -> tuple[_Seen, Array, Array]:
        """What the next movers see, what each seat was paid (games × seats), and the endings."""
        if isinstance(part, BatchEnv):
            step = part.step(actions)
            seen = _Seen(step.observation, step.action_mask, step.seat)
            return seen, step.rewards, step.terminated | step.truncated
        paid = np.eye(self.rules.players, dtype=np.float32)[seats]
        observations, rewards, terminated, truncated, info = part.step(actions)
        paid *= rewards[:, None]
        return _Seen(observations, info["action_mask"], info["seat"]), paid, terminated | truncated

    def views(self, games: Array) -> Iterator[View]:
        """The learner's view in each of some games, in rising order."""
        spans = pairwise([0, *self._edges, self.num_envs])
        for part, (first, end) in zip(self._parts, spans, strict=True):
            for game in games[(games >= first) & (games < end)].tolist():
                yield part.game(game - first).view(int(self.seats[game]))

    def _observe(self, seen: Sequence[_Seen]) -> Array:
        """Note the parts' masks and seats, and give their observations: games × values."""
        observations = np.concatenate([part.observations for part in seen])
        self._masks = np.concatenate([part.masks for part in seen]).view(np.bool_)
        self.seats = np.concatenate([part.seats for part in seen])
        if not self._hidden:
            return observations
        hands = np.concatenate([part.hands() for part in self._parts])
        games = np.arange(len(hands))
        following = hands[games, (self.seats + 1) % self.rules.players]
        others = hands.sum(axis=1) - hands[games, self.seats]
        sets = np.stack([following, others], axis=1)  # games × 2, with a bit for each card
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
