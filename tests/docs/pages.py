"""The README and the pages under docs/, as parsed Markdown."""

import re
from pathlib import Path

from markdown_it import MarkdownIt

CHECKOUT = Path(__file__).parents[2]
PAGES = [
    "README.md",
    *sorted(path.relative_to(CHECKOUT).as_posix() for path in CHECKOUT.glob("docs/**/*.md")),
]


def text_of(page):
    return (CHECKOUT / page).read_text(encoding="utf-8")


def tokens(text):
    return MarkdownIt().enable("table").parse(text)


def blocks(text):
    """Returns each fenced block's language, its first line's number, and its code."""
    fences = [token for token in tokens(text) if token.type == "fence"]
    return [(fence.info, fence.map[0] + 2, fence.content) for fence in fences]


def saved_as(language, code):
    """Returns the name under which the reader is to save a block, if any."""
    if language == "python" and (comment := re.match(r"# (\w+\.py)\n", code)):
        return comment[1]
    return "mine.toml" if language == "toml" else None


def has_snippets(page):
    return any(language in ("python", "sh") for language, _, _ in blocks(text_of(page)))


def needs_tensorflow(page):
    code = "".join(code for _, _, code in blocks(text_of(page)))
    return "keras-radar export" in code or "tensorflow" in code
