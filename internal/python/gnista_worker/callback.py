"""Runs a program's foreachBatch functions in its own process, where they share its variables as under spark-submit.

The server is given a stand-in, which its worker calls. That passes each batch's name back over loopback, once it has shown a key.
"""

import contextlib
import functools
import os
import threading
import time
from collections.abc import Callable
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener, answer_challenge, deliver_challenge
from typing import Any

from .channel import Refusal
from .serve import describe

BatchFunction = Callable[[Any, int], None]


def call_back(address: Any, key: bytes, number: int, batch: Any, batch_id: int) -> None:
    """The stand-in."""
    try:
        with Client(address) as program:
            answer_challenge(program, key)
            program.send((number, batch._plan._relation_id, batch_id))
            failure = program.recv()
    except (EOFError, ConnectionError):
        threading.Event().wait()  # the program has ended, so the query is about to be stopped, which is no failure
        raise
    if failure:
        raise Refusal("PYTHON_EXCEPTION", failure)


class Callbacks:
    def __init__(self) -> None:
        self.key = os.urandom(32)
        self.functions: list[tuple[Any, BatchFunction]] = []
        self.lock = threading.Lock()
        self.listener: Listener | None = None

    def stand_in(self, session: Any, function: BatchFunction) -> BatchFunction:
        with self.lock:
            if self.listener is None:
                self.listener = Listener(("127.0.0.1", 0), backlog=128)
                threading.Thread(target=self.accept, args=(self.listener,), name="gnista-callbacks", daemon=True).start()
            self.functions.append((session, function))
            return functools.partial(call_back, self.listener.address, self.key, len(self.functions) - 1)

    def accept(self, listener: Listener) -> None:
        while True:
            try:
                threading.Thread(target=self.answer, args=(listener.accept(),), name="gnista-batch", daemon=True).start()
            except OSError:  # out of files, most likely; the worker waits in the backlog
                time.sleep(1)

    def answer(self, worker: Connection) -> None:
        with worker, contextlib.suppress(AuthenticationError, EOFError, OSError):  # the worker is gone once its query has stopped
            deliver_challenge(worker, self.key)
            worker.send(self.run(*worker.recv()))

    def run(self, number: int, relation: str, batch_id: int) -> str:
        """Returns the traceback if the function fails."""
        session, function = self.functions[number]
        try:
            session._set_default_and_active_session(session)
            batch = session._create_remote_dataframe(relation)
            batch._plan._spark_session = None  # the server frees the batch unasked
            function(batch, batch_id)
        except BaseException as error:
            return describe(error)
        return ""
