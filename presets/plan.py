"""The training behind each preset, declared as data."""

import dataclasses

from presets.data import Data


@dataclasses.dataclass(frozen=True)
class Preset:
    """One call of `keras_radar.train`.

    Attributes:
        model: The model's name.
        data: What it trains on, and is tested on unless `tests` is given.
        tests: The test splits that its card scores it on.
        epochs: Its length, if not the recipe's.
    """

    model: str
    data: Data
    tests: tuple[Data, ...] = ()
    epochs: int | None = None


_BOTH, _PROFILES = Data("mstar", copy="both"), Data("mstar_hrrp", copy="discs")
_TESTS = (
    Data("mstar", copy="folders"),
    Data("mstar", copy="discs"),
    Data("mstar", "soc_variants", "discs"),
)

PRESETS = {
    "lvit_goip": Preset("lvit", Data("sim_fleet"), epochs=40),
    "sarnet_mstar": Preset("sarnet", _BOTH, _TESTS),
    "lvit_mstar": Preset("lvit", _BOTH, _TESTS),
    "hrrpnet_mstar_hrrp": Preset("hrrpnet", _PROFILES),
    "itavit_mstar_hrrp": Preset("itavit", _PROFILES),
    "itavit_sim_hrrp": Preset("itavit", Data("sim_hrrp")),
}
