"""What the builders share. They read nothing themselves: `keras_radar.datasets.load` does."""

import abc
import dataclasses
import os
from collections.abc import Container, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from keras_radar import datasets
from keras_radar.datasets import dome_protocols, from_tfds, provenance
from keras_radar.errors import DataError


def configs(name: str) -> list[tfds.core.BuilderConfig]:
    """Returns one config per protocol of a dataset."""
    spec, version = datasets.DATASETS[name], tfds.core.Version(from_tfds.build_version(name))
    return [
        tfds.core.BuilderConfig(
            name=protocol, version=version, description=f"{spec.summary}: protocol {protocol}."
        )
        for protocol in spec.protocols
    ]


class _Info(tfds.core.DatasetInfo):
    def initialize_from_bucket(self) -> None:
        """Does nothing: these datasets are not in TFDS's cloud bucket."""

    def set_features(self, features: tfds.features.FeaturesDict) -> None:
        """Replaces the features, since the files decide the classes and a chip's size."""
        self._features = features
        self.as_proto.features.CopyFrom(features.to_proto())


class RadarBuilder(tfds.core.GeneratorBasedBuilder):
    """Writes the clean splits of the dataset of its own name.

    A record holds the sample, its `label`, its `index` in the split, and the facts of `META`.
    """

    HOMEPAGE: ClassVar[str | None] = None
    META: ClassVar[dict[str, type]]
    """The type of each fact that the splits' `meta` may have."""

    @property
    @abc.abstractmethod
    def SAMPLE(self) -> tuple[str, tuple[int, ...]]:
        """The sample's key and its usual shape."""

    def _info(self) -> tfds.core.DatasetInfo:
        key, shape = self.SAMPLE
        description = self.get_metadata()
        return _Info(
            builder=self,
            description=description.description,
            citation=description.citation,
            homepage=self.HOMEPAGE,
            # TFDS restores a build's own features where none are given.
            features=None if self.data_path.exists() else self._features(shape),
            supervised_keys=(key, "label"),
            metadata=tfds.core.MetadataDict(),
        )

    def _features(
        self,
        shape: tuple[int, ...],
        class_names: Sequence[str] | None = None,
        facts: Container[str] | None = None,
    ) -> tfds.features.FeaturesDict:
        # The default encoding would round float64, and is four times slower.
        meta = {
            name: tfds.features.Text()
            if kind is str
            else tfds.features.Tensor(shape=(), dtype=kind, encoding="bytes")
            for name, kind in self.META.items()
            if facts is None or name in facts
        }
        sample = tfds.features.Tensor(shape=shape, dtype=np.float32, encoding="bytes")
        label = tfds.features.ClassLabel(names=class_names)
        return tfds.features.FeaturesDict(
            {self.SAMPLE[0]: sample, "label": label, "index": np.int64, **meta}
        )

    def _check_source(self, folder: Any = None) -> None:
        record = tfds.core.MetadataDict()
        record.load_metadata(self.data_dir)
        provenance.check_source(f"{self.name}/{self.builder_config.name}", record, folder)

    def is_prepared(self) -> bool:
        """Is false of a stale build too, so that `tfds.load` goes on to `download_and_prepare`."""
        if not (self.data_path.exists() and super().is_prepared()):
            return False
        try:
            self._check_source()
        except DataError:
            return False
        return True

    def download_and_prepare(self, *, download_config: Any = None, **options: Any) -> None:
        """Builds without the network, and refuses to reuse a build whose source has changed."""
        config = download_config or tfds.download.DownloadConfig()
        if self.data_path.exists() and not config.download_mode.overwrite_dataset:
            self._check_source(config.manual_dir)
        config = dataclasses.replace(config, try_download_gcs=False)
        super().download_and_prepare(download_config=config, **options)

    def _download_and_prepare(
        self, dl_manager: tfds.download.DownloadManager, download_config: Any
    ) -> None:
        # The data is loaded here, since TFDS fixes the features before it asks for the splits.
        needs_source = datasets.DATASETS[self.name].needs_source
        source = os.fspath(dl_manager.manual_dir) if needs_source else None
        record = provenance.describe_source(source) if source else {}
        clean: dict[str, Any] = (
            {"snr_db": None} if self.name in dome_protocols.NOISY_DATASETS else {}
        )
        data = datasets.load(self.name, source, self.builder_config.name, **clean)
        self._splits = {"train": data.train, "test": data.test}
        features = self._features(data.train.x.shape[1:], data.class_names, data.train.meta)
        self.info.set_features(features)
        self.info.metadata.update(
            record,
            fingerprint=data.fingerprint,
            class_names=data.class_names,
            counts={name: len(split) for name, split in self._splits.items()},
            simulated=data.simulated,
            range_m=None if data.range_m is None else data.range_m.tolist(),
            published=data.published,
            geometry=data.geometry.known,
            options={name: value for name, value in data.options.items() if name == "stored"},
        )
        super()._download_and_prepare(dl_manager, download_config)
        del self._splits

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        return {name: self._generate_examples(split) for name, split in self._splits.items()}

    def _generate_examples(self, split: datasets.Split) -> Iterator[tuple[int, dict[str, Any]]]:
        facts = [(name, kind) for name, kind in self.META.items() if name in split.meta]
        for index, (sample, label) in enumerate(zip(split.x, split.y.tolist(), strict=True)):
            meta = {name: kind(split.meta[name][index]) for name, kind in facts}
            yield index, {self.SAMPLE[0]: sample, "label": label, "index": index, **meta}
