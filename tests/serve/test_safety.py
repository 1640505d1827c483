"""Each rule of docs/serve.md's section on safety."""

import gzip
import http.client
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote, urlsplit

import polars as pl
import psutil
import pytest
from PIL import Image

import occamkit as ok
from occamkit.cli import main
from occamkit.serve import _limits
from occamkit.serve._guard import Access
from occamkit.serve._served import Served

from .. import warm

ROW = {"heat": 100, "<b>resin</b>": 1.0, "cure": "oven"}
FIT = "/api/files/fit?target=gloss&models=linear"


@pytest.fixture
def csv(coatings):
    return coatings.write_csv().encode()


def files_of(ask):
    return [path for path in ask.state.folder.rglob("*") if path.is_file()]


def test_every_route_needs_the_token(ask):
    paths = ask("/api/openapi.json").json["paths"]
    routes = [(path, method.upper()) for path in paths for method in paths[path]]
    for path, method in [*routes, ("/", "GET"), ("/api/openapi.json", "GET"), ("/other", "GET")]:
        for header in (None, "Bearer ", "Bearer wrong", "Bearer é", ask.access.token):
            assert ask(path, method=method, Authorization=header).status == 401


def test_only_the_page_takes_the_token_in_its_address(ask):
    token = ask.access.token
    assert ask(f"/?token={token}", Authorization=None).status == 200
    assert ask(f"/api/model?token={token}", Authorization=None).status == 401


def test_the_key_that_starts_the_browser_works_once(ask_empty):
    address = f"/?key={ask_empty.access.key}"
    first = ask_empty(address, Authorization=None)
    assert (first.status, first.headers["location"]) == (303, f"/?token={ask_empty.access.token}")
    assert ask_empty(address, Authorization=None).status == 401
    assert ask_empty("/?key=", Authorization=None).status == 401


@pytest.mark.parametrize("host", ["example.org", "localhost.example.org", "a@localhost", ""])
def test_a_foreign_host_is_refused(ask, host):
    refusal = ask("/api/model", Host=host)
    assert refusal.status == 403
    assert "Host" in refusal.json["error"]


def test_a_server_for_the_network_knows_its_own_names():
    assert Access("t").is_own_host("[::1]:80")
    assert not Access("t").is_own_host("192.0.2.1:80")
    everywhere = Access("t", "0.0.0.0")
    assert everywhere.is_own_host("192.0.2.1:80")
    assert everywhere.is_own_host(socket.gethostname())
    assert not everywhere.is_own_host("example.org")
    assert Access("t", "lab.example.org").is_own_host("Lab.example.org:80")


def test_a_foreign_origin_is_refused(ask):
    for origin in ("http://example.org", "null", "http://127.0.0.1:1"):
        refusal = ask("/api/predict", {"rows": [ROW]}, Origin=origin)
        assert (refusal.status, "Origin" in refusal.json["error"]) == (403, True)
    answer = ask("/api/predict", {"rows": [ROW]}, Origin=f"http://127.0.0.1:{ask.port}")
    assert answer.status == 200
    assert "access-control-allow-origin" not in answer.headers


def test_a_name_in_a_request_is_never_a_path(ask, coatings, csv, tmp_path):
    (secret := tmp_path / "secret.csv").write_text("hidden,x\n1,2\n3,5\n")
    answer = ask(f"/api/files/predict?name={quote(str(secret))}", csv).json
    assert answer["columns"][:5] == coatings.columns
    assert answer["file"]["name"] == "secret_predictions.csv"
    assert list(tmp_path.iterdir()) == [secret]
    assert secret.read_text().startswith("hidden")
    assert ask(f"/api/model/file?model={quote(str(secret))}").status == 404
    assert ask("/api/suggest", {"explore": True, "candidates": str(secret)}).status == 422
    assert ask(f"{FIT}&costs={quote(str(secret))}", csv).status == 422


@pytest.mark.usefixtures("warm_fits")
def test_a_fit_opens_no_file_that_a_cell_names_and_leaves_the_given_model(ask, coatings, tmp_path):
    paths = [str(tmp_path / f"{i}.png") for i in range(coatings.height)]
    for path, gloss in zip(paths, coatings["gloss"], strict=True):
        Image.new("L", (8, 8), int(5 * gloss)).save(path)
        os.utime(path, (0, 0))
    table = coatings.select("heat", "gloss").with_columns(photo=pl.Series(paths))
    status = ask.ending(ask(FIT, table.write_csv().encode()))
    assert status["state"] == "done", status
    inputs = ask(f"/api/model?model={status['id']}").json["inputs"]
    assert [one["name"] for one in inputs] == ["heat"]
    assert {os.stat(path).st_atime for path in paths} == {0}
    assert ask("/api/model").json["name"] == "coatings.occam"


