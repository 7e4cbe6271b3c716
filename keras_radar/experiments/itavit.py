"""The experiments of Gao et al., Remote Sensing 16(17), 3135, 2024. Figures are in per cent."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from keras_radar.datasets.afrl_hrrp import CLASS_NAMES
from keras_radar.experiments.declarations import Entry, Experiment, Setup, Table

WITH, WITHOUT = "With the attention loss", "Without"

_TABLE_3 = (
    (96.14, 1.05, 0, 0, 1.75, 0, 0, 1.05, 0, 0),
    (0, 92.55, 1.06, 0, 0, 0.71, 3.19, 0.35, 2.13, 0),
    (0.32, 1.29, 91.00, 1.29, 0, 2.25, 0, 0, 3.86, 0),
    (0, 0.36, 1.82, 93.80, 0, 2.92, 0, 0, 1.09, 0),
    (3.77, 0, 0.34, 0, 94.52, 0, 0, 0.34, 1.03, 0),
    (0, 0.72, 0.36, 0.72, 0, 97.13, 0, 0, 1.08, 0),
    (0.33, 0.67, 0.33, 0, 0, 0, 98.66, 0, 0, 0),
    (1.43, 0.36, 0, 0, 1.07, 0, 0.36, 96.07, 0.71, 0),
    (0, 1.16, 1.54, 0, 0, 0.39, 0.77, 0, 96.14, 0),
    (0, 0, 0, 0, 0, 0, 0, 0, 0, 100),
)
# SOC, EOC and their average.
_TABLE_4 = {
    "GMM": (Setup("gmm"), 44.55, 22.83, 33.69),
    "LDA": (Setup("lda"), 47.19, 29.06, 38.13),
    "SVM": (Setup("svm"), 67.05, 33.03, 50.04),
    "1D-CNN": (Setup("cnn1d"), 92.89, 39.47, 66.18),
    "1D-RNN": (Setup("rnn1d"), 91.73, 38.28, 65.01),
    "TACNN": (Setup("tacnn"), 92.80, 41.27, 67.04),
    "TARAN": (Setup("taran"), 90.85, 43.46, 67.16),
    "SCRAM": (Setup("scram"), 90.93, 43.09, 67.01),
    "ConvLSTM": (Setup("convlstm"), 90.24, 40.43, 65.34),
    "PwAET": (Setup("pwaet"), 93.56, 38.11, 65.84),
    "ITAViT": (Setup("itavit"), 95.83, 42.63, 69.23),
    "ITAViT, best recipe": (Setup("itavit", recipe="best"), None, None, None),
}
# With and without the PPL.
_TABLE_5 = {
    "Amplitude": ("amplitude", 94.54, 94.26),
    "Amplitude + phase": ("amplitude_phase", 87.70, 92.35),
    "Real + imaginary + Pauli": ("real_imag_pauli", 94.63, 93.97),
    "Amplitude + Cloude-Pottier": ("amplitude_cloude_pottier", 94.59, 91.83),
    "Amplitude + Freeman-Durden": ("amplitude_freeman_durden", 94.65, 93.49),
    "Amplitude + Pauli": ("amplitude_pauli", 95.87, 94.42),
    "Amplitude + Krogager": ("amplitude_krogager", 95.64, 94.84),
    "Amplitude + Pauli + Krogager": ("amplitude_pauli_krogager", 95.69, 94.83),
}
_PATCH_SIZES = (1, 2, 3, 6, 12, 24)
# With the attention loss, without it, and the improvement as printed.
_TABLE_6 = {
    0: (48.33, 48.32, 0.01),
    5: (69.89, 68.88, 1.01),
    10: (86.79, 85.86, 0.93),
    15: (93.53, 93.14, 0.39),
    20: (95.83, 95.26, 0.57),
}
_TABLE_7 = {10: (36.46, 35.16, 1.30), 15: (40.80, 39.11, 1.69), 20: (42.63, 40.86, 1.77)}
_TABLE_8 = {
    "Rayleigh": ("rayleigh", (78.13, 77.67, 0.46)),
    "Log-normal": ("lognormal", (93.67, 93.40, 0.27)),
    "Weibull": ("weibull", (86.72, 85.94, 0.78)),
    "K": ("k", (76.31, 75.67, 0.65)),
}

_ITAVIT = Setup("itavit")
_NO_LOSS, _NO_PPL = {"attention_weight": 0.0}, {"ppl_dim": 0}


def _with_and_without(
    row: str,
    setup: Setup,
    published: Sequence[float | None] = (None,) * 3,
    metric: str = "accuracy",
    *,
    removal: Mapping[str, Any] = _NO_LOSS,
    heading: str = WITH,
) -> list[Entry]:
    """Returns a setup's figure, that with the options `removal`, and their difference."""
    without = dataclasses.replace(setup, options={**setup.options, **removal})
    columns = {heading: {setup: 1}, WITHOUT: {without: 1}, "Difference": {setup: 1, without: -1}}
    return [
        Entry(row, column, setups, figure, metric)
        for (column, setups), figure in zip(columns.items(), published, strict=True)
    ]


