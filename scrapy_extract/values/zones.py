"""Time zones as pages name them: offsets, abbreviations, and the names of regions."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache, partial
from zoneinfo import ZoneInfo, available_timezones

from scrapy_extract.values import cldr
from scrapy_extract.values.locales import UnreadableError

#: Puts a time on the wall into a zone.
Zone = Callable[[datetime], datetime]

_OFFSET = r"(?P<sign>[-+]) ?(?P<hours>[0-9]{1,2})(?:[:.]?(?P<minutes>[0-9]{2}))?(?![0-9:])"
_BARE_OFFSET = re.compile(_OFFSET)
# With no name before it, "-12:00" is the end of a range, unless a program has written the time.
_BY_A_PROGRAM = re.compile(r"(?::[0-9]{2}:[0-9]{2}(?:\.[0-9]+)? ?|T[0-9]{2}:[0-9]{2})$")
_DOTTED = re.compile(r"\b(?:[A-Z]\.){1,3}[TZ]\b\.?")
_ALSO_AUSTRALIAN = re.compile(r"\b[EC][SD]?T\b|(?<!n )\b(?:Eastern|Central)\b(?! Eu)")
_IANA = re.compile(r"\b[A-Z][a-z]+(?:/[A-Z][\w-]+){1,2}")
_ABBREVIATION = re.compile(r"(?<![^\W\d_])[^\W\d_]{1,5}(?![^\W\d_])")
# "London time", "Ortszeit Berlin": a zone that is not known by this name.
_UNKNOWN_REGION = re.compile(
    r"(?i:(?<!local)(?<=\w) time\b(?!:)|heure d|hora d|horário d|времен)|\w时间|\w時間"
)
#: Abbreviations that tzdata has for one zone, and that people also use for another.
_SHARED = ("AST", "BST", "CST", "IST", "SST")

#: The locales whose abbreviations are met on pages in any language.
_ABBREVIATING = ("en", "en_AU", "en_GB", "en_SG", "de", "fr_CA", "pt")
_INFORMAL = {"北京时间": "China", "北京時間": "China", "мск": "Moscow"}
# "9 a.m. Central" names a zone, and "9 a.m. Central Library" a place.
_AMERICAN = re.compile(r"\b(?:Eastern|Central|Mountain|Pacific)\b(?! \w)", re.IGNORECASE)
_MOST_HOURS = 14
#: The share of a region's zones that must agree.
_MOST_ZONES = 2 / 3
_UNCERTAIN = "its time zone is not certain"


def zone_named(name: str) -> ZoneInfo | None:
    """Look up an IANA name, in any letter case."""
    key = _zone_names().get(name.casefold().replace(" ", "_"))
    return ZoneInfo(key) if key else None


@cache
def _zone_names() -> dict[str, str]:
    return {name.casefold(): name for name in available_timezones()}


def localized(moment: datetime, zone: tzinfo) -> datetime:
    """Refuse the hour that the clocks skip or repeat when summer time begins or ends."""
    earlier, later = (moment.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    if earlier.utcoffset() != later.utcoffset():
        raise UnreadableError("the clocks change at that time, so it is not certain")
    return earlier


def take_zone(
    text: str, language: str | None, home: str | None, other_words: re.Pattern[str]
) -> tuple[str, Zone | None]:
    """Take a text's zone out of it. ``home`` is the IANA name of the field's own zone."""
    territory = cldr.table("zone_territories").get(home) or cldr.likely_territory(language)
    zones: list[Zone] = []
    text = _DOTTED.sub(lambda letters: letters[0].replace(".", ""), text)
    if territory == "AU" and _ALSO_AUSTRALIAN.search(text):
        raise UnreadableError(_UNCERTAIN)

    def take(pattern: re.Pattern[str], read: Callable[[re.Match[str]], Zone | None]) -> None:
        nonlocal text
        for match in reversed(list(pattern.finditer(text))):
            if zone := read(match):
                zones.append(zone)
                text = f"{text[: match.start()]} {text[match.end() :]}"

    take(_named_offset(language), _offset)
    take(_BARE_OFFSET, _bare_offset)
    has_offset = bool(zones)
    if re.search(cldr.LETTER, other_words.sub("", text)) or text.endswith("AT"):
        take(_IANA, lambda it: partial(localized, zone=own) if (own := zone_named(it[0])) else None)
        regions, regional = _regions(language), partial(_in_region, territory)
        take(regions.pattern, lambda it: partial(regional, regions.meanings_of(it[0])))
        take(_AMERICAN, lambda it: partial(regional, {(f"America_{it[0].title()}", "generic")}))
        take(_ABBREVIATION, lambda it: _abbreviated(it, language, territory, other_words))
    if not zones and _UNKNOWN_REGION.search(re.sub("^[^0-9]*", "", text)):
        raise UnreadableError(_UNCERTAIN)
    # "-0400 (EDT)" says it twice, and the offset is the surer.
    return text, partial(_agreed, zones[:1] if has_offset else zones) if zones else None


def _agreed(zones: list[Zone], moment: datetime) -> datetime:
    moments = [zone(moment) for zone in zones]
    if len({it.utcoffset() for it in moments}) > 1:
        raise UnreadableError(_UNCERTAIN)
    return moments[0]


def _at(offset: timedelta, moment: datetime) -> datetime:
    return moment.replace(tzinfo=timezone(offset))


@lru_cache(maxsize=64)
def _named_offset(language: str | None) -> re.Pattern[str]:
    formats = cldr.entries(cldr.lineage(language), "zone_formats", "gmt")
    own = [part for _, pattern in formats for part in pattern.split("%s")]
    name = cldr.any_of(["GMT", "UTC", "UT", *own])
    return re.compile(rf"{name} ?{_OFFSET}(?: ?{name})?", re.IGNORECASE)


def _offset(match: re.Match[str]) -> Zone:
    hours, minutes = int(match["hours"]), int(match["minutes"] or 0)
    if hours > _MOST_HOURS or minutes % 15 or minutes >= 60:
        raise UnreadableError(_UNCERTAIN)
    offset = timedelta(hours=hours, minutes=minutes)
    return partial(_at, -offset if match["sign"] == "-" else offset)


def _bare_offset(match: re.Match[str]) -> Zone | None:
    before, written = match.string[: match.start()], match[0]
    if not re.search("[0-9][:.h][0-9]", before):
        # Chinese puts it before the clock.
        return _offset(match) if re.fullmatch(" .[01][0-9]{3}", before[-1:] + written) else None
    is_offset = (
        written[0] == "+"
        or re.fullmatch("-[0-9]{4}", written)
        or (written[1] != " " and _BY_A_PROGRAM.search(before))
        or (written[1] == "0" and before.endswith(" "))
    )
    return _offset(match) if is_offset else None


def _abbreviated(
    match: re.Match[str], language: str | None, territory: str | None, other_words: re.Pattern[str]
) -> Zone | None:
    """Only next to the clock is "CT" a zone and not a state, and "est" a zone and not a verb."""
    before, after = (
        other_words.sub(" ", part).strip(" .,()[]")
        for part in (match.string[: match.start()], match.string[match.end() :])
    )
    follows = not re.search(f"{cldr.LETTER}$", before)
    is_last = not re.match(r"\w", after)
    name = match[0].upper() if follows and is_last and len(match[0]) > 1 else match[0]
    is_atlantic = match[0] == "AT" and is_last
    if not name.isupper() or (other_words.fullmatch(name) and not is_atlantic):
        return None
    zone: Zone | None = None
    own = _by_letters(cldr.lineage(language))
    if name in ("UT", "UTC", "GMT", "Z"):
        zone = partial(_at, timedelta())
    elif name in _abbreviations():
        zone = partial(_by_abbreviation, name, territory)
    elif regions := own.get(name) or _by_letters(_ABBREVIATING).get(name):
        zone = partial(_in_region, territory, regions)
    # "10 AM WEST HALL" names a room.
    if zone and follows and re.match(" [A-Z]{3}", match.string[match.end() :]):
        raise UnreadableError(_UNCERTAIN)
    if zone and (follows or after[:1].isdigit()):
        return zone
    looks_like_one = match[0].isupper() and (len(name) == 3 or name[1:].endswith(("T", "Z")))
    is_state = len(name) == 2 and match.string[: match.start()].endswith(", ")
    if (zone and not is_state and len(name) > 1) or (looks_like_one and before[-1:].isdigit()):
        raise UnreadableError(_UNCERTAIN)
    return None


@cache
def _abbreviations() -> dict[str, dict[str, timedelta]]:
    """Map each abbreviation in tzdata to the zones that use it today, with its offset there."""
    found: dict[str, dict[str, timedelta]] = defaultdict(dict)
    for name in _placed_zones():
        for moment in _solstices(ZoneInfo(name), datetime.now()):
            found[moment.tzname() or ""][name] = _utc_offset(moment)
    return dict(found)


@cache
def _placed_zones() -> list[str]:
    return [name for name in cldr.table("zone_territories") if name.casefold() in _zone_names()]


def _by_abbreviation(name: str, territory: str | None, moment: datetime) -> datetime:
    offsets = _abbreviations().get(name, {})
    local = {offsets[zone] for zone in _within(territory, offsets)}
    if not local and name not in _SHARED:
        # The Philippines' "PST" is one zone against several.
        local = {offset for offset, _ in Counter(offsets.values()).most_common(1)}
    if len(local) != 1:
        raise UnreadableError(_UNCERTAIN)
    return _at(local.pop(), moment)


def _within(territory: str | None, zones: Iterable[str]) -> list[str]:
    return [zone for zone in zones if cldr.table("zone_territories").get(zone) == territory]


#: A CLDR metazone, with "generic", "standard" or "daylight".
_Region = tuple[str, str]


@lru_cache(maxsize=64)
def _regions(language: str | None) -> cldr.Vocabulary[_Region]:
    named = [it for it in _names(cldr.with_english(language)) if not _is_abbreviation(it[0])]
    return cldr.Vocabulary([*named, *((name, (it, "standard")) for name, it in _INFORMAL.items())])


@lru_cache(maxsize=64)
def _by_letters(locales: cldr.Locales) -> dict[str, set[_Region]]:
    """Gather the abbreviations that tzdata lacks, such as "ET" and "MESZ"."""
    return cldr.grouped(it for it in _names(locales) if _is_abbreviation(it[0]))


def _names(locales: cldr.Locales) -> list[tuple[str, _Region]]:
    """List each name of a region's time, with the region and the season."""
    regional = cldr.entries(locales, "meta_zones")
    universal = cldr.entries(locales, "time_zones", "Etc/UTC")
    named = [(name, (region, season)) for (region, _, season), name in regional]
    named += [(name, ("GMT", "standard")) for _, name in universal]
    return [it for it in named if re.search(cldr.LETTER, it[0])]


