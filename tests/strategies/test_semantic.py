from pathlib import Path

import pytest
from huggingface_hub import try_to_load_from_cache

from scrapy_extract import ConfigError, Page, SemanticStrategy
from scrapy_extract.page.chunks import embeddings

pytestmark = pytest.mark.usefixtures("embedder")

REFUNDS = [
    "Returned goods are refunded within thirty days.",
    "We refund returned goods to your original card.",
]
OTHERS = [
    "The football match ended in a goalless draw.",
    "Bake the bread until its crust turns golden.",
]
PAGE = "".join(f"<p>{text}</p>" for text in (OTHERS[0], REFUNDS[0], "Menu", OTHERS[1], REFUNDS[1]))


@pytest.mark.parametrize("linkage", ["average", "ward"])
def test_like_passages_cluster_in_page_order(linkage):
    records = SemanticStrategy(linkage=linkage).run(Page(PAGE))
    assert [record["text"] for record in records] == [OTHERS[0], "\n".join(REFUNDS), OTHERS[1]]


def test_a_query_ranks_and_a_threshold_cuts():
    first, second = SemanticStrategy("Can I get my money back?", top_k=2).run(Page(PAGE))
    assert first["text"] == "\n".join(REFUNDS)
    assert first["score"] > second["score"]
    assert SemanticStrategy("Can I get my money back?", threshold=0.95).run(Page(PAGE)) == []


def test_the_end_of_a_long_passage_is_found():
    page = Page(f"<p>{f'{OTHERS[0]} ' * 150}{' '.join(REFUNDS * 6)}</p><p>{OTHERS[1]}</p>")
    assert SemanticStrategy("refund policy", top_k=1).run(page)[0]["text"].endswith(REFUNDS[1])


def test_a_model_may_be_a_folder():
    folder = Path(try_to_load_from_cache(embeddings.DEFAULT_MODEL, "tokenizer.json")).parent
    assert len(SemanticStrategy(model=str(folder)).run(Page(PAGE))) == 3


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setattr(embeddings, "find_spec", lambda name: None)
    with pytest.raises(ConfigError, match=r"scrapy-extract\[semantic\]"):
        SemanticStrategy()
