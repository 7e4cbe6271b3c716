"""A trained `torch.nn.Module` as data: PyTorch's own operators and their weights.

Keras saves a wrapped module as a pickle, which runs code when it is loaded. This form needs
neither the pickle nor the module's source.
"""

import json
import operator
from collections.abc import Sequence
from typing import Any

import keras

from keras_radar.errors import ExportError, OptionError, first_line
from keras_radar.layers.base import Shape, serializable
from keras_radar.polarimetry.pairs import Tensor

_ARITHMETIC = (
    "getitem",
    "add",
    "sub",
    "mul",
    "floordiv",
    "truediv",
    "mod",
    "neg",
    "eq",
    "ge",
    "le",
)
_ON_FILES = ("from_file", "save")


@serializable
class TorchGraph(keras.layers.Layer):
    """Runs a recorded sequence of PyTorch's tensor operators, in inference mode.

    Args:
        steps: As JSON, each operator's name, arguments and keywords. The last is the output alone.
        weights: The shape and dtype of each parameter and buffer.
        num_classes: The width of the output.
    """

    def __init__(self, steps: str, weights: Sequence[Any], num_classes: int, **kwargs: Any) -> None:
        if keras.backend.backend() != "torch":
            raise OptionError("The model is a torch module. Set KERAS_BACKEND=torch.")
        super().__init__(**kwargs)
        self.steps, self.num_classes = steps, num_classes
        self.arrays = [
            self.add_weight(shape, "zeros", dtype, trainable=False) for shape, dtype in weights
        ]
        self.built = True

    def call(self, x: Tensor) -> Tensor:
        return run_steps(self.steps, [array.value for array in self.arrays], x)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], self.num_classes)


def run_steps(steps: str, weights: Sequence[Tensor], x: Tensor) -> Tensor:
    """Returns the output of a `TorchGraph`'s steps."""
    import torch

    values = [*weights, x]

    def decode(argument: Any) -> Any:
        match argument:
            case list():
                return [decode(part) for part in argument]
            case {"value": position}:
                return values[position]
            case {"device": _}:
                return x.device
            case {"constant": name}:
                constant = getattr(torch, name)
                return constant if _is_constant(constant) else None
        return argument

    *operations, output = json.loads(steps)
    for name, arguments, keywords in operations:
        keywords = {key: decode(value) for key, value in keywords.items()}
        values.append(_operator(name)(*decode(arguments), **keywords))
    return decode(output)


def _is_constant(value: Any) -> bool:
    import torch

    return isinstance(value, torch.dtype | torch.layout | torch.memory_format)


def _operator(name: str) -> Any:
    import torch

    match name.split("."):
        case ["aten", function, overload] if function not in _ON_FILES:
            found = getattr(getattr(torch.ops.aten, function), overload)
            if str(found) == name:
                return found
        case [function] if function in _ARITHMETIC:
            return getattr(operator, function)
    raise ExportError(f"The torch module uses {name}, which is none of PyTorch's tensor operators.")


def record_graph(network: Any, input_shape: Sequence[int], num_classes: int) -> TorchGraph:
    """Returns what a module, or a Keras model on PyTorch, computes at any batch size."""
    import torch

    class ViewsAsReshapes(torch.overrides.TorchFunctionMode):
        """A view depends on how a tensor lies in memory, which a trace does not keep."""

        def __torch_function__(
            self, function: Any, _: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            is_view = function is torch.Tensor.view and not isinstance(args[-1], torch.dtype)
            return (torch.Tensor.reshape if is_view else function)(*args, **kwargs or {})

    class Inference(torch.nn.Module):
        def forward(self, x: Tensor) -> Tensor:
            with ViewsAsReshapes():
                return self.inner(x, training=False) if is_keras else self.inner(x)

    is_keras, module = isinstance(network, keras.Layer), Inference()
    module.inner = network
    example, sizes = keras.ops.ones((2, *input_shape)), ({0: torch.export.Dim.DYNAMIC},)
    try:
        program = torch.export.export(module.eval(), (example,), dynamic_shapes=sizes)
    except Exception as error:  # Tracing runs the user's code.
        raise ExportError(
            "The torch module can't be saved, since torch.export can't trace it: "
            f"{first_line(error)} Let its forward pass take any batch size, and "
            "branch on no value of a tensor."
        ) from error
    stored = {**program.state_dict, **program.constants}
    weights = [stored[spec.target].detach() for spec in program.graph_signature.input_specs[:-1]]
    *nodes, last = program.graph.nodes
    positions = {node: position for position, node in enumerate(nodes)}

    def encode(argument: Any) -> Any:
        if isinstance(argument, list | tuple):
            return [encode(part) for part in argument]
        if isinstance(argument, torch.fx.Node):
            return {"value": positions[argument]}
        if isinstance(argument, torch.device):
            return {"device": None}
        return {"constant": str(argument)[6:]} if _is_constant(argument) else argument

    steps = []
    for node in nodes[len(weights) + 1 :]:
        name = node.target.__name__ if node.target in vars(operator).values() else str(node.target)
        _operator(name)
        steps.append(
            [name, encode(node.args), {key: encode(value) for key, value in node.kwargs.items()}]
        )
    graph = TorchGraph(
        json.dumps([*steps, encode(last.args[0][-1])]),
        [[list(weight.shape), str(weight.dtype).removeprefix("torch.")] for weight in weights],
        num_classes,
    )
    for variable, weight in zip(graph.arrays, weights, strict=True):
        variable.assign(weight)
    return graph
