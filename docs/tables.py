"""Writes each table of measured figures into the pages, from `results/` and the presets' cards.

A page marks a table's place with `<!-- table: NAME -->` and `<!-- end -->`. NAME is a function
below, or else a CSV file in `results/`, which is shown as it is.
"""

import json
import re
from pathlib import Path

import pandas as pd

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", CHECKOUT / "docs/results.md", CHECKOUT / "docs/speed.md"]

_PLACE = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_RUNTIMES = {
    "onnx": "ONNX",
    "onnx int8": "ONNX, int8",
    "litert": "LiteRT",
    "saved_model": "SavedModel",
}
_JOBS = {
    "sarnet-folders-quick": "SARNet, `--recipe quick`",
    "sarnet-folders": "SARNet",
    "lvit-folders": "LViT",
    "small_cnn-folders": "Peer: a small CNN in PyTorch",
    "resnet18-folders": "Peer: ResNet-18 from ImageNet",
    "hrrpnet-mstar_hrrp-quick": "HRRPNet, `quick`",
    "itavit-sim_hrrp-quick": "ITAViT, `quick`",
    "itavit-sim_hrrp_uncentred-quick": "The same with `--set centre=false`",
}


def _read(name: str, **options: object) -> pd.DataFrame:
    return pd.read_csv(CHECKOUT / "results" / f"{name}.csv", **options)


def _fixed(values: pd.Series, digits: int = 1) -> pd.Series:
    return values.map(f"{{:,.{digits}f}}".format, na_action="ignore").astype(object)


def _per_cent(shares: pd.Series) -> pd.Series:
    return _fixed(100 * shares)


def _crossed(rows: pd.Series, columns: pd.Series, cells: pd.Series) -> pd.DataFrame:
    """Returns the cells by row and column, both in order of appearance."""
    grid = pd.crosstab(rows, columns, cells, aggfunc="first")
    return grid.reindex(index=rows.unique(), columns=columns.unique()).reset_index()


def whole_jobs() -> pd.DataFrame:
    """The accuracy and time of `train`, and of its peers."""
    jobs = _read("accuracy_cpu").set_index("job").loc[list(_JOBS)]
    tests = jobs.index.str.extract(r"(folders|mstar_hrrp|sim_hrrp)", expand=False)
    names = {"folders": "MSTAR `soc`, folders", "sim_hrrp": "`sim_hrrp` (simulated)"}
    columns = {
        "Test": [names.get(test, f"`{test}`") for test in tests],
        "Job": _JOBS.values(),
        "Accuracy (%)": _per_cent(jobs.accuracy),
        "Seeds": jobs.accuracies.str.split().str.len(),
        "CPU seconds": _fixed(jobs.cpu_seconds, 0),
    }
    return pd.DataFrame(columns)


def headline() -> pd.DataFrame:
    """The jobs on MSTAR's chips."""
    return whole_jobs().filter(like="folders", axis=0).drop(columns="Test")


def training_rate() -> pd.DataFrame:
    """ITAViT's rate against its peers'."""
    machines = {"gpu": "One H100", "cpu": "Two Zen 5 cores", "cpu_avx2": "One Zen 3 core (AVX2)"}
    rows = pd.concat(_read(f"training_{file}").assign(on=on) for file, on in machines.items())
    ours = rows[rows.case.str.startswith("keras-radar")]
    columns = {
        "Hardware": ours.on,
        "Backend": ours.case.str.split().str[1],
        "Samples a second": _fixed(ours.samples_per_second, 0),
        "Times the paper's stack": _fixed(ours.times_paper_stack, 2),
        "Times the fastest peer": _fixed(ours.times_fastest, 2),
    }
    return pd.DataFrame({name: values.to_numpy() for name, values in columns.items()})


def inference() -> pd.DataFrame:
    """Each export's speed against eager PyTorch's."""
    rows = _read("inference_cpu").query("~runtime.str.startswith('PyTorch')")
    case = "`" + rows.model + "`, batch of " + rows.batch_size.astype(str)
    return _crossed(rows.runtime.replace(_RUNTIMES), case, _fixed(rows.speedup))


