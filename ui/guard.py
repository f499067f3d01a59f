"""A calm end to any error."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

from engine.errors import FourfoldError
from ui import show


@contextmanager
def guarded() -> Iterator[None]:
    """No traceback reaches a user."""
    try:
        yield
    except FourfoldError as error:
        show.error(str(error))
    except MemoryError:
        show.error("The server ran out of memory. On the Data page, use a sample of the rows or fewer columns.")
    except Exception:
        if os.environ.get("FOURFOLD_DEBUG"):
            raise
        logging.getLogger("fourfold").exception("A page failed")
        show.error("Fourfold could not draw this part, which is its own fault. Your table and settings are safe.")
