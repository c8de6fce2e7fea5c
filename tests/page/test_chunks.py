import threading
from random import Random

import pytest
import tiktoken

from scrapy_extract import Chunker, ConfigError, Page, Strategy
from scrapy_extract.page.chunks import Packer, _load, estimate, token_counter
from scrapy_extract.page.chunks.chunkers import build_chunker

PIECES = [
    "tea ",
    "Oolong. ",
    "绿茶很好喝。",
    "茶" * 90,
    "👩‍🔬",
    "\n",
    "\n\n",
    "\n## Head\n",
    "- entry\n",
    "1234 ",
    "x" * 150,
    "\n| a | b |\n| --- | --- |\n",
    "| 1 | 2 |\n",
    "<|endoftext|>",
]


def byte_vocabulary(name):
    return tiktoken.Encoding(
        name,
        pat_str=r"\S+|\s+",
        mergeable_ranks={bytes([n]): n for n in range(256)},
        special_tokens={"<|endoftext|>": 256},
    )


@pytest.fixture
def _fresh_tokenizers():
    yield
    token_counter.cache_clear()
    _load.cache_clear()


def chunks(text, chunker="blocks", size=50, overlap=0, count=estimate):
    return Packer(build_chunker(chunker), count, size, overlap).chunks(text)


@pytest.mark.parametrize(
    "chunker", ["blocks", "regex", "sentences", {"type": "words", "size": 9, "step": 5}], ids=str
)
@pytest.mark.parametrize("seed", range(25))
def test_chunks_fit_lose_nothing_and_know_their_place(chunker, seed):
    rng = Random(seed)
    text = "".join(rng.choices(PIECES, k=rng.randint(0, 200)))
    size, count = rng.randint(4, 200), rng.choice([estimate, lambda text: len(text.encode())])
    covered = set()
    for chunk in chunks(text, chunker, size, rng.randint(0, 60), count):
        assert count(chunk) <= size
        assert chunk == chunk.prefix + text[chunk.start : chunk.end]
        covered.update(range(chunk.start, chunk.end))
    assert not "".join(
        character for index, character in enumerate(text) if index not in covered
    ).strip()


def test_blocks_keep_rows_whole_and_repeat_the_header():
    header = "| Name | Price |\n| --- | --- |\n"
    rows = [f"| Widget {n} | {n} |" for n in range(60)]
    found = chunks(header + "\n".join(rows), size=100, overlap=20)
    assert len(found) > 3
    assert all(
        chunk.startswith(header) and set(chunk.splitlines()[2:]) <= set(rows) for chunk in found
    )
    assert all(later.start < earlier.end for earlier, later in zip(found, found[1:], strict=False))  # noqa: RUF007


def test_blocks_keep_a_card_under_its_heading():
    cards = [f"## Widget {n}\n\nA fine thing.\n\nCosts ${n}\n\n" for n in range(20)]
    assert all(any(card.strip() in chunk for chunk in chunks("".join(cards))) for card in cards)


def test_the_other_chunkers():
    assert chunks("a " * 999, "identity") == ["a " * 999]
    assert chunks("a b c d e", {"type": "words", "size": 3, "step": 2}) == ["a b c", "c d e"]
    assert chunks("Dr. Tea is in. It is hot.", "sentences", size=7) == [
        "Dr. Tea is in. ",
        "It is hot.",
    ]
    with pytest.raises(ConfigError, match="did you mean 'sentences'"):
        chunks("", "sentence")


def test_a_users_chunker_serves_a_users_strategy():
    class Semicolons(Chunker):
        merges = False

        def split(self, text):
            return text.split(";")

    class Pieces(Strategy):
        input = "text"

        def run(self, page):
            return [{"at": chunk.start, "text": chunk} for chunk in self.chunks(page)]

    assert Pieces(chunker=Semicolons).run(Page("<p>aa;aa;b</p>")) == [
        {"at": 0, "text": "aa"},
        {"at": 3, "text": "aa"},
        {"at": 6, "text": "b"},
    ]


def test_topics_cut_where_the_subject_changes(embedder):
    tea = "Green tea is steeped briefly. Black tea needs boiling water. Oolong tea is brewed in a pot. "
    law = "The court heard the appeal. The judge overturned the verdict. Lawyers for the defendant agreed."
    assert chunks(tea + law, "topics", size=500) == [tea, law]


@pytest.mark.usefixtures("_fresh_tokenizers")
def test_openai_models_are_counted_by_tiktoken_and_others_estimated(monkeypatch):
    monkeypatch.setattr(tiktoken, "get_encoding", byte_vocabulary)
    assert token_counter("", "gpt-4o")("<|endoftext|>" + " " * 1_000_000) == 1_000_013
    assert token_counter("", "llama3") is estimate


@pytest.mark.usefixtures("_fresh_tokenizers")
def test_a_vocabulary_that_never_arrives_gives_the_estimate(monkeypatch):
    stall = threading.Event()
    monkeypatch.setattr(tiktoken, "get_encoding", lambda name: stall.wait())
    monkeypatch.setattr("scrapy_extract.page.chunks.VOCABULARY_TIMEOUT", 0.05)
    assert token_counter("", "gpt-4") is estimate
    stall.set()
