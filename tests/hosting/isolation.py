"""Watch what a server and a browser try to contact, and stop whatever was not configured."""

import os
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
    attempts, allowed = [], {urlsplit(url).netloc for url in (app_url, *others)}

    def is_elsewhere(url):
        return urlsplit(url).scheme in ("http", "https", "ws", "wss") and urlsplit(url).netloc not in allowed

    def stop(route):
        if not route.request.frame.url.startswith(others):  # the provider's own page names a style sheet
            attempts.append(route.request.url)
        route.abort()

    context.route(is_elsewhere, stop)
    context.on("page", lambda page: page.on("websocket", lambda it: is_elsewhere(it.url) and attempts.append(it.url)))
    return attempts
