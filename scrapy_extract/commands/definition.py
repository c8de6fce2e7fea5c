"""The options of ``scrapy extract`` that choose a strategy, and the definition that they make."""

from argparse import ArgumentParser, Namespace
from typing import Any

from scrapy.settings import BaseSettings

from scrapy_extract.errors import ConfigError, unknown
from scrapy_extract.runtime.files import typed_path
from scrapy_extract.settings import Config

_DEEPEST_DETAIL = 20
_WHICHEVER = "scrapy_extract.commands.sources.WhicheverStrategy"


def add_strategy_options(parser: ArgumentParser) -> None:
    way = parser.add_mutually_exclusive_group()
    way.add_argument(
        "--type",
        metavar="NAME",
        help="read each page as a product, article, list, job, event, property, recipe or business "
        "(default: whichever it is)",
    )
    way.add_argument("--schema", metavar="FILE", help="extract with the schema in FILE")
    way.add_argument("--regex", metavar="NAMES", help="find built-in patterns, such as email,url")
    way.add_argument(
        "--fields",
        metavar="NAMES",
        help="find fields, such as name,price, by the model or else by their names",
    )
    way.add_argument(
        "--strategy",
        metavar="NAME_OR_JSON",
        help="use a strategy from the settings, or one as JSON",
    )
    way.add_argument("--view", metavar="NAME", help="print a view of each page, such as markdown")
    parser.add_argument("--next", action="store_true", help="follow the link to the next page")
    parser.add_argument(
        "--site",
        action="store_true",
        help="go through each source's whole site (default --type: product)",
    )
    parser.add_argument("--max-pages", metavar="N", help="take at most N pages from each source")
    parser.add_argument(
        "--detail",
        metavar="NAME_OR_TYPE",
        help="add what this strategy finds on the page that each record links to",
    )
    parser.add_argument("--track", metavar="NAME", help="keep a history for: scrapy changes NAME")
    parser.add_argument("--scope", metavar="SELECTOR", help="read only this part of each page")


def definition_of(opts: Namespace, settings: BaseSettings) -> dict[str, Any]:
    """Return the strategy that the options ask for, as ``EXTRACT_STRATEGY`` would hold it."""
    from scrapy_extract.builtin.kinds import FINDERS
    from scrapy_extract.schema.schema import load_schema

    definition: dict[str, Any]
    if opts.schema:
        definition = {"type": "schema", "schema": typed_path(opts.schema)}
    elif opts.regex:
        definition = {"type": "regex", "patterns": opts.regex}
    elif opts.fields:
        has_model = opts.dry_run or Config.from_settings(settings).llm_model
        definition = {"type": "llm" if has_model else "auto", "fields": opts.fields}
    elif opts.strategy is not None:
        definition = _named(settings, opts.strategy, "--strategy")
    elif opts.type and opts.type not in FINDERS:
        raise ConfigError(f"--type: {unknown('type', opts.type, FINDERS)}")
    else:
        usual = "list" if opts.detail else "product" if opts.site else _WHICHEVER
        definition = {"type": opts.type or usual}
    if definition.get("type") == "schema" and "profile" not in load_schema(
        definition.get("schema") or {}
    ):
        # A handful of pages says nothing about what a whole site usually gives.
        definition.setdefault("on_drift", "off")
    flags = {"scope": opts.scope, "max_pages": opts.max_pages, "detail": opts.detail}
    flags["next"] = definition.get("next") or opts.next or bool(opts.max_pages)
    flags["site"], flags["track"] = opts.site, definition.get("track") or bool(opts.track)
    definition |= {name: value for name, value in flags.items() if value}
    return _with_details(settings, definition)


def spiders_strategy(opts: Namespace, settings: BaseSettings, sources: list[str]) -> str | None:
    """Name the strategy that the spider gives the sources, unless the options ask for another."""
    from scrapy_extract.strategies.registry import Definitions

    if opts.strategy or opts.type or opts.schema or opts.regex or opts.fields:
        return opts.strategy or None
    definitions = Definitions(settings)
    names = set(map(definitions.route, sources))
    if len(names) > 1 or (names == {None} and definitions.by_name):
        raise ConfigError(
            f"the spider {opts.spider!r} has no one strategy for these sources; "
            f"name one with --strategy: {', '.join(definitions.by_name)}"
        )
    return next(iter(names), None)


def _with_details(
    settings: BaseSettings, definition: dict[str, Any], depth: int = 0
) -> dict[str, Any]:
    """Write out the strategies that ``detail`` names, as the project's are not loaded."""
    if not definition.get("detail"):
        return definition
    if depth > _DEEPEST_DETAIL:
        raise ConfigError("detail: it leads back to itself")
    detail = _named(settings, definition["detail"], "detail")
    return definition | {"detail": _with_details(settings, detail, depth + 1)}


def _named(settings: BaseSettings, name: Any, place: str) -> dict[str, Any]:
    from scrapy_extract.strategies.registry import Definitions

    definitions = Definitions(settings)
    try:
        return definitions.options(name)
    except ConfigError as error:
        is_name = isinstance(name, str) and "{" not in name
        hint = " (--spider NAME reads a spider's custom_settings)" if is_name else ""
        raise ConfigError(f"{place}: {error}{hint}") from None
