"""Agents whose rankings are easy to work out, for specs to name."""


class Hoarder:
    """A move is worth a point for each card that it takes or builds on."""

    def __init__(self, unit="points", prunes=False, scale=1):
        self.value_unit, self.prunes, self.scale = unit, prunes, float(scale)

    def move_values(self, view):
        values = {move: self.scale * len(move.table_cards) for move in view.legal_moves()}
        return {move: value for move, value in values.items() if value or not self.prunes}

    def choose(self, view):
        return max(view.legal_moves(), key=lambda move: len(move.table_cards))


class Cheat(Hoarder):
    def move_values(self, view):
        return {f"{view.unseen[0]} trails": 1.0}


class Blurter:
    def choose(self, view):
        raise ValueError(f"I hold {' '.join(map(str, view.hand))}")
