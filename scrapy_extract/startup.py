"""Showing a bad setting as one message, where Scrapy would bury it in a traceback."""

import logging
import sys

from scrapy.settings import BaseSettings

from scrapy_extract.errors import ConfigError, ExtractError

logger = logging.getLogger(__name__)


class _ExplainedError(ConfigError):
    """A ConfigError that is already in the log."""


def _is_news(record: logging.LogRecord) -> bool:
    if record.exc_info and isinstance(record.exc_info[1], _ExplainedError):
        return False
    return record.getMessage().strip() != "Unhandled error in Deferred:" or record.name != "twisted"


def explain_failed_start(error: ExtractError, settings: BaseSettings) -> ConfigError:
    """Log the error, and return one to raise so that the start fails with exit code 1."""
    logger.error("Cannot start: %s", error)
    if settings.get("LOG_FILE") or not settings.getbool("LOG_ENABLED"):
        print(f"Cannot start: {error}", file=sys.stderr)
    for name in ("asyncio", "twisted", "scrapy.crawler"):
        logging.getLogger(name).addFilter(_is_news)
    return _ExplainedError(str(error))
