"""Ties this process to the one that started it."""

import os
import shutil
import threading
from collections.abc import Callable

LIFELINE = 3


def watch(folder: str, end: Callable[[], None]) -> threading.Thread:
    """Once the parent is gone, however it went, remove the process's folder and call end."""

    def wait() -> None:
        os.read(LIFELINE, 1)
        shutil.rmtree(folder, ignore_errors=True)
        end()

    os.set_inheritable(LIFELINE, False)
    watcher = threading.Thread(target=wait, name="gnista-lifeline", daemon=True)
    watcher.start()
    return watcher
