"""The changelog and the citation file describe this version."""

import re

import keras_radar
from tests.docs.pages import text_of


def test_the_changelog_and_the_citation_have_the_packages_version():
    assert re.findall(r"^## (\d.*)", text_of("CHANGELOG.md"), re.M)[0] == keras_radar.__version__
    assert re.findall(r"^version: (.*)", text_of("CITATION.cff"), re.M) == [keras_radar.__version__]
