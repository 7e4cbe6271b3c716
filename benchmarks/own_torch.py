"""A small torch module of a user's, for `features.toml`."""

import torch
from torch import nn


class Network(nn.Module):
    """Two convolutions along polarimetric profiles."""

    def __init__(self, input_shape: tuple[int, ...], num_classes: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *(nn.Conv1d(6, 16, 5, 2), nn.BatchNorm1d(16), nn.ReLU()),
            *(nn.Conv1d(16, 32, 5, 2), nn.ReLU()),
        )
        self.head = nn.Linear(32, num_classes)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Returns the logits."""
        return self.head(self.body(x.flatten(2).transpose(1, 2)).mean(dim=2))
