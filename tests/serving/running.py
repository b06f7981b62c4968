"""A server in the tests' own process, a proxy before it, and clients that do not wait for an answer."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import threading
import time
import urllib.parse

import requests

from tests.support.needs import missing

FIELDS = {"q": "I am tired.", "source": "en", "target": "de"}
PATIENCE = 120  # in seconds; only a test that fails waits so long
_NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path a; uwsgi_temp_path b; scgi_temp_path c;
    server {{ listen 127.0.0.1:{port} reuseport; {location} }}
}}
"""


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextlib.contextmanager
def running(model, glossary=None, **access):
    """The `Api` of one model, with its `url`."""
    import uvicorn  # one of the tests' environments lacks the server's libraries

    from zoo.serving.admission import Access
    from zoo.serving.app import Api
    from zoo.serving.notes import warnings_by_request

    access = Access(**{"api_key": None, "max_bytes": 2_000_000, "max_requests": 64} | access)
    api = Api({"model": model}, access, {}, glossary)
    with contextlib.closing(api), socket.create_server(("127.0.0.1", 0)) as listener, warnings_by_request():
        api.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(api.app(), log_config=None, lifespan="off", timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield api
        finally:
            if hasattr(model, "may_search"):
                model.may_search.set()
            server.should_exit = True
            thread.join()


@contextlib.contextmanager
def behind_nginx(location, folder):
    """The URL of nginx, with this `location` block."""
    if not (nginx := shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")):
        missing("nginx is not on the PATH")
    with socket.socket() as reserved:  # it shares the port with nginx, so that no other test takes it in between
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        (folder / "nginx.conf").write_text(_NGINX.format(port=port, location=location))
        with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
            try:
                wait_until(lambda: (folder / "nginx.pid").exists() or process.poll() is not None)  # it listens by then
                assert process.poll() is None
                yield f"http://127.0.0.1:{port}"
            finally:
                process.kill()


def post(url, route="translate", headers=None, **changes):
    return requests.post(f"{url}/{route}", json=FIELDS | changes, headers=headers, timeout=PATIENCE)


def upload(url, name, content, headers=None, **changes):
    files = {"file": (name, content)}
    return requests.post(f"{url}/translate_file", FIELDS | changes, files=files, headers=headers, timeout=PATIENCE)


def send(url, *, stall=False, **changes):
    """The connection of a request that has been sent; with `stall`, all but its last byte."""
    body, address = json.dumps(FIELDS | changes).encode(), urllib.parse.urlsplit(url)
    head = f"POST {address.path}/translate HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Length: {len(body)}\r\n\r\n"
    connection = socket.create_connection((address.hostname, address.port), PATIENCE)
    connection.sendall(head.encode() + (body[:-1] if stall else body))
    return connection


def status_of(connection):
    with connection, connection.makefile("rb") as answer:
        return int(answer.readline().split()[1])
