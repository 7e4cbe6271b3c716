"""The fields of the XML files that come with public datasets."""

import html
import re


def read_fields(content: bytes) -> dict[str, str]:
    """Returns the text of each innermost element, by name. The XML need not be well-formed."""
    found = re.findall(r"<(\w+)>([^<]*)</\1>", content.decode(errors="replace"))
    return {name: html.unescape(text).strip() for name, text in found}
