from .ground import blank_target as blank_target
from .ground import replace_ground as replace_ground
from .segmentation import segment as segment
