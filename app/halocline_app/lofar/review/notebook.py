"""The analyst's annotations and contacts, changed in steps that can be undone."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from halocline.lofar import Annotation
from halocline.lofar.annotations.anchors import Item
from halocline.lofar.lofargram.grid import Span
from halocline_app.shell.value import Value

Commit = Callable[[str, Value[Any], Any], object]
"""Sets a value as one named step that can be undone."""


@dataclass(frozen=True, eq=False)
class Change:
    items: Mapping[str, Item | None] | None  # by id, with None for one that went; None for all


class Notebook:
    """What a search found enters the notebook, as a copy, when it is first judged or edited."""

    def __init__(self, commit: Commit) -> None:
        self.items: dict[str, Item] = {}
        self.change = Value(Change(None))
        self._commit = commit
        self._noise: dict[str, Item] = {}  # which every change asks for

    @property
    def annotations(self) -> list[Annotation]:
        return [each for each in self.items.values() if isinstance(each, Annotation)]

    def replace_all(self, items: Iterable[Item]) -> None:
        self.items = {each.id: each for each in items}
        self._noise = {id_: each for id_, each in self.items.items() if each.decision == "noise"}
        self.change.set(Change(None))

    def edit(self, step: str, kept: Iterable[Item], gone: Iterable[Item] = ()) -> None:
        """A step remembers only what it touched, so its cost does not grow with the notebook."""
        wanted: dict[str, Item | None] = {each.id: each for each in kept}
        wanted |= dict.fromkeys(each.id for each in gone)
        after = {id_: item for id_, item in wanted.items() if item is not self.items.get(id_)}
        if after:
            before, done = {id_: self.items.get(id_) for id_ in after}, Value(False)
            done.listen(lambda: self.amend(after if done.value else before))
            self._commit(step, done, True)

    def amend(self, items: Mapping[str, Item | None]) -> None:
        """A change that is no step of its own, such as a measurement that follows from one."""
        for id_, item in items.items():
            self._noise.pop(id_, None)
            if item is None:
                self.items.pop(id_, None)
                continue
            self.items[id_] = item
            if item.decision == "noise":
                self._noise[id_] = item
        self.change.set(Change(items))

    def add(self, step: str, added: Sequence[Annotation]) -> None:
        """Add what is not there yet, so that importing a table twice doubles nothing."""
        seconds = {round(each.start_s) + near for each in added for near in (-1, 0, 1)}
        held = {_likeness(each) for each in self.annotations if round(each.start_s) in seconds}
        self.edit(step, [each for each in added if _likeness(each) not in held])

    def noise_spans_s(self, channel: int) -> list[Span]:
        return [(m.start_s, m.end_s) for m in self._noise.values() if m.channel == channel]


def _likeness(mark: Annotation) -> tuple[object, ...]:
    box = (round(edge, 4) for edge in (mark.start_s, mark.end_s, mark.low_hz, mark.high_hz))
    return *box, mark.channel, mark.label, mark.decision
