"""Spark wraps a failure in pages of stack. The log keeps those; the problem gets the root cause."""

import re

from catherd.problem import Problem

EXCEPTION_LINE = re.compile(r"^(?:: |Caused by: )?([\w.$]*(?:Error|Exception)\b.*)", re.MULTILINE)


def explain_failure(text: str) -> Problem:
    causes = EXCEPTION_LINE.findall(text)
    cause = (causes[-1] if causes else text.strip().partition("\n")[0])[:500]
    if re.search(r"MemoryError|bad_alloc", text):
        return Problem("OUT_OF_MEMORY", f"Spark ran out of memory: {cause}", "Raise resources.memoryMiB.")
    if "No space left on device" in text:
        return Problem("DISK_FULL", f"A node's disk is full: {cause}", "Add nodes, or raise diskGiB.")
    return Problem("DRIVER_FAILED", f"Spark failed: {cause}", "Read `catherd logs --errors`.")
