"""A stub of a plane and its bucket on loopback, whose answers a test can spoil."""

import hashlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, quote, unquote, urlsplit

import pytest

import catherd
from catherd.client import api, network, waiting
from catherd.client.unconfirmed import Unconfirmed


class Stub:
    def __init__(self):
        self.requests, self.specs, self.objects, self.outputs = [], {}, {}, {}
        self.faults = {}
        """By how "METHOD /path" starts, what goes wrong with its next requests."""
        self.replies = {}
        """By path, the documents to give in turn. The last one stays."""
        self.signing = 0
        self.bytes_served = 0

    def job(self, **fields):
        usage = {"estimatedCostUsd": 0.02, "runSeconds": 3}
        job = {"id": "j1", "status": "queued", "warnings": [], "usage": usage, "spec": {"train": {}}}
        return (
            job | {"createdAt": "2025-01-01T00:00:00.000Z", "attempts": [{"outputUri": "s3://b/1/"}]} | fields
        )

    def succeed(self, noun, outputs):
        """The first of the outputs is the artifact."""
        self.outputs = outputs
        artifact = {noun: {"uri": f"s3://b/1/{next(iter(outputs))}"}}
        self.replies["/v1/jobs/j1"] = [self.job(status="succeeded", **artifact)]

    def count(self, start):
        return sum(f"{one.method} {one.path}".startswith(start) for one in self.requests)

    @property
    def spec(self):
        return list(self.specs.values())[-1]

    def stored(self, uri):
        return self.objects[uri.removeprefix("s3://")]

    def answer(self, request):
        path = request.path
        if path in self.replies:
            queue = self.replies[path]
            return 200, queue.pop(0) if len(queue) > 1 else queue[0]
        if path.startswith("/s3/"):
            return self._object(request, unquote(path.removeprefix("/s3/")))
        if path == "/v1/uploads":
            prefix = hashlib.sha256(request.body).hexdigest()
            keys = {one["name"]: f"{prefix}/{one['name']}" for one in json.loads(request.body)["files"]}
            files = [self._link(name, key) | {"stored": key in self.objects} for name, key in keys.items()]
            return 200, {"prefix": f"s3://{prefix}/", "files": files}
        if path.endswith("/results"):
            files = [
                self._link(name, name) | {"sizeBytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}
                for name, data in self.outputs.items()
            ]
            return 200, {"attempt": 1, "files": files}
        self.specs.setdefault(request.headers["idempotency-key"], json.loads(request.body or "{}"))
        return 202, self.job(id="g1" if "groups" in path else "j1")

    def _link(self, name, key):
        return {"name": name, "url": f"{self.url}/s3/{quote(key, safe='')}?signature={self.signing}"}

    def _object(self, request, key):
        if request.query["signature"] != [str(self.signing)]:
            return 403, b"<Code>AccessDenied</Code>"
        if request.method == "PUT":
            self.objects[key] = request.body
            return 200, b""
        first, _, last = request.headers.get("range", "").removeprefix("bytes=").partition("-")
        data = self.outputs[key][int(first or 0) : int(last) + 1 if last else None]
        self.bytes_served += len(data)
        return 206 if first else 200, data


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        stub, url = self.server.stub, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = SimpleNamespace(method=self.command, path=url.path, target=self.path, body=body)
        request.query, request.headers = parse_qs(url.query), self.headers
        stub.requests.append(request)
        line = f"{self.command} {url.path}"
        fault = next(
            (due.pop(0) for start, due in stub.faults.items() if due and line.startswith(start)), None
        )
        if fault == "expired":
            stub.signing += 1
        status, reply = (503, {}) if fault == 503 else fault if type(fault) is tuple else stub.answer(request)
        if fault == "lost":
            return
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("content-length", str(len(data)))
        self.send_header("etag", '"1"')
        self.end_headers()
        self.wfile.write({"cut": data[: len(data) // 2], "garbled": data[::-1]}.get(str(fault), data))

    do_GET = do_POST = do_PUT = respond

    def log_message(self, *_):
        pass


@pytest.fixture
def stub(monkeypatch, tmp_path):
    clock = SimpleNamespace(monotonic=time.monotonic, sleep=lambda seconds: None)
    for module in (network, waiting):
        monkeypatch.setattr(module, "time", clock)
    monkeypatch.setattr(api, "UNCONFIRMED", Unconfirmed())
    monkeypatch.chdir(tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.stub = Stub()
        server.stub.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield server.stub
        server.shutdown()


@pytest.fixture
def plane(stub):
    return catherd.connect(stub.url)


@pytest.fixture
def job(plane):
    return plane.train(data="s3://bucket/a.parquet")
