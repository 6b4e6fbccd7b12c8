"""Model cards: what a set of weights is and what it is valid for. Reading one needs no torch."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from safetensors import SafetensorError, safe_open

from halocline import __version__
from halocline.errors import InputError
from halocline.io.writing.output import FORMAT_VERSION, plain
from halocline_resources import ROOT


@dataclass(frozen=True, kw_only=True)
class ModelCard:
    network: str  # the method's name, such as "unrolled"
    architecture: dict[str, Any]  # keyword arguments of the network's class
    description: str = ""  # what it was trained on, and its limits
    valid_for: dict[str, Any] = field(default_factory=dict)  # conditions that a method checks
    settings: dict[str, Any] = field(default_factory=dict)  # those of the training run
    training: dict[str, Any] = field(default_factory=dict)  # steps, examples, seconds, device
    validation: dict[str, float] = field(default_factory=dict)
    halocline_version: str = __version__
    format_version: int = FORMAT_VERSION

    def metadata(self) -> dict[str, str]:
        return {"model_card": json.dumps(plain(asdict(self)))}

    @classmethod
    def read(cls, path: Path, network: str | None = None) -> Self:
        """The card in a weights file, which must belong to `network` if that is given."""
        try:
            with safe_open(path, "np") as file:
                stored = json.loads((file.metadata() or {})["model_card"])
            card = cls(**stored) if stored["format_version"] <= FORMAT_VERSION else None
        except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{path} is not a weights file with a model card. Make one with `halocline train`."
            ) from error
        if card is None:
            raise InputError(f"{path} comes from a newer Halocline. Upgrade to use it.")
        if network not in (None, card.network):
            raise InputError(f"{path} holds weights for {card.network}, not for {network}.")
        return card


def weights_path(network: str, own: str | Path | None = None) -> Path:
    """The user's `own` weights if given, or else the shipped ones."""
    return Path(own) if own else ROOT / "weights" / f"{network}.safetensors"
