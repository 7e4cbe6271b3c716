"""Writers of tiny copies of OpenSARShip, FUSAR-Ship and SAR-ACD."""

import io
import zipfile

import numpy as np
import tifffile

from tests.made_up_files import made, write_image

SCENE = "S1A_IW_{}_20160518T084127_20160518T084152_011311_011260_{}"
BANDS = {"GRDH_1SDV": 2, "GRDH_1SSV": 1, "SLC__1SDV": 4}


def ship_patch(number, bands):
    """Its bright pixel lies in the left column, at near range."""
    patch = np.random.default_rng(number).rayleigh(20, (9, 9, bands)).astype(np.float32)
    patch[4, 0] = 300 * np.arange(1, bands + 1)
    return patch


def write_opensarship(folder):
    """Vessels 1 to 12 are each in four scenes, of which the first is version 1's."""
    for at, product in enumerate(["GRDH_1SDV", *BANDS]):
        name = SCENE.format(product, f"000{at}")
        top, ships = f"{name}/" * (at == 0), ""
        with zipfile.ZipFile(made(folder / f"{name}.zip"), "w") as zipped:
            for vessel in range(1, 13):
                kind = "Tug" if vessel == 12 else ["Cargo", "Other Type"][vessel % 2]
                patch = ship_patch(100 * at + vessel, BANDS[product]).squeeze()
                layout = {"planarconfig": "contig"} if patch.ndim == 3 else {}
                tifffile.imwrite(file := io.BytesIO(), patch, photometric="minisblack", **layout)
                for form in ("Patch", "Patch_Cal"):
                    zipped.writestr(f"{top}{form}/{kind}_x{vessel}_y7.tif", file.getvalue())
                ships += (
                    f"<ship><Center_x>{vessel}</Center_x><Center_y>7</Center_y><Name>A & B</Name>"
                    f"<Incidence>35</Incidence><MMSI>{vessel}</MMSI><Elaborated_type>"
                    f"{'NA' if vessel == 12 else ['Ro-Ro', 'Reefer'][vessel > 5]}"
                    "</Elaborated_type></ship>"
                )
            zipped.writestr(f"{top}Ship.xml", f"<ShipList>{ships}<\\ShipList>")
    return folder


def write_fusar_ship(folder):
    """Chips 2k and 2k + 1 show one vessel, and chip 0 matches the vessel of chips 2 and 3 too."""
    rng, rows = np.random.default_rng(0), ["id,mmsi,length,path"]
    for code, category in enumerate(["Cargo", "Tanker"]):
        for at in range(28):
            name = f"Ship_C0{code}S0{at // 14}N{at:04}"
            path = f"{category}/Kind{at // 14}/{name}.tiff"
            write_image(folder / path, rng.integers(0, 256, (16, 16), np.uint8))
            numbers = (
                ["", "0"] if at > 25 else [1 + 100 * code + at // 2] + [2 + 100 * code] * (at == 0)
            )
            rows += [f"{name},{mmsi},{50 + at}," + path.replace("/", "\\") for mmsi in numbers]
    (folder / "meta.csv").write_text("\r\n".join(rows), "utf-8-sig")
    return folder


def write_sar_acd(folder):
    """Each of twelve images comes as it is, regraded, and cut elsewhere without its peak."""
    rng = np.random.default_rng(0)
    for image in range(12):
        scene = rng.rayleigh(30, (80, 80)).clip(0, 200)
        scene[1:4, 1:4] = 255
        copies = scene[:70, :70], 255 * (scene[:70, :70] / 255) ** 1.4, scene[9:, 6:]
        for at, copy in enumerate(copies):
            path = folder / ["A220", "Boeing737"][image % 2] / f"{image:02}_{at}.jpg"
            write_image(path, copy.astype(np.uint8))
    return folder
