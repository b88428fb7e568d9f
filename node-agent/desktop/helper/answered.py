"""The last answers to requests that had an Idempotency-Key, so that a repeat clicks nothing a second time."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from fault import Fault

Answer = dict[str, Any]

MAX_REMEMBERED = 16


class Answered:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._answers: dict[str, tuple[str, Future[Answer]]] = {}

    def once(self, request_id: str, fingerprint: str, work: Callable[[], Answer]) -> Answer:
        """A request with no key has no fingerprint."""
        if not fingerprint:
            return work()
        own = Future[Answer]()
        with self._lock:
            first_fingerprint, answer = self._answers.setdefault(request_id, (fingerprint, own))
            if len(self._answers) > MAX_REMEMBERED:
                del self._answers[next(iter(self._answers))]
        if first_fingerprint != fingerprint:
            raise Fault(
                "idempotency_mismatch", "This Idempotency-Key was used for another request. Use a new key for each."
            )
        if answer is own:
            try:
                own.set_result(work())
            except ConnectionAbortedError:
                own.set_exception(Fault("interrupted", "These actions were cut short. Take a screenshot to see where."))
            except Exception as error:
                own.set_exception(error)
        return answer.result()
