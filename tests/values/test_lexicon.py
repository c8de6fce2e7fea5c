"""The word files, and which of them a page is read with."""

import shutil
import subprocess
import sys
from configparser import ConfigParser
from pathlib import Path

import pytest

import scrapy_extract
from scrapy_extract.values.lexicon import Concept, says

PACKAGE = Path(scrapy_extract.__file__).parent


@pytest.mark.parametrize(
    ("language", "is_read"),
    [
        ("it", True),
        ("it_CH", True),
        (None, True),
        ("{{ lang }}", True),
        ("en", False),
        ("sw", False),
    ],
)
def test_a_page_is_read_with_its_own_words_and_english(language, is_read):
    assert says(Concept.AUTHOR, "di Ada Wang", language) is is_read
    assert says(Concept.AUTHOR, "by Ada Wang", language)


@pytest.mark.parametrize(
    ("name", "is_former"), [("oldPrice", True), ("is_old", True), ("gold", False)]
)
def test_a_class_name_matches_as_whole_words(name, is_former):
    assert says(Concept.FORMER, name, "en") is is_former


def test_each_line_of_each_file_names_a_concept():
    parser = ConfigParser(interpolation=None)
    parser.read((PACKAGE / "values" / "words").glob("*.ini"), "utf-8")
    parser.remove_section("labels")
    assert {key.upper() for own in parser.values() for key in own} == Concept.__members__.keys()


def test_the_words_load_from_a_zipped_egg(tmp_path):
    egg = shutil.make_archive(tmp_path / "egg", "zip", PACKAGE.parent, PACKAGE.name)
    code = f"""import sys; sys.path.insert(0, {egg!r})
from scrapy_extract.values import lexicon
assert ".zip" in lexicon.__file__ and lexicon.says(lexicon.Concept.PRICE, "Preis", None)"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)
