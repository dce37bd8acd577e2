"""How a pattern such as `scenes/*/{band}_{date}.tif` is read, by the client that uploads and by the job."""

import glob
import re
from collections.abc import Iterable, Iterator, Sequence

WILD = re.compile(r"(\*\*/|\*+|\?|\{band\}|\{date\})")
_DATE = r"(?<!\d)(?P<year>(?:19|20)\d\d)-?(?P<month>0[1-9]|1[0-2])-?(?P<day>0[1-9]|[12]\d|3[01])"
_SAME_DATE = "(?P=year)-?(?P=month)-?(?P=day)"
# Beside a `*`, a band's name must be a whole word: B1 is not the start of B11, nor red the end of infrared.
_WORD_START, _WORD_END = r"(?<![^\W_])", r"(?![^\W_])"


def matches_among(
    paths: Iterable[str], tail: str, names: Sequence[str], only_these: bool
) -> list[re.Match[str]]:
    """`tail` is a pattern below its fixed folder. `names` are expected for `{band}`."""
    # The longest name is tried first, so that `nir_narrow` is not taken for `nir`.
    expected = sorted(names, key=len, reverse=True) if "{band}" in tail else []
    bands = [*map(re.escape, expected), *([] if expected and only_these else ["[^/]+?"])]
    readings = [_regex(tail, band) for band in bands]
    found = (next(filter(None, (one.fullmatch(path) for one in readings)), None) for path in paths)
    return list(filter(None, found))


def candidates_in(root: str, tail: str) -> Iterator[str]:
    """The paths below a local folder that may match."""
    parts = WILD.split(tail)
    wild = (part if part in ("**/", "?") else "*" for part in parts[1::2])
    text = "".join(glob.escape(fixed) + next(wild, "") for fixed in parts[::2])
    text = "/".join(name if name == "**" else re.sub(r"\*+", "*", name) for name in text.split("/"))
    # Path.glob would not follow a link to a folder for `**`.
    return glob.iglob(text, root_dir=root, recursive=True)  # noqa: PTH207


def _regex(tail: str, band: str) -> re.Pattern[str]:
    parts, out = [part for part in WILD.split(tail) if part], []
    for index, part in enumerate(parts):
        before, after = parts[:index], parts[index + 1 :]
        if part == "**/":
            out.append("(?:[^/]+/)*")
        elif part.startswith("*"):
            # Of two dates in a name, the first is when the scene was taken, and the second when it was made.
            out.append("[^/]*?" if "{date}" in "".join(after).partition("/")[0] else "[^/]*")
        elif part == "?":
            out.append("[^/]")
        elif part == "{date}":
            out.append(_SAME_DATE if part in before else _DATE)
        elif part == "{band}" and part in before:
            out.append("(?P=band)")
        elif part == "{band}":
            start = _WORD_START if before and before[-1].endswith("*") else ""
            end = _WORD_END if after and after[0].startswith("*") else ""
            out.append(f"{start}(?P<band>{band}){end}")
        else:
            out.append(re.escape(part))
    return re.compile("".join(out))
