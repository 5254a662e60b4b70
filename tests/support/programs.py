"""Programs that some tests need. Their absence skips a test on a laptop, and fails it in CI."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")
    return found


@contextmanager
def browser_page(width=1500, height=950):
    """Open a page in the machine's own Chromium."""
    from playwright.sync_api import sync_playwright

    executable = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=["--disable-gpu", "--disable-quic"])
        try:
            yield browser.new_page(viewport={"width": width, "height": height})
        finally:
            browser.close()


@contextmanager
def pgbouncer(mode):
    """Put a pooler in front of the database that the PG* variables name, and give its port."""
    executable, port, user = program("pgbouncer", "/usr/sbin/pgbouncer"), free_port(), os.environ["PGUSER"]
    database = "{PGDATABASE} = host={PGHOST} port={PGPORT}".format(**os.environ)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "users").write_text(f'"{user}" "{os.environ["PGPASSWORD"]}"\n')
        Path(folder, "pgbouncer.ini").write_text(
            f"[databases]\n{database} pool_mode={mode}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n"
            f"unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = {folder}/users\n"
        )
        # It will not run as root.
        account = "nobody" if os.geteuid() == 0 else None
        if account:
            shutil.chown(folder, account)
        with subprocess.Popen([executable, "--quiet", f"{folder}/pgbouncer.ini"], user=account) as process:
            try:
                eventually(lambda: _listens(port), "pgbouncer to listen", seconds=20)
                yield port
            finally:
                process.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, what, seconds=120):
    """Wait until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return result
