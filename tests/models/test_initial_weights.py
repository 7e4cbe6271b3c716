"""ITAViT's `paper` recipe starts as Hugging Face's ViT does, and no other recipe does."""

import numpy as np
import pytest

from keras_radar import models


@pytest.mark.parametrize("recipe", ["paper", "best"])
def test_the_encoders_kernels_start_with_the_recipes_spread(recipe):
    options = models.ITAViT.recipes[recipe].model_options
    model = models.ITAViT(kernel_stddev=options.get("kernel_stddev"))
    kernels = [np.asarray(w) for w in model.weights if w.name == "kernel"][1:-1]

    glorot = [np.sqrt(2 / sum(kernel.shape)) for kernel in kernels]
    assert len(kernels) == 1 + 2 * 4
    np.testing.assert_allclose(
        [k.std() for k in kernels], 0.02 if recipe == "paper" else glorot, 0.03
    )
    assert not np.array_equal(kernels[1], kernels[5])
