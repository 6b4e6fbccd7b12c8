"""When the long view gives way to the lofargram, and back, and what each then shows."""

from halocline.lofar.deployment.long_average import Ruler
from halocline.lofar.lofargram.coverage import DEPLOYMENT_S, Coverage
from halocline.lofar.lofargram.grid import Span

_LOFARGRAM_S = 1200.0
_MOSTLY = 0.9
_RETURN_RATIO = 1.5  # so that one step of the wheel does not undo the one before


def lofargram_span_s(ruler: Ruler, places_s: Span) -> Span | None:
    """What the lofargram shows in place of these places, if they are few enough."""
    length_s, middle_s = places_s[1] - places_s[0], float(ruler.time_s(sum(places_s) / 2))
    if length_s > _reach_s(ruler, middle_s):
        return None
    span_s = ruler.span_s(places_s)
    if _MOSTLY * (span_s[1] - span_s[0]) > length_s:  # the lofargram cannot close the gap in it
        return _on_sound(ruler.coverage, middle_s, length_s)
    return span_s if ruler.coverage.sound_in_s(span_s) else None


def long_places_s(ruler: Ruler, span_s: Span) -> Span:
    """What the long view shows in place of a lofargram's span."""
    length_s = max(span_s[1] - span_s[0], 1.0)
    middle_s = float(ruler.place_s(sum(span_s) / 2))
    return middle_s - length_s / 2, middle_s + length_s / 2


def outgrown(ruler: Ruler, span_s: Span) -> bool:
    reach_s = _RETURN_RATIO * _reach_s(ruler, sum(span_s) / 2)
    return span_s[1] - span_s[0] > min(reach_s, DEPLOYMENT_S)


def span_around_s(coverage: Coverage, time_s: float) -> Span:
    """A lofargram's span for looking at one moment."""
    return _on_sound(coverage, time_s, _sound_around_s(coverage, time_s))


def _reach_s(ruler: Ruler, time_s: float) -> float:
    return _sound_around_s(ruler.coverage, time_s) if ruler.closed else _LOFARGRAM_S


def _sound_around_s(coverage: Coverage, time_s: float) -> float:
    if _unbroken(coverage, time_s, _LOFARGRAM_S):
        return _LOFARGRAM_S
    start_s, end_s = coverage.nearest_run_s(time_s)
    return min(end_s - start_s, _LOFARGRAM_S)


def _unbroken(coverage: Coverage, time_s: float, length_s: float) -> bool:
    """The few seconds that a recorder drops between its files are no break."""
    return coverage.sound_in_s((time_s - length_s / 2, time_s + length_s / 2)) > _MOSTLY * length_s


def _on_sound(coverage: Coverage, time_s: float, length_s: float) -> Span:
    """A span around a time, slid off any gap beside it."""
    start_s, end_s = coverage.nearest_run_s(time_s)
    first_s = time_s - length_s / 2
    if length_s <= end_s - start_s:
        first_s = min(max(first_s, start_s), end_s - length_s)
    return first_s, first_s + length_s
