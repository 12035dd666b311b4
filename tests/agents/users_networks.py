"""Networks as a user would write them, for the setting `network` to name."""

import torch
from torch import nn


class Plain(nn.Module):
    """It has dropout and a batch norm, whose buffers a file must keep."""

    def __init__(self, encoding, width=8, fault=""):
        super().__init__()
        self.fault, outputs = fault, encoding.action_count + 1
        hidden = nn.Linear(encoding.layout.size, width), nn.BatchNorm1d(width), nn.Dropout(0.1)
        self.layers = nn.Sequential(*hidden, nn.ReLU(), nn.Linear(width, outputs))
        if fault == "idle":
            self.idle = nn.LazyLinear(1)
        if fault == "complex":
            self.register_buffer("phase", torch.tensor(1j))

    def forward(self, observations, masks):
        assert observations.dtype == masks.dtype == torch.int8
        outputs = self.layers(observations.float())
        scores, values = outputs[:, 1:], outputs[:, 0]
        return {
            "column": lambda: (scores, values[:, None]),
            "alone": lambda: scores,
            "wide": lambda: (outputs, values),
            "swapped": lambda: (values, scores),
            "integers": lambda: (scores.long(), values),
            "nan": lambda: (scores, values * float("nan")),
            "detached": lambda: (scores.detach(), values.detach()),
            "hopeless": lambda: (scores - 1e9, values),
            "raises": lambda: 1 / 0,
        }.get(self.fault, lambda: (scores, values))()


class Lazy(nn.Module):
    """It also has a buffer that is meant to be infinite."""

    def __init__(self, encoding):
        super().__init__()
        self.layer = nn.LazyLinear(encoding.action_count + 1)
        self.register_buffer("lowest", torch.tensor(-torch.inf))

    def forward(self, observations, masks):
        outputs = self.layer(observations.float())
        return outputs[:, 1:].where(masks != 0, self.lowest), outputs[:, 0]


class Halved(nn.Module):
    def __init__(self, encoding):
        super().__init__()
        sizes = encoding.layout.size, encoding.action_count + 1
        self.layer = nn.Linear(*sizes, dtype=torch.bfloat16)

    def forward(self, observations, masks):
        outputs = self.layer(observations.to(torch.bfloat16))
        return outputs[:, 1:], outputs[:, 0]


class Dividing(Lazy):
    """It divides by the cards in the deck, of which the final deal has none."""

    def __init__(self, encoding):
        super().__init__(encoding)
        self.layout = encoding.layout

    def forward(self, observations, masks):
        return super().forward(observations / self.layout.read(observations, "deck_size"), masks)


class Central(Lazy):
    def __init__(self, encoding):
        super().__init__(encoding)
        self.critic = nn.Linear(encoding.state_layout.size, 1)

    def central_value(self, states):
        return self.critic(states.float())


class Remembering(nn.Module):
    """Its state is an LSTM's two, and then a row with how often it was asked, and for what seat."""

    def __init__(self, encoding, width=8):
        super().__init__()
        self.layout = encoding.layout
        self.width = width
        self.cell = nn.LSTMCell(encoding.layout.size, width)
        self.head = nn.Linear(width, encoding.action_count + 1)

    def initial_state(self, count):
        return torch.zeros(count, 3, self.width)

    def forward(self, observations, masks, states):
        hidden, cell = self.cell(observations.float() / 4, (states[:, 0], states[:, 1]))
        asked = states[:, 2, :1] + 1
        leader = self.layout.read(observations, "leader").argmax(dim=1, keepdim=True).float()
        notes = torch.cat([asked, leader, states[:, 2, 2:]], dim=1)
        outputs = self.head(hidden)
        return 5 * outputs[:, 1:], outputs[:, 0], torch.stack([hidden, cell, notes], dim=1)


class Branching(Lazy):
    """A trace keeps only one of its branches."""

    def forward(self, observations, masks):
        scores, values = super().forward(observations, masks)
        return (scores if len(masks) == 3 else scores + 1), values
