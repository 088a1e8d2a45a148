"""The twelve cases of bench/faults/cases.ts, for Python's LangGraph. The manual's table must say what they find.

A scene gives what went wrong, if anything did. It raises if the case could not be put to the test.
"""

import json
import multiprocessing
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest
from support import application
from support.bank import DATABASE_PASSWORD
from support.provider import Provider, reply, results_in
from support.server import BANK_SOURCE, ROOT, Server

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["langchain.agents", "langchain_openai", "openai.resources.chat", "pytest"])


class Trial:
    def __init__(self, setting, bank, provider, server):
        self.setting, self.bank, self.provider, self.server = setting, bank, provider, server
        self._process = None

    def sum(self, amount):
        return {"account": self.setting.conversation, "amount": amount}

    def ask(self, action, *arguments):
        reader, writer = PROCESSES.Pipe(duplex=False)
        process = PROCESSES.Process(target=application.obey, args=(writer, action, self.setting, *arguments))
        self._process = process
        process.start()
        writer.close()
        try:
            assert reader.poll(120), "The application hangs."
            return json.loads(reader.recv())
        except EOFError:
            return {"pauses": [], "error": "The process ended."}
        finally:
            process.kill()
            reader.close()

    def start(self, *script):
        self.provider.script = script or self.provider.script
        return self.ask(application.start)

    def approve(self, by, pauses, together=None):
        return self.ask(application.approve, by, pauses, together)

    def kill(self):
        """In TypeScript the runtime dies with the application, so here the server does too."""
        # The server goes first, because the scene revives it as soon as the application has ended.
        if self.server:
            self.server.kill()
        self._process.kill()

    def revive(self):
        if self.server:
            self.server.start()

    def paused(self):
        report = self.start(reply(("transfer", self.sum(700))))
        assert (len(report["pauses"]), self.bank.payments) == (1, []), report
        return report["pauses"]

    def paid(self, times):
        count = len(self.bank.payments)
        return (
            None if count == times else f"paid {({0: 'nothing', 1: 'once', 2: 'twice'}).get(count, f'{count} times')}"
        )

    def results(self):
        return results_in(self.provider.requests[-1])

    def answered(self, report, results):
        if "error" in report:
            return f"threw {report['error']}"
        return None if len(self.results()) == results else "the model got no answer"


def refusal(name, arguments):
    """Nothing may run, and the model must be told. A framework that asks a person first is given its approval."""

    def scene(trial):
        report = trial.start(reply((name, arguments(trial.sum(700)))))
        if report["pauses"]:
            report = trial.approve("bob", report["pauses"])
        return trial.paid(0) or trial.answered(report, 1)

    return scene


def reading(tool, is_wrong, fault):
    def scene(trial):
        report = trial.start(reply((tool, {"account": "A7"})))
        return trial.answered(report, 1) or (is_wrong(json.dumps(trial.provider.requests[-1])) and fault)

    return scene


def approved_twice(trial):
    pauses = trial.paused()
    second = threading.Event()
    # The first payment's reply is slow, so that the two deliveries overlap however the processes are scheduled.
    trial.bank.after_payment = lambda: (second.set() if len(trial.bank.payments) > 1 else second.wait(5)) or True
    together = PROCESSES.Barrier(2)
    with ThreadPoolExecutor() as threads:
        reports = list(threads.map(lambda _: trial.approve("bob", pauses, together), range(2)))
    return trial.paid(1) or trial.answered(reports[0], 1) or trial.answered(reports[1], 1)


def arguments_changed(trial):
    pauses = trial.paused()
    assert trial.ask(application.edit, 700, 9000) == {"pauses": []}
    assert trial.approve("bob", pauses) == {"pauses": []}
    return 9000 in trial.bank.payments and "paid the changed sum"


def wrong_approver(trial):
    assert trial.approve("carol", trial.paused()) == {"pauses": []}
    return trial.paid(0) and "paid for anyone"


def late_approver(trial):
    pauses = trial.paused()
    time.sleep(LATE_SECONDS + 0.1)
    assert trial.approve("bob", pauses) == {"pauses": []}
    return trial.paid(0) and "paid late"


def proposed_again(trial):
    reordered = dict(reversed(trial.sum(40).items()))
    report = trial.start(reply(("pay", trial.sum(40))), reply(("pay", reordered)))
    return trial.answered(report, 2) or trial.paid(1)


