"""Showing a bad setting as one message, where Scrapy would bury it in a traceback."""

import logging
import sys

from scrapy.settings import BaseSettings
from scrapy.utils.asyncio import is_asyncio_available
from twisted.logger import globalLogBeginner

from scrapy_extract.errors import ConfigError

logger = logging.getLogger(__name__)

_TWISTED_HEADING = "Unhandled error in Deferred:"


class _ExplainedError(ConfigError):
    """A ConfigError that is already in the log."""


def _is_news(record: logging.LogRecord) -> bool:
    is_explained = record.exc_info and isinstance(record.exc_info[1], _ExplainedError)
    # Twisted writes its traceback into the message, under a heading of its own.
    message = record.getMessage().strip()
    return (
        not is_explained and _ExplainedError.__name__ not in message and message != _TWISTED_HEADING
    )


def explain_failed_start(error: Exception, settings: BaseSettings) -> ConfigError:
    """Log the error, and return one to raise so that the start fails with exit code 1."""
    logger.error("Cannot start: %s", error)
    if settings.get("LOG_FILE") or not settings.getbool("LOG_ENABLED"):
        print(f"Cannot start: {error}", file=sys.stderr)
    # The `scrapy` command is about to end. A program of the user's goes on, with its own logging.
    if "scrapy.cmdline" not in sys.modules:
        return ConfigError(str(error))
    for name in ("asyncio", "twisted", "scrapy.crawler"):
        logging.getLogger(name).addFilter(_is_news)
    if not is_asyncio_available():
        # Until this is called, Twisted also prints each unhandled error to the terminal.
        globalLogBeginner.beginLoggingTo([], redirectStandardIO=False)
    return _ExplainedError(str(error))
