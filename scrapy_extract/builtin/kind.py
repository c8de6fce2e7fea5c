"""A kind of page with one subject, declared as a table of its fields."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from scrapy_extract.builtin.ranking import Findings
from scrapy_extract.builtin.region import Field, Region
from scrapy_extract.page.page import Page

#: schema.org's types for articles, for lists, and for subjects that are neither these nor products.
ARTICLE_TYPES = (
    "Article NewsArticle BlogPosting ReportageNewsArticle AnalysisNewsArticle OpinionNewsArticle "
    "BackgroundNewsArticle ReviewNewsArticle LiveBlogPosting TechArticle ScholarlyArticle Report "
    "MedicalScholarlyArticle SatiricalArticle AdvertiserContentArticle"
).split()
LISTING_TYPES = ("CollectionPage", "SearchResultsPage", "OfferCatalog")
OTHER_TYPES = ("Recipe", "JobPosting", "Event", "QAPage", "DiscussionForumPosting")


@dataclass(frozen=True, eq=False)
class Kind:
    name: str
    #: The schema.org types that its subject may have.
    types: list[str]
    #: The fields that every such page has. A crawl in which one stays empty says so.
    required: tuple[str, ...]
    fields: Mapping[str, Field]
    region: type[Region] = Region
    #: Tells whether a page is of this kind. By default, its entity or all required fields do.
    recognises: Callable[[Any], bool] | None = None

    def find(self, page: Page) -> Findings:
        """Read a page's record. A page of another kind gives none."""
        findings = Findings()
        if page.kind != "html":
            return findings
        region = self.region(page, self.types, self.fields)
        if not region.title or not (self.recognises or self._has_subject)(region):
            return findings
        record = {}
        for name, field in self.fields.items():
            value = findings.settled(name, region.verdict(name))
            record[name] = list(value or ()) if field.is_list else value
        findings.records.append(record)
        return findings

    def _has_subject(self, region: Region) -> bool:
        return bool(region.entities) or all(region.verdict(name).best for name in self.required)
