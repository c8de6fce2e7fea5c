import io
import re
import sys

import pytest

from scrapy_extract.commands.url_list import read_url_list
from scrapy_extract.errors import ConfigError

A, B = "https://shop.example/thé", "https://shop.example/p?size=1,2"


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def saved(text, name="list.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_url_list(name)

    return saved


@pytest.mark.parametrize(
    "text",
    [
        f"{A}\n{B}",
        f"\ufeff {A} \r\n\r\n{B}\xa0\r\n{A}\r\n",
        f"{A}\r{B}\r",
        f"# teas, green\n{A}\n#{A}/old\n# and black, too\n{B}\n",
        f"Teas, March 01/02/2026\n{A}\n{B}\n",
        f'Link\n{A}\n"{B}"\n',
        f"URL\n{A}\n{B}\n",
        f"{A};;\n;;\n{B};;\n",
        f'"{A}",\n"{B}",\n',
        f'name,url\nSencha,{A}\n"Uva, Ceylon","{B}"\n',
        f"sep=;\nTeas\n\nNom;Adresse;Prix\nSencha;{A};4,50\n;;\nUva;{B};12\n",
        f"#\timage\tUrl\n1\t{A}.png\t{A}\n2\t{A}.png\t{B}\n",
        f'url,note\n{A}\n"{B}","two\nlines"\n',
    ],
)
def test_lists_as_people_save_them(read, text, caplog):
    assert read(text) == [A, B]
    assert caplog.text == ""


def test_other_encodings_standard_input_and_paths(read, monkeypatch, tmp_path):
    assert read(f"name\turl\nThé\t{A}\n", "list.txt", "utf-16") == [A]
    (tmp_path / "pages").mkdir()
    (tmp_path / "my page.html").touch()
    piped = f"pages\n{B}\nmy page.html\npages/\n".encode()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
    assert read_url_list("-") == [B, "my page.html", "pages/"]


def test_rows_below_those_that_tell_the_layout_are_read_too(read):
    urls = [f"{A}/{n}" for n in range(1000)]
    assert read("n;link\n" + "".join(f"{n};{url}\n" for n, url in enumerate(urls))) == urls


def test_rows_with_no_url_are_counted(read, caplog):
    assert read(f"name,url\nUva,\nSencha,{A}\nTotal,2\n") == [A]
    assert "rows with no URL: 2, such as row 2" in caplog.text


@pytest.mark.parametrize(
    ("text", "name", "words"),
    [
        ("", "a.txt", "holds no URL"),
        (f"www.shop.example/1\n{A}", "a.txt", "row 1: 'www.shop.example/1' is not one URL"),
        (f"{A}\n{A} {B}", "a.txt", "row 2"),
        (f"{A},{B}", "a.txt", "is not one URL"),
        (f"{A}\ngone.html", "a.txt", "'gone.html' is not one URL or file"),
        (f"Sencha,{A}\nUva,{A}/2", "a.csv", "name the column of the pages 'url'"),
        (f"{A},Sencha\n{A}/2,Uva", "a.csv", "may be one URL or several cells"),
        (f"page,image\n{A},{A}.png", "a.csv", "has URLs in 'page' and 'image'"),
        ("name,price\nSencha,4", "a.csv", "has URLs in no column"),
        (f"url,name\n{B},Uva", "a.csv", "row 2, has more cells than the header"),
        (f'url,name\n{A},"Uva\n{A}/2,Assam', "a.csv", "cannot be read as CSV"),
        ("PK", "a.xlsx", "save its sheet as CSV"),
        (f'["{A}"]', "a.json", "is JSON"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(read, text, name, words):
    with pytest.raises(ConfigError, match=re.escape(words)):
        read(text, name)
