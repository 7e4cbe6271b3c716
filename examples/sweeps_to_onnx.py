"""From a MAT file of labelled sweeps to an ONNX file that takes raw sweeps.

    python examples/sweeps_to_onnx.py sweeps.mat --frequencies freq_hz --out runs/sweeps

The file holds complex samples in one to four polarisations, their frequencies, and a label for
each sweep: see docs/guides/sweeps.md.
"""

import argparse
import logging
from pathlib import Path

import keras_radar

parser = argparse.ArgumentParser(description="Train on your radar's sweeps, and export the model.")
parser.add_argument("labelled", help="the file of sweeps and labels")
parser.add_argument("new", nargs="*", help="files or folders of sweeps to label")
parser.add_argument("--frequencies", required=True, help="their variable, or such as 9e9:10e9")
parser.add_argument("--window", default="hamming")
parser.add_argument("--out", type=Path, default=Path("runs/sweeps"))
parser.add_argument("--model", default="hrrpnet", help="any model for profiles, such as itavit")
parser.add_argument("--epochs", type=int, help="replaces the recipe's length")
args = parser.parse_args()

logging.basicConfig(format="%(message)s")
logging.getLogger("keras_radar").setLevel(logging.INFO)

data = keras_radar.datasets.load(
    "custom", source=args.labelled, frequencies=args.frequencies, window=args.window
)

# The model aligns each profile by itself, so targets may drift in range.
run = keras_radar.train(args.model, data, recipe="quick", epochs=args.epochs, out=args.out / "run")
print(f"Accuracy: {run.accuracy:.2%} of {run.metrics['count']} test sweeps. See {run.report}")

# It knows its frequencies and window, so new files need no options, even in another band.
for answer in keras_radar.predict(run, args.new) if args.new else ():
    print(f"{answer['source']}: {answer['label']} ({answer['probability']:.0%})")

path = args.out / "model.onnx"
exported = keras_radar.export(run, path, format="onnx", sweeps=True, overwrite=True)
print(f"{exported['path']} takes {exported['input']['values']}")