def features() -> pd.DataFrame:
    """The main features of this release, at their largest sizes."""
    shown = "load_mat load_csv load_tiffs load_sweeps train_quick train_torch compare predict"
    shown += " predict_unknown predict_chips predict_sweeps predict_torch cfar detect"
    rows = _read("features_cpu").dropna(subset="speedup")
    rows = rows[rows.feature.isin(shown.split()) & (rows.release == rows.release.max())]
    rows = rows[rows["size"] == rows.groupby("feature")["size"].transform("max")].sort_index()
    return _crossed(
        "`" + rows.feature + "`", rows.interface.replace(_RUNTIMES), _fixed(rows.speedup)
    )


def presets() -> pd.DataFrame:
    """The scores in the presets' cards."""
    cards = sorted(CHECKOUT.glob("keras_radar/models/weights/*.json"), reverse=True)
    rows = pd.DataFrame(
        {"preset": f"`{card.stem}`", **score}
        for card in cards
        for score in json.loads(card.read_bytes())["scores"]
    )
    shares = {
        "accuracy": "Accuracy",
        "rejected": "`unknown`",
        "calibration_error": "Calibration error",
        "three_views": "Three views",
        "other_ground": "On another class's ground",
        "gain_6_clipped": "Brightened sixfold and clipped",
    }
    scores = {title: _per_cent(rows[key]) for key, title in shares.items()}
    return pd.DataFrame({"Preset": rows.preset, "Test": rows.tested_on, **scores})


def _chip_presets() -> pd.DataFrame:
    return _read("robustness").query("preset in ['sarnet_mstar', 'lvit_mstar']")


def changed_chips() -> pd.DataFrame:
    """The chip presets on shifted, resampled and turned chips."""
    rows = _chip_presets().dropna(subset="accuracy")
    cells = _fixed(rows.named_rightly) + "; " + _fixed(rows.named_wrongly)
    return _crossed(rows.case.rename("Test chips"), "`" + rows.preset + "`", cells)


def unknowns() -> pd.DataFrame:
    """The chip presets on samples of no class."""
    rows = _chip_presets().dropna(subset="auroc")
    case = (rows.case + " (" + _fixed(rows["count"], 0) + ")").rename("Samples")
    return _crossed(case, "`" + rows.preset + "`", _fixed(rows.unknown) + "; " + _fixed(rows.auroc))


def conditions() -> pd.DataFrame:
    """SARNet on MSTAR's other protocols."""
    means = _read("conditions").groupby("protocol", as_index=False).mean(numeric_only=True)
    columns = {
        "Protocol": "`" + means.protocol + "`",
        "Accuracy": _per_cent(means.accuracy),
        "Called `unknown`": _per_cent(means.rejected),
        "Other vehicles called `unknown`": _per_cent(means.unknown_rejected),
        "AUROC": _per_cent(means.auroc),
    }
    return pd.DataFrame(columns)


def datasets() -> pd.DataFrame:
    """Four networks on three datasets."""
    rows = _read("datasets")
    test = (rows.dataset + " (" + _fixed(rows["count"], 0) + " chips)").rename("Test")
    return _crossed(test, "`" + rows.model + "`", _per_cent(rows.accuracy))


def few_labels() -> pd.DataFrame:
    """SARNet with five and ten labels a class."""
    rows = _read("few_labels")
    draws = rows.accuracies.str.split().str.len().map("(draws: {})".format)
    kind = rows.unlabelled.map({"rest": "With the rest unlabelled"}).fillna("Alone")
    cells = _per_cent(rows.accuracy) + " " + draws
    return _crossed(rows.shots.rename("Labels a class"), kind, cells)


