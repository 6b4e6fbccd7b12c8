"""How sure a contact must be."""

from dataclasses import dataclass

from halocline.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class ContactSettings(Settings, key="echo_contacts"):
    false_contacts: float = setting(
        0.1,
        help="How many contacts background alone may give, on average, in a ping or a passive "
        "record. A higher number lists fainter ones, and 0 lists none.",
        low=0.0,
        high=100.0,
    )