def _confusion() -> list[Table]:
    published = {
        true: dict(zip(CLASS_NAMES, shares, strict=True))
        for true, shares in zip(CLASS_NAMES, _TABLE_3, strict=True)
    }
    matrix = Entry("", "", {_ITAVIT: 1}, published, "confusion")
    return [
        Table("Accuracy", "Method", [Entry("ITAViT", "SOC", {_ITAVIT: 1}, 95.83)]),
        Table("Table 3: what each class is taken for", "True class", [matrix]),
    ]


def _comparison() -> Table:
    entries = []
    for name, (soc, *published) in _TABLE_4.items():
        eoc = dataclasses.replace(soc, condition="eoc")
        entries += [
            Entry(name, "SOC", {soc: 1}, published[0]),
            Entry(name, "EOC", {eoc: 1}, published[1]),
            Entry(name, "Average", {soc: 0.5, eoc: 0.5}, published[2]),
        ]
    return Table("Table 4: accuracy by method", "Method", entries)


def _ppl_row(row: str, features: str, full: float, bare: float, heading: str) -> list[Entry]:
    setup, published = Setup("itavit", options={"features": features}), (full, bare)
    return _with_and_without(
        row, setup, (*published, round(full - bare, 2)), removal=_NO_PPL, heading=heading
    )


def _features() -> Table:
    entries = []
    for name, published in _TABLE_5.items():
        entries += _ppl_row(name, *published, heading="With the PPL")
    return Table("Table 5: accuracy by feature set", "Features", entries)


def _patch_size() -> Table:
    entries = []
    for size in _PATCH_SIZES:
        setup = Setup("itavit", options={"patch_size": size})
        entries += [
            Entry(str(size), "Accuracy", {setup: 1}, 95.83 if size == 6 else None),
            Entry(str(size), "MFLOPs", {setup: 1}, metric="mflops"),
        ]
    return Table("Figure 7: accuracy and cost by patch size", "Patch size", entries)


def _noise(title: str, condition: str, published: dict) -> Table:
    entries = []
    for snr_db, figures in published.items():
        setup = Setup("itavit", condition, snr_db=snr_db)
        entries += _with_and_without(f"{snr_db} dB", setup, figures)
    return Table(f"{title}: accuracy by noise, {condition.upper()}", "SNR", entries)


def _clutter() -> Table:
    entries = []
    for name, (law, figures) in _TABLE_8.items():
        entries += _with_and_without(name, Setup("itavit", snr_db=10, clutter=law), figures)
    return Table("Table 8: accuracy in clutter at 10 dB", "Clutter", entries)


def _ablation() -> Table:
    entries = _with_and_without("Attention loss", _ITAVIT, _TABLE_6[20], heading="With")
    entries += _ppl_row("PPL", *_TABLE_5["Amplitude + Pauli"], heading="With")
    return Table("Accuracy with and without each part", "Part", entries)


def _attention() -> Table:
    entries = _with_and_without("Accuracy", _ITAVIT, _TABLE_6[20])
    entries += _with_and_without("Correlation with the span", _ITAVIT, metric="span_correlation")
    return Table("Accuracy, and how closely the attention follows the span", "Measure", entries)


EXPERIMENTS = {
    "itavit-ablation": Experiment(
        "With and without the attention loss, and the PPL",
        "Tables 5, 6",
        "profiles",
        [_ablation()],
        ["difference"],
    ),
    "itavit-confusion": Experiment(
        "Confusion matrix and t-SNE",
        "Table 3, Figure 6",
        "profiles",
        _confusion(),
        ["confusion", "tsne"],
    ),
    "itavit-comparison": Experiment(
        "Eleven methods, under SOC and EOC",
        "Table 4",
        "profiles",
        [_comparison()],
        ["accuracy"],
        "The paper searched a grid for each baseline. Ours have sizes of our own and no search. "
        "The neural ones train with the schedule and augmentation of ITAViT's best recipe, which "
        "the paper's recipe lacks, so the last row is the like-for-like one.",
    ),
    "itavit-features": Experiment(
        "Eight feature sets, with and without the PPL",
        "Table 5",
        "profiles",
        [_features()],
        ["accuracy"],
    ),
    "itavit-patch-size": Experiment(
        "Accuracy and FLOPs by patch size",
        "Figure 7",
        "profiles",
        [_patch_size()],
        ["cost"],
        "The paper gives these values only as a plot, so the sizes are ours. FLOPs are those of "
        "the matrix products that classify one profile, two to a multiply-add.",
    ),
    "itavit-noise": Experiment(
        "With and without the attention loss, by SNR",
        "Tables 6, 7; Figures 8 to 10",
        "profiles",
        [_noise("Table 6", "soc", _TABLE_6), _noise("Table 7", "eoc", _TABLE_7)],
        ["difference", "attention-loss", "curves"],
    ),
    "itavit-clutter": Experiment(
        "Four clutter laws at 10 dB",
        "Table 8, Figure 11",
        "profiles",
        [_clutter()],
        ["difference", "clutter"],
        "The paper gives no shapes for its laws, so they are ours. Our Rayleigh clutter is "
        "Gaussian noise. The paper's can't be: at 10 dB it scores 78.13 in one and 86.79 in the "
        "other.",
    ),
    "itavit-attention": Experiment(
        "Attention over the span, with and without the loss",
        "Figure 12",
        "profiles",
        [_attention()],
        ["attention"],
        "The correlation is Pearson's, between the attention on each patch and its span, averaged "
        "over the test split.",
    ),
}
