"""Letting the contracts of ``scrapy check`` see a callback's records."""

import inspect
from collections.abc import Awaitable, Callable
from functools import wraps
from types import MethodType
from typing import Any
from weakref import WeakKeyDictionary

from scrapy import Request, Spider
from scrapy.contracts import ContractsManager
from scrapy.http import Response

Callback = Callable[..., Any]


class Contracts:
    """A contract calls its method itself, out of any middleware's sight, and may not await it.

    So the method is run first, with its records, and the contract is then handed that output.
    """

    def __init__(
        self, spider: Spider, output_of: Callable[[Callback, Response], Awaitable[list[Any]]]
    ) -> None:
        self._output_of = output_of
        self._outputs: WeakKeyDictionary[Response, list[Any] | Exception] = WeakKeyDictionary()
        self._methods: list[Callback] = []
        for name in ContractsManager(()).tested_methods_from_spidercls(type(spider)):
            self._methods.append(getattr(spider, name))
            setattr(spider, name, MethodType(self._replaying(self._methods[-1]), spider))

    def prepare(self, request: Request) -> None:
        checking = request.callback
        method = checking and inspect.unwrap(checking, stop=self._methods.__contains__)
        if not checking or method not in self._methods:
            return

        async def callback(response: Response, **arguments: Any) -> Any:
            try:
                self._outputs[response] = await self._output_of(method, response)
            except Exception as error:  # It is the contract's to report.
                self._outputs[response] = error
            return checking(response, **arguments)

        request.callback = callback

    def _replaying(self, method: Callback) -> Callback:
        @wraps(method)
        def replay(_: Spider, response: Response, *more: Any, **arguments: Any) -> Any:
            if response not in self._outputs:
                return method(response, *more, **arguments)
            if isinstance(output := self._outputs.pop(response), Exception):
                raise output
            return output

        return replay
