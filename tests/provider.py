"""A real OpenID Connect provider on the loopback address, and a dashboard that uses it."""

import json
import subprocess
import time
import venv
from contextlib import contextmanager
from urllib.request import ProxyHandler, build_opener

from tests.databases import free_port

# In an environment of its own, since it needs an older Authlib than Streamlit's sign-in is tested with.
REQUIREMENTS = ["oidc-provider-mock==0.3.4", "Authlib<1.7"]
DISCOVERY = "/.well-known/openid-configuration"


def installed(folder):
    """The provider's program. `folder` lasts between runs, so it is installed once."""
    program, mark = folder / "bin" / "oidc-provider-mock", folder / "installed"
    if not mark.exists() or mark.read_text() != str(REQUIREMENTS):
        venv.create(folder, clear=True, with_pip=True, symlinks=True)
        done = subprocess.run(
            [folder / "bin" / "pip", "install", *REQUIREMENTS], capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        mark.write_text(str(REQUIREMENTS))
    return program


@contextmanager
def running(program, people, log):
    """Gives its address. `people` are their claims, each with the `sub` that they sign in by."""
    port = free_port()
    url, claims = f"http://127.0.0.1:{port}", [f"--user-claims={json.dumps(person)}" for person in people]
    with log.open("w") as output:
        process = subprocess.Popen(
            [program, "--host=127.0.0.1", f"--port={port}", *claims], stdout=output, stderr=output
        )
    try:
        for _ in range(600):
            try:
                build_opener(ProxyHandler({})).open(url + DISCOVERY, timeout=5).close()
                break
            except OSError:
                assert process.poll() is None, log.read_text()
                time.sleep(0.1)
        yield url
    finally:
        process.kill()
        process.wait()


def write_secrets(folder, app_url, provider_url, above="", **changes):
    auth = {
        "redirect_uri": f"{app_url}/oauth2callback",
        "cookie_secret": "a secret that signs cookies in tests alone",
        "client_id": "fourfold",
        "client_secret": "hush",
        "server_metadata_url": provider_url + DISCOVERY,
    }
    lines = [f"{name} = {json.dumps(value)}" for name, value in (auth | changes).items() if value is not None]
    (folder / ".streamlit").mkdir(exist_ok=True)
    (folder / ".streamlit" / "secrets.toml").write_text("\n".join([above, "[auth]", *lines]))
