"""The ``semantic`` strategy."""

import re
from collections import defaultdict
from typing import Any, Literal, get_args

from scrapy_extract.errors import ConfigError, PageError, unknown
from scrapy_extract.page.chunks import Packer, estimate
from scrapy_extract.page.chunks.chunkers import Blocks
from scrapy_extract.page.chunks.embeddings import DEFAULT_MODEL, load_embedder, require_extra
from scrapy_extract.page.page import Page, PageSource
from scrapy_extract.record import Record
from scrapy_extract.runtime.blocking import in_thread
from scrapy_extract.settings import as_number, blaming
from scrapy_extract.strategies.base import Strategy

Linkage = Literal["average", "complete", "single", "weighted", "ward"]
LINKAGES = get_args(Linkage)
#: Clustering takes memory by the square of this.
MAX_PASSAGES = 10_000

# In scripts without spaces, two characters are about one word.
_WORD = re.compile(
    r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\s\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+"
)
_WINDOWS = Packer(Blocks(), estimate, size=256, overlap=0)


class SemanticStrategy(Strategy):
    """Groups a page's passages by meaning. With a ``query``, gives the closest groups."""

    input = "text"

    def __init__(
        self,
        query: str | None = None,
        *,
        top_k: int = 3,
        threshold: float | None = None,
        min_words: int = 5,
        max_distance: float = 0.6,
        linkage: Linkage = "average",
        model: str = DEFAULT_MODEL,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        require_extra()
        if linkage not in LINKAGES:
            raise ConfigError(unknown("linkage", linkage, LINKAGES))
        self._query, self._linkage, self._model = query, linkage, str(model)
        with blaming("top_k"):
            self._top_k = as_number(top_k, int, positive=True)
        with blaming("threshold"):
            self._threshold = -1 if threshold is None else as_number(threshold)
        with blaming("min_words"):
            self._min_words = as_number(min_words, int)
        with blaming("max_distance"):
            self._max_distance = as_number(max_distance)

    def open(self) -> None:
        load_embedder(self._model)
        if self.names_chunker:
            super().open()

    def run(self, page: PageSource) -> list[Record]:
        page = Page.of(page)
        return self._records(page, self._clusters(self._passages(page)))

    async def arun(self, page: PageSource) -> list[Record]:
        page = Page.of(page)
        return self._records(page, await in_thread(self._clusters, self._passages(page)))

    def field_names(self) -> list[str]:
        return ["url", "cluster", "text", *(["score"] if self._query else [])]

    def _passages(self, page: Page) -> list[str]:
        blocks = (
            self.packer.chunks(self.view_text(page), merge=False)
            if self.names_chunker
            else self.view_text(page).splitlines()
        )
        passages = [
            window.strip()
            for block in blocks
            if len(_WORD.findall(block)) >= self._min_words
            for window in _WINDOWS.chunks(block)
        ]
        if len(passages) > MAX_PASSAGES:
            raise PageError(
                f"the page has over {MAX_PASSAGES:,} passages; narrow it with 'scope' or "
                "'min_words'"
            )
        return passages

    def _clusters(self, passages: list[str]) -> list[dict[str, Any]]:
        if not passages:
            return []
        embedder = load_embedder(self._model)
        vectors = embedder.embed(passages)
        members = defaultdict(list)
        for index, label in enumerate(self._labels(vectors)):
            members[label].append(index)
        scores = vectors @ embedder.embed([self._query])[0] if self._query else None
        return [
            {
                "cluster": number,
                "text": "\n".join(passages[index] for index in indexes),
                "score": None if scores is None else round(float(scores[indexes].max()), 4),
            }
            for number, indexes in enumerate(members.values())
        ]

    def _labels(self, vectors: Any) -> Any:
        from scipy.cluster.hierarchy import fcluster, linkage
        from scipy.spatial.distance import pdist

        if len(vectors) == 1:
            return [1]
        distances, limit = pdist(vectors, "cosine").clip(min=0), self._max_distance
        if self._linkage == "ward":
            # Ward needs Euclidean distances, which between unit vectors follow from the cosine.
            distances, limit = (2 * distances) ** 0.5, (2 * limit) ** 0.5
        tree: Any = linkage(distances, self._linkage)
        return fcluster(tree, limit, "distance")

    def _records(self, page: Page, clusters: list[dict[str, Any]]) -> list[Record]:
        if self._query:
            close = [cluster for cluster in clusters if cluster["score"] >= self._threshold]
            clusters = sorted(close, key=lambda cluster: -cluster["score"])[: self._top_k]
        return self.finish(page, ({"url": page.url, **cluster} for cluster in clusters))
