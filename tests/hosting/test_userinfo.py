"""Streamlit's own sign-in client, against a provider that verifies an address at UserInfo alone, as Okta does."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

from authlib.integrations.starlette_client import StarletteOAuth2App
from streamlit.runtime.secrets import AttrDict
from streamlit.web.server.starlette import starlette_auth_routes

import ui.streamlit_internals  # noqa: F401
from engine.reviews import Account, Audience

THIN = {"iss": "https://provider.example", "sub": "desk", "email": "desk@example.org"}


class Provider(BaseHTTPRequestHandler):
    def do_GET(self):
        answer = {"userinfo_endpoint": f"http://{self.headers['Host']}/userinfo"}
        if self.path == "/userinfo" and self.headers["Authorization"] == "Bearer granted":
            answer = THIN | {"email_verified": True}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


def test_an_address_verified_at_userinfo_passes_its_invitation(monkeypatch):
    async def exchange_code(client, request):
        return {"access_token": "granted", "token_type": "Bearer", "userinfo": THIN}

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(StarletteOAuth2App, "authorize_access_token", exchange_code)
    with HTTPServer(("127.0.0.1", 0), Provider) as server, ThreadPoolExecutor(1) as pool:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        auth = {"client_id": "app", "server_metadata_url": f"http://127.0.0.1:{server.server_port}/configuration"}
        monkeypatch.setattr(starlette_auth_routes, "get_secrets_auth_section", lambda: AttrDict(auth))
        client, _ = starlette_auth_routes._create_oauth_client("default")
        token = pool.submit(asyncio.run, client.authorize_access_token(None)).result()
        server.shutdown()
    invited = Audience.inviting("desk@example.org")
    assert not invited.admits(Account.from_claims(THIN))
    assert invited.admits(Account.from_claims(token["userinfo"]))
