"""From a SAR scene to a table, a map layer and a picture of its targets.

    python examples/scene_to_detections.py scene.tif --radar-side left --out runs/scene

The default model knows MSTAR's ten vehicles. For other targets, give a run of `keras-radar train`.
"""

import argparse
import logging

import keras_radar

parser = argparse.ArgumentParser(description="Find and label the targets in a SAR scene.")
parser.add_argument("scene", help="a TIFF, GeoTIFF, SICD, .npy or MAT file")
parser.add_argument("--model", default="sarnet_mstar", help="a preset, .keras file or run folder")
parser.add_argument("--pixel-m", type=float, help="the pixels' spacing, if the file doesn't say")
parser.add_argument("--radar-side", help="bottom, top, left or right, if the file doesn't say")
parser.add_argument("--out", default="runs/scene")
args = parser.parse_args()

logging.basicConfig(format="%(message)s")
logging.getLogger("keras_radar").setLevel(logging.INFO)

targets = keras_radar.detect(
    args.model, args.scene, out=args.out, pixel_m=args.pixel_m, radar_side=args.radar_side
)

# Whatever is bright is found. The model says which of those are of its classes.
for target in targets:
    print("Row {row}, column {column}: {label} ({best_guess}, {probability:.2f})".format(**target))
print(f"The table and the picture are in {args.out}.")
