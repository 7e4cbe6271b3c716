"""Small made-up files, under the names that the pages use for the reader's own."""

from pathlib import Path

import numpy as np
import scipy.io

from keras_radar import simulation
from keras_radar.datasets import afrl_hrrp, sample
from tests.datasets import public_files
from tests.docs.pages import blocks
from tests.made_up_files import complex_noise, write_image, write_mstar
from tests.made_up_scenes import speckle, with_blocks, write_geotiff

SIDE = 96  # Larger than every model's crop.


def pixels(seed):
    return np.random.default_rng(seed).integers(1, 256, (SIDE, SIDE), np.uint8)


def write_chips(folder):
    for index in range(3):
        write_image(folder / f"chip{index}.png", pixels(100 + index))


def write_class_folders(folder):
    for index in range(60):
        write_image(folder / ("tank", "truck")[index % 2] / f"chip{index}.png", pixels(index))


def write_mstar_with_variants(folder):
    write_mstar(folder, side=SIDE)
    for seed, vehicle in enumerate(["BMP2/SN_9566", "BMP2/SN_C21", "T72/SN_812", "T72/SN_S7"]):
        write_image(folder / "test" / vehicle / "HB03333.png", pixels(seed))


def write_sample(folder):
    for label, name in enumerate(sample.CLASS_NAMES):
        for kind, elevation in (("synth", 15), ("real", 17)):
            file = f"{name}_{kind}_A_elevDeg_0{elevation}_azCenter_011_22_serial_b01.png"
            write_image(folder / "png_images/qpm" / kind / name / file, pixels([label, elevation]))


def write_domes(folder):
    names = afrl_hrrp.CLASS_NAMES[:2]
    vehicles = [simulation.Vehicle(name, seed=seed) for seed, name in enumerate(names)]
    simulation.write_domes(folder, vehicles, azimuth_deg=np.arange(360), radar=simulation.Radar())


def write_atrnet(folder):
    looks = {"depressions_deg": [15], "azimuths_deg": [0, 90], "settings": ["SOC_40classes"]}
    simulation.write_atrnet(folder, simulation.VEHICLES[:2], amplitudes=False, **looks)


def write_trial(path):
    index = np.arange(60)
    variables = {"x": complex_noise(0, 60, 32, 3), "y": index % 3, "recording": index % 15}
    scipy.io.savemat(path, variables)


def write_sweeps(path):
    hh, vv = complex_noise(0, 2, 60, 32)
    variables = {"freq_hz": np.linspace(9e9, 10e9, 32), "label": np.arange(60) % 3}
    scipy.io.savemat(path, {"hh": hh, "vv": vv, **variables})


def write_scene(path):
    pixels = with_blocks(speckle(200, 200), [(100, 100)])
    write_geotiff(path, pixels, scale=(0.2, 0.2, 0), ties=(0, 0, 0, 5e5, 0, 0))


WRITERS = {
    "scene.tif": write_scene,
    "~/MSTAR": write_mstar_with_variants,
    "~/CVDomes": write_domes,
    "~/ATRNet-STAR": write_atrnet,
    "~/OpenSARShip": public_files.write_opensarship,
    "~/FUSAR_Ship1.0": public_files.write_fusar_ship,
    "~/SAR-ACD": public_files.write_sar_acd,
    "SAMPLE_dataset_public": write_sample,
    "chips/": write_chips,
    "new_chips/": write_chips,
    "my_chips/": write_class_folders,
    "trial.mat": write_trial,
    "sweeps.mat": write_sweeps,
}


def give(text):
    """Writes what a page takes the reader to have. Returns the Python names that it assumes."""
    code = "".join(code for _, _, code in blocks(text))
    for name, write in WRITERS.items():
        if name in code:
            write(Path(name).expanduser())
    return {"x": pixels(0)[None, ..., None].astype(np.float32)}
