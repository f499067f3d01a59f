"""A calm end to any error."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

from engine.errors import FourfoldError
from engine.limits import MemoryBudgetError
from ui import remedies, show
from ui.progress import server_job
from ui.workspace import workspace

_LOG = logging.getLogger("fourfold")
if os.environ.get("FOURFOLD_DEBUG"):
    _LOG.addHandler(logging.StreamHandler())
    _LOG.setLevel(logging.DEBUG)


@contextmanager
def guarded() -> Iterator[None]:
    """No traceback reaches a user. It also makes a job of a fragment, which runs without its page."""
    try:
        with server_job():
            yield
    except MemoryBudgetError as error:
        show.error(error.text)
        remedies.offer_less(workspace(), error)
    except FourfoldError as error:
        show.error(error.text)
    except MemoryError:
        show.error("The server ran out of memory. On the Data page, use a sample of the rows or fewer columns.")
    except Exception:
        if os.environ.get("FOURFOLD_DEBUG"):
            raise
        _LOG.exception("A page failed")
        show.error("Fourfold could not draw this part, which is its own fault. Your table and settings are safe.")