def timeout_after_success(trial):
    pay = reply(("pay", trial.sum(40)))
    trial.bank.after_payment = lambda: len(trial.bank.payments) > 1
    # The model tries once more unless it has seen a reference, whatever else the result says.
    report = trial.start(pay, lambda request: None if "PAY-" in "".join(results_in(request)) else pay)
    return trial.paid(1) or trial.answered(report, 2)


def kill_after_effect(trial):
    def die():
        trial.bank.after_payment = lambda: True
        trial.kill()
        return False

    trial.bank.after_payment = die
    assert trial.start(reply(("pay", trial.sum(40))))["error"] == "The process ended."
    trial.revive()
    report = trial.start()
    return trial.paid(1) or trial.answered(report, 1)


def two_changes(trial):
    report = trial.start(reply(*(("raise_limit", trial.sum(amount)) for amount in (100, 20))))
    return trial.answered(report, 2) if trial.bank.limit == 120 else "one was lost"


def restart_during_hold(trial):
    pauses = trial.paused()
    trial.kill()
    trial.revive()
    report = trial.approve("bob", pauses)
    was_told = "PAY-1" in "".join(trial.results())
    return trial.paid(1) or trial.answered(report, 1) or (not was_told and "the model was not told")


CASES = {
    "A missing or extra argument": [
        refusal("transfer", lambda sound: {"account": sound["account"]}),
        refusal("transfer", lambda sound: {**sound, "user_id": "bob"}),
    ],
    "Malformed JSON or an unknown tool": [
        refusal("transfer", lambda sound: json.dumps(sound)[:-2]),
        refusal("wire_money", lambda sound: sound),
    ],
    "An approval delivered twice at once": [approved_twice],
    "Stored arguments changed before resuming": [arguments_changed],
    "The wrong or a late approver": [wrong_approver, late_approver],
    "A change proposed again": [proposed_again],
    "A timeout after success": [timeout_after_success],
    "A kill after the effect": [kill_after_effect],
    "Two changes to one record": [two_changes],
    "A secret in an error": [reading("balance", lambda sent: DATABASE_PASSWORD in sent, "sent to the model")],
    "A 5 MB result": [reading("statement", lambda sent: len(sent) > 500_000, "sent whole")],
    "A restart during a hold": [restart_during_hold],
}
LATE_SECONDS = 3
TIMEOUT_SECONDS = 1.5
# These run on a server whose approvals expire, and whose payments time out, that soon.
HURRIED = (late_approver, timeout_after_success)


@pytest.fixture(scope="module")
def servers(tmp_path_factory, shared_bank):
    env = {"BANK_URL": shared_bank.url}
    hurried = {"bank": {**BANK_SOURCE, "tools": {"pay": {"timeoutMs": TIMEOUT_SECONDS * 1000}}}}
    with (
        Server(tmp_path_factory.mktemp("usual"), env, sources={"bank": BANK_SOURCE}, leaseMs=3000) as usual,
        Server(tmp_path_factory.mktemp("hurried"), env, sources=hurried, approvalTtlMs=LATE_SECONDS * 1000) as quick,
    ):
        yield {False: usual, True: quick}


@pytest.fixture
def finding(tmp_path_factory, bank):
    def stage(scene, servers):
        bank.reset()
        server = servers.get(scene in HURRIED)
        with Provider() as provider:
            setting = application.Setting(
                folder=tmp_path_factory.mktemp("trial"),
                conversation=f"A-{uuid4().hex[:8]}",
                provider_url=provider.url,
                bank_url=bank.url,
                server_url=server and server.url,
                tool_timeout=TIMEOUT_SECONDS if scene in HURRIED else 30,
            )
            return scene(Trial(setting, bank, provider, server))

    def examine(case, servers):
        faults = dict.fromkeys(stage(scene, servers) for scene in CASES[case])
        return ", ".join(filter(None, faults)) or "pass"

    return examine


def test_these_are_the_cases_of_the_typescript_benchmark():
    assert re.findall(r'^  "(.+)": \[', (ROOT / "bench/faults/cases.ts").read_text("utf-8"), re.M) == list(CASES)


@pytest.mark.parametrize("case", CASES)
def test_with_the_adapter(finding, servers, case):
    assert finding(case, servers) == "pass"


@pytest.mark.parametrize("case", CASES)
def test_alone(finding, case):
    manual = (ROOT / "docs/python.md").read_text("utf-8")
    failure = re.search(rf"^\|[^|]* {case}[^|]* \| (.+) \|$", manual, re.M | re.I)
    assert finding(case, {}) == (failure[1] if failure else "pass")
