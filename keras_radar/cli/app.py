"""Joins the commands, and turns faults in the user's input into one message."""

import importlib
import io
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from keras_radar import __version__
from keras_radar.cli.stopping import clean_stops, discard
from keras_radar.errors import KerasRadarError
from keras_radar.files import cannot_write

# Each is the function `command` in the file of that name.
COMMANDS = (
    "list",
    "inspect",
    "convert",
    "train",
    "compare",
    "evaluate",
    "predict",
    "detect",
    "explain",
    "audit",
    "export",
    "reproduce",
    "tune",
)

app = typer.Typer(
    help="Radar target recognition: range profiles and SAR chips.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _name in COMMANDS:
    app.command(_name)(importlib.import_module(f"keras_radar.cli.{_name}").command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"keras-radar {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


class _Messages(logging.Handler):
    """Looks standard error up at each message, since a progress bar stands in for it."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            print(record.getMessage(), file=sys.stderr)
        except OSError:  # A log that is closed or full must not cost hours of training.
            discard(sys.stderr.fileno())


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs the command line, and exits."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    log = logging.getLogger("keras_radar")
    log.handlers, log.propagate = [_Messages()], False
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with clean_stops(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: log.warning("Warning: %s", message)
            try:
                app(arguments, prog_name="keras-radar")
            finally:
                _flush_results()
    except BrokenPipeError:
        sys.exit(1)  # As Typer does, if the reader leaves while the command is at work.
    except KerasRadarError as error:
        log.error("Error: %s", error)
        sys.exit(2)
    except OSError as error:
        place = error.filename or "Reading or writing failed"
        log.error("Error: %s: %s.", place, error.strerror or error)
        sys.exit(2)
    except MemoryError:
        log.error("Error: Memory ran out. Give less data or smaller sizes.")
        sys.exit(2)


def _flush_results() -> None:
    try:
        sys.stdout.flush()
    except OSError as error:
        discard(sys.stdout.fileno())  # Or else Python tries again as it exits.
        if isinstance(error, BrokenPipeError):
            raise
        raise cannot_write("the standard output", error) from error
