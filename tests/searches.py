"""A tiny search, and a script that runs it in processes which are killed or work together.

`python -m tests.searches FOLDER` imports Keras once and forks, which saves most of the time.
"""

import json
import logging
import multiprocessing
import os
import signal
import socket
import sys
from pathlib import Path

TINY = {"ppl_dim": 0, "hidden_dim": 8, "mlp_dim": 8, "num_layers": 1, "patch_size": 24}
GRID = {"patch_size": [24, 36], "learning_rate": [0.001, 0.03]}

# Each is the start of the event after which one process is killed.
KILLS = [
    "Trials: epoch 1/2",  # In the first trial's training.
    "Trial 1 of",  # Between two trials that trained together.
    "Trial 2 of",  # Between groups.
    "Training: epoch 1/2",  # In the winner's training.
]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def search(out, data, kill_at=None, environment=()):
    """Runs the search, and adds each finished epoch and trial to the file `out`.log."""
    import keras_radar
    from keras_radar.training import trainer

    def note(event):
        with out.with_suffix(".log").open("a") as file:
            print(event, file=file)
        if kill_at and event.startswith(kill_at):
            os.kill(os.getpid(), signal.SIGKILL)

    class Trials(logging.Handler):
        def emit(self, record):
            if record.getMessage().startswith("Trial "):
                note(record.getMessage())

    logging.getLogger("keras_radar").addHandler(Trials())
    logging.getLogger("keras_radar").setLevel(logging.INFO)
    os.environ.update(environment)
    trainer.CHECKPOINT_SECONDS = 0
    keras_radar.tune(
        "itavit",
        data,
        out=out,
        grid=GRID,
        epochs=2,
        wait_seconds=120,
        progress=lambda task, done, text: note(f"{task}: {text}"),
        validation_fraction=0,
        **{name: value for name, value in TINY.items() if name not in GRID},
    )


def main(folder):
    import keras_radar.workflows.tuning

    data = keras_radar.datasets.load("sim_hrrp", azimuth_step_deg=20)
    context, codes = multiprocessing.get_context("fork"), {}

    def run(name, *jobs):
        processes = [
            context.Process(target=search, args=(folder / name, data), kwargs=job, daemon=True)
            for job in jobs
        ]
        for process in processes:
            process.start()
        for process in processes:
            process.join(240)
            codes.setdefault(name, []).append(process.exitcode)

    run("undisturbed", {})
    for event in [*KILLS, None]:
        run("killed", {"kill_at": event})
    shared = {"KERASTUNER_ORACLE_PORT": str(free_port())}
    names = ("chief", "one", "two")
    run("cluster", *({"environment": shared | {"KERASTUNER_TUNER_ID": name}} for name in names))
    print(json.dumps(codes))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
