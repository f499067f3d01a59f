"""What has been entered in the Share dialog, which waits in the tab while its visitor signs in."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field

from pydantic import TypeAdapter

from ui import browser

_NAME = "share_form"


@dataclass(frozen=True)
class ShareForm:
    """What the dialog's controls start from. None stands for a control's usual value."""

    title: str | None = None
    summary: str = ""
    name: str = ""
    days: int = 0
    with_data: bool | None = None
    separate: bool = False  # from any review that it could have been a new version of
    ticks: dict[str, bool] = field(default_factory=dict)  # the columns that were ticked or unticked by hand
    tab: str = ""  # whose upload it is about
    page: str = ""

    def put_away(self) -> None:
        browser.remember(_NAME, json.dumps(asdict(self)), lasting=False)


def waiting_form() -> ShareForm | None:
    with suppress(KeyError, ValueError):
        return TypeAdapter(ShareForm).validate_json(browser.recalled(_NAME)[_NAME])
    return None


def drop_waiting_form() -> None:
    if browser.recalled(_NAME).get(_NAME):
        browser.remember(_NAME, "", lasting=False)
