"""TFDS builders of keras-radar's datasets. Importing this package registers them all."""

from tfds_builders import (
    afrl_hrrp,
    atrnet,
    atrnet_hrrp,
    fusar_ship,
    mstar,
    mstar_hrrp,
    opensarship,
    sample,
    sar_acd,
    sim_hrrp,
    sim_sar,
)

__all__ = [
    "afrl_hrrp",
    "atrnet",
    "atrnet_hrrp",
    "fusar_ship",
    "mstar",
    "mstar_hrrp",
    "opensarship",
    "sample",
    "sar_acd",
    "sim_hrrp",
    "sim_sar",
]