def scenes() -> pd.DataFrame:
    """`detect` on pasted vehicles, summed over the clutter laws."""
    sums = _read("scenes_pasted").groupby(["pasted", "level"], as_index=False).sum()
    shares = {"found": "Found", "named": "Named rightly", "best_guess_right": "With `--no-unknown`"}
    columns = {title: _per_cent(sums[key] / sums.vehicles) for key, title in shares.items()}
    columns["False named targets in ten million pixels"] = _fixed(
        1e7 * sums.false_named / sums.pixels
    )
    return sums[["pasted", "level"]].assign(**columns)


def _experiment(*names: str) -> pd.DataFrame:
    """Returns the rows of `reproduce`, with `ours` as a value and half its interval."""
    rows = pd.concat(map(_read, names), ignore_index=True)
    half = (" ± " + _fixed((rows.high - rows.low) / 2)).fillna("")
    return rows.assign(ours=_fixed(rows.value) + half, row=rows.row.astype(str))


def _with_and_without(rows: pd.DataFrame, title: str) -> pd.DataFrame:
    table = _crossed(rows.row.rename(title), rows.column, rows.ours)
    published = _fixed(rows[rows.difference].paper, 2).to_numpy()
    return table.assign(**{"The paper's difference": published})


def ablation() -> pd.DataFrame:
    """ITAViT with and without the attention loss and the PPL."""
    return _with_and_without(_experiment("itavit-ablation.sim_hrrp"), "Part")


def itavit_comparison() -> pd.DataFrame:
    """The ITAViT paper's Table 4."""
    rows = _experiment("itavit-comparison.sim_hrrp", "itavit-comparison.mstar_hrrp")
    rows = rows[rows.column != "Average"]
    ours = _crossed(rows.row.rename("Method"), rows.dataset, rows.ours)
    published = _crossed(rows.row, "The paper's " + rows.column, _fixed(rows.paper, 2))
    return ours.join(published.drop(columns="row"))


def itavit_features() -> pd.DataFrame:
    """The ITAViT paper's Table 5."""
    return _with_and_without(_experiment("itavit-features.sim_hrrp"), "Features")


def itavit_patch_size() -> pd.DataFrame:
    """The ITAViT paper's Figure 7."""
    rows = _experiment("itavit-patch-size.sim_hrrp")
    return _crossed(rows.column.rename("Patch size"), rows.row, rows.ours)


def itavit_noise() -> pd.DataFrame:
    """The ITAViT paper's Tables 6 to 8. Our Rayleigh clutter is its row of noise at 10 dB."""
    rows = _experiment("itavit-noise.sim_hrrp", "itavit-clutter.sim_hrrp").query(
        "row != 'Rayleigh'"
    )
    protocol = rows.dataset.str.extract(r"/(\w+)", expand=False)
    noise = rows.row.where(rows.clutter.isna(), rows.row + " clutter at 10 dB")
    return _with_and_without(rows.assign(row="`" + protocol + "`, " + noise), "Condition")


def lvit() -> pd.DataFrame:
    """The LViT paper's accuracy, and its Figure 5."""
    copies = {"folders": "lvit-comparison.mstar", "discs": "lvit-mstar.mstar_discs"}
    rows = pd.concat(
        (_experiment(name).assign(copy=copy) for copy, name in copies.items()), ignore_index=True
    ).query("metric == 'accuracy'")
    return _crossed(rows.row.rename("Method"), rows.dataset + ", " + rows["copy"], rows.ours)


def markdown(name: str) -> str:
    """Returns a table by its name."""
    table = globals()[name]() if name in globals() else _read(name, dtype=str)
    header = [title if "/" in title else title[0].upper() + title[1:] for title in table]
    cells = table.astype(object).fillna("").astype(str).to_numpy().tolist()
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *cells])


def with_tables(text: str) -> str:
    """Returns a page's text with each marked table written anew."""
    return _PLACE.sub(lambda place: f"{place[1]}{markdown(place[2])}\n{place[3]}", text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(with_tables(page.read_text("utf-8")), encoding="utf-8")
