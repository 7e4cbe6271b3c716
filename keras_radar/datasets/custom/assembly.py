"""Joining the samples into the two splits, and saying how they were read."""

import warnings

import numpy as np

from keras_radar.datasets import store
from keras_radar.datasets.containers import Dataset, Split
from keras_radar.datasets.custom.files import Unused
from keras_radar.datasets.custom.labels import same_classes
from keras_radar.datasets.custom.options import Options, listed
from keras_radar.datasets.custom.parts import Part
from keras_radar.datasets.custom.paths import BY_FOLDER
from keras_radar.datasets.custom.shapes import of_one_shape
from keras_radar.datasets.custom.table import Table
from keras_radar.datasets.splitting import held_out
from keras_radar.errors import DataError, DataWarning, OptionError


def assemble(
    parts: list[Part],
    origin: str,
    options: Options,
    protocol: str,
    test_fraction: float | None,
    seed: int,
    said: dict[str, str],
    unused: Unused,
) -> Dataset:
    """Returns the dataset. `said` has what the paths gave; the rest is as for `custom.load`."""
    table = Table(parts, origin)
    if options.labels is None and said.get("label") == BY_FOLDER:
        table.check_folders()
    given = table.given_split(options.split) if protocol in ("auto", "given") else None
    protocol = _settled(protocol, bool(given), test_fraction, table)
    splits = given[0] if given else np.full(len(table.y), "train")
    groups = table.recordings(options.groups, splits == "train")
    grouped = {"group": groups[0]} if groups else {}
    batches, fields, remark = of_one_shape(parts, options)
    # Splits that came as two arrays are not copied.
    sizes = list(map(len, batches))
    is_parted = len(sizes) == 2 and (splits == np.repeat(["train", "test"], sizes)).all()
    x = batches[0] if is_parted or not batches[1:] else store.concatenate(batches)

    def of_parts(key: str) -> str:
        return listed(
            (part.samples.said[key] for part in parts if key in part.samples.said), "; ", 4
        )

    if x.shape[2:] == (1,):
        _check_edges([batch[:, [0, 1, -2, -1], 0] for batch in batches], table)
    if given:
        column = "the variables" if given[1] == "split" else given[1]
        how = f"given by {said.get('split') or of_parts('split') or column}"
    elif protocol == "stratified":
        splits[held_out(Split(x, table.y, grouped), test_fraction or 0.2, seed)] = "test"
        how = f"drawn with the seed {seed}"
    else:
        splits[:], how = "test", "by the protocol test_only"
    both = []
    for at, name in enumerate(("train", "test")):
        rows = np.flatnonzero(splits == name)
        index = slice(rows[0], rows[-1] + 1) if len(rows) and np.ptp(rows) < len(rows) else rows
        samples = store.as_float32(batches[at] if is_parted else store.take(x, index))
        meta = {key: column[index] for key, column in (table.meta | grouped).items()}
        both.append(Split(samples, table.y[index], meta))
    train, test = both
    if protocol != "test_only":
        _check_split(train, test, table, groups[1] if groups else "", is_drawn=not given)
    unused.add("Files with samples of neither split", table.meta["file"][splits == ""].tolist())
    unused.add("Variables and columns", sorted(set(table.columns) - {"folder", "split"}))
    source = of_parts("label") or said.get("label", "the variables' names")
    count = len(train) + len(test)
    reading = {
        "samples": f"{count:,} of shape {x.shape[1:]}, {of_parts('samples')}{remark}",
        "values": of_parts("values"),
        "channels": of_parts("channels"),
        "labels": f"{len(table.class_names)} class{'es' * bool(table.y.any())}, from {source}",
        "split": f"{len(train):,} training and {len(test):,} test samples, {how}",
        "groups": f"{len(set(groups[0].tolist())):,} recordings, from {groups[1]}"
        if groups
        else "none",
    }
    reading |= {key: text for key in ("geometry", "sweeps") if (text := of_parts(key))}
    return Dataset(
        train,
        test,
        table.class_names,
        protocol=protocol,
        reading=reading,
        unused=unused.lines(),
        **fields,
    )


def _settled(protocol: str, is_given: bool, test_fraction: float | None, table: Table) -> str:
    """Returns the protocol to follow, if the data can."""
    origin, names = table.origin, table.class_names
    if protocol == "given" and not is_given:
        raise DataError(
            f"No name in {origin} gives a training and a test split. Put train and test in the "
            "names of variables, files or folders, or give --test-source."
        )
    protocol = "given" if is_given else "stratified" if protocol == "auto" else protocol
    if test_fraction is not None and protocol != "stratified":
        raise OptionError(
            f"--test-fraction is for a drawn split, but that of {origin} is {protocol}. Leave it "
            "out, or add --protocol stratified."
        )
    counts = np.bincount(table.y)
    if protocol != "test_only" and counts.max() == len(table.y):
        raise DataError(f"{origin} has only the class {names[table.y[0]]}. Give two or more.")
    if protocol == "stratified" and counts.max() == 1:
        raise DataError(
            f"{origin} gives each of its {len(table.y)} classes one sample, so none can be held "
            "out. If a matrix holds many samples, give --sample-axis. If the labels are not the "
            "classes, give --labels."
        )
    return protocol


def _check_edges(batches: list[np.ndarray], table: Table) -> None:
    """A file of one class may keep that class's number at one end of each profile."""
    ends, firsts = np.concatenate(batches), np.unique(table.y, return_index=True)[1]
    for place, inner in ((0, 1), (-1, -2)):
        cell, beside = ends[:, place], ends[:, inner]
        is_whole = (cell == cell.round()).all() and len(set(cell[firsts])) > 1
        if is_whole and same_classes(cell, table.y) and len(np.unique(beside)) > len(firsts):
            raise DataError(
                f"The {'last' if place else 'first'} value of each profile in {table.origin} is "
                f"the number of its class. Give --labels {place}."
            )


def _check_split(train: Split, test: Split, table: Table, groups: str, *, is_drawn: bool) -> None:
    names = np.array(table.class_names)
    if len(unseen := np.setdiff1d(test.y, train.y)):
        raise DataError(
            f"The test split of {table.origin} has classes that the training split lacks: "
            f"{listed(names[unseen])}. Training has {listed(names[np.unique(train.y)])}. Spell or "
            "number both alike."
        )
    if groups and len(both := np.intersect1d(train.meta["group"], test.meta["group"])):
        raise DataError(
            f"{len(both)} groups of {table.origin} (from {groups}), such as {both[0]}, are in both "
            "the training and the test split, which overstates the score. Draw a split of whole "
            "recordings with --protocol stratified. If these are no recordings, or each split "
            "numbers its own, give --groups none."
        )
    if is_drawn and len(untested := np.setdiff1d(train.y, test.y)):
        unit = "recording" if groups else "sample"
        message = f"The test split has no {listed(names[untested])}: that needs a second {unit}."
        warnings.warn(message, DataWarning, stacklevel=2)
