"""A plain Keras model of your own against the zoo, with intervals and paired tests.

python examples/compare_own_model.py --against itavit hrrpnet svm
python examples/compare_own_model.py --dataset mstar_hrrp --source ~/MSTAR
"""

import argparse
import logging

import keras

import keras_radar


def my_network(input_shape: tuple[int, ...], num_classes: int) -> keras.Model:
    """Builds two convolutions on a range profile's normalised amplitudes."""
    return keras.Sequential(
        [
            keras.Input(input_shape),
            keras_radar.layers.PolarimetricFeatures(knee=0.1),
            keras.layers.Conv1D(32, 7, strides=2, activation="relu"),
            keras.layers.Conv1D(32, 5, strides=2, activation="relu"),
            keras.layers.Flatten(),
            keras.layers.Dense(num_classes, activation="softmax"),
        ]
    )


parser = argparse.ArgumentParser(description="Compare a Keras model with the zoo's.")
parser.add_argument("--dataset", default="sim_hrrp", help="any dataset of profiles")
parser.add_argument("--source", help="its file or folder, if it needs one")
parser.add_argument("--against", nargs="+", default=["itavit", "hrrpnet", "svm"])
parser.add_argument("--out", default="runs/comparison")
parser.add_argument("--epochs", type=int, help="replaces the recipe's length")
args = parser.parse_args()

logging.basicConfig(format="%(message)s")
logging.getLogger("keras_radar").setLevel(logging.INFO)

done = keras_radar.compare(
    [my_network, *args.against], args.dataset, source=args.source, epochs=args.epochs, out=args.out
)
for row in done.rows:
    print(f"{row['model']:<12}{row['accuracy']:.2%} ({row['low']:.1%} to {row['high']:.1%})")
print(f"See {done.page}, and results.tex beside it.")
