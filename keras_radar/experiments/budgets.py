"""How long each model trains, and how often."""

import dataclasses
import math
from collections.abc import Mapping

from keras_radar.models.profiles.itavit import ITAViT

DETERMINISTIC = ("lda", "svm", "cdspp")
"""Methods that give the same model at any seed, and so are fitted once."""

_RECURRENT = ("rnn1d", "tacnn", "taran", "scram", "convlstm")


@dataclasses.dataclass(frozen=True)
class Budget:
    """The effort that experiments get.

    Attributes:
        repeats: The models of each configuration, a seed each.
        epochs: If given, the length of every model on profiles or on chips.
        shares: Else the share of its recipe's length that a model and recipe get, if not all.
        per_class: If given, the samples of each class that are kept in each split.
    """

    repeats: int
    epochs: Mapping[str, int] = dataclasses.field(default_factory=dict)
    shares: Mapping[tuple[str, str], float] = dataclasses.field(default_factory=dict)
    per_class: int | None = None

    def epochs_for(self, model: str, recipe: str, takes: str, own: int) -> int:
        """Returns the length of a model whose recipe asks for `own` epochs."""
        return self.epochs.get(takes) or math.ceil(own * self.shares.get((model, recipe), 1))


BUDGETS = {
    "smoke": Budget(repeats=2, epochs={"profiles": 2, "chips": 2}, per_class=4),
    "quick": Budget(
        repeats=5,
        shares={("itavit", "paper"): 0.05, ("aconvnet", "paper"): 0.25}
        | {(model, "best"): 0.5 for model in _RECURRENT},
    ),
    # The baselines get as many epochs as ITAViT. On chips, their recipes outlast LViT's 80.
    "paper": Budget(repeats=10, epochs={"profiles": ITAViT.recipes["paper"].epochs}),
}
