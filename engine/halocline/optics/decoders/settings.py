"""The settings of bit decoding, and the table of its methods."""

from dataclasses import dataclass

from halocline.errors import InputError
from halocline.methods import Method, Methods
from halocline.optics.link.framing import MAX_MESSAGE_BITS, Framing
from halocline.settings import setting

# Each entry is called as entry(frames, rig, settings, cameras, progress) -> Decoding.
METHODS = Methods(
    "Method",
    {
        "matched": Method(
            label="Matched",
            help="Finds the source, its depth and its clock, and weights the views. Decodes live.",
            entry="halocline.optics.receiver.stream:decode_recording",
        ),
        "cnn-bilstm": Method(
            label="CNN-BiLSTM",
            help="The published network, on the refocused video. It needs a locked clock.",
            entry="halocline.optics.decoders.cnn_bilstm.network:decode_recording",
        ),
        "correlation": Method(
            label="Correlation",
            help="Nonlinear correlation, the published baseline. It needs a locked clock.",
            entry="halocline.optics.decoders.correlation:decode_recording",
        ),
    },
)


@dataclass(frozen=True, kw_only=True)
class DecodeSettings(Framing, key="decoding"):
    """How the link sends, and how it is read.

    Examples
    --------
    >>> optics.DecodeSettings(modulation="uart", checksum="crc-16/modbus").overhead_bits
    16
    """

    method: str = setting(
        "matched",
        help="How bits are read.",
        choices=METHODS,
    )
    views: str = setting(
        "array",
        help="Which cameras are used.",
        choices={"array": "Every camera that is on.", "centre": "The centre camera alone."},
    )
    message_bits: int | None = setting(
        None,
        help="Bits in each message, without preamble and checksum. Otherwise a pause ends it.",
        low=1,
        high=MAX_MESSAGE_BITS,
    )
    frames_per_chip: float | None = setting(
        None,
        help="Camera frames in one chip; 1 for a locked clock. Otherwise it is searched for.",
        low=1,
        high=1000,
    )
    depth_mm: float | None = setting(
        None, help="Look for the source at this depth only.", low=1e-3, advanced=True
    )
    weights: str = setting(
        "",
        help="Your own weights for the CNN-BiLSTM, in place of the shipped ones.",
        file="Weights (*.safetensors)",
        advanced=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.modulation != "code" and self.method != METHODS.default:
            raise InputError(f"{METHODS[self.method].label} reads only the spread code.")
        if self.modulation == "morse" and self.message_bits:
            raise InputError("Morse has no length in bits. Clear the message bits.")