def _is_abbreviation(name: str) -> bool:
    return name.isupper() and bool(_ABBREVIATION.fullmatch(name))


def _in_region(territory: str | None, regions: set[_Region], moment: datetime) -> datetime:
    # "MEZ" is both the zone's name and that of its winter time.
    generic = {(region, season) for region, season in regions if season == "generic"}
    offsets = Counter(
        offset
        for region, season in generic or regions
        for offset in _offsets(region, season, territory, moment)
    )
    # A few of a region's zones belonged to another one in earlier years.
    for offset, count in offsets.most_common(1):
        share = _MOST_ZONES if len(generic or regions) == 1 else 1
        if count >= offsets.total() * share:
            return _at(offset, moment)
    raise UnreadableError(_UNCERTAIN)


def _offsets(region: str, season: str, territory: str | None, moment: datetime) -> list[timedelta]:
    zones = _zones_of(region, territory)
    # Arizona has no summer time, and "Mountain Time" is not said of it.
    changing = [zone for zone in zones if any(it.dst() for it in _solstices(zone, moment))]
    if season == "generic" or not changing:
        shown = () if season == "daylight" else changing or zones
        return [_utc_offset(localized(moment, zone)) for zone in shown]
    pick = max if season == "daylight" else min
    return [pick(map(_utc_offset, _solstices(zone, moment))) for zone in changing]


@lru_cache(maxsize=256)
def _zones_of(region: str, territory: str | None) -> list[ZoneInfo]:
    members = [zone for zone in _placed_zones() if cldr.table("meta_zones").get(zone) == region]
    return [ZoneInfo(name) for name in _within(territory, members) or members]


def _solstices(zone: ZoneInfo, moment: datetime) -> list[datetime]:
    return [datetime(moment.year, month, 21, tzinfo=zone) for month in (6, 12)]


def _utc_offset(moment: datetime) -> timedelta:
    return moment.utcoffset() or timedelta()
