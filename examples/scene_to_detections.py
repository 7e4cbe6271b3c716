"""From a SAR scene to a table, a map layer and a picture of its targets.

    python examples/scene_to_detections.py scene.tif --out runs/scene

Without a scene, it makes one of simulated vehicles in speckle, and trains a small model for them.
"""

import argparse
import logging
from pathlib import Path

import numpy as np

import keras_radar

parser = argparse.ArgumentParser(description="Find and label the targets in a SAR scene.")
parser.add_argument("scene", nargs="?", help="a TIFF, GeoTIFF, SICD, .npy or MAT file")
parser.add_argument("--model", help="a preset, .keras file or run folder; default: sarnet_mstar")
parser.add_argument("--radar-side", help="bottom, top, left or right, if the file doesn't say")
parser.add_argument("--out", type=Path, default=Path("runs/scene"))
args = parser.parse_args()

logging.basicConfig(format="%(message)s")
logging.getLogger("keras_radar").setLevel(logging.INFO)

model, scene = args.model or "sarnet_mstar", args.scene
if scene is None:
    data = keras_radar.datasets.load("sim_sar")
    model = args.model or keras_radar.train("sarnet", data, recipe="quick", out=args.out / "run")
    # Twelve test chips, side by side, stand in for a scene.
    chosen = np.random.default_rng(0).choice(len(data.test), (3, 4), replace=False)
    scene = np.block([[data.test.x[index, ..., 0] for index in row] for row in chosen])
    print("The simulated scene holds", *(data.class_names[y] for y in data.test.y[chosen.ravel()]))

folder = args.out / "detections"
targets = keras_radar.detect(model, scene, out=folder, radar_side=args.radar_side, overwrite=True)
for target in targets:
    print(
        "Row {row}, column {column}: {label} ({best_guess} at {probability:.2f})".format(**target)
    )
print(f"See {folder}")
