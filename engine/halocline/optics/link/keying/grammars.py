"""The chips that each keyed modulation may send, and what they mean."""

from collections.abc import Sequence
from itertools import groupby
from typing import ClassVar

import numpy as np

from halocline.array_types import Float64s, Int64s
from halocline.errors import InputError
from halocline.optics.link.framing import bits_to_text, text_to_bits
from halocline.optics.link.keying.keyed import REST, Bit, KeyedModem
from halocline.optics.link.runs import HIDDEN_NATS

_BEGINS = 0.01  # the chance that a rest ends at any one chip
_SURE_NATS = 30.0


def _data(place: int) -> dict[str, float]:
    return {f"{place}={bit}": 0.5 for bit in "01"} if place < 8 else {"stop": 1.0}


class Uart(KeyedModem):
    grammar: ClassVar = {
        REST: (0, {REST: 1 - _BEGINS, "start": _BEGINS}),
        "start": (1, _data(0)),
        **{f"{at}={bit}": (1 - bit, _data(at + 1)) for at in range(8) for bit in (0, 1)},
        "stop": (0, {"start": 0.7, REST: 0.3}),
    }
    longest_chips, pause_chips, bit_chips, sends_bytes = 10, 25, 1, True

    def modulate(self, bits: Sequence[int]) -> tuple[Int64s, Float64s]:
        if len(bits) % 8:
            raise InputError("UART sends whole bytes, so its preamble must be whole bytes too.")
        data = 1 - np.reshape(bits, (-1, 8))[:, ::-1]
        chips = np.pad(data, ((0, 0), (1, 1)), constant_values=((0, 0), (1, 0))).ravel()
        return chips, np.linspace(0, len(chips), len(bits) + 1)

    def bits_of(self, kinds: list[str], log_odds: Float64s) -> list[Bit]:
        """Bytes are given with the most significant bit first, so their bits share their time."""
        starts = [at for at, kind in enumerate(kinds[:-8]) if kind == "start"]
        return [Bit(-log_odds[at + 8 - n], at + 1.25 * n) for at in starts for n in range(8)]


_NEXT_BIT = {"1": 0.5, "0": 0.5, "hidden": float(np.exp(1.5 - HIDDEN_NATS)), REST: 0.02}


class Manchester(KeyedModem):
    grammar: ClassVar = {
        REST: (0, {REST: 1.0, "1": 1e-4, "0": 1e-4}),
        "1": (0, {"end of 1": 1.0}),
        "end of 1": (1, _NEXT_BIT),
        "0": (1, {"end of 0": 1.0}),
        "end of 0": (0, _NEXT_BIT),
        "hidden": (0, {"end of hidden": 1.0}),
        "end of hidden": (0, {kind: c for kind, c in _NEXT_BIT.items() if kind != REST}),
    }
    longest_chips, pause_chips, bit_chips, swappable = 4, 8, 2, True

    def modulate(self, bits: Sequence[int]) -> tuple[Int64s, Float64s]:
        return np.c_[1 - np.array(bits), bits].ravel(), np.linspace(0, 2 * len(bits), len(bits) + 1)

    def bits_of(self, kinds: list[str], log_odds: Float64s) -> list[Bit]:
        """A rest too short to end the message stands for hidden bits."""
        bits, at = [], int(kinds[0].startswith("end"))
        while at + 1 < len(kinds):
            clear = kinds[at] in ("0", "1")
            bits.append(Bit(clear * (log_odds[at + 1] - log_odds[at]), at))
            at += 1 if kinds[at] == REST and kinds[at + 1] != REST else 2
        return bits


