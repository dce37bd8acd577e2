"""Matches the labels that people typed with a map's classes."""

import difflib
import re
from collections import defaultdict
from decimal import Decimal
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from catherd.feedback import Feedback, counted, listing, quoted
from catherd.names import name_key, tidy
from catherd.problem import Problem
from catherd.tasks.labels import MAX_CLASSES, Label

# What people and programs put where they have no label.
_NO_LABEL = re.compile(
    r"\W*|#?n[/.]?a\.?|nan|null|<na>|<null>|#[a-z/0]+[!?]|-9{3,}|-3276[78]|no(data|label)|missing|tbd|todo"
    r"|skip(ped)?|un(sure|known|clear|certain|labell?ed)|notsure|don.?tknow|can(no|.)?ttell"
)
# One wrong letter in five.
MIN_LIKENESS = 0.8
# So many points in a mapped class, with none that bears its label, show that it goes by another name.
MIN_RENAMED_POINTS = 10
_NAME_CLASSES = (
    "Correct the labels, or give each pixel value its label in assess.classes: as {1: forest, 2: water}, "
    "or as the location of the map's classes.json."
)


def as_label(value: Any) -> Any:
    """A whole number is an int, a narrow float keeps its short spelling, and NaN is None."""
    if isinstance(value, float | np.floating | Decimal):
        if not np.isfinite(float(value)):
            return None
        return int(value) if value == int(value) else float(str(value))
    return value.item() if isinstance(value, np.generic) else value


def key_of(label: Label) -> str:
    """Equal for `3`, `3.0` and `3,0`, and for `Bare soil` and `bare_soil`. `1,000` is no sure number."""
    key = name_key(str(label)).strip("\"'")
    key = {"false": "0", "true": "1"}.get(key, key)
    if re.fullmatch(r"[-+]?[0-9]{1,25}(\.[0-9]+|,(?![0-9]{3}$)[0-9]+)?(e[-+]?[0-9]{1,2})?", key):
        return format(Decimal(key.replace(",", ".")).normalize() + 0, "f")
    return re.sub(r"(?<=[^\W\d])[-_](?=[^\W\d])", "", key).rstrip(".,;")


def is_numeral(label: Label) -> bool:
    return bool(re.fullmatch(r"-?[0-9.]+", key_of(label)))


class Matcher:
    def __init__(self, classes: list[Label]) -> None:
        self.classes: list[Label] = []
        self._exact: dict[str, int] = {}
        self._by_key: dict[str, list[int]] = defaultdict(list)
        for label in classes:
            self.add(label)

    def add(self, label: Label) -> int:
        index = self._exact.setdefault(tidy(str(label)), len(self.classes))
        self._by_key[key_of(label)].append(len(self.classes))
        self.classes.append(label)
        return index

    def find(self, label: Label) -> int | None:
        if (index := self._exact.get(tidy(str(label)))) is not None:
            return index
        match self._by_key.get(key_of(label), []):
            case [] | [_] as found:
                return found[0] if found else None
            case several:
                choices = " or ".join(quoted(self.classes[index]) for index in several)
                message = f"The label {quoted(label)} may be the map's {choices}."
                raise Problem("BAD_DATA", message, "Spell it as the map does.")

    def is_blank(self, label: Label | None) -> bool:
        return label is None or (bool(_NO_LABEL.fullmatch(key_of(label))) and self.find(label) is None)


