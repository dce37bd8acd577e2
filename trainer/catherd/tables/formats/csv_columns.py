"""Gives a CSV file's columns their types. A value that could mean two things is never guessed at."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from catherd.names import is_id
from catherd.tables.formats.rewriting import Hints
from catherd.tables.geometry import LON_LAT
from catherd.tables.table import MIXED
from catherd.tables.values import first_where, without_missing

_GAP = "[ \u00a0\u202f'\u2019]"
_EXPONENT = r"([eE][-+]?\d+)?"


def _number_pattern(mark: str, other: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}(([{other}]|{_GAP})\d{{3}})+)"
    return rf"^[-+\u2212]?(({whole}([{mark}]\d*)?|[{mark}]\d+){_EXPONENT}|(?i:inf|infinity))$".replace(
        r"\u2212", "\u2212"
    )


_OTHER_MARK = {".": ",", ",": "."}
_NUMBER = {mark: _number_pattern(mark, other) for mark, other in _OTHER_MARK.items()}
_INTEGER = r"^(0|-?[1-9]\d{0,17})$"
# As a number, it would lose its zeros or be rounded.
_ONLY_A_NAME = r"^(0\d+|\d{19,})$"
# As a number, 1.10 would be 1.1, and 17 digits would be rounded.
_CODE = r"^-?((0|[1-9]\d{0,14})([.,](0+|\d*[1-9]))?|\de\+\d\d)$"
_WHOLE_CODE = r"^-?((0|[1-9]\d{0,14})([.,]0+)?|\de\+\d\d)$"
# As spreadsheets and ledgers write negatives: (0.5), 0.5-, or with a dash.
_OTHER_NEGATIVE = "^(?:\\( ?([\\d.,][^()]*?) ?\\)|([\\d.,][^-]*?) ?[-\u2212]|[\u2013\u2212] ?([\\d.,].*))$"
_WKT = r"^(?i:(multi)?(point|linestring|polygon))"
_WKT_NAMES = ("wkt", "geometry", "geom", "the_geom", "wkt_geom")
EARTH_ENGINE_GEOMETRY = ".geo"


def decimal_mark(values: pa.Array) -> str | None:
    """The mark that some of the values can only be read with. None if they need neither, or both."""
    fits = _fits(_with_minus(values))
    needed = [mark for mark, other in _OTHER_MARK.items() if pc.and_not(fits[mark], fits[other]).true_count]
    return needed[0] if len(needed) == 1 else None


def _with_minus(text: pa.Array) -> pa.Array:
    if not _matching(text, _OTHER_NEGATIVE).true_count:
        return text
    return pc.replace_substring_regex(text, _OTHER_NEGATIVE, r"-\1\2\3")


def _fits(text: pa.Array) -> dict[str, pa.Array]:
    """For each decimal mark, which values are numbers with it."""
    return {mark: _matching(text, pattern) for mark, pattern in _NUMBER.items()}


def _matching(values: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(values, pattern)


def _all(values: pa.Array, pattern: str) -> bool:
    return bool(pc.all(_matching(values, pattern), min_count=0).as_py())


class Column:
    """Converts one column, a batch of rows at a time. Its type widens when a batch does not fit it."""

    def __init__(self, name: str, hints: Hints, shown_mark: str | None, usual_mark: str | None) -> None:
        """The decimal mark is the column's own, else the one that the file shows, else the usual one."""
        self.name = name
        self.type = pa.string() if name in hints.texts else pa.null()
        self.crs = LON_LAT if name == EARTH_ENGINE_GEOMETRY else None
        self.is_code = hints.is_code(name)
        self._stays_exact = self.is_code or is_id(name)
        self._code_as_number = _WHOLE_CODE if hints.is_category(name) else _CODE
        self._shown_mark, self._usual_mark = shown_mark, usual_mark
        self._mark: str | None = None
        self._fault: str | None = None

    @property
    def field(self) -> pa.Field:
        return pa.field(self.name, self.type, metadata={MIXED: self._fault} if self._fault else None)

    def convert(self, values: pa.Array, first_row: int) -> pa.Array:
        if self.type == pa.float64() and self._mark == "." and not self._stays_exact:
            with suppress(pa.ArrowInvalid):
                return values.cast(pa.float64())
        if self.type == pa.int64() and _all(values, _INTEGER):
            return values.cast(pa.int64())
        # Excel keeps a code's zeros if it is written ="007", and a space before a quote leaves the quote in.
        text = pc.utf8_trim_whitespace(values)
        if pc.any(pc.ends_with(text, '"')).as_py():
            text = pc.replace_substring_regex(text, r'^=?"([^"]*)"$', r"\1")
        converted = None if self.type == pa.string() else self._typed(without_missing(text), first_row)
        converted = pc.if_else(pc.equal(text, ""), None, text) if converted is None else converted
        self.type = converted.type
        return converted

    def _typed(self, text: pa.Array, first_row: int) -> pa.Array | None:
        is_new = self.type == pa.null()
        if text.null_count == len(text):
            return pa.nulls(len(text), self.type)
        if self.type == pa.binary() or (is_new and self._is_geometry(text)):
            return self._as_wkb(text)
        if (is_new or self.type == pa.bool_()) and _all(text, "^(?i:true|false)$"):
            return pc.equal(pc.utf8_lower(text), "true")
        if (is_new or self.type == pa.int64()) and _all(text, _INTEGER):
            return text.cast(pa.int64())
        is_name = (
            not _all(text, self._code_as_number)
            if self._stays_exact
            else pc.any(_matching(text, _ONLY_A_NAME)).as_py()
        )
        return None if is_name or self.type == pa.bool_() else self._as_numbers(text, first_row)

    def _as_numbers(self, given: pa.Array, first_row: int) -> pa.Array | None:
        text = _with_minus(given)
        fits = _fits(text)
        counts = {mark: mask.true_count for mark, mask in fits.items()}
        if counts["."] != counts[","]:
            self._mark = self._mark or max(counts, key=counts.__getitem__)
        # 950 beside 1.200 is as likely to be a column of whole numbers.
        usual = None if pc.any(_matching(text, _INTEGER)).as_py() else self._usual_mark
        mark = self._mark or self._shown_mark or usual
        if fits[mark or "."].false_count:
            # A column of text may hold a number by chance. One that is mostly numbers was meant as numbers.
            if self.type != pa.null() or 2 * max(counts.values()) >= len(text) - text.null_count:
                self._fault = first_where(given, pc.invert(fits[mark or "."]), first_row)
            return None
        if not mark and (marked := _matching(text, "[.,]")).true_count:
            self._fault = (
                f"{first_where(given, marked, first_row)}, whose mark could be for decimals or for thousands"
            )
            return None
        plain = pc.replace_substring_regex(text, f"[{_OTHER_MARK[mark or '.']}]|{_GAP}", "")
        return pc.replace_substring(pc.replace_substring(plain, ",", "."), "\u2212", "-").cast(pa.float64())

    def _is_geometry(self, text: pa.Array) -> bool:
        return bool(self.crs) or (self.name.lower() in _WKT_NAMES and _all(text, _WKT))

    def _as_wkb(self, text: pa.Array) -> pa.Array:
        import shapely

        parse = shapely.from_geojson if self.crs else shapely.from_wkt
        return pa.array(
            shapely.to_wkb(parse(text.to_numpy(zero_copy_only=False), on_invalid="ignore")), pa.binary()
        )
