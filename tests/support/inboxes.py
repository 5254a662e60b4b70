"""Servers on loopback that receive alerts."""

import email
import email.policy
import json
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.support.programs import free_port, program


class Webhooks(ThreadingHTTPServer):
    """Takes JSON at any path. A path in `broken` answers 503."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.received, self.broken, self.delay = [], set(), 0

    def take(self):
        """Return the (path, payload) pairs that came since the last call."""
        received, self.received = self.received, []
        return received

    def titles(self):
        return sorted((path, payload["title"]) for path, payload in self.take())


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        time.sleep(self.server.delay)
        broken = self.path in self.server.broken
        if not broken:
            self.server.received.append((self.path, payload))
        self.send_response(503 if broken else 200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_):
        pass


def _tls(folder):
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    subprocess.run([program("openssl"), *request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


@contextmanager
def webhooks(certificate_in=None):
    """Serve HTTP; or HTTPS, with a certificate made in the given folder."""
    with Webhooks() as server:
        if certificate_in:
            server.socket = _tls(certificate_in).wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def mailbox(certificate_in=None):
    """Give an SMTP server's port, and the list that its mail goes into. With a folder, it speaks only TLS."""
    mail = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            mail.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    controller = Controller(
        Handler(),
        hostname="127.0.0.1",
        port=free_port(),
        server_hostname="localhost",
        ssl_context=certificate_in and _tls(certificate_in),
    )
    controller.start()
    try:
        yield controller.port, mail
    finally:
        controller.stop()
