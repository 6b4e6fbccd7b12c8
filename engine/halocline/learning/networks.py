"""Loading, saving and running networks on the best device at hand."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import TypeVar, cast

import torch
from safetensors.torch import load_file, save
from torch import nn

from halocline.errors import InputError
from halocline.io.writing.output import atomic_path
from halocline.learning.cards import ModelCard, weights_path
from halocline.parallel import Block, Result, map_blocks

Network = TypeVar("Network", bound=nn.Module)


def best_device() -> torch.device:
    """A CUDA GPU if there is one. Hide it with CUDA_VISIBLE_DEVICES="" to force the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def load_network(
    build: Callable[..., Network], network: str, own: str | Path | None = None
) -> tuple[Network, ModelCard]:
    """The shipped weights, or the user's `own`, ready to run. Callers share the one instance."""
    path = weights_path(network, own)
    card = ModelCard.read(path, network)
    return cast(Network, _load(build, path, path.stat().st_mtime_ns)), card


@lru_cache(maxsize=6)
def _load(build: Callable[..., nn.Module], path: Path, _changed_ns: int) -> nn.Module:
    try:
        model = build(**ModelCard.read(path).architecture)
    except TypeError as error:
        raise InputError(f"The model card of {path} names an unknown architecture.") from error
    load_weights(model, path)
    return model.to(best_device()).eval().requires_grad_(False)


def load_weights(model: nn.Module, path: Path) -> None:
    try:
        model.load_state_dict(load_file(path))
    except RuntimeError as error:
        raise InputError(f"The weights in {path} do not fit this network's shape.") from error


def save_network(model: nn.Module, card: ModelCard, path: Path) -> None:
    """Store at half precision, which halves the file and changes no score."""
    weights = {
        name: (value.half() if value.is_floating_point() else value).contiguous().cpu()
        for name, value in model.state_dict().items()
    }
    with atomic_path(path) as scratch:
        scratch.write_bytes(save(weights, card.metadata()))


def infer_blocks(work: Callable[[Block], Result], blocks: Iterable[Block]) -> Iterator[Result]:
    """Yield `work(block)` in order, without gradients.

    On the CPU each block takes one thread: torch's own threads wait on one another by spinning,
    and run many times slower as soon as a core is busy elsewhere.
    """
    threads = torch.get_num_threads()

    def infer(block: Block) -> Result:
        torch.get_num_threads()  # a new thread takes its count on first use: settle that first
        torch.set_num_threads(1)
        with torch.inference_mode():
            return work(block)

    try:
        yield from map_blocks(infer, blocks, workers=1 if best_device().type == "cuda" else None)
    finally:
        torch.set_num_threads(threads)
