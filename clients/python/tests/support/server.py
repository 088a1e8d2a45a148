import hashlib
import json
import os
import re
import subprocess
import time
from pathlib import Path

from countersign import Countersign

ROOT = Path(__file__).parents[4]
BANK_SOURCE = {"module": str(Path(__file__).with_name("tools.mjs"))}

_PRINCIPALS = {
    "alice": {},
    "bob": {"roles": ["manager"]},
    "carol": {},
    "olga": {"roles": ["operator", "manager"]},
    "portal": {},
    "张伟": {"roles": ["财务, 出纳", "clerk"], "tenant": "上海"},
    "李娜": {},
}
_KEYS = {
    "agent": {"principal": "alice"},
    "portal": {"principal": "portal", "actsFor": ["*"]},
    "zhang": {"principal": "张伟"},
    **{name: {"principal": name, "canApprove": True} for name in ("alice", "bob", "carol", "olga")},
}


def key_of(name):
    return f"csk_{hashlib.sha256(name.encode()).hexdigest()[:43]}"


def eventually(look, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "It never came true."
        time.sleep(0.25)
    return found


class Server:
    """A real `countersign serve`, from the built package, on a free port."""

    def __init__(self, folder, env=None, **settings):
        self._folder = folder
        self._env = {**os.environ, **(env or {})}
        self._port = 0
        keys = [
            {"name": name, "hash": f"sha256:{hashlib.sha256(key_of(name).encode()).hexdigest()}", **fields}
            for name, fields in _KEYS.items()
        ]
        config = {"store": "countersign.db", "auth": {"principals": _PRINCIPALS, "apiKeys": keys}, **settings}
        (folder / "countersign.yaml").write_text(json.dumps(config))
        self.start()

    def start(self):
        """After a kill, it takes the same port and store."""
        command = ["node", ROOT / "dist/src/cli/main.js", "serve", "--port", str(self._port)]
        with (self._folder / "log").open("a") as log:
            self._process = subprocess.Popen(
                command, cwd=self._folder, env=self._env, stdout=subprocess.PIPE, stderr=log
            )
        address = re.search(r"(http://\S+:(\d+))/mcp", self._process.stdout.readline().decode())
        assert address, self.log()
        self.url, self._port = address[1], address[2]

    def log(self):
        return (self._folder / "log").read_text()

    def client(self, name, **options):
        return Countersign(self.url, key_of(name), **options)

    def kill(self):
        self._process.kill()
        self._process.wait()
        self._process.stdout.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
