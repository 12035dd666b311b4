"""The games in TextArena. Importing this registers ids such as ``Casino-Finnish-v0``."""

from typing import Any

import textarena
from textarena import ObservationType
from textarena.envs.registration import register_with_versions
from textarena.wrappers import GameMessagesAndCurrentBoardObservationWrapper

from casino_env.envs.text import listed_moves, prompt, read_move
from casino_env.envs.text.prompts import introduction
from casino_env.errors import CasinoError, IllegalMove, ResetNeeded
from casino_env.game import Game
from casino_env.rules import PRESETS, Rules
from casino_env.rules.fields import MAX_TOTAL
from casino_env.rules.rules import check_rules
from casino_env.support.checks import flag, integer


class TextArenaEnv(textarena.Env):  # type: ignore[misc]
    """A match. The winners get 1 and the others −1, and a draw gives all 0.

    A seat whose reply is illegal is told why, and has ``error_allowance`` more tries at that turn.
    Then its side loses. A match is a draw after ``max_rounds``. Replies may hold reasoning about a
    hand, so the other seats are told only the move.
    """

    def __init__(
        self,
        rules: Rules | str = "finnish",
        *,
        list_moves: bool = True,
        error_allowance: int = 1,
        max_rounds: int = 50,
        **switches: Any,
    ) -> None:
        self._given = rules, switches
        self.rules = check_rules(rules, **switches)
        self._list_moves = flag("list_moves", list_moves)
        self._error_allowance = integer("error_allowance", error_allowance, 0)
        self._max_rounds = integer("max_rounds", max_rounds, 1, MAX_TOTAL)
        self.state: Any = None

    def reset(self, num_players: int | None = None, seed: int | None = None) -> None:
        rules, switches = self._given
        if num_players not in (None, self.rules.players):
            if "players" in switches or isinstance(rules, Rules):
                raise CasinoError(f"{self.rules} is not for {num_players} players")
            self.rules = check_rules(rules, **switches, players=num_players)
        self.game = Game(self.rules, seed)
        self._errors = 0
        self.state = textarena.State(self.rules.players)
        self.state.standard_resets(
            game_state={},
            player_prompt_function=lambda **_: introduction(self.rules),
            role_mapping={seat: f"Seat {seat}" for seat in range(self.rules.players)},
        )
        self._begin_turn()

    def _begin_turn(self, refusal: str = "") -> None:
        seat = self.state.current_player_id = self.game.to_move
        board = prompt(self.game.view(seat), self._list_moves) + refusal
        self.state.add_observation(board, ObservationType.GAME_BOARD, to_id=seat)

    def step(self, action: str) -> tuple[bool, dict[str, Any]]:
        if self.state is None or self.state.done:
            raise ResetNeeded("there is no match to play in: call reset() first")
        game = self.game
        seat = game.to_move
        view = game.view(seat)
        try:
            move = read_move(action, view, listed_moves(view) if self._list_moves else ())
        except IllegalMove as error:
            self._refuse(seat, str(error))
            return self.state.done, {}
        finally:
            self.state.logs.append((seat, action))
        self._errors = 0
        rounds = len(game.rounds)
        game.play(move)
        self.state.turn += 1
        self.state.game_info[seat]["turn_count"] += 1
        self.state.add_observation(f"Seat {seat}: {move}", ObservationType.GAME_ACTION_DESCRIPTION)
        totals = f"The totals are {', '.join(map(str, game.scores))}."
        if game.is_over or len(game.rounds) == self._max_rounds:
            self._end([] if game.winner is None else [game.winner], totals)
        else:
            if len(game.rounds) > rounds:
                self.state.add_observation(
                    f"The round ends. {totals}", ObservationType.GAME_MESSAGE
                )
            self._begin_turn()
        return self.state.done, {}

    def _refuse(self, seat: int, reason: str) -> None:
        self._errors += 1
        if self._errors <= self._error_allowance:
            self._begin_turn(f"\n\nYour last reply was refused: {reason}. Answer again.")
            return
        self.state.game_info[seat]["invalid_move"] = True
        others = [side for side in range(self.rules.sides) if side != self.rules.side_of(seat)]
        self._end(others, f"Seat {seat} made an illegal move: {reason}.")

    def _end(self, winning_sides: list[int], reason: str) -> None:
        self.state.done = True
        self.state.rewards = {}
        for seat, info in self.state.game_info.items():
            has_won = self.rules.side_of(seat) in winning_sides
            self.state.rewards[seat] = 1 if has_won else -1 if winning_sides else 0
            info["reason"] = reason


for _preset in PRESETS:
    register_with_versions(
        f"Casino-{_preset.title().replace('_', '')}-v0",
        TextArenaEnv,
        {"default": [GameMessagesAndCurrentBoardObservationWrapper]},
        rules=_preset,
    )
