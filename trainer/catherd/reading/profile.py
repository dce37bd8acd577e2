"""What a model remembers of its training data, so that a prediction can notice input that is unlike it."""

import msgspec

MAX_CATEGORIES = 1000


class Profile(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    """Of one feature. What is not known is None."""

    low: float | None = None
    high: float | None = None
    size: float | None = None
    """The mean of the absolute values."""
    is_complete: bool = False
    """Whether no row lacked a value."""
    categories: list[str] | None = None
    """All of them, unless there are more than MAX_CATEGORIES."""
    is_estimated: bool = False
    """From the splits of a model that others trained."""


Profiles = dict[str, Profile]
