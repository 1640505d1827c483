import http.client
import json
import socket
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import uvicorn

import occamkit as ok
from occamkit.serve._app import application
from occamkit.serve._guard import Access
from occamkit.serve._served import Served

from .. import warm

TOKEN = "a-token"


class Client:
    """Asks a server of the test's own. Bytes are sent as they are, and anything else as JSON."""

    def __init__(self, port, access, state):
        self.port, self.access, self.state = port, access, state
        self.address = f"http://127.0.0.1:{port}/?token={TOKEN}"

    def __call__(self, path, body=None, method=None, **headers):
        usual = {"Authorization": f"Bearer {TOKEN}"}
        if isinstance(body, dict | list):
            body, usual["Content-Type"] = json.dumps(body), "application/json"
        headers = usual | {name.replace("_", "-"): value for name, value in headers.items()}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        method = method or ("GET" if body is None else "POST")
        connection.request(method, path, body, {k: v for k, v in headers.items() if v is not None})
        with connection.getresponse() as response:
            content, is_json = response.read(), "json" in response.getheader("content-type", "")
        connection.close()
        answer = json.loads(content) if is_json else None
        return SimpleNamespace(
            status=response.status, headers=response.headers, content=content, json=answer
        )

    def ending(self, fit):
        while (status := self(f"/api/fits/{fit.json['id']}").json)["state"] == "running":
            time.sleep(0.2)
        return status


@contextmanager
def serving(given):
    access = Access(TOKEN)
    with socket.create_server(("127.0.0.1", 0)) as listener, application(access, given) as app:
        config = uvicorn.Config(app, interface="asgi3", lifespan="off", ws="none", log_config=None)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield Client(listener.getsockname()[1], access, app.app.state.occamkit)
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="session")
def coatings():
    """gloss = heat / 10 + 5 resin, and 3 more in the oven. Some of its text looks like markup."""
    rng, n = np.random.default_rng(0), 48
    heat, resin = rng.integers(20, 181, n), rng.uniform(0, 2, n).round(2)
    cure = np.resize(["air", "oven", "<img src=x onerror=alert(1)>"], n)
    gloss = heat / 10 + 5 * resin + 3 * (cure == "oven") + 0.2 * rng.normal(size=n)
    cost = 10 * resin + 0.2 * rng.normal(size=n)
    columns = {"heat": heat, "<b>resin</b>": resin, "cure": cure}
    return pl.DataFrame(columns | {"gloss": gloss.round(2), "cost": cost.round(2)})


@pytest.fixture(scope="session")
def given(coatings, tmp_path_factory):
    path = tmp_path_factory.mktemp("serve") / "coatings.occam"
    ok.save(ok.TableModel(models="ard").fit(coatings, ["gloss", "cost"]), path)
    return Served(ok.load(path), path, path.name)


@pytest.fixture(scope="session")
def serve():
    return serving


@pytest.fixture(scope="module")
def ask(given):
    """A server that was started with a model."""
    with serving(given) as client:
        yield client


@pytest.fixture
def ask_empty():
    with serving(None) as client:
        yield client


@pytest.fixture
def warm_fits(monkeypatch):
    """Each fit's process starts with the libraries loaded."""
    monkeypatch.setattr("occamkit.serve._fits.sys", SimpleNamespace(executable=warm.python()))
