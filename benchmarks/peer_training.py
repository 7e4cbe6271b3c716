"""The peers' training loops. Each yields after every epoch, with the device idle."""

import itertools
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.peers import ATTENTION_WEIGHT, FusedBlock, HuggingFaceBlock, ITAViTPeer

BATCH_SIZE = 128
LEARNING_RATE = 5e-4


def paper_stack(x: Tensor, y: Tensor, repeats: int) -> Iterator[float]:
    """Eager float32 on Hugging Face's layers, a model at a time, with the data on the device."""
    models = [ITAViTPeer(HuggingFaceBlock).to(x.device) for _ in range(repeats)]
    return _eager_epochs(models, x, y)


def fit_and_predict(x: Tensor, y: Tensor, test: Tensor, epochs: int) -> Tensor:
    """Trains ITAViT by the paper's stack and recipe, and returns the test profiles' labels."""
    model = ITAViTPeer(HuggingFaceBlock).to(x.device)
    list(itertools.islice(_eager_epochs([model], x, y), epochs))
    with torch.no_grad():
        return torch.cat([model.eval()(part).argmax(1) for part in test.split(BATCH_SIZE)])


def _eager_epochs(models: list[ITAViTPeer], x: Tensor, y: Tensor) -> Iterator[float]:
    optimizers = [torch.optim.Adam(model.parameters(), LEARNING_RATE) for model in models]
    while True:
        for model, optimizer in zip(models, optimizers, strict=True):
            for batch in torch.randperm(len(x), device=x.device).split(BATCH_SIZE):
                logits, penalty = model(x[batch], parts=True)
                loss = functional.cross_entropy(logits, y[batch]) + ATTENTION_WEIGHT * penalty
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
        yield loss.item()


def fastest(x: Tensor, y: Tensor, repeats: int) -> Iterator[float]:
    """`vmap`, `torch.compile`, fused Adam, bfloat16 where native, and on a GPU a CUDA graph."""
    models = [ITAViTPeer(FusedBlock).to(x.device) for _ in range(repeats)]
    weights, _ = torch.func.stack_module_state(models)
    optimizer = torch.optim.Adam(weights.values(), LEARNING_RATE, fused=True, capturable=x.is_cuda)
    native = x.is_cuda or torch.cpu.get_capabilities().get("avx512_bf16")
    dtype = torch.bfloat16 if native else torch.float32

    def member_loss(own: dict[str, Tensor], profiles: Tensor, labels: Tensor) -> Tensor:
        own = {name: weight.to(dtype) for name, weight in own.items()}
        logits, penalty = torch.func.functional_call(models[0], own, profiles, {"parts": True})
        chosen = logits.log_softmax(-1).gather(1, labels[:, None])
        return ATTENTION_WEIGHT * penalty - chosen.mean()

    @torch.compile(fullgraph=True)
    def total_loss(batches: Tensor) -> Tensor:
        return torch.vmap(member_loss)(weights, x[batches], y[batches]).sum()

    batches = torch.arange(BATCH_SIZE, device=x.device).repeat(repeats, 1)
    loss = torch.zeros((), device=x.device)

    def step() -> None:
        optimizer.zero_grad()
        total = total_loss(batches)
        total.backward()
        optimizer.step()
        loss.copy_(total.detach() / repeats)

    run = step
    if x.is_cuda:
        # A graph is captured on a side stream, after the step has been compiled there.
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):
                step()
        torch.cuda.synchronize()
        with torch.cuda.graph(graph, stream=stream):
            step()
        run = graph.replay
    while True:
        orders = torch.rand(repeats, len(x), device=x.device).argsort(1)
        for order in orders.split(BATCH_SIZE, 1):
            batches.copy_(order)
            run()
        yield loss.item()
