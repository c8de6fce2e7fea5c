"""A real Scrapyd on loopback."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

from tests.support.servers import free_port, wait_until

BIN = Path(sys.executable).parent


class Scrapyd:
    def __init__(self, folder):
        self.folder, port = folder, free_port()
        self.url = f"http://127.0.0.1:{port}"
        folder.mkdir()
        options = f"bind_address = 127.0.0.1\nhttp_port = {port}\npoll_interval = 0.1"
        (folder / "scrapyd.conf").write_text(f"[scrapyd]\n{options}\n")

    def ask(self, path, **form):
        with (
            suppress(OSError),
            urlopen(f"{self.url}/{path}", urlencode(form).encode() or None) as reply,
        ):
            return json.load(reply)

    def __enter__(self):
        self._process = subprocess.Popen(
            [BIN / "scrapyd"], cwd=self.folder, stdout=subprocess.DEVNULL
        )
        wait_until(lambda: self.ask("daemonstatus.json"))
        return self

    def __exit__(self, *error):
        self._process.terminate()
        self._process.wait()

    def wait_for_a_job(self):
        wait_until(lambda: self.ask("daemonstatus.json")["finished"])
