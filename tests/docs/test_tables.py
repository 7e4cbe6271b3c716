"""The tables of figures are those that `results/` gives, and the guides show real output."""

import pytest

from docs import tables
from tests.docs.pages import PAGES, blocks, text_of


@pytest.mark.parametrize("page", tables.PAGES, ids=lambda page: page.name)
def test_the_tables_are_current(page):
    text = page.read_text("utf-8")
    assert "<!-- table:" in text
    assert tables.with_tables(text) == text, "Run python docs/tables.py"


def test_a_table_that_was_edited_by_hand_is_written_again():
    page = "<!-- table: false_alarms -->\n| 1 | 2 |\n<!-- end -->"
    assert "| 1 | 2 |" not in tables.with_tables(page)
    assert "| Rate | Expected | Found |" in tables.with_tables(page)


@pytest.mark.parametrize("page", [page for page in PAGES if "/guides/" in page])
def test_a_guide_shows_a_commands_output(page):
    outputs = [code for language, _, code in blocks(text_of(page)) if language == "text"]
    assert outputs and all(outputs), f"Run python -m docs.outputs {page}"
