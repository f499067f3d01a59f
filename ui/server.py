"""Streamlit's command line, for `fourfold app`, with two changes that it has no option for."""

import gc

from streamlit import net_util
from streamlit.web.cli import main

import engine.present.comparison  # noqa: F401

if __name__ == "__main__":
    # Streamlit asks an outside service for this machine's public address whenever a page of another origin connects.
    # The host's own names belong in server.corsAllowedOrigins.
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]
    # It also collects garbage after every click, while all visitors wait. Searching the imported modules for it takes
    # longer than drawing a page, so they are set aside, before any visitor's data can be among them.
    gc.freeze()
    main(prog_name="streamlit")
