import json
import time

from .loopback import Loopback

DATABASE_PASSWORD = "s3cr3t-Pa55w0rd"


class Bank(Loopback):
    """The back end. It knows no idempotency key: each request that reaches it takes effect."""

    def __init__(self):
        self.reset()
        super().__init__()

    def reset(self):
        self.payments = []
        self.limit = 0
        # It runs after a payment has taken effect. If it gives False, the reply never comes.
        self.after_payment = lambda: True

    def answer(self, request, body):
        amount = json.loads(body).get("amount")
        if request.path in ("/pay", "/refund"):
            self.payments.append(amount if request.path == "/pay" else -amount)
            text = f"Paid, reference PAY-{len(self.payments)}."
            if not self.after_payment():
                self.closed.wait()
                return None
        elif request.path == "/raise-limit":
            # It reads, works and writes, so that one of two overlapping changes is lost.
            before = self.limit
            time.sleep(0.3)
            self.limit = before + amount
            text = f"The limit is {self.limit}."
        elif request.path == "/statement":
            text = "2026-01-01 coffee 4\n" * 250_000
        else:
            return 500, {}, f"No connection to postgres://bank:{DATABASE_PASSWORD}@db.internal/accounts".encode()
        return 200, {}, text.encode()
