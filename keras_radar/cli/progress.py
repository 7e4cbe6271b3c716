"""Progress, which goes to standard error."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from keras_radar.training.progress import logged_progress


@contextlib.contextmanager
def progress_display() -> Iterator[Callable[[str, float, str], None]]:
    """Yields a workflow's `progress`: bars on a terminal, else a line at each tenth of a task."""
    if not sys.stderr.isatty():
        yield logged_progress()
        return

    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        progress.TextColumn("{task.fields[note]}", markup=False),
        console=Console(stderr=True),
        redirect_stdout=False,
        speed_estimate_period=600,
    )
    tasks: dict[str, progress.TaskID] = {}

    def draw(task: str, done: float, note: str) -> None:
        if task not in tasks:
            tasks[task] = bars.add_task(task, total=1000, completed=int(1000 * done), note=note)
        bars.update(tasks[task], completed=1000 * done, note=note)

    with bars:
        yield draw