_SIGNS = (
    "A.- B-... C-.-. D-.. E. F..-. G--. H.... I.. J.--- K-.- L.-.. M-- N-. O--- P.--. Q--.- R.-. "
    "S... T- U..- V...- W.-- X-..- Y-.-- Z--.. 0----- 1.---- 2..--- 3...-- 4....- 5..... 6-.... "
    "7--... 8---.. 9----. ..-.-.- ,--..-- :---... ?..--.. '.----. --....- /-..-. (-.--. )-.--.- "
    '".-..-. =-...- +.-.-. @.--.-.'
)
MORSE = {entry[0]: entry[1:] for entry in _SIGNS.split()}
_LETTERS = {signs: letter for letter, signs in MORSE.items()} | {"...---...": "SOS"}
_SHORTEST_WORD_GAP, _LONGEST_WORD_GAP = 0.8, 1.3  # of what the gaps between letters imply
_ODD_GAP = 0.4  # the chance that a gap outside those limits was meant
_MARK = {".": 0.55, "-:1": 0.45}
_SPACE = {"gap": 0.65, "letter:1": 0.27, "rest:1": 0.08}


def _either(share: float) -> dict[str, float]:
    return {kind: share * chance for kind, chance in _MARK.items()}


class Morse(KeyedModem):
    """A hand, or a phone's torch, often holds a dash or a letter's gap for a fourth unit."""

    grammar: ClassVar = {
        REST: (0, {REST: 0.99, **_either(0.1)}),
        ".": (1, _SPACE),
        "-:1": (1, {"-:2": 1.0}),
        "-:2": (1, {"-:3": 1.0}),
        "-:3": (1, _SPACE | {"-:4": 0.05}),
        "-:4": (1, _SPACE),
        "gap": (0, _MARK),
        "letter:1": (0, {"letter:2": 1.0}),
        "letter:2": (0, {"letter:3": 1.0}),
        "letter:3": (0, _either(0.85) | {"letter:4": 0.15}),
        "letter:4": (0, _MARK),
        **{f"rest:{n}": (0, {f"rest:{n + 1}": 1.0}) for n in range(1, 6)},
        "rest:6": (0, _either(0.02) | {REST: 1.0}),
    }
    longest_chips, pause_chips, bit_chips, slip_nats, sends_bytes = 4, 20, 1, 0.9, True

    def modulate(self, bits: Sequence[int]) -> tuple[Int64s, Float64s]:
        text = bits_to_text(bits).upper()
        if strange := set(text) - {*MORSE, " "}:
            raise InputError(f"Morse has no sign for {' '.join(sorted(strange))}.")
        marks = {".": "10", "-": "1110"}
        letters = ["".join(marks[s] for s in MORSE[c]) + "00" if c != " " else "0000" for c in text]
        ends = np.cumsum([0, *map(len, letters)])
        edges = np.interp(np.arange(len(bits) + 1) / 8, np.arange(len(ends)), ends)
        return np.array(list("".join(letters)), np.int64), edges

    def unbroken_chance(self, kinds: list[str]) -> float:
        """Hidden marks look like a gap between words, but seldom of the length that those have."""
        stays = [(kind, len(list(chips))) for kind, chips in groupby(kinds)]
        letters, words = ([n for kind, n in stays if kind == each] for each in ("letter", REST))
        usual = 7 / 3 * float(np.mean(letters or [3]))
        odd = [n for n in words if not _SHORTEST_WORD_GAP < n / usual < _LONGEST_WORD_GAP]
        habit = len(odd) == len(words) > 1 and max(odd) <= 1.2 * min(odd)
        return 1.0 if habit else _ODD_GAP ** len(odd)

    def bits_of(self, kinds: list[str], log_odds: Float64s) -> list[Bit]:
        """The bits are those of the text, and a sign that Morse lacks is a hidden byte."""
        bits: list[Bit] = []
        signs, begun, at = "", 0, 0

        def spell(text: str | None, start: int, stop: int) -> None:
            values = text_to_bits(text or "\0")
            times = np.linspace(start, stop, len(values), endpoint=False)
            sure = _SURE_NATS * (text is not None)
            bits.extend(Bit(sure * (2 * v - 1), t) for v, t in zip(values, times, strict=True))

        for kind, chips in groupby([*kinds, "letter"]):
            length = len(list(chips))
            if kind in (".", "-"):
                signs, begun = signs + kind, begun if signs else at
            elif kind != "gap" and signs:
                spell(_LETTERS.get(signs), begun, at)
                signs = ""
                if kind != "letter":
                    spell(" ", at, at + length)
            at += length
        return bits
