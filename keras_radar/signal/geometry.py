"""How a chip's pixels lie on the ground."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Geometry:
    """What is known of how chips were imaged. The rest is `None`.

    Attributes:
        pixel_m: The spacing of the rows and of the columns.
        radar_side: The edge that faces the radar: `"bottom"`, `"top"`, `"left"` or `"right"`.
        depression_deg: The angle at which the radar looks down.
    """

    pixel_m: tuple[float, float] | None = None
    radar_side: str | None = None
    depression_deg: float | None = None
