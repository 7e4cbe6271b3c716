"""The recording of a sample that was read without a label, where only its path can tell."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from keras_radar.datasets.custom import patterns
from keras_radar.io.tree import Entry


def recording_in_path(name: str, reading: Mapping[str, Any]) -> str:
    """Returns what the pattern or the folder calls a sample's recording, or else its file.

    Args:
        name: The sample's name, as `read_inputs` gives it.
        reading: The options that the labelled files were read with.
    """
    path = re.sub(r"\[\d+\]$", "", name)
    option, pattern = reading.get("groups"), reading.get("pattern") or "*"
    # Unlabelled files may lie in no folder of a class or a split.
    for own in (pattern, re.sub(r"(?i)[^/]*\{(label|class|split)\}[^/]*/", "", pattern)):
        if found := (patterns.match(own, Entry.of(path)) or {}).get(option or "group"):
            return found
    return Path(path).parent.name if option == "folder" else path
