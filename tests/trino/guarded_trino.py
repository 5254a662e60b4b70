"""The local cluster, with a second port that asks for TLS and a password, and access rules that a test can change."""

import hashlib
import json
import secrets
import socket
import subprocess

from partition_gate_dagster.demo.local_trino import COORDINATOR, LocalTrino

PASSWORD = "open sesame"


class GuardedTrino(LocalTrino):
    _PLUGINS = ("iceberg", "password-authenticators")

    @property
    def tls_port(self):
        return int((self.folder / "tls_port").read_text())

    @property
    def certificate(self):
        return self.folder / "certificate.pem"

    def set_table_rules(self, *rules):
        """Put these before the rule that allows everything. Trino reads the file again within a second."""
        everything = {"privileges": ["SELECT", "INSERT", "DELETE", "UPDATE", "OWNERSHIP", "GRANT_SELECT"]}
        document = {"tables": [*rules, everything], "procedures": [{"privileges": ["EXECUTE"]}]}
        (self.folder / "rules.new").write_text(json.dumps(document))
        (self.folder / "rules.new").replace(self.folder / "rules.json")

    def _files(self, node, port):
        files, secret = super()._files(node, port), self.folder / "secret"
        if not secret.exists():
            secret.write_text(secrets.token_hex(64))
        files["config.properties"].append(f"internal-communication.shared-secret={secret.read_text()}")
        if node != COORDINATOR:
            return files
        self._write_credentials()
        self.set_table_rules()
        files["config.properties"] += [
            "http-server.https.enabled=true",
            f"http-server.https.port={self.tls_port}",
            f"http-server.https.keystore.path={self.folder / 'server.pem'}",
            "http-server.authentication.type=PASSWORD",
            "http-server.authentication.allow-insecure-over-http=true",
            # The tests read each query's statistics afterwards.
            "query.max-history=1000",
        ]
        return files | {
            "password-authenticator.properties": [
                "password-authenticator.name=file",
                f"file.password-file={self.folder / 'passwords'}",
            ],
            "access-control.properties": [
                "access-control.name=file",
                f"security.config-file={self.folder / 'rules.json'}",
                "security.refresh-period=1s",
            ],
        }

    def _write_credentials(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            (self.folder / "tls_port").write_text(str(free.getsockname()[1]))
        key = self.folder / "key.pem"
        request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
        command = [self._prefix / "bin/openssl", *request.split(), "-keyout", key, "-out", self.certificate]
        subprocess.run(command, check=True, capture_output=True)
        (self.folder / "server.pem").write_text(key.read_text() + self.certificate.read_text())
        salt = secrets.token_bytes(16)
        hashed = hashlib.pbkdf2_hmac("sha1", PASSWORD.encode(), salt, 1000, 64)
        (self.folder / "passwords").write_text(f"gate:1000:{salt.hex()}:{hashed.hex()}\n")
