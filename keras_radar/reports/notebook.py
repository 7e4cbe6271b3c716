"""Showing a page in a notebook."""

import html
from pathlib import Path


def embedded(page: Path) -> str | None:
    """Returns a frame that holds the page and keeps its styles apart, if the page exists."""
    if not page.is_file():
        return None
    content = html.escape(page.read_text("utf-8", "replace"))
    return f'<iframe sandbox srcdoc="{content}" style="width:100%;height:40em;border:0"></iframe>'
