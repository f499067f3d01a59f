"""Streamlit's command line, for `fourfold app`, without its look-ups of this machine's addresses.

Streamlit asks an outside service for the public one whenever a page of another origin connects, and has no option
against that. The host's own names belong in server.corsAllowedOrigins.
"""

from streamlit import net_util
from streamlit.web.cli import main

if __name__ == "__main__":
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]
    main(prog_name="streamlit")
