"""One table with a row for each sample, which gives its class, split and recording."""

import shlex

import numpy as np

from keras_radar.datasets.custom.labels import as_labels, encode, same_classes
from keras_radar.datasets.custom.options import FOLDER_NAMES, AbsentError, as_list, listed
from keras_radar.datasets.custom.parts import NO_SPLIT, Part
from keras_radar.datasets.names import plain, role_of, split_of
from keras_radar.errors import DataError
from keras_radar.io.tables import as_numbers

_ANGLES = ("azimuth_deg", "elevation_deg", "depression_deg")


class Table:
    """What is known of each sample.

    Attributes:
        origin: Names the data in messages.
        y: The labels, as indices into `class_names`.
        class_names: The classes.
        columns: The facts that have no use yet, by name. A file that lacks one has empty texts.
        meta: `file`, `index` and the angles.
    """

    def __init__(self, parts: list[Part], origin: str) -> None:
        self.origin = origin
        counts = [len(part.samples.x) for part in parts]
        labels = [np.broadcast_to(p.labels, n) for p, n in zip(parts, counts, strict=True)]
        self.y, self.class_names = encode(labels, [part.class_names for part in parts], origin)
        facts = [{plain(name): fact for name, fact in part.facts.items()} for part in parts]
        self.columns: dict[str, np.ndarray] = {}
        for key, name in {plain(n): n for part in parts for n in part.facts}.items():
            each = [own.get(key, np.array([""])) for own in facts]
            if all(len(fact) == 1 for fact in each):
                self.columns[name] = np.repeat(np.concatenate(each), counts)
            else:
                self.columns[name] = np.concatenate(list(map(np.broadcast_to, each, counts)))
        files, self._file = np.unique([part.origin for part in parts], return_inverse=True)
        self._file = np.repeat(self._file, counts)
        self.meta = {
            "file": files[self._file],
            "index": np.concatenate(list(map(np.arange, counts))),
        }
        for angle in _ANGLES:
            own = self._find(angle)
            if own and not np.isnan(degrees := as_numbers(self.columns[own])).all():
                self.meta[angle] = degrees
                del self.columns[own]

    def check_folders(self) -> None:
        """Folders such as `day1` and `day2` are no classes if the files have other labels."""
        for name, column in self.columns.items():
            if role_of(name) not in ("label", None) or name == "folder":
                continue
            if (labels := as_labels(column)) is None or same_classes(labels, self.y):
                continue
            values, codes = np.unique(labels, return_inverse=True)
            # Other labels repeat, as no counter does. One number to a file is mostly a setting.
            within = len(np.unique(self._file * len(codes) + codes))
            is_own = labels.dtype.kind == "U" or self._file.max() + 1 < within <= len(codes) / 2
            looks = is_own and 2 * len(values) <= len(codes) and not split_of(str(values[-1]))
            if len(values) > 1 and (role_of(name) or looks):
                raise DataError(
                    f"The class of a sample in {self.origin} may be its folder or its variable "
                    f"{name}. Choose with --labels: {shlex.quote(name)} or {FOLDER_NAMES}."
                )

    def given_split(self, option: str | None) -> tuple[np.ndarray, str] | None:
        """Returns `train`, `test` or an empty text for each sample, and the fact that says so."""
        text = "" if option is None or "from-" in option else option
        name, _, wanted = (f"{text}=" if self._find(text) else text).rpartition("=")
        column = self._find(name or "split") or (None if text else self._split_like())
        if text == "none" or not (column or text):
            return None
        values, codes = np.unique(as_texts(self.columns.pop(column or "", "")), return_inverse=True)
        if len(values) == 1 and not text:
            return None
        splits = np.array([split_of(value) or "" for value in values])
        tests = values[splits == ("test" if "test" in splits else "val")].tolist()
        if not column or not set(tests := as_list(wanted or tests)) <= set(values):
            message = f"--split is {text}, but {self.origin} has no such variable or value."
            raise AbsentError(f"{message} It has: {listed([*values, *self.columns])}.", "split")
        is_known = np.isin(values[splits == ""], ("", NO_SPLIT)).all()
        if not wanted and not (is_known and len({test.lower() for test in tests}) == 1):
            prefix = "" if column == "split" else f"{column}="
            choices = tests if len(tests) > 1 else values
            each = listed((f"--split {shlex.quote(prefix + one)}" for one in choices), " or ")
            what = "several test splits" if len(tests) > 1 else f"{column}, which may be the split"
            raise DataError(
                f"{self.origin} has {what}. Say which samples to test on with {each}; several are "
                "joined by commas. To draw a split from all, give --split none."
            )
        # Training takes its own validation data, so a validation split joins it.
        others = np.where((splits == "test") | (values == NO_SPLIT), "", "train")
        return np.where(np.isin(values, tests), "test", others)[codes], column

    def _split_like(self) -> str | None:
        """Finds a fact that is called a split, says train and test, or cuts across the classes."""
        found = {}
        for name, column in self.columns.items():
            if name == "folder" or (values := as_labels(column)) is None:
                continue
            distinct, codes = np.unique(values, return_inverse=True)
            says = {split_of(str(value)) for value in distinct[:9]} - {None}
            pairs = len(np.unique(codes * len(self.class_names) + self.y))
            cuts = len(distinct) < 4 and pairs >= 0.75 * len(distinct) * len(self.class_names)
            signs = len(says) > 1, role_of(name) == "split", cuts and not role_of(name)
            if len(distinct) > 1 and any(signs):
                found[name] = signs
        return max(found, key=found.__getitem__, default=None)

    def recordings(self, option: str | None, training: np.ndarray) -> tuple[np.ndarray, str] | None:
        """Returns each sample's recording, and what says so. `training` marks that split."""
        name, files = option or self._recording_like(training), self.meta["file"]
        if name == "none":
            return None
        if not (column := self._find(name)) and name == "file":
            return files, "the files"
        groups = as_texts(self.columns.pop(column or "", ""))
        if option is None:  # A file without the variable is a recording of its own.
            groups = np.where(np.bincount(self._file, groups != "")[self._file] > 0, groups, files)
        if np.isin(groups, ("", "nan")).any():
            raise AbsentError(
                f"--groups needs a value of {name!r} for each of the {len(files)} samples of "
                f"{self.origin}, with none missing. Choose from: "
                f"{listed([*self.columns, 'file', 'none'])}.",
                "groups",
            )
        return groups, "the folders" if name == "folder" else name

    def _recording_like(self, training: np.ndarray) -> str:
        """Returns the value of `--groups` that the names, or else the files, suggest."""
        columns = self.columns
        called = [n for n, c in columns.items() if role_of(n) == "group" and (c != c[0]).any()]
        if not all(same_classes(columns[called[0]], columns[name]) for name in called[1:]):
            raise DataError(
                f"{self.origin} has several variables that may name the recordings. Choose with "
                f"--groups: {listed(map(shlex.quote, [*called, 'none']), ' or ')}."
            )
        if called:
            return called[0]
        folders = np.unique(columns.get("folder", ""))
        is_named = all(role_of(str(folder).rpartition("/")[2]) == "group" for folder in folders)
        if is_named and not same_classes(columns["folder"], self.y):
            return "folder"
        pairs = np.unique(self._file[training] * len(self.class_names) + self.y[training])
        has_several = np.bincount(pairs % len(self.class_names)).min(initial=2) > 1
        return "file" if has_several and np.median(np.bincount(self._file)) > 1 else "none"

    def _find(self, name: str) -> str | None:
        wanted = plain(name.rpartition(".")[2])
        return next((own for own in self.columns if plain(own) == wanted), None)


def as_texts(column: np.ndarray | str) -> np.ndarray:
    """Returns names as text, in which 7 and 7.0 are one."""
    values, codes = np.unique(np.atleast_1d(column), return_inverse=True)
    return (values if (whole := as_labels(values)) is None else whole).astype(str)[codes]
