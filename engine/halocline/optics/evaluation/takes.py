"""Bit errors against the signal-to-noise ratio, over a batch of takes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from halocline.charts import Chart, Curve
from halocline.errors import InputError
from halocline.optics.decoding import Decoding
from halocline.optics.evaluation.metrics import KnownMessage
from halocline.progress import Progress, silent
from halocline.results.loading import load
from halocline.settings import setting

_BIN_DB = 2.0
_LEAST_RATE = 1e-7


@dataclass(frozen=True, kw_only=True)
class Takes(KnownMessage):
    results: tuple[str, ...] = setting(
        (), help="The results of the takes, as a batch writes them.", file="Decodings (*.json)"
    )


def errors_against_snr(takes: Iterable[Decoding], known: KnownMessage | None = None) -> Chart:
    """Pool the messages of some takes by their measured SNR, and count their wrong bits.

    Parameters
    ----------
    known
        What was sent. By default, the known message with which each take was decoded.

    Returns
    -------
    The measured rates with their 95 % intervals, and the rates that white noise would give.

    Examples
    --------
    >>> found = optics.decode(optics.simulate(optics.LinkScene(message="A", width_px=80)))
    >>> optics.errors_against_snr([found], optics.KnownMessage(known_text="C")).curves[0].y
    [0.125]
    """
    from scipy.special import betaincinv, ndtr

    pools: dict[int, list[tuple[float, int, int]]] = {}
    for take in takes:
        sent = known or take.used(KnownMessage)
        if not sent.payload:
            raise InputError("Give the bits or the text that the takes sent.")
        for message in take.messages:
            if message.snr_db is not None and (score := sent.score([message])).received.any():
                counted = message.snr_db, score.errors, int(score.received.sum())
                pools.setdefault(math.floor(message.snr_db / _BIN_DB), []).append(counted)
    if not pools:
        raise InputError("The takes hold no message. Choose the results of a batch of decodings.")
    levels_db = np.array([np.mean(pools[at], axis=0)[0] for at in sorted(pools)])
    _, errors, bits = np.transpose([np.sum(pools[at], axis=0) for at in sorted(pools)])
    low, high = (betaincinv(errors + 0.5, bits - errors + 0.5, q).tolist() for q in (0.025, 0.975))
    rates, span_db = errors / bits, np.linspace(min(levels_db[0], 6) - 1, levels_db[-1] + 1, 60)
    ideal = ndtr(-(10 ** (span_db / 20)))
    shown = ideal > _LEAST_RATE
    return Chart(
        title="Bit errors against SNR",
        x_label="SNR of one bit (dB)",
        y_label="Share of bits wrong",
        log_y=True,
        curves=[
            Curve(name="measured", x=levels_db.tolist(), y=rates.tolist(), interval=(low, high)),
            Curve(name="white noise", x=span_db[shown].tolist(), y=ideal[shown].tolist()),
        ],
    )


def chart_takes(settings: Takes, progress: Progress = silent) -> list[Chart]:
    def loaded() -> Iterable[Decoding]:
        for done, name in enumerate(settings.results):
            progress(done / len(settings.results))
            if not isinstance(take := load(name), Decoding):
                raise InputError(f"{name} is not a decoding.")
            yield take

    return [errors_against_snr(loaded(), settings if settings.payload else None)]
