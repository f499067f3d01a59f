"""Watch what a server and a browser try to contact, and stop whatever was not configured."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from tests.app import ROOT


def guarded_environment(log, *urls):
    """For a Python program that may reach only the ports of these loopback addresses."""
    log.touch()
    return {
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent / "guard"), str(ROOT)]),
        "GUARD_LOG": str(log),
        "GUARD_PORTS": " ".join(str(urlsplit(url).port) for url in urls),
        "NO_PROXY": "*",
        "no_proxy": "*",
    }


def confine(context, app_url, *others):
    """Stop a browser's requests to anywhere else. Gives the list of those that the app's pages tried."""
    allowed = "|".join(re.escape(urlsplit(url).netloc) for url in (app_url, *others))
    attempts, elsewhere = [], re.compile(f"^(http|ws)s?://(?!({allowed})/)")

    def stop(route):
        if not route.request.frame.url.startswith(others):  # the provider's own page names a style sheet
            attempts.append(route.request.url)
        route.abort()

    context.route(elsewhere, stop)
    context.on(
        "page", lambda page: page.on("websocket", lambda it: elsewhere.match(it.url) and attempts.append(it.url))
    )
    return attempts
