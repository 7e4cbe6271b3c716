"""The baselines of `features.toml`: what one would write with NumPy, SciPy, Pillow and Keras.

They know their input's layout, and check nothing. Each imports what it needs, as a script would.
Profiles `s` are complex, `(n, cells, 3)`. Networks come from the zoo, as plain Keras models.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import keras_radar
from benchmarks import inputs

_BATCH_SIZE = 128


def read_mstar(path: Path) -> tuple[dict[str, str], np.ndarray]:
    """Returns a native chip's header and complex pixels."""
    text, _, body = path.read_bytes().partition(b"[EndofPhoenixHeader]\n")
    header = dict(line.split("=", 1) for line in text.decode().splitlines() if "=" in line)
    magnitude, phase = np.frombuffer(body, ">f4").reshape(2, int(header["NumberOfRows"]), -1)
    return header, magnitude * np.exp(1j * phase)


def read_images(files: Sequence[str | Path]) -> np.ndarray:
    """Returns the central 128 x 128 pixels of each image, at most."""
    from PIL import Image

    chips = []
    for file in files:
        with Image.open(file) as image:
            top, left = (max(side - 128, 0) // 2 for side in (image.height, image.width))
            chips.append(np.asarray(image.convert("L"))[top : top + 128, left : left + 128])
    return np.array(chips, np.float32)[..., None]


def class_folders(root: str) -> list[tuple[np.ndarray, np.ndarray]]:
    """Returns the chips and labels of each split."""
    splits = (sorted(Path(root, side).glob("*/*")) for side in ("train", "test"))
    return [
        (read_images(files), np.unique([f.parent.name for f in files], return_inverse=True)[1])
        for files in splits
    ]


def _split(x: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    train, test = np.split(np.random.default_rng(0).permutation(len(x)), [len(x) * 4 // 5])
    return [x[train], y[train], x[test], y[test]]


def read_mat(path: str) -> list[np.ndarray]:
    """Returns pairs and labels, split at random."""
    from scipy.io import loadmat

    variables = loadmat(path)
    s = variables["hrrp"].transpose(2, 0, 1)
    return _split(np.stack([s.real, s.imag], axis=-1), variables["labels"].ravel())


def read_csv(path: str) -> list[np.ndarray]:
    """Returns amplitudes and labels, split at random."""
    rows = np.loadtxt(path, np.float32, delimiter=",")
    return _split(rows[:, :-1], rows[:, -1].astype(int))


def read_hdf5(path: str) -> list[np.ndarray]:
    """Returns complex profiles and labels, split by their recordings."""
    import h5py

    with h5py.File(path) as file:
        s, y, is_test = file["hrrp"][:], file["label"][:], file["recording"][:] // 5 % 5 == 0
    return [s[~is_test], y[~is_test], s[is_test], y[is_test]]


def read_tiffs(root: str) -> list[np.ndarray]:
    """Returns chips and the labels in their names, split at random."""
    import tifffile

    files = sorted(Path(root).iterdir())
    labels = np.unique([file.name.partition("_")[0] for file in files], return_inverse=True)[1]
    return _split(np.array([tifffile.imread(file) for file in files]), labels)


def compress(path: str) -> np.ndarray:
    """Returns the range profiles of a file's sweeps, as pairs."""
    s = np.fft.fftshift(np.fft.ifft(np.load(path)["sweeps"], axis=1), axes=1)
    return np.stack([s.real, s.imag], axis=-1)


def read_sweeps(path: str) -> list[np.ndarray]:
    """Returns range profiles and labels, split at random."""
    return _split(compress(path), np.load(path)["label"])


def resample(chips: np.ndarray, factor: float) -> np.ndarray:
    """Enlarges chips by Pillow's Lanczos filter."""
    from PIL import Image

    size = round(chips.shape[2] * factor), round(chips.shape[1] * factor)
    each = (Image.fromarray(chip[..., 0]).resize(size, Image.Resampling.LANCZOS) for chip in chips)
    return np.array([np.asarray(image) for image in each])[..., None]


def write_records(root: str) -> None:
    """Writes the chips' range profiles and labels as TFRecord files."""
    import tensorflow as tf

    for side, (chips, labels) in enumerate(class_folders(root)):
        with tf.io.TFRecordWriter(f"{side}.tfrecord") as writer:
            for chip, label in zip(chips, labels, strict=True):
                example = tf.train.Example()
                profile = np.linalg.norm(chip[:, 3:67], axis=1)
                example.features.feature["profile"].bytes_list.value.append(profile.tobytes())
                example.features.feature["label"].int64_list.value.append(label)
                writer.write(example.SerializeToString())


def read_records(root: str) -> list[Any]:
    """Returns the profiles and labels of a TFDS build, with `tf.data` alone."""
    import tensorflow as tf

    def parse(records: Any) -> Any:
        kinds = {"profile": tf.string, "label": tf.int64}
        found = tf.io.parse_example(
            records, {name: tf.io.FixedLenFeature((), kind) for name, kind in kinds.items()}
        )
        return tf.io.decode_raw(found["profile"], tf.float32), found["label"]

    files = [os.fspath(file) for file in Path(root).rglob("*.tfrecord-*")]
    return list(tf.data.TFRecordDataset(files).batch(1024).map(parse).as_numpy_iterator())


def _echoes(
    target: Any, azimuth_deg: np.ndarray, elevation_deg: float, faintest_m: float = 0
) -> Iterator[Any]:
    """Yields each look's audible echoes, from our own geometry."""
    from keras_radar.simulation.echoes import look_angles, trace

    for part in batches(azimuth_deg):
        echoes = trace(target, *look_angles(part, elevation_deg), 9.6e9, 6.0)
        for look, amplitude in enumerate(echoes.amplitude_m):
            heard = np.abs(amplitude).max(axis=0) > faintest_m
            toward, across = echoes.toward_m[look, heard], echoes.across_m[look, heard]
            yield amplitude[:, heard], toward, across, echoes.exponent[heard]


def _ramps(wavenumbers: np.ndarray, distances_m: np.ndarray) -> np.ndarray:
    return np.exp(-1j * np.outer(distances_m, wavenumbers.astype(np.float32)))


def simulate_profiles(target: Any, azimuth_deg: np.ndarray, elevation_deg: float) -> np.ndarray:
    """Sums every echo at every frequency, and compresses."""
    frequencies = keras_radar.simulation.Radar().frequencies_hz
    wavenumbers = 4 * np.pi * frequencies / keras_radar.signal.SPEED_OF_LIGHT
    log_ratio = np.log(-1j * frequencies / frequencies.mean()).astype(np.complex64)
    samples = []
    for amplitude, toward, _, exponent in _echoes(target, azimuth_deg, elevation_deg):
        powers, which = np.unique(exponent, return_inverse=True)
        response = np.exp(np.outer(powers, log_ratio))[which]
        samples.append(amplitude @ (response * _ramps(wavenumbers, toward)))
    return np.fft.fftshift(np.fft.ifft(samples), axes=-1).swapaxes(1, 2)


def simulate_chips(
    target: Any, azimuth_deg: np.ndarray, depression_deg: float, size: int
) -> np.ndarray:
    """Forms chips from the echoes and an even ground, with no shadow and no texture."""
    from scipy.signal.windows import taylor

    rng, window = np.random.default_rng(0), np.outer(taylor(size), taylor(size))
    wavenumbers = np.fft.fftshift(np.fft.fftfreq(size, 0.2)) * 2 * np.pi
    chips = np.empty((len(azimuth_deg), size, size), np.complex64)
    for look, (amplitude, toward, across, _) in enumerate(
        _echoes(target, azimuth_deg, depression_deg, 1e-3)
    ):
        history = (amplitude[0] * _ramps(402 + wavenumbers, toward).T) @ _ramps(wavenumbers, across)
        ground = rng.normal(size=(size, size)) + 1j * rng.normal(size=(size, size))
        chips[look] = np.fft.fftshift(np.fft.ifft2((history + ground) * window))
    return chips


def add_noise(s: np.ndarray, snr_db: float) -> np.ndarray:
    """Adds Gaussian noise to each profile, by its mean span."""
    power = (np.abs(s) ** 2 @ np.array([0.25, 0.5, 0.25], np.float32)).mean(axis=1)
    noise = np.random.default_rng(0).standard_normal((*s.shape, 2), np.float32).view(np.complex64)
    return s + np.sqrt(power / 2 / 10 ** (snr_db / 10))[:, None, None] * noise[..., 0]


def chip_to_looks(chips: np.ndarray) -> np.ndarray:
    """Undoes the weighting and the transform across range."""
    along, across = (keras_radar.signal.chip_window(size) for size in chips.shape[1:])
    spectrum = np.fft.fftshift(np.fft.fft2(np.fft.ifftshift(chips, axes=2)), axes=(1, 2))
    weights = np.outer(np.where(along > 0, along, np.inf), across[across > 0])
    spectrum = spectrum[..., across > 0] / weights
    return np.fft.ifft(np.fft.ifftshift(spectrum, axes=1), axis=1).swapaxes(1, 2)


def _pauli_vector(s: np.ndarray) -> np.ndarray:
    hh, hv, vv = np.moveaxis(s, -1, 0)
    return np.stack([hh + vv, hh - vv, 2 * hv], axis=-1) * 0.5**0.5


def _averaged(values: np.ndarray) -> np.ndarray:
    total = values.copy()
    total[:, 1:] += values[:, :-1]
    total[:, :-1] += values[:, 1:]
    return total / 3


def pauli(s: np.ndarray) -> np.ndarray:
    """Returns the moduli of the Pauli vector."""
    return np.abs(_pauli_vector(s))


def krogager(s: np.ndarray) -> np.ndarray:
    """Returns the sphere, diplane and helix amplitudes."""
    hh, hv, vv = np.moveaxis(s, -1, 0)
    right, left = np.abs(1j * hv + 0.5 * (hh - vv)), np.abs(1j * hv - 0.5 * (hh - vv))
    return np.stack([0.5 * np.abs(hh + vv), np.minimum(right, left), np.abs(right - left)], -1)


def cloude_pottier(s: np.ndarray) -> np.ndarray:
    """Returns entropy, anisotropy and alpha, by `eigh`."""
    k = _pauli_vector(s)
    values, vectors = np.linalg.eigh(_averaged(k[..., :, None] * k[..., None, :].conj()))
    p = np.maximum(values / values.sum(axis=-1, keepdims=True), 1e-30)
    alpha = (p * np.degrees(np.arccos(np.minimum(np.abs(vectors[..., 0, :]), 1)))).sum(axis=-1)
    anisotropy = (p[..., 1] - p[..., 0]) / (p[..., 1] + p[..., 0])
    return np.stack([-(p * np.log(p)).sum(axis=-1) / 1.0986123, anisotropy, alpha], axis=-1)


def freeman_durden(s: np.ndarray) -> np.ndarray:
    """Returns the surface, double-bounce and volume powers."""
    hh, hv, vv = np.moveaxis(_averaged(np.abs(s) ** 2), -1, 0)
    span, cross = hh + 2 * hv + vv, _averaged(s[..., 0] * s[..., 2].conj()) - hv
    hh, vv = hh - 3 * hv, vv - 3 * hv
    rest = np.where(np.minimum(hh, vv) > 0, hh + vv, 0)
    weaker = 2 * np.maximum(hh * vv - np.abs(cross) ** 2, 0) / (hh + vv + 2 * np.abs(cross.real))
    weaker = np.where(rest > 0, weaker, 0)
    surface = np.where(cross.real >= 0, rest - weaker, weaker)
    return np.stack([surface, rest - surface, span - rest], axis=-1)


def batches(x: np.ndarray) -> list[np.ndarray]:
    """Cuts an array into batches."""
    return np.split(x, range(_BATCH_SIZE, len(x), _BATCH_SIZE))


def load(path: str | Path, *, called: bool = False) -> Any:
    """Loads a model. Keras exports it as ONNX only once it has been `called`."""
    import keras

    import keras_radar.models  # noqa: F401 (It registers the layers.)

    model = keras.saving.load_model(path, compile=False)
    if called:
        model(np.ones((1, *model.input_shape[1:]), np.float32))
    return model


def preset(name: str) -> Path:
    """Returns a preset's file."""
    return Path(keras_radar.__file__).parent / f"models/weights/{name}.keras"


def run_onnx(path: str, x: np.ndarray) -> list[Any]:
    """Runs an ONNX file, a batch at a time."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    return [session.run(None, {session.get_inputs()[0].name: part}) for part in batches(x)]


def run_litert(path: str, x: np.ndarray) -> list[Any]:
    """As `run_onnx`, for LiteRT."""
    from ai_edge_litert.interpreter import Interpreter

    run = Interpreter(path, num_threads=1).get_signature_runner()
    (name,) = run.get_input_details()
    return [run(**{name: part}) for part in batches(x)]


def run_saved_model(path: str, x: np.ndarray) -> list[Any]:
    """As `run_onnx`, for a SavedModel."""
    import tensorflow as tf

    model = tf.saved_model.load(path)
    return [model.serve(part) for part in batches(x)]


def predict(model: str | Path, x: np.ndarray) -> np.ndarray:
    """Returns the probabilities."""
    return load(model).predict(x, _BATCH_SIZE, verbose=0)


def predict_files(files: Sequence[str | Path]) -> None:
    """Prints each image's class, by the preset `lvit_mstar`."""
    for file, scores in zip(files, predict(preset("lvit_mstar"), read_images(files)), strict=True):
        print(file, scores.argmax(), scores.max(), sep=",")


def predict_running(model: str, x: np.ndarray) -> None:
    """Prints the class of the mean logarithm of the probabilities so far, after each sample."""
    for total in np.log(predict(model, x) + 1e-30).cumsum(axis=0):
        print(total.argmax())


def _fit(x: np.ndarray, y: np.ndarray, learning_rate: float) -> Any:
    import keras

    model = inputs.itavit(**inputs.NARROW)
    optimizer = keras.optimizers.Adam(learning_rate)
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(x, y, _BATCH_SIZE, verbose=0)
    return model


def train(path: str, learning_rate: float = 5e-4) -> None:
    """Fits for an epoch, scores and saves."""
    data = np.load(path)
    model = _fit(data["x_train"], data["y_train"], learning_rate)
    model.evaluate(data["x_test"], data["y_test"], _BATCH_SIZE, verbose=0)
    model.save("out.keras")


def _module() -> Any:
    from benchmarks.own_torch import Network

    return Network((inputs.CELLS, 3, 2), inputs.CLASSES)


def predict_torch(x: np.ndarray, network: Any = None) -> np.ndarray:
    """Returns the probabilities of the module in `own_torch.py`, by default untrained."""
    import torch

    network = (network or _module()).eval()
    with torch.inference_mode():
        return torch.cat(
            [network(torch.from_numpy(part)).softmax(1) for part in batches(x)]
        ).numpy()


def train_torch(path: str) -> None:
    """As `train`, for that module in PyTorch alone."""
    import torch

    data, network = dict(np.load(path)), _module()
    x, y = torch.from_numpy(data["x_train"]), torch.from_numpy(data["y_train"])
    optimizer = torch.optim.AdamW(network.parameters())
    for batch in torch.randperm(len(x)).split(_BATCH_SIZE):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(network(x[batch]), y[batch]).backward()
        optimizer.step()
    print(np.mean(predict_torch(data["x_test"], network).argmax(axis=1) == data["y_test"]))
    torch.save(network.state_dict(), "out.pt")


def export_torch() -> None:
    """Writes that module as ONNX, by PyTorch's exporter."""
    import torch

    example = torch.from_numpy(inputs.profiles(2)[0])
    torch.onnx.export(_module().eval(), (example,), "out.onnx", dynamic_shapes=({0: "batch"},))


def compare(path: str, repeats: int) -> None:
    """Fits `own_keras.py`'s networks for an epoch a seed, and scores them, also in noise."""
    import keras
    from matplotlib.figure import Figure
    from scipy.stats import ttest_rel

    from benchmarks import own_keras

    data, axes, hits = dict(np.load(path)), (figure := Figure()).subplots(), []
    x, y, levels = data["x_test"], data["y_test"], range(0, 31, 5)
    s = x[:500].view(np.complex64)[..., 0]
    noisy = [add_noise(s, snr_db)[..., None].view(np.float32) for snr_db in levels]
    for build in (own_keras.linear, own_keras.hidden):
        for seed in range(repeats):
            keras.utils.set_random_seed(seed)
            model = build(x.shape[1:], inputs.CLASSES)
            model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
            model.fit(data["x_train"], data["y_train"], _BATCH_SIZE, verbose=0)
            model.save(f"{build.__name__}{seed}.keras")
            hits.append(model.predict(x, _BATCH_SIZE, verbose=0).argmax(axis=1) == y)
            answers = [model.predict_on_batch(one).argmax(axis=1) for one in noisy]
            axes.plot(levels, np.mean(answers == y[:500], axis=1))
    print(np.mean(hits, axis=1), ttest_rel(*np.reshape(hits, (2, repeats, -1)).mean(axis=1)))
    figure.savefig("out.png")


def tune(path: str) -> None:
    """Tries each learning rate on held-out samples, and trains again with the best."""
    data = np.load(path)
    x, y, *held_out = _split(data["x_train"], data["y_train"])

    def accuracy(rate: float) -> float:
        scores = _fit(x, y, rate).evaluate(*held_out, _BATCH_SIZE, verbose=0, return_dict=True)
        return scores["accuracy"]

    train(path, max(inputs.LEARNING_RATES, key=accuracy))


def evaluate(model: str, path: str) -> None:
    """Prints scikit-learn's report and confusion matrix."""
    from sklearn import metrics

    data = np.load(path)
    answers = data["y_test"], predict(model, data["x_test"]).argmax(axis=1)
    print(metrics.classification_report(*answers), metrics.confusion_matrix(*answers))


def explain(model: str, x: np.ndarray) -> None:
    """Saves a picture and the arrays of each sample's span and attention."""
    from matplotlib.figure import Figure

    outputs = load(model).probe("probabilities", "attention").predict(x, verbose=0)
    for index, (sample, attention) in enumerate(zip(x, outputs["attention"], strict=True)):
        figure = Figure(layout="constrained")
        above, below = figure.subplots(2)
        above.plot(np.square(sample).sum(axis=-1) @ [1, 2, 1])
        above.set_title(f"Answer: {outputs['probabilities'][index].argmax()}")
        below.stairs(attention, fill=True)
        figure.savefig(f"{index}.png")
        np.savez_compressed(f"{index}.npz", sample=sample, attention=attention)


def audit(model: str, path: str) -> None:
    """Does the audit's core: the score, copies, nearest neighbours, noise and a t-SNE picture."""
    from matplotlib.figure import Figure
    from sklearn.manifold import TSNE
    from sklearn.neighbors import KNeighborsClassifier

    data, network = dict(np.load(path)), load(model).probe("probabilities", "embedding")
    x, y = data["x_test"], data["y_test"]
    outputs = network.predict(x, _BATCH_SIZE, verbose=0)
    print(np.mean(outputs["probabilities"].argmax(axis=1) == y))
    print(len({one.tobytes() for one in data["x_train"]} & {one.tobytes() for one in x}))
    known, new = (np.linalg.norm(a, axis=-1).reshape(len(a), -1) for a in (data["x_train"], x))
    print(KNeighborsClassifier(1).fit(known, data["y_train"]).score(new[:5000], y[:5000]))
    for snr_db in range(-10, 31, 5):
        noisy = add_noise(x[:500].view(np.complex64)[..., 0], snr_db)[..., None].view(np.float32)
        print(np.mean(network.predict_on_batch(noisy)["probabilities"].argmax(axis=1) == y[:500]))
    points = TSNE(perplexity=min(30, len(x) / 4)).fit_transform(outputs["embedding"][:500])
    figure = Figure()
    figure.subplots().scatter(points[:, 0], points[:, 1], c=y[:500])
    figure.savefig("out.png")


def cfar(scene: np.ndarray) -> np.ndarray:
    """Returns the targets' centres, by a two-parameter CFAR with the windows that ours has."""
    from scipy import ndimage

    def ring(x: np.ndarray) -> np.ndarray:
        outer, guard = (ndimage.uniform_filter(x, side) * side**2 for side in (184, 88))
        return (outer - guard) / (184**2 - 88**2)

    local = ndimage.uniform_filter(scene, 8)
    level = ring(local)
    labels, _ = ndimage.label(local > level + 6 * np.sqrt(ring(local * local) - level * level))
    boxes = ndimage.find_objects(labels)
    return np.array([[(side.start + side.stop) // 2 for side in box] for box in boxes])


def detect(path: str) -> None:
    """Finds, classifies, lists and draws the targets of a scene."""
    from matplotlib.figure import Figure

    scene = np.load(path)
    centres = np.clip(cfar(scene), 40, np.array(scene.shape) - 40)
    chips = np.array([scene[r - 40 : r + 40, c - 40 : c + 40, None] for r, c in centres])
    model = keras_radar.models.from_preset("sarnet_mstar")
    labels = model.predict(chips, _BATCH_SIZE, verbose=0).argmax(axis=1)
    np.savetxt("detections.csv", np.c_[centres, labels], "%d", ",")
    figure, step = Figure(figsize=(14, 14)), len(scene) // 1500 + 1
    axes = figure.subplots()
    axes.imshow(np.log(scene[::step, ::step] + 0.01), cmap="gray")
    for (row, column), label in zip(centres / step, labels, strict=True):
        axes.text(column, row, (model.class_names or [])[label], color="yellow")
    figure.savefig("out.png")
