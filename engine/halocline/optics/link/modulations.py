"""The ways in which a light can send bits. All stand behind one search and one gate."""

from dataclasses import dataclass

from halocline.methods import Method, Methods


@dataclass(frozen=True, kw_only=True)
class Modulation(Method):
    """`entry(framing, rate)` is its `Modem`."""

    lit_when_idle: bool = False


MODULATIONS = Methods(
    "Modulation",
    {
        "code": Modulation(
            label="Spread code",
            help="A 1 is the code and a 0 its complement. It reaches farthest.",
            entry="halocline.optics.link.spreading.reading:CodeModem",
        ),
        "uart": Modulation(
            label="UART",
            help="A serial port: 8N1, least significant bit first, lit when idle.",
            entry="halocline.optics.link.keying.grammars:Uart",
            lit_when_idle=True,
        ),
        "manchester": Modulation(
            label="Manchester",
            help="A 1 is dark and then lit, and a 0 is lit and then dark.",
            entry="halocline.optics.link.keying.grammars:Manchester",
        ),
        "morse": Modulation(
            label="Morse",
            help="International Morse, keyed by hand or by machine.",
            entry="halocline.optics.link.keying.grammars:Morse",
        ),
    },
)
