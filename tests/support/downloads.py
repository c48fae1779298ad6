"""An HTTPS server on loopback that serves files well or badly, as told."""

import re
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.servers import LOOPBACK

SIGNATURE = "X-Amz-Signature=5ecre75ecre7"


@dataclass
class Served:
    content: bytes = b""
    ranges: bool = True
    cut_after: int | None = None  # bytes of each reply
    cuts: int = 10**6  # replies that are cut
    redirect: str | None = None
    changes: bool = False  # has another ETag each time
    headers: dict = field(default_factory=dict)
    hold: threading.Event | None = None  # a reply from past the first byte waits for this
    asked: list = field(default_factory=list)  # the first byte of each request


def make_certificate(folder):
    """For the loopback address, and its own authority."""
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem"
    named = ["-subj", "/CN=test", "-addext", f"subjectAltName=IP:{LOOPBACK}"]
    subprocess.run([*make.split(), *named], cwd=folder, check=True, capture_output=True)
    return folder / "certificate.pem"


def server_context(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_name("key.pem"))
    return context


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        file = self.server.files.get(path)
        if query != SIGNATURE or not file:
            return self.send_error(404 if query == SIGNATURE else 403)
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        partial = file.ranges and asked
        start, end = (int(asked[1]), int(asked[2]) + 1) if partial else (0, len(file.content))
        file.asked.append(start)
        if start and file.hold:
            file.hold.wait()
        self.send_response(302 if file.redirect else 206 if partial else 200)
        headers = {"Content-Length": end - start, "ETag": f'"{len(file.asked) * file.changes}"'}
        if partial:
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{len(file.content)}"
        if file.redirect:
            headers = {"Location": file.redirect, "Content-Length": 0}
        for name, value in (headers | file.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        cut = file.cut_after if len(file.asked) <= file.cuts else None
        with suppress(OSError):
            self.wfile.write(memoryview(file.content)[start:end][:cut])
        return None

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    # Python's own 5 is fewer than an import opens at once, and each one dropped waits a second.
    request_queue_size = 128


@contextmanager
def https_server(certificate):
    """Gives a function that serves a file at a path, and returns its signed link."""
    with Server((LOOPBACK, 0), Handler) as server:
        server.files = {}
        server.socket = server_context(certificate).wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()

        def serve(path, file):
            server.files[path] = file if isinstance(file, Served) else Served(file)
            return f"https://{LOOPBACK}:{server.server_port}{path}?{SIGNATURE}"

        yield serve
        server.shutdown()
