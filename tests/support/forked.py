"""`scrapy` in a process forked from one that has done its imports, which take most of a second."""

import gc
import logging
import multiprocessing
import os
import subprocess
import sys
from contextlib import suppress
from signal import SIGKILL

_IMPORTED = """
    scrapy.cmdline scrapy.core.engine scrapy.core.downloader.handlers.http11 scrapy.spiders
    scrapy.extensions.feedexport scrapy.downloadermiddlewares.cookies scrapy.linkextractors
    scrapy_extract.addon scrapy_extract.strategies.auto scrapy_extract.strategies.builtin
    scrapy_extract.strategies.schema openai.resources.chat genai_prices.data tiktoken redis
    babel.dates babel.numbers jinja2 httpcore2 anyio._backends._asyncio
"""
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["__main__", *_IMPORTED.split()])


def _run(arguments, cwd, env, out, log):
    # The collector would touch, and so copy, every object of the parent.
    gc.freeze()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for number, path in ((1, out), (2, log)):
        os.dup2(os.open(path, os.O_WRONLY), number)
    sys.dont_write_bytecode, sys.argv = True, ["scrapy", *arguments]
    sys.path.insert(0, str(cwd))
    from scrapy.cmdline import execute

    try:
        execute()
    finally:
        gc.collect()
        logging.shutdown()


class Forked:
    """Has the methods of a Popen that the tests use."""

    def __init__(self, *arguments):
        self._process = _CONTEXT.Process(target=_run, args=arguments, daemon=True)
        self._process.start()
        self.pid = self._process.pid

    def send_signal(self, number):
        if self._process.is_alive():
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(SIGKILL)

    def wait(self, seconds):
        self._process.join(seconds)
        if self._process.exitcode is None:
            raise subprocess.TimeoutExpired("scrapy", seconds)
        return self._process.exitcode