def test_a_model_of_images_opens_no_file_that_a_request_names(serve, tmp_path, monkeypatch, capsys):
    reading = pytest.importorskip("occamkit.nn.images._reading")
    path = Path(__file__).parents[1] / "modelfile/kept/networks-v3/table-images.occam"
    assert main(["serve", str(path), "--no-browser"]) == 2
    assert "never opens a file that a request names" in capsys.readouterr().err

    # Nor would it, if it were served all the same.
    model, photo, opened, naming = ok.load(path), str(tmp_path / "a.png"), [], reading._naming
    Image.new("L", (8, 8)).save(photo)
    monkeypatch.setattr(reading, "_naming", lambda file: opened.append(file) or naming(file))
    with serve(Served(model, path, path.name)) as ask:
        rows, table = {"rows": [{"photo": photo}]}, f"photo,other\n{photo},1\n".encode()
        for answer in (ask("/api/predict", rows), ask("/api/files/predict", table)):
            assert (answer.status // 100, "may not open files" in answer.json["error"]) == (4, True)
    assert not opened
    model.predict(ok.open_with_images({"photo": [photo]}))
    assert opened


def test_a_body_beyond_the_limit_is_refused_before_it_is_sent(ask):
    for path, limit in (("files/read", "50 MB"), ("predict", "5 MB")):
        refusal = ask(f"/api/{path}", b"", Content_Length="50000001")
        assert (refusal.status, limit in refusal.json["error"]) == (413, True)


def test_a_body_of_unstated_length_is_counted(ask_empty, monkeypatch):
    monkeypatch.setattr(_limits, "MOST_FILE_BYTES", 100)
    monkeypatch.setattr(_limits, "MOST_JSON_BYTES", 100)
    for path in ("/api/files/read", "/api/predict"):
        assert ask_empty(path, iter([b"1,2\n" * 40])).status == 413
    assert not files_of(ask_empty)


def test_too_many_rows_or_columns_are_refused(ask):
    wide = ",".join(f"x{i}" for i in range(3001)) + "\n" + ",".join(["1"] * 3001)
    for path, body, cause in (
        ("predict", {"rows": [{"heat": 1}] * 10_001}, "10,000 rows"),
        ("predict", {"rows": [{str(i): 1} for i in range(3000)]}, "5,000,000 cells"),
        ("explain", {"rows": [ROW] * 201}, "200 rows"),
        ("files/read", b"x,y\n" + b"1,2\n" * 100_001, "100,000 rows"),
        ("files/read", wide.encode(), "3,000 columns"),
    ):
        refusal = ask(f"/api/{path}", body)
        assert (refusal.status, cause in refusal.json["error"]) == (413, True)


def test_too_many_long_jobs_are_refused(ask_empty, csv):
    for _ in range(_limits.MOST_JOBS):
        ask_empty.state.jobs.acquire()
    assert ask_empty("/api/files/read", csv).status == 429
    ask_empty.state.jobs.release()
    assert [ask_empty("/api/files/read", csv).status for _ in range(2)] == [200, 200]


def test_fits_are_limited_and_a_cancelled_one_frees_its_place(ask_empty, csv, monkeypatch):
    monkeypatch.setattr(_limits, "KEPT_FITS", 2)
    first, second, third = (ask_empty(FIT, csv) for _ in range(3))
    assert (first.status, second.status, third.status) == (202, 202, 429)
    path = f"/api/fits/{first.json['id']}"
    assert ask_empty(path, method="DELETE").json["state"] == "cancelled"
    assert ask_empty(f"/api/model?model={first.json['id']}").status == 409
    assert ask_empty(FIT, csv).status == 202
    assert ask_empty(path).status == 404


def test_a_fit_that_fails_or_dies_leaves_the_server_running(ask_empty, csv):
    status = ask_empty.ending(ask_empty("/api/files/fit?target=cure&task=count&name=my.csv", csv))
    assert status["state"] == "failed"
    assert "of my.csv" in status["error"]

    others, fit = psutil.Process().children(), ask_empty(FIT, csv)
    (worker,) = set(psutil.Process().children()) - set(others)
    worker.kill()
    assert "stopped before it finished" in ask_empty.ending(fit)["error"]
    assert ask_empty("/api/files/read", csv).status == 200
    assert not any(csv in path.read_bytes() for path in files_of(ask_empty))


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("predict", b"heat=1", "must be JSON"),
        ("predict", [], "At body"),
        ("predict?modle=1", {"rows": [ROW]}, "'modle'"),
        ("predict?level=0.5", {"rows": [ROW]}, "'level'"),
        ("predict", {"rows": []}, "rows"),
        ("predict", {"rows": [{}]}, "rows.0"),
        ("predict", {"rows": [ROW], "levle": 0.5}, "levle"),
        ("predict", {"rows": [ROW], "level": 95}, "level"),
        ("predict", {"rows": [ROW], "above": "high"}, "above"),
        ("predict", {"rows": [ROW | {"heat": [1]}]}, "rows.0.heat"),
        ("predict", {"rows": [ROW | {"cure": "\ud800"}]}, "rows.0.cure"),
        ("predict", {"rows": [ROW | {"\ud800": 1}]}, "rows.0"),
        ("predict", {"rows": [ROW, ROW | {"heat": "hot"}]}, "'hot' at row 2"),
        ("predict", {"rows": [ROW | {"heat": float("inf")}]}, "finite"),
        ("predict", {"rows": [ROW | {"heat": 10**400}]}, "heat"),
        ("predict", {"rows": [{"heat": 1}]}, "no column"),
        ("explain", {"rows": [ROW], "target": "heat"}, "no target 'heat'"),
        ("profile", {"row": ROW, "inputs": ["gloss"]}, "'gloss' is not an input"),
        ("profile", {"row": {"heat": 1}}, "no column"),
        ("suggest", {"goals": {"gloss": "nice"}}, "'nice'"),
        ("suggest", {"goals": {"gloss": "max"}, "count": 101}, "count"),
        ("suggest", {"goals": {"gloss": "max"}, "factors": {"heat": []}}, "heat"),
        ("files/read", b"", "empty"),
        ("files/read", bytes(range(256)), "not a CSV"),
        ("files/read", gzip.compress(b"x,y\n1,2\n"), "gzip"),
        ("files/read?decimal=x", b"x,y\n1,2\n", "decimal"),
        ("files/fit?target=z", b"x,y\n1,2\n", "no column 'z'"),
        ("files/fit", b"x,y\n1,2\n", "target"),
        ("nothing", None, "openapi.json"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_a_4xx_that_names_the_cause(ask, path, body, cause):
    refusal = ask(f"/api/{path}", body)
    assert 400 <= refusal.status < 500
    assert cause in refusal.json["error"]
    assert str(ask.state.folder) not in refusal.json["error"]


def test_a_body_that_is_not_json_is_told_why(ask):
    for body, cause in (
        (b'{"rows": [}', "character 11: Expecting value"),
        ('{"rows": [{"cure": "séché"}]}'.encode("cp1252"), "UTF-8"),
    ):
        refusal = ask("/api/predict", body, Content_Type="application/json")
        assert (refusal.status, cause in refusal.json["error"]) == (422, True)


def test_a_model_in_place_of_a_table_is_named_as_one(ask, given):
    assert "is a model" in ask("/api/files/read", given.path.read_bytes()).json["error"]


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such signal")
def test_the_command_listens_on_loopback_and_leaves_nothing_behind(tmp_path, csv):
    command = [sys.executable, "-m", "occamkit", "serve", "--no-browser"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    environment.pop("OCCAMKIT_TOKEN", None)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            address, process = (
                urlsplit(server.stdout.readline().strip()),
                psutil.Process(server.pid),
            )
            assert [one.laddr.ip for one in process.net_connections()] == ["127.0.0.1"]
            token = address.query.removeprefix("token=")
            assert len(token) >= 32
            connection = http.client.HTTPConnection(address.netloc)
            connection.request("POST", FIT, csv, {"Authorization": f"Bearer {token}"})
            assert connection.getresponse().status == 202
            assert any(path.is_file() and path.read_bytes() == csv for path in tmp_path.rglob("*"))
            workers = process.children()
        finally:
            server.send_signal(signal.SIGTERM)
    connection.close()
    assert not list(tmp_path.iterdir())
    assert workers
    assert not any(worker.is_running() for worker in workers)


SLOW_SERVER = """
import signal, sys, time
from occamkit.cli import main
from occamkit.serve import _routes

signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
_routes.describe_table = lambda raw: (print("busy", flush=True), time.sleep(600))
sys.exit(main(["serve", "--no-browser", "--token", "t"]))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such signal")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGHUP"])
def test_a_stop_during_a_long_request_is_quick_and_quiet(tmp_path, csv, stop):
    command, environment = [warm.python(), "-c", SLOW_SERVER], {"TMPDIR": str(tmp_path)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | environment, **pipes) as server:
        try:
            connection = http.client.HTTPConnection(urlsplit(server.stdout.readline()).netloc)
            connection.request("POST", "/api/files/read", csv, {"Authorization": "Bearer t"})
            assert server.stdout.readline() == "busy\n"
            server.send_signal(getattr(signal, stop))
            assert "Traceback" not in server.communicate(timeout=30)[1]
        finally:
            server.kill()
    connection.close()
    assert not list(tmp_path.iterdir())


def test_the_command_refuses_an_empty_token_or_host_and_a_port_in_use(ask, capsys):
    for flag, value in (("--token", ""), ("--host", ""), ("--port", str(ask.port))):
        assert main(["serve", "--no-browser", flag, value]) == 2
        assert flag in capsys.readouterr().err
