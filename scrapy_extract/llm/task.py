"""What a model is asked of every page."""

from collections.abc import Iterable
from dataclasses import dataclass

from scrapy_extract.items import FieldSpec
from scrapy_extract.llm.checks.grounding import GroundingCheck
from scrapy_extract.llm.prompt import Question, system_prompt
from scrapy_extract.llm.wanted import QUOTE, strict_schema


@dataclass(frozen=True)
class Task:
    specs: tuple[FieldSpec, ...]
    instruction: str
    #: Whether a page has several records, or None if each page is to show that.
    many: bool | None
    #: The name of the view that the model reads.
    view: str
    grounding: GroundingCheck

    @property
    def written(self) -> set[str]:
        return {it.name for it in self.specs if self.grounding.is_written(it, it.name)}

    @property
    def asked(self) -> tuple[FieldSpec, ...]:
        """The fields, and a quote where none of them could show that a record is real."""
        needs_quote = self.specs and len(self.written) == len(self.specs)
        return (*self.specs, QUOTE) if needs_quote else self.specs

    def question(self, text: str, notes: Iterable[str] = ()) -> Question:
        """``notes`` tell the model how this text was made."""
        system = system_prompt(
            self.asked, self.instruction, many=self.many is not False, notes=notes
        )
        schema = strict_schema(self.asked, rewords=bool(self.instruction)) if self.specs else None
        return Question(system, text, schema)
