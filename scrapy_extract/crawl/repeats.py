"""Telling whether a spider asks for the same thing again."""

import re

from scrapy import Request

#: The meta keys in which spiders count their tries, or get past the cache for one.
_OF_A_RETRY = re.compile(r"retr[yi]|tries|attempt|dont_cache", re.IGNORECASE)


def asks_the_same(one: Request, other: Request) -> bool:
    def identity(request: Request) -> tuple[object, ...]:
        jar = request.meta.get("cookiejar")
        return request.url, request.method, request.body, request.cb_kwargs, jar

    return identity(one) == identity(other)


def refuses_response(request: Request, again: Request) -> bool:
    """Tell whether a callback sends its page back, rather than asks for another view of it."""
    if again.url != request.url or not again.dont_filter:
        return False
    if again.meta.get("retry_times", 0) > request.meta.get("retry_times", 0):
        return True
    changed = (key for key, value in again.meta.items() if request.meta.get(key) != value)
    return (
        asks_the_same(request, again)
        and _callback_name(again) == _callback_name(request)
        and again.cookies in ({}, request.cookies)
        and all(request.headers.getlist(name) == own for name, own in again.headers.items())
        and all(_OF_A_RETRY.search(str(key)) for key in changed)
    )


def _callback_name(request: Request) -> object:
    return getattr(request.callback, "__name__", request.callback) or "parse"
