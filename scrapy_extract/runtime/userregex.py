"""Regular expressions that users write, which may run away."""

import regex

from scrapy_extract.errors import ConfigError

#: Seconds that one search may take. ``re`` cannot be interrupted; ``regex`` can.
TIMEOUT = 1.0


def compile_pattern(pattern: object, flags: int = 0) -> regex.Pattern[str]:
    """Compile text, or a pattern already compiled by ``re``, keeping its flags."""
    source = getattr(pattern, "pattern", pattern)
    if not isinstance(source, str) or not source:
        raise ConfigError(f"a pattern must be text, not {pattern!r}")
    flags |= getattr(pattern, "flags", 0) & (regex.I | regex.M | regex.S | regex.X)
    try:
        return regex.compile(source, flags)
    except (regex.error, RecursionError) as error:
        raise ConfigError(f"bad pattern {source!r}: {error}") from None
