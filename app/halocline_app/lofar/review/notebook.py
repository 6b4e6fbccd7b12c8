"""The analyst's annotations, and the undoable edits to them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from halocline.lofar import Annotation
from halocline.lofar.annotations.annotation import Decision
from halocline.lofar.lofargram.grid import Span
from halocline_app.shell.value import Value

Annotations = tuple[Annotation, ...]
Commit = Callable[[str, Value[Annotations], Annotations], object]
"""Sets a value as one named step that can be undone."""

_VERBS: dict[Decision, str] = {"accepted": "Accept", "rejected": "Reject"}


class Notebook:
    """A detected line enters the notebook, as a copy, when it is first judged or labelled."""

    def __init__(self, commit: Commit) -> None:
        self.annotations: Value[Annotations] = Value(())
        self._commit = commit

    def add(self, step: str, added: Iterable[Annotation]) -> None:
        """Add what is not there yet, so that importing a table twice doubles nothing."""
        held = set(map(_likeness, self.annotations.value))
        if fresh := tuple(each for each in added if _likeness(each) not in held):
            self._commit(step, self.annotations, self.annotations.value + fresh)

    def decide(self, chosen: Sequence[Annotation], decision: Decision) -> None:
        changing = [each for each in chosen if each.decision not in (decision, "noise")]
        self._change(_VERBS[decision], changing, decision=decision)

    def label(self, chosen: Sequence[Annotation], label: str) -> None:
        self._change("Label", [each for each in chosen if each.label != label], label=label)

    def remove(self, chosen: Sequence[Annotation]) -> None:
        """Delete annotations. A detected line that is still found returns, undecided."""
        gone = {each.id for each in chosen}
        kept = tuple(each for each in self.annotations.value if each.id not in gone)
        if len(kept) < len(self.annotations.value):
            self._commit("Delete", self.annotations, kept)

    def noise_spans_s(self, channel: int) -> list[Span]:
        marks = [a for a in self.annotations.value if (a.decision, a.channel) == ("noise", channel)]
        return [(mark.start_s, mark.end_s) for mark in marks]

    def _change(self, step: str, chosen: Sequence[Annotation], **changes: Any) -> None:
        if chosen:
            held = {each.id: each for each in self.annotations.value}
            held |= {each.id: replace(each, **changes) for each in chosen}
            self._commit(step, self.annotations, tuple(held.values()))


def _likeness(mark: Annotation) -> tuple[object, ...]:
    box = (round(edge, 4) for edge in (mark.start_s, mark.end_s, mark.low_hz, mark.high_hz))
    return *box, mark.channel, mark.label, mark.decision
