"""Where a map's pixels come from: rasters, or the model's own imagery. Windows are of the source's grid."""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeVar

from rasterio.windows import Window

from catherd.imagery.grid import Grid
from catherd.imagery.pixels import Pixels
from catherd.predicting.sample import Sample
from catherd.predicting.stack import Stack
from catherd.results.checked import Fact
from catherd.storage.locations import Location

T = TypeVar("T")


class Patch(NamedTuple):
    """What is read at once: a block of the source, or some of one."""

    stack: Stack
    window: Window


class Cost(NamedTuple):
    size_bytes: float
    cpu_seconds: float


@dataclass(frozen=True)
class Survey:
    """What is known of the whole input before any pixel is read."""

    described: dict[str, Any]
    """For metrics.json. Under `pairing`, where each feature comes from."""
    facts: list[Fact] = field(default_factory=list)
    """For people."""
    results: dict[str, bytes] = field(default_factory=dict)
    """JSON files that go with the map, by name."""
    dates: tuple[str, str] | None = None


class Reader(Protocol):
    """As much as a part of a map needs."""

    stacks: list[Stack]
    """Where they overlap, the first that has a value gives it."""
    threads_each: int
    """Those that are left for the work on one piece."""
    inputs: Mapping[str, Location]
    """The files that it may read, unless `MapSource.settled` has their versions."""

    def patches(self, within: Window) -> list[Patch]:
        """Where there is anything to read."""

    def read(
        self, patches: list[Patch], consume: Callable[[Stack, Window, Pixels], T]
    ) -> Generator[list[T], None, None]:
        """For each patch in turn, what `consume` gave for its pieces. It is called on several threads."""


class MapSource(Protocol):
    """All of a map's input."""

    grid: Grid
    block_shape: tuple[int, int]
    block_corner: tuple[int, int]
    """The row and column at which one of its blocks begins."""
    reader: Reader
    transfer_price: float
    """In USD for each byte that is read."""

    def survey(self, patches: list[Patch]) -> Survey:
        """Refuses, or warns of, what is wrong with the input as a whole."""

    def files(self) -> list[dict[str, Any]]:
        """Waits for their hashes, so it is best asked last."""

    def costs(self, patches: list[Patch]) -> list[Cost]:
        """Of reading each."""

    def judge(self, samples: list[Sample]) -> None: ...

    def settled(self) -> bytes:
        """From this a part gets its reader. It holds no secret, and with `inputs` it decides the pixels."""
