"""A torch module of your own against the zoo and ResNet-18, on SAR chips.

python examples/compare_torch_module.py --against sarnet resnet18
python examples/compare_torch_module.py --dataset mstar --source ~/MSTAR
"""

import argparse
import logging
import os

os.environ["KERAS_BACKEND"] = "torch"  # Before anything imports Keras.

import torch
from torch import nn

import keras_radar


class MyNetwork(nn.Module):
    """Three convolutions on the logarithm of a chip."""

    def __init__(self, input_shape: tuple[int, ...], num_classes: int) -> None:
        super().__init__()
        stages: list[nn.Module] = []
        for before, after in ((input_shape[-1], 16), (16, 32), (32, 64)):
            stages += [nn.Conv2d(before, after, 5, 2, 2), nn.BatchNorm2d(after), nn.ReLU()]
        head = nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(64, num_classes)
        self.layers = nn.Sequential(*stages, *head)

    def forward(self, chips: torch.Tensor) -> torch.Tensor:
        # Chips come raw, as (batch, rows, columns, channels), and on any scale.
        level = chips.mean(dim=(1, 2, 3), keepdim=True) + 1e-30
        return self.layers(torch.log(chips / level + 0.5).movedim(-1, 1))


parser = argparse.ArgumentParser(description="Compare a torch module with the zoo's models.")
parser.add_argument("--dataset", default="sim_sar", help="any dataset of chips")
parser.add_argument("--source", help="its file or folder, if it needs one")
parser.add_argument("--against", nargs="+", default=["sarnet", "lvit", "resnet18"])
parser.add_argument("--out", default="runs/torch_comparison")
parser.add_argument("--epochs", type=int, help="replaces the recipe's length")
args = parser.parse_args()

logging.basicConfig(format="%(message)s")
logging.getLogger("keras_radar").setLevel(logging.INFO)

done = keras_radar.compare(
    [MyNetwork, *args.against], args.dataset, source=args.source, epochs=args.epochs, out=args.out
)
for row in done.rows:
    print(f"{row['model']:<12}{row['accuracy']:.2%} ({row['low']:.1%} to {row['high']:.1%})")
print(f"See {done.page}, and results.tex beside it.")
