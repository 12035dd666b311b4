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

    def forward(self, observations, masks):
        assert observations.dtype == masks.dtype == torch.int8
        outputs = self.layers(observations.float())
        scores, values = outputs[:, 1:], outputs[:, 0]
        return {
            "": lambda: (scores, values),
            "column": lambda: (scores, values[:, None]),
            "alone": lambda: scores,
            "wide": lambda: (outputs, values),
            "swapped": lambda: (values, scores),
            "integers": lambda: (scores.long(), values),
            "nan": lambda: (scores, values * float("nan")),
            "raises": lambda: 1 / 0,
        }[self.fault]()
