"""Which voices come from one source."""

from collections.abc import Sequence
from dataclasses import dataclass

from halocline.lofar.contacts.approach import Approach, fitted, likeliest_start
from halocline.lofar.contacts.voices import Voice
from halocline.progress import Progress, silent

# Each is the logarithm of the odds that the data must give.
_WORTH_FITTING, _PASSES = 3.0, 5.0
_JOINS_PASSAGE, _MOVES_TOGETHER = 1.0, 4.0
_HEARD_AT_CLOSEST = 2.0
_LEVEL_GAINS = (0.6, 1.0)
_PITCH_GAINS = (0.7, 1.0)  # below one, since the leader's own noise is no part of the motion
_MOST_LEADERS = 12  # that a voice is compared with, so that time grows with the number of voices


@dataclass(frozen=True, eq=False)
class Group:
    voices: list[Voice]
    approach: Approach | None = None


def grouped(voices: Sequence[Voice], progress: Progress = silent) -> list[Group]:
    """Passages first, as they are the strongest tie; then the voices that move together."""
    groups = _passages(voices, progress)
    taken = {voice for group in groups for voice in group.voices}
    rest = sorted((voice for voice in voices if voice not in taken), key=_weight, reverse=True)
    leaders = [(voice, group) for group in groups for voice in group.voices]
    for voice in rest:
        progress(1)
        meeting = [(leader, group) for leader, group in leaders if leader.meets(voice)]
        odds = [(_together(voice, leader), group) for leader, group in meeting[:_MOST_LEADERS]]
        best, group = max(odds, key=lambda pair: pair[0], default=(0.0, Group([])))
        if best < _MOVES_TOGETHER:
            groups.append(group := Group([]))
        group.voices.append(voice)
        leaders.append((voice, group))
    return groups


def passage_of(voices: Sequence[Voice]) -> Approach | None:
    """The approach of voices that are known to be one source, if they show one."""
    starts = [start for start in map(likeliest_start, voices) if start is not None]
    start = max(starts, key=lambda start: start.log_odds, default=None)
    if start is None or start.log_odds < _WORTH_FITTING:
        return None
    approach = fitted(voices, start)
    return approach if _passes(approach, voices) else None


def _passages(voices: Sequence[Voice], progress: Progress) -> list[Group]:
    """The clearest Doppler curve gathers the voices that share it, and so on through the rest."""
    starts = {}
    for done, voice in enumerate(voices):
        progress(0.5 * done / len(voices))
        if (start := likeliest_start(voice)) is not None and start.log_odds > _WORTH_FITTING:
            starts[voice] = start
    found: list[Approach] = []
    claims: dict[Voice, tuple[float, int]] = {}  # each voice's best passage so far, and its odds
    for done, seed in enumerate(sorted(starts, key=lambda voice: -starts[voice].log_odds)):
        progress(0.5 + 0.5 * done / len(starts))
        approach = fitted([seed], starts[seed])
        own = approach.log_odds + approach.level_log_odds(seed)
        if own - _PASSES < claims.get(seed, (0.0, 0))[0]:
            continue
        odds = {voice: belongs(voice, approach) for voice in voices if seed.meets(voice)}
        odds[seed] = own + _HEARD_AT_CLOSEST
        won = [v for v in odds if odds[v] > claims.get(v, (_JOINS_PASSAGE, 0))[0]]
        if _passes(approach := fitted(won, approach), won):
            claims |= {voice: (odds[voice], len(found)) for voice in won}
            found.append(approach)
    groups = []
    for number, approach in enumerate(found):
        if members := [voice for voice, (_, claimed) in claims.items() if claimed == number]:
            groups.append(Group(members, fitted(members, approach)))
    return groups


def belongs(voice: Voice, approach: Approach) -> float:
    """What is heard while a vessel is closest is likely to be the vessel, all else being equal."""
    prior = _HEARD_AT_CLOSEST * (voice.start_s < approach.closest_s < voice.end_s)
    return prior + approach.pitch_log_odds(voice) + approach.level_log_odds(voice)


def _passes(approach: Approach, voices: Sequence[Voice]) -> bool:
    """An engine that slows down bends its lines as Doppler does, but its level has no hump."""
    odds = approach.log_odds, sum(map(approach.level_log_odds, voices))
    return min(odds) >= 0 and sum(odds) > _PASSES


def _together(voice: Voice, leader: Voice) -> float:
    pairs = ((voice.pitch, leader.pitch, _PITCH_GAINS), (voice.level, leader.level, _LEVEL_GAINS))
    return sum(own.log_odds_of_following(led, gains) for own, led, gains in pairs if own and led)


def _weight(voice: Voice) -> float:
    """Long, strong and rich voices lead."""
    return sum(
        (line.end_s - line.start_s) * 10 ** ((line.snr_db or 0) / 20) for line in voice.lines
    )
