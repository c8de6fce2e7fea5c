"""A command's progress: one line at the foot of a terminal, and nothing in a pipe or a file."""

import logging
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from io import TextIOWrapper
from threading import Event, RLock, Thread
from typing import Any, TypeVar

_Step = TypeVar("_Step")

_SECONDS_BETWEEN_DRAWS = 0.2
_USUAL_WIDTH = 80
_WITH_TOTAL = "{desc} |{bar}| {n_fmt}/{total_fmt} [{elapsed}<{remaining}]"
_WITHOUT_TOTAL = "{desc} [{elapsed}]"


class Progress:
    """Shows ``text``, and a bar of how many of ``total`` are ``done`` if there are several."""

    def __init__(self, text: str, total: int = 0) -> None:
        self.text, self.total, self.done = text, total, 0
        self._terminal, self._began = sys.stderr, time.monotonic()
        self._lock, self._has_ended = RLock(), Event()
        self._drawn_width, self._is_mid_line = 0, False

    @contextmanager
    def shown(self) -> Iterator["Progress"]:
        """Keep the line below whatever else is printed or logged, and erase it at the end."""
        with ExitStack() as stack:
            if self._terminal.isatty():
                self._share_terminal(stack)
                self._draw()
                # A thread, so that the clock runs on while the command computes.
                Thread(target=self._keep_drawing, daemon=True).start()
                stack.callback(self.print_above, self._terminal, "")
                stack.callback(self._has_ended.set)
            yield self

    def print_above(self, stream: Any, output: str | bytes) -> Any:
        """Erase the line, and write to a stream of the same terminal."""
        with self._lock:
            self._replace_line("")
            written = stream.write(output)
            stream.flush()
            self._is_mid_line = output[-1:] not in ("\n", b"\n") if output else self._is_mid_line
            return written

    def _share_terminal(self, stack: ExitStack) -> None:
        errors: Any = _SharedStream(self._terminal, self)
        stack.enter_context(redirect_stderr(errors))
        for handler in logging.root.handlers:
            if isinstance(handler, logging.StreamHandler) and handler.stream is self._terminal:
                stack.callback(handler.setStream, handler.setStream(errors))
        # With LOG_STDOUT, Scrapy has put an object of its own there.
        if isinstance(sys.stdout, TextIOWrapper) and sys.stdout.isatty():
            output: Any = _SharedStream(sys.stdout, self)
            stack.enter_context(redirect_stdout(output))

    def _keep_drawing(self) -> None:
        while not self._has_ended.wait(_SECONDS_BETWEEN_DRAWS):
            self._draw()

    def _draw(self) -> None:
        from tqdm import tqdm

        width = (os.get_terminal_size(self._terminal.fileno()).columns or _USUAL_WIDTH) - 1
        layout = _WITH_TOTAL if self.total > 1 else _WITHOUT_TOTAL
        seconds = time.monotonic() - self._began
        line = tqdm.format_meter(
            self.done, self.total, seconds, ncols=width, prefix=self.text, bar_format=layout
        )
        with self._lock:
            if not (self._is_mid_line or self._has_ended.is_set()):
                self._replace_line(line[:width])

    def _replace_line(self, line: str) -> None:
        if line or self._drawn_width:
            # The cursor goes back, so that what a pipe's reader prints starts at the margin.
            self._terminal.write(f"{line.ljust(self._drawn_width)}\r")
            self._terminal.flush()
            self._drawn_width = len(line)


def tracked(steps: Sequence[_Step], text: str) -> Iterator[_Step]:
    """Yield the steps of a job, and show how many are done."""
    with Progress(text, len(steps)).shown() as progress:
        for step in steps:
            yield step
            progress.done += 1


class _SharedStream:
    """A stream of the terminal on which a progress line is shown."""

    def __init__(self, stream: Any, progress: Progress) -> None:
        self._stream, self._progress = stream, progress

    def write(self, output: str | bytes) -> Any:
        return self._progress.print_above(self._stream, output)

    @property
    def buffer(self) -> "_SharedStream":
        return _SharedStream(self._stream.buffer, self._progress)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
