"""What the analyst should be told about a decoding, in sentences, the gravest first."""

from halocline.optics import AlignedArray, Message, Source
from halocline_app.optics.model import OpticsModel

ALIGNED_ABOVE = 0.95


def doubts(model: OpticsModel) -> list[str]:
    array, decoding, source = model.array.value, model.reception.decoding.value, model.source
    if array is None or decoding is None:
        return []
    found = _of_ends(decoding.messages)
    if source is not None and model.decode.value.views == "array":
        found += _of_depth(source, array)
    return found + [str(fault) for fault in decoding.faults]


def _of_ends(messages: tuple[Message, ...]) -> list[str]:
    unsure = [m for m in messages if (m.alignment_confidence or 1) < ALIGNED_ABOVE]
    if not unsure:
        return []
    frame = int(unsure[0].edges[0]) + 1
    others = f" and {len(unsure) - 1} more" * (len(unsure) > 1)
    return [
        f"The message at frame {frame}{others} may have gained or lost a first or last bit. "
        "A preamble or checksum would settle that."
    ]


def _of_depth(source: Source, array: AlignedArray) -> list[str]:
    if source.blocked is None:
        return []
    agreeing = int((~source.blocked).sum())
    if agreeing > 2 or 3 * agreeing > array.cameras.sum():
        return []
    return [
        "Few of the cameras line up on the source, so its depth is unsure. "
        "If others see it too, check the flips and the order under Cameras."
    ]
