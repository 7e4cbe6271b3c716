import keras
import numpy as np
import pytest
from keras import ops

from keras_radar import muon

pytestmark = pytest.mark.every_backend


def orthogonalised_by_svd(matrix):
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    values = values / np.sum(values**4) ** 0.25
    for _ in range(3):
        values = 3.4445 * values - 4.7750 * values**3 + 2.0315 * values**5
    return left * values @ right


@pytest.mark.parametrize("shape", [(6, 40), (40, 6)])
@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_only_the_singular_values_change(shape, scale):
    matrix = np.random.default_rng(0).normal(size=shape)
    found = ops.convert_to_numpy(muon.orthogonalised(ops.array(np.float32(matrix * scale))))
    np.testing.assert_allclose(found, orthogonalised_by_svd(matrix), atol=1e-3)


def test_a_large_matrix_is_taken_in_strips():
    matrix = np.float32(np.random.default_rng(0).normal(size=(300, 131)))
    expected = np.hstack([orthogonalised_by_svd(part) for part in np.split(matrix, [66], axis=1)])
    found = ops.convert_to_numpy(muon.orthogonalised(ops.array(matrix)))
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "shape", "matrix"), [("kernel", (3, 3, 2, 5), (18, 5)), (None, (5, 2, 3, 3), (5, 18))]
)
def test_hidden_kernels_turn_at_their_norm_and_the_rest_follow_adamw(name, shape, matrix):
    rng = np.random.default_rng(0)
    starts = [rng.normal(size=shape), rng.normal(size=5), np.zeros((5, 4)), rng.normal(size=(4, 4))]
    ours, theirs = (
        [keras.Variable(np.float32(start), name=name) for start in starts] for _ in range(2)
    )
    optimizer = muon.Muon(0.01, weight_decay=0.5)
    adamw = keras.optimizers.AdamW(0.01, weight_decay=0.5, beta_2=0.99)
    kernel, momentum, size = starts[0], 0, np.linalg.norm(starts[0])
    for _ in range(3):
        gradients = [np.float32(rng.normal(size=start.shape)) for start in starts]
        optimizer.apply([ops.array(gradient) for gradient in gradients], ours)
        adamw.apply([ops.array(gradient) for gradient in gradients], theirs)
        momentum = 0.85 * momentum + gradients[0]
        direction = orthogonalised_by_svd((gradients[0] + 0.85 * momentum).reshape(matrix))
        kernel = kernel - 0.2 * size * direction.reshape(shape) / np.linalg.norm(direction)
        kernel *= size / np.linalg.norm(kernel)
    for found, expected in zip(ours, [kernel, *theirs[1:]], strict=True):
        np.testing.assert_allclose(found.numpy(), ops.convert_to_numpy(expected), atol=1e-3)


def test_a_kernel_without_a_gradient_stays():
    kernels = [keras.Variable(np.eye(4, dtype="f4"), name="kernel") for _ in range(2)]
    muon.Muon().apply([ops.zeros((4, 4))] * 2, kernels)
    np.testing.assert_allclose(kernels[0].numpy(), np.eye(4), atol=1e-6)
