"""A kind of page with one subject, declared as a table of its fields."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from scrapy_extract.builtin.ranking import ENOUGH, Evidence, Findings
from scrapy_extract.builtin.region import Field, Region, Usual
from scrapy_extract.builtin.weights import TAKEN_FOR
from scrapy_extract.page.page import Page


@dataclass(frozen=True, eq=False)
class Kind:
    name: str
    #: The schema.org types that its subject may have.
    types: list[str]
    #: The fields that every such page has. A crawl in which one stays empty says so.
    required: tuple[str, ...]
    fields: Mapping[str, Field]
    region: type[Region] = Region
    #: Gathers the evidence that a page is of this kind, and what each piece weighs. With neither,
    #: its entity or all the required fields show that.
    signs: Callable[[Any], Evidence] | None = None
    weights: Mapping[str, float] = field(default_factory=dict)
    #: The fields that a selector can give, with their types. The others are weighed from several
    #: places, or have a check digit, so a selector that fits a few pages would be wrong on others.
    in_one_place: Mapping[str, str] = field(default_factory=dict)

    def find(self, page: Page, usual: Mapping[str, Usual] | None = None) -> Findings:
        """Read a page's record. A page of another kind gives none.

        ``usual`` is what the site's template finds on a page that is built like the template's.
        """
        if page.kind != "html":
            return Findings()
        region = self.region(page, self.types, self.fields)
        region.expect(usual or {})
        evidence = self.signs(region) if self.signs and region.title else {}
        scores = {name: self.weights[name] * amount for name, amount in evidence.items()}
        if why := self._why_not(region, scores):
            return Findings(why_none=f"it is taken for {why}", signs=scores)
        findings = Findings(signs=scores)
        record = {}
        for name, reader in self.fields.items():
            value = findings.settled(name, region.verdict(name))
            record[name] = list(value or ()) if reader.is_list else value
        findings.records.append(record)
        return findings

    def _why_not(self, region: Region, scores: Mapping[str, float]) -> str | None:
        """Say what a page is taken for and why, unless it is of this kind."""
        if not region.title:
            return f"no {self.name}, as it has no title"
        if self.signs:
            if sum(scores.values()) >= ENOUGH:
                return None
            if scores[worst := min(scores, key=scores.__getitem__)] < 0:
                return TAKEN_FOR[worst]
        missing = [name for name in self.required if not region.verdict(name).best]
        if not self.signs and (region.entities or not missing):
            return None
        cause = (
            f"it shows no {' and no '.join(missing)}" if missing else "the signs of one are too few"
        )
        return f"no {self.name}, as {cause}"
