"""The experiments of Zhao et al., Privacy, Security and Trust, 2024. Figures are in per cent."""

import dataclasses

from keras_radar.experiments.declarations import Entry, Experiment, Setup, Table

_SECTION_3_3 = {
    "Accuracy": ("accuracy", 97.75),
    "Precision": ("precision", 97.49),
    "Recall": ("recall", 97.42),
    "F1": ("f1", 97.45),
}
# The paper's text gives no other class's accuracy.
_BY_CLASS = {"BRDM2": 100.0, "D7": 100.0}

_LVIT = Setup("lvit")
_OURS = {"LViT": _LVIT, "LViT, best recipe": Setup("lvit", recipe="best")}
_METHODS = {
    "CDSPP": Setup("cdspp"),
    "CNN-SVM": Setup("cnn_svm"),
    "MKSFF-CNN": Setup("mksff_cnn"),
    "Multi-view CNN": Setup("multiview_cnn"),
    "Restricted autoencoder": Setup("restricted_autoencoder"),
    "A-ConvNet": Setup("aconvnet"),
    **_OURS,
}
_ACCURACIES = {"A-ConvNet": 99.13, "LViT": 97.75}

_START = "The paper starts LViT from unpublished weights. Ours starts from random ones."


def _scores(title: str, condition: str) -> Table:
    entries = []
    for name, standard in _OURS.items():
        setup = dataclasses.replace(standard, condition=condition)
        entries += [
            Entry(name, column, {setup: 1}, figure if standard is _LVIT else None, metric)
            for column, (metric, figure) in _SECTION_3_3.items()
        ]
    return Table(f"Section 3.3: {title}", "Method", entries)


def _comparison() -> list[Table]:
    overall, by_class = [], []
    for name, setup in _METHODS.items():
        overall.append(Entry(name, "Accuracy", {setup: 1}, _ACCURACIES.get(name)))
        published = _BY_CLASS if setup is _LVIT else None
        by_class.append(Entry(name, "", {setup: 1}, published, "class_accuracy"))
    return [
        Table("Accuracy by method", "Method", overall),
        Table("Figure 5: accuracy by class", "Method", by_class),
    ]


EXPERIMENTS = {
    "lvit-mstar": Experiment(
        "Confusion at four stages of training; precision, recall and F1",
        "Figures 3, 4; section 3.3",
        "chips",
        [_scores("standard test set", "soc"), _scores("with the variants", "soc_variants")],
        ["stages", "confusion"],
        f"{_START} Its 97.75% is a whole number of chips out of 3,203, the test set with the "
        "variants, but not out of the standard 2,425, so it stands beside both. Precision, recall "
        "and F1 are averages over the classes.",
    ),
    "lvit-comparison": Experiment(
        "Accuracy by class of every chip method",
        "Figure 5",
        "chips",
        _comparison(),
        ["accuracy", "classes"],
        f"{_START} The paper gives the other methods' values only as a plot; A-ConvNet's is from "
        "its own paper. Only A-ConvNet has its published sizes and recipe. The others have sizes "
        "of our own and no search, and the neural ones have the augmentation of LViT's best "
        "recipe. The multi-view CNN sees several chips for each answer: where azimuth is unknown "
        "they are drawn at random from the true class, which makes its task easier.",
    ),
}