def match_labels(
    labels: list[Label], mapped: NDArray[Any], of_map: list[Label], feedback: Feedback, named: list[Label]
) -> tuple[list[Label], NDArray[np.int64]]:
    """The map's classes and then those that only the reference has, and each label's place among them.

    `named` are the classes in the map's legend, some of which no pixel may have.
    """
    matcher, places, respelt = Matcher(list(dict.fromkeys(of_map + named))), {}, []
    known = len(matcher.classes)
    for label in sorted(set(labels), key=lambda one: (isinstance(one, str), one)):
        if (index := matcher.find(label)) is None:
            index = matcher.add(tidy(label) if isinstance(label, str) else label)
        elif isinstance(label, str) and label != str(matcher.classes[index]):
            respelt.append(f"{quoted(label)} as {quoted(matcher.classes[index])}")
        places[label] = index
        if len(matcher.classes) > known + MAX_CLASSES:
            message = f"The reference has over {MAX_CLASSES:,} labels that the map lacks, as ids would."
            raise Problem("BAD_DATA", message, "Set assess.target to the column of classes.")
    if respelt:
        feedback.say(f"Read {listing(respelt)}.")
    reference = np.array([places[label] for label in labels], np.int64)
    if len(matcher.classes) > known:
        _judge_others(matcher.classes, known, mapped, reference, feedback)
    used = np.union1d(np.arange(len(of_map)), reference)
    return [matcher.classes[index] for index in used], np.searchsorted(used, reference)


def no_match(labels: str, classes: list[Label]) -> Problem:
    message = (
        f"UNKNOWN_LABELS: No reference label matches a class of the map. The labels are {labels}. The map "
        f"has {listing(map(quoted, classes))}."
    )
    return Problem("BAD_DATA", message, f"Check assess.target. {_NAME_CLASSES}")


def _judge_others(
    classes: list[Label], known: int, mapped: NDArray[Any], reference: NDArray[Any], feedback: Feedback
) -> None:
    """A class that only the reference has is a finding. One of the map's under another name is a mistake."""
    counts, is_other = np.bincount(reference, minlength=len(classes)), reference >= known
    others = listing(
        f"{quoted(classes[i])} ({counted(counts[i], 'point')})" for i in range(known, len(classes))
    )
    own = listing(map(quoted, classes[:known]))
    if is_other.all():
        raise no_match(others, classes[:known])
    if pairs := _misspelt(classes, known) or _renamed(classes, known, mapped, reference):
        guesses = listing(f"{quoted(theirs)} for {quoted(ours)}" for theirs, ours in pairs)
        cause = f"Some reference labels match no class of the map. It seems that they have {guesses}."
        feedback.refuse("UNKNOWN_LABELS", cause, _NAME_CLASSES)
    elif is_other.mean() > 0.5:
        cause = f"Most reference labels match no class of the map: {others}. The map has {own}."
        feedback.refuse("UNKNOWN_LABELS", cause, _NAME_CLASSES)
    feedback.say(f"Only the reference has {others}. Each gets its area.")


def _renamed(
    classes: list[Label], known: int, mapped: NDArray[Any], reference: NDArray[Any]
) -> list[tuple[Label, Label]]:
    """Classes that no point is labelled as, and whose points mostly bear a label that the map lacks.

    That label may come at the end of a chain, as where the map counts from 0 and the reference from 1.
    """
    usual = {
        index: int(counts.argmax())
        for index in range(known)
        if (counts := np.bincount(reference[mapped == index], minlength=1)).max() > counts.sum() / 2
    }
    pairs = []
    for first in np.setdiff1d(list(usual), reference).tolist():
        chain = [first]
        while chain[-1] in usual and usual[chain[-1]] not in chain:
            chain.append(usual[chain[-1]])
        if chain[-1] >= known and np.isin(mapped, chain).sum() >= MIN_RENAMED_POINTS:
            pairs += [(classes[theirs], classes[ours]) for ours, theirs in pairwise(chain)]
    return pairs


def _misspelt(classes: list[Label], known: int) -> list[tuple[Label, Label]]:
    """Names that differ by a slip of the fingers. `wheat 1` and `wheat 2` do not, nor `non-forest`."""
    names = {key_of(label): label for label in classes[:known] if isinstance(label, str)}
    return [
        (label, names[near])
        for key, label in zip(map(key_of, classes[known:]), classes[known:], strict=True)
        for near in difflib.get_close_matches(key, names, 1, MIN_LIKENESS)
        if re.findall(r"\d+", key) == re.findall(r"\d+", near) and abs(len(key) - len(near)) < 2
    ]
