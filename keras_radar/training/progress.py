"""Progress as lines of the log, for where no bar can be drawn."""

import logging
from collections.abc import Callable

log = logging.getLogger(__name__)


def logged_progress() -> Callable[[str, float, str], None]:
    """Returns a workflow's `progress` that logs a line at each tenth of a task."""
    tenths: dict[str, int] = {}

    def write(task: str, done: float, note: str) -> None:
        if tenths.get(task) != int(done * 10):
            tenths[task] = int(done * 10)
            log.info("%s: %.0f%%, %s", task, 100 * done, note)

    return write
