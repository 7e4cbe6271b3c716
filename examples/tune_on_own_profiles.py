"""From your own MAT file of labelled range profiles to a tuned model, and labels for new files.

    python examples/tune_on_own_profiles.py trial.mat new_recordings/ --out runs/mine

The file holds the profiles, real or complex, in rows or in columns, and a label for each. The
numbers of classes, cells and polarisations follow from it: see docs/datasets/custom.md.
"""

import argparse
import logging

import keras_radar

parser = argparse.ArgumentParser(description="Tune a model on your profiles, and label new ones.")
parser.add_argument("labelled", help="the file of profiles and labels")
parser.add_argument("new", nargs="+", help="files or folders of profiles to label")
parser.add_argument("--out", default="runs/own_profiles")
parser.add_argument("--model", default="hrrpnet", help="any network for profiles, such as itavit")
parser.add_argument("--epochs", type=int, help="replaces the recipe's length")
parser.add_argument("--variable", help="the profiles' variable, if several could be")
parser.add_argument("--groups", help="the variable that tells each profile's recording")
args = parser.parse_args()

logging.basicConfig(format="%(message)s")
logging.getLogger("keras_radar").setLevel(logging.INFO)

# Profiles of one recording are near copies: `groups` keeps each in one split.
data = keras_radar.datasets.load(
    "custom", source=args.labelled, variable=args.variable, groups=args.groups
)

# Trials are ranked on a part of the training split. Only the winner meets the test split.
grid = {"learning_rate": [1e-3, 4e-3], "shift": [1, 4]}
search = keras_radar.tune(args.model, data, grid=grid, epochs=args.epochs, out=args.out)
assert search is not None  # Only a worker of a search on several machines gets none.
run = search.run
print(f"Winner: {search.best['values']}")
print(f"Accuracy: {run.accuracy:.2%} of {run.metrics['count']} test profiles. See {run.report}")

for answer in keras_radar.predict(run, args.new, variable=args.variable):
    print(f"{answer['source']}: {answer['label']} ({answer['probability']:.0%})")
