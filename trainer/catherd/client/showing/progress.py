"""One line of progress: a bar in a notebook or a terminal, and a line for each stage in a log."""

import shutil
import sys
from typing import Any, Self

from catherd.client.errors import printable
from catherd.client.showing import cards

BAR_CHARACTERS = 20


class ProgressBar:
    """It shows nothing before the first `show`, and takes its bar away at the end."""

    def __init__(self, is_on: bool = True) -> None:
        self._is_on = is_on
        ipython = sys.modules.get("IPython")
        self._is_in_notebook = ipython is not None and hasattr(ipython.get_ipython(), "kernel")
        self._display: Any = None
        self._stage: str | None = None

    def show(self, stage: str, text: str, share: float | None) -> None:
        if not self._is_on:
            return
        line = " ".join(printable(text).split())
        if self._is_in_notebook:
            self._draw({"text/html": cards.bar(line, share), "text/plain": line})
        elif sys.stderr.isatty():
            bar = (
                ""
                if share is None
                else f"[{'#' * round(min(share, 1) * BAR_CHARACTERS):-<{BAR_CHARACTERS}}] "
            )
            # A line that wraps could not be written over.
            self._write(f"\r\x1b[K{(bar + line)[: shutil.get_terminal_size().columns - 1]}")
        elif stage != self._stage:
            self._write(f"{line}\n")
        self._stage = stage

    def say(self, text: str) -> None:
        """Unlike the bar, this stays."""
        if self._is_in_notebook:
            sys.modules["IPython"].display.display({"text/plain": printable(text)}, raw=True)
        else:
            self._write(f"{printable(text)}\n")

    def _draw(self, bundle: dict[str, str]) -> None:
        if self._display:
            self._display.update(bundle, raw=True)
        else:
            self._display = sys.modules["IPython"].display.display(bundle, raw=True, display_id=True)

    def _write(self, text: str) -> None:
        print(text, end="", file=sys.stderr, flush=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._display:
            self._draw({"text/html": "", "text/plain": ""})
        elif self._stage is not None and sys.stderr.isatty():
            self._write("\r\x1b[K")
