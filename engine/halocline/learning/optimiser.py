"""Muon for the kernels and Adam for the rest, written so that a CUDA graph can replay a step."""

from collections import defaultdict

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_KERNEL_DECAY = 0.02
_SMALLEST_KERNEL_SIDE = 16  # thinner layers, such as the first and last, train better under Adam


class Optimiser:
    def __init__(self, model: nn.Module, device: torch.device) -> None:
        self.rate = torch.zeros((), device=device)  # a tensor, so that a replayed step follows it
        self._parameters = [p for p in model.parameters() if p.requires_grad]
        by_shape: dict[torch.Size, list[nn.Parameter]] = defaultdict(list)
        others: list[nn.Parameter] = []
        for p in self._parameters:
            is_kernel = p.ndim > 1 and min(p.shape[:2]) >= _SMALLEST_KERNEL_SIDE
            (by_shape[p.shape] if is_kernel else others).append(p)
        self._kernels = list(by_shape.values())  # those of one shape are orthogonalised together
        self._others = others
        self.state = {"steps": torch.zeros((), device=device)}
        for index, stack in enumerate(self._kernels):
            self.state[f"momentum.{index}"] = torch.zeros(
                len(stack), *stack[0].shape, device=device
            )
        for name in ("mean", "square"):
            self.state[name] = torch.zeros(sum(p.numel() for p in others), device=device)

    @torch.no_grad()
    def step(self) -> None:
        for p in self._parameters:  # one overflowing example must not end a long run
            p.grad = torch.zeros_like(p) if p.grad is None else p.grad.nan_to_num_(0, 0, 0)
        nn.utils.clip_grad_norm_(self._parameters, 1.0)
        self.state["steps"] += 1
        for index, stack in enumerate(self._kernels):
            self._muon(stack, self.state[f"momentum.{index}"])
        if self._others:
            self._adam()

    def _muon(self, stack: list[nn.Parameter], momentum: Tensor) -> None:
        gradient = torch.stack(_gradients(stack))
        ahead = gradient.lerp(momentum.lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM).flatten(2)
        # This scale gives the update the size of Adam's, so that one rate serves both.
        updates = _orthogonalised(ahead) * (0.2 * max(ahead.shape[1:]) ** 0.5 * self.rate)
        keep = 1 - _KERNEL_DECAY * self.rate
        for p, update in zip(stack, updates, strict=True):
            p.mul_(keep).sub_(update.view(p.shape))

    def _adam(self) -> None:
        gradient, steps = (
            torch.cat([g.flatten() for g in _gradients(self._others)]),
            self.state["steps"],
        )
        mean = self.state["mean"].lerp_(gradient, 0.1) / (1 - 0.9**steps)
        square = self.state["square"].lerp_(gradient.square(), 0.01) / (1 - 0.99**steps)
        updates = (self.rate * mean / (square.sqrt() + 1e-8)).split(
            [p.numel() for p in self._others]
        )
        for p, update in zip(self._others, updates, strict=True):
            p.sub_(update.view(p.shape))


def _gradients(parameters: list[nn.Parameter]) -> list[Tensor]:
    return [p.grad for p in parameters if p.grad is not None]


def _orthogonalised(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps towards the nearest orthogonal matrix of each in a stack."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x.bfloat16() if x.is_cuda else x
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
    return (x.mT if tall else x).float().contiguous()
