"""Two networks for chips in PyTorch, trained on the same pixels and augmentation."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

CROP = 64
BATCH_SIZE = 64


def small_cnn() -> nn.Module:
    """Five convolutions on 2 x 2 blocks of pixels, three of them pooled before their norm."""
    stack: list[nn.Module] = [nn.PixelUnshuffle(2)]
    for index, (ins, outs) in enumerate([(4, 32), (32, 64), (64, 96), (96, 96), (96, 192)]):
        stack += [nn.Conv2d(ins, outs, 3, padding=1, bias=False)]
        stack += [nn.MaxPool2d(2)] if index % 2 == 0 else []
        stack += [nn.BatchNorm2d(outs), nn.ReLU(inplace=True)]
    return nn.Sequential(*stack, nn.AdaptiveAvgPool2d(1), nn.Flatten())


class _Block(nn.Module):
    def __init__(self, ins: int, outs: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(ins, outs, 3, outs // ins, 1, bias=False)
        self.conv2 = nn.Conv2d(outs, outs, 3, 1, 1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(outs), nn.BatchNorm2d(outs)
        shrink = [nn.Conv2d(ins, outs, 1, 2, bias=False), nn.BatchNorm2d(outs)]
        self.downsample = nn.Sequential(*(shrink if ins != outs else []))

    def forward(self, x: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_())) + self.downsample(x)).relu_()


def resnet18() -> nn.Module:
    """ResNet-18 with timm's ImageNet weights, its three colours summed into one channel."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    network = nn.Sequential()
    network.conv1, network.bn1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
    network.pool = nn.Sequential(nn.MaxPool2d(3, 2, 1), nn.ReLU())
    for stage, (ins, outs) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
        network.add_module(f"layer{stage}", nn.Sequential(_Block(ins, outs), _Block(outs, outs)))
    network.average = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
    weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    weights["conv1.weight"] = weights["conv1.weight"].sum(1, keepdim=True)
    network.load_state_dict({k: v for k, v in weights.items() if not k.startswith("fc.")})
    return network


class _Muon(torch.optim.Optimizer):
    """Nesterov momentum of 0.8, three Newton-Schulz steps, and kernels of a fixed norm."""

    def __init__(self, kernels: Iterable[Tensor]) -> None:
        super().__init__(kernels, {"lr": 0.1})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for kernel in self.param_groups[0]["params"]:
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
            x = kernel.grad.add(momentum.mul_(0.8).add_(kernel.grad), alpha=0.8).flatten(1)
            x = x / (x.norm() + 1e-7)
            for _ in range(3):
                gram = x @ x.T
                x = 3.4445 * x + (2.0315 * gram @ gram - 4.7750 * gram) @ x
            kernel.mul_(math.sqrt(len(kernel)) / kernel.norm())
            kernel.sub_(x.view(kernel.shape), alpha=self.param_groups[0]["lr"])


def _logarithms(chips: Tensor) -> Tensor:
    """Returns `(n, 1, side, side)` against the ground's level, with a margin around the crop."""
    row, column = (max(side - CROP - 20, 0) // 2 for side in chips.shape[1:3])
    x = chips[:, None, row : row + CROP + 20, column : column + CROP + 20, 0]
    level = x.mean((2, 3), True)
    for _ in range(3):
        level = torch.minimum(x, 1.5 * level).mean((2, 3), True)
    return (x / level + 0.5).log()


def _crops(x: Tensor, *, augment: bool) -> Tensor:
    """Shifts by 4 pixels, turns by 5 degrees, stretches by a tenth, mirrors, and adds speckle."""
    down, across, turn, stretch, side, grain = augment * (2 * torch.rand(6, len(x)).to(x) - 1)
    cos, sin, mirror = (
        (math.radians(5) * turn).cos(),
        (math.radians(5) * turn).sin(),
        1 - 2 * (side < 0),
    )
    rows = [
        mirror * cos,
        -sin,
        8 * across / CROP,
        mirror * sin,
        cos + stretch / 10,
        8 * down / CROP,
    ]
    theta = torch.stack(rows, 1).view(-1, 2, 3) * CROP / x.shape[-1]
    grid = functional.affine_grid(theta, [len(x), 1, CROP, CROP], align_corners=False)
    x = functional.grid_sample(x, grid, "nearest", "reflection", align_corners=False)
    return x + 0.2 * grain.view(-1, 1, 1, 1) * torch.randn_like(x)


def fit_and_predict(name: str, x: Tensor, y: Tensor, test: Tensor, epochs: int) -> Tensor:
    """Trains `small_cnn` by Muon or `resnet18` by AdamW, and returns the test chips' labels."""
    body, width = (small_cnn(), 192) if name == "small_cnn" else (resnet18(), 512)
    model = nn.Sequential(body, nn.Linear(width, int(y.max()) + 1)).to(x.device)
    model = model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    kernels = [p for p in model.parameters() if p.ndim == 4 and name == "small_cnn"][1:]
    rest = [p for p in model.parameters() if not any(p is kernel for kernel in kernels)]
    optimizers = [torch.optim.AdamW(rest, 3e-3, fused=True), *([_Muon(kernels)] if kernels else [])]
    steps = epochs * math.ceil(len(x) / BATCH_SIZE)
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / (0.08 * steps), (1 - step / steps) / 0.92)
        )
        for optimizer in optimizers
    ]
    native = x.is_cuda or bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    autocast = torch.autocast(x.device.type, torch.bfloat16, enabled=native)
    x = _logarithms(x)
    for _ in range(epochs):
        for batch in torch.randperm(len(x)).tensor_split(steps // epochs):
            crops = _crops(x[batch], augment=True)
            with autocast:
                loss = functional.cross_entropy(model(crops), y[batch], label_smoothing=0.1)
            model.zero_grad()
            loss.backward()
            for stepper in (*optimizers, *schedules):
                stepper.step()
    model.eval()
    with torch.no_grad(), autocast:
        parts = (_crops(_logarithms(part), augment=False) for part in test.split(BATCH_SIZE))
        return torch.cat([model(part).argmax(1) for part in parts])
