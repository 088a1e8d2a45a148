"""Schemathesis sends generated requests to a server of this test's own, and checks the replies against its document."""

import subprocess
import sys
from pathlib import Path

from support.server import BANK_SOURCE, Server, key_of

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "negative_data_rejection",
    "ignored_auth",
    "unsupported_method",
    "allow_header_conformance",
]


def test_the_api_keeps_to_its_document(tmp_path, bank, money):
    limits = {"requestsPerMinute": 1_000_000, "signInsPerMinute": 1_000_000}
    with Server(tmp_path, {"BANK_URL": bank.url}, sources={"bank": BANK_SOURCE}, server={"limits": limits}) as server:
        # With these, the lists have items to check, and requests for one item can name a real one.
        olga = server.client("olga")
        olga.call("card", {"account": "A7"})
        olga.call("pay", {})
        olga.call("pay", money(5))
        server.client("agent").call("transfer", money(700))
        held = olga.call("donate", {"account": "A7", "amount": 1})
        (tmp_path / "schemathesis.toml").write_text(
            f'[dictionaries.ids]\nvalues = ["{held["callId"]}", "{held["approval"]["id"]}", "http"]\n'
            '[parameters]\n"path.id" = { dictionary = "ids", probability = 0.5 }\n"query.waitMs" = 0\n'
        )
        options = {
            "--url": server.url,
            "--header": f"Authorization: Bearer {key_of('olga')}",
            "--checks": ",".join(CHECKS),
            "--phases": "coverage,fuzzing",
            "--max-examples": "10",
            "--seed": "1",
            "--generation-database": "none",
            "--max-redirects": "0",
            "--request-timeout": "60",
            "--suppress-health-check": "all",
            # That stream never ends.
            "--exclude-operation-id": "streamChanges",
        }
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/api/openapi.json"]
        command += [f"{name}={value}" for name, value in options.items()]
        run = subprocess.run([*command, "--no-shrink"], cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, run.stdout + run.stderr
