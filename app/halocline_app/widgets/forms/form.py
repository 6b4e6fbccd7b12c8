"""Forms built from the declarations of settings."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from itertools import pairwise, takewhile
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFormLayout, QToolButton, QWidget

from halocline.errors import InputError
from halocline.settings import Spec, specs
from halocline_app.shell.value import Value
from halocline_app.widgets.forms.editors import (
    ChoiceEditor,
    Editor,
    SeveralChoicesEditor,
    editor_for,
)
from halocline_app.widgets.text import plain_label, spelt_out, tooltip

_LABEL_WIDTH_PX = 112
_DIRECT_CHILDREN = Qt.FindChildOption.FindDirectChildrenOnly


class FieldsForm(QWidget):
    """A field for each setting, advanced ones folded away. It checks nothing by itself.

    A field is built when it first comes into view: most never do, and a tab has dozens.
    """

    edited = Signal(str)  # the setting's name

    def __init__(self, fields: Iterable[Spec]) -> None:
        super().__init__()
        self.specs = {spec.name: spec for spec in sorted(fields, key=lambda spec: spec.advanced)}
        self._built: dict[str, Editor] = {}
        self._values: dict[str, Any] = {}
        self._refusals: dict[str, dict[str, str | None]] = defaultdict(dict)
        self._chosen: dict[str, list[str]] = {}
        self._hidden: set[str] = set()
        self._rows = QFormLayout(self)
        self._rows.setContentsMargins(0, 0, 0, 0)
        self._rows.setVerticalSpacing(4)
        self._rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.error = plain_label(role="error", wrap=True)
        self._more = QToolButton()
        self._more.setProperty("role", "link")
        self._more.setCheckable(True)
        self._more.toggled.connect(self._arrange)
        self._rows.addRow(self.error)
        self._rows.addRow(self._more)
        self.show_error("")

    @property
    def editors(self) -> dict[str, Editor]:
        """Every field, which builds those that have not been in view."""
        if len(self._built) < len(self.specs):
            self._arrange(build=self.specs)
        return {name: self._built[name] for name in self.specs}

    def values(self) -> dict[str, Any]:
        """What is entered, with None for an empty field. Raises InputError for unreadable text."""
        return {name: editor.value() for name, editor in self.editors.items()}

    def show_values(self, values: Mapping[str, Any]) -> None:
        self._values.update(values)
        for name in self._built.keys() & values.keys():
            self._built[name].show_value(values[name])

    def show_chosen(self, name: str, value: Any) -> None:
        """Show what an automatic setting came to: a number, a pair or a choice. None clears it."""
        values = [] if value is None else value if isinstance(value, tuple | list) else [value]
        self._chosen[name] = [v if isinstance(v, str) else f"{float(f'{v:.3g}'):g}" for v in values]
        if name in self._built:
            self._built[name].show_chosen(self._chosen[name])

    def show_error(self, message: str) -> None:
        self.error.setText(message)
        self._rows.setRowVisible(self.error, bool(message))

    def set_hidden(self, names: Collection[str]) -> None:
        """Hide the fields that do not apply just now, and show all others."""
        self._hidden = set(names)
        self._arrange()

    def refuse(self, name: str, choice: str, reason: str | None) -> None:
        """Grey out one choice of a setting and say why, or with None offer it again."""
        self._refusals[name][choice] = reason
        if isinstance(editor := self._built.get(name), ChoiceEditor | SeveralChoicesEditor):
            editor.refuse(choice, reason)

    def showEvent(self, event: QShowEvent) -> None:
        self._arrange()

    def _build(self, spec: Spec) -> None:
        row = sum(name in self._built for name in takewhile(spec.name.__ne__, self.specs))
        editor = self._built[spec.name] = editor_for(spec)
        if spec.name in self._values:
            editor.show_value(self._values[spec.name])
        editor.show_chosen(self._chosen.get(spec.name, []))
        for choice, reason in self._refusals[spec.name].items():
            self.refuse(spec.name, choice, reason)
        editor.edited.connect(partial(self.edited.emit, spec.name))
        editor.rejected.connect(self.show_error)
        explained = [
            f"{spelt_out(choice, spec.choice_labels)}: {text}"
            for choice, text in spec.choices.items()
            if text
        ]
        editor.setToolTip(tooltip("\n\n".join([spec.help, *explained])))
        editor.setAccessibleName(spec.label)
        if spec.kind is bool:
            self._rows.insertRow(row, editor)
            return
        unit = f" ({spec.unit})" if spec.unit and spec.length != 0 else ""
        label = plain_label(spec.label + unit, role="muted", wrap=True)
        label.setFixedWidth(_LABEL_WIDTH_PX)
        label.setMinimumHeight(min(editor.sizeHint().height(), 24))
        is_tall = isinstance(editor, SeveralChoicesEditor)
        label.setAlignment(Qt.AlignmentFlag.AlignTop if is_tall else Qt.AlignmentFlag.AlignVCenter)
        label.setToolTip(editor.toolTip())
        self._rows.insertRow(row, label, editor)

    def _arrange(self, *, build: Collection[str] = ()) -> None:
        applying = [spec for name, spec in self.specs.items() if name not in self._hidden]
        folds = len({spec.advanced for spec in applying}) == 2
        folded = folds and not self._more.isChecked()
        shown = [spec.name for spec in applying if not (spec.advanced and folded)]
        wanted = build or (shown if self.isVisible() else ())
        missing = [self.specs[name] for name in wanted if name not in self._built]
        for spec in missing:
            self._build(spec)
        for name, editor in self._built.items():
            self._rows.setRowVisible(editor, name in shown)
        self._more.setText("More settings" if folded else "Fewer settings")
        self._rows.setRowVisible(self._more, folds)
        if missing:
            self._mend_tab_order()

    def _mend_tab_order(self) -> None:
        """Qt puts a new widget last in the window's order. Ours belong before their link."""
        editors = (self._built[name] for name in self.specs if name in self._built)
        fields = [
            field
            for editor in editors
            for field in editor.findChildren(QWidget, options=_DIRECT_CHILDREN)
        ]
        for first, second in pairwise([self._more, *fields, self._more]):
            self.setTabOrder(first, second)


class SettingsForm(FieldsForm):
    """Keeps a `Value` of settings and its fields in step. A valid edit applies at once."""

    def __init__(
        self,
        settings: Value[Any],
        *,
        only: Collection[str] | None = None,
        without: Collection[str] = (),
    ) -> None:
        declared = specs(type(settings.value))
        wanted = [s for s in declared if (only is None or s.name in only) and s.name not in without]
        super().__init__(wanted)
        self.settings = settings
        self._pending: set[str] = set()  # refused edits, which a change to another field may mend
        self.edited.connect(self._apply)
        stop_listening = settings.listen(self._render)
        self.destroyed.connect(lambda: stop_listening())
        self._render()

    def _apply(self, name: str) -> None:
        self._pending.add(name)
        try:
            changes = {name: self._built[name].value() for name in self._pending}
            changed = self.settings.value.updated(changes)
        except InputError as error:
            self.show_error(str(error))
        else:
            self.settings.set(changed)
            self._render()

    def _render(self) -> None:
        self._pending.clear()
        self.show_error("")
        self.show_values(self.settings.value.values())
