"""A whole bag. Its files say all that is needed, so it opens without `metadata.yaml`."""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Collection, Container, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np
import zstandard
from numpy.typing import NDArray
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.files import files_in
from labrobfail_supervisor.recordings.bag import typestore
from labrobfail_supervisor.recordings.storage import mcap_file, ros1_file, sqlite_file
from labrobfail_supervisor.recordings.storage.entries import (
    CDR,
    ROS1,
    BagEntry,
    DamagedError,
    Storage,
    Stored,
    Topic,
)

ENDINGS = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd", ".bag", ".bag.active")
METADATA = "metadata.yaml"
LONGEST_SPLIT_NS = 2 * 10**9
MOST_BLOCKS_KEPT = 32
_ZSTD = b"\x28\xb5\x2f\xfd"
_STORAGES: dict[bytes, Callable[[Path], Storage]] = {
    mcap_file.MAGIC: mcap_file.McapFile,
    sqlite_file.MAGIC: sqlite_file.SqliteFile,
    ros1_file.MAGIC: ros1_file.Ros1File,
}
_PART = re.compile(r"(.*?)(?:_?\d{4}(?:-\d\d){5})?_(\d+)\.(?:mcap|db3|bag)(?:\.zstd|\.active)?")
_LATEST_NS = 2**62 - 1

Index = NDArray[np.void]
"""A row for each message: where it is stored, when it was recorded and what its header says."""
_COLUMNS = ("topic", "file", "place", "number", "recorded_ns", "stamp_ns")


def bag_files(path: Path) -> list[Path]:
    """Return a bag's files in natural order, or none if `path` is no bag or file of one."""
    if path.name == METADATA and path.is_file():
        path = path.parent
    found = files_in(path, ENDINGS)
    # A recorder that died while it compressed a file has left both.
    return [file for file in found if file.with_suffix("") not in found]


def are_parts(files: Sequence[Path]) -> bool:
    """Whether these are one split bag: `NAME_0`, `NAME_1`, each going on where the last ended."""
    names = {part[1] if (part := _PART.fullmatch(file.name)) else file.name for file in files}
    if len(files) < 2 or len(names) > 1:
        return False
    spans = [_span_ns(file) for file in files]
    stated = sorted(filter(None, spans))
    return all(
        before is None or after is None or (before[0] < after[0] < before[1] + LONGEST_SPLIT_NS)
        for before, after in pairwise(stated if all(spans) else spans)
    )


def _span_ns(file: Path) -> tuple[int, int] | None:
    with _opened(file) as storage:
        return storage.span_ns() if storage else None


def _missing_parts(path: Path, files: Sequence[Path]) -> list[str]:
    """By the numbers of the files, and by the list in the metadata."""
    parts = [part for file in files if (part := _PART.fullmatch(file.name))]
    if not parts or path in files:
        return []
    numbers = {int(part[2]) for part in parts}
    listed = {after - 1 for before, after in pairwise(sorted(numbers)) if after > before + 1}
    with suppress(OSError):
        text = (files[0].parent / METADATA).read_text(errors="replace")
        listed |= {int(number) for number in re.findall(r"_(\d{1,9})\.(?:mcap|db3)\b", text)}
    return [f"{parts[0][1]}_{number}" for number in sorted(listed - numbers)]


class BagReader:
    """Reads a bag's messages, and calls `warn` for each part that is missing or damaged.

    Attributes:
        cut_short: Whether the end of the bag has been found to be missing.
        holed: Whether a part before its end has.
    """

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self._files, self._warn = bag_files(path), warn
        self._channels: list[dict[int, Topic]] = []
        self.topics: dict[str, Topic] = {}
        for file in self._files:
            with _opened(file) as storage:
                self._channels.append(storage.channels() if storage else {})
            for topic in self._channels[-1].values():
                before = self.topics.get(topic.name, topic._replace(messages=0))
                self.topics[topic.name] = topic._replace(messages=before.messages + topic.messages)
        if not self.topics:
            raise InputError(f"the bag {path} has no topics: it is empty, or damaged at its start")
        if missing := _missing_parts(path, self._files):
            warn(f"the bag lacks its part {', '.join(missing)}")
        self.cut_short = self.holed = bool(missing)

    def entries(self, topics: Container[str]) -> Iterator[BagEntry]:
        """Yield the messages of these topics, in the order in which they are stored."""
        return (entry for _, entry in self._walk(topics))

    def index(self, topics: Sequence[str]) -> Index:
        """Index these topics in the order of storage. They must have headers.

        The column `topic` counts in `topics`.
        """
        numbers, cells = {name: number for number, name in enumerate(topics)}, array("q")
        for place, entry in self._walk(numbers):
            # A header's stamp follows CDR's preamble, or in ROS 1 its sequence number.
            big = entry.data[:2] == b"\0\0" and self.topics[entry.topic].serialisation != ROS1
            seconds, nanoseconds = (
                int.from_bytes(entry.data[at : at + 4], "big" if big else "little", signed=True)
                for at in (4, 8)
            )
            recorded_ns = min(max(entry.time_ns, 0), _LATEST_NS)
            cells.extend((numbers[entry.topic], *place, recorded_ns, seconds * 10**9 + nanoseconds))
        return np.frombuffer(cells, [(name, np.int64) for name in _COLUMNS])

    def fetch(self, index: Index, order: NDArray[np.intp]) -> Iterator[BagEntry]:
        """Yield these rows' messages. A file or a block is kept while more of it is to come."""
        starts = np.diff(index["place"], prepend=-1) | np.diff(index["file"], prepend=-1)
        blocks = np.cumsum(starts != 0)
        left_in_block = np.bincount(blocks[order])
        left_in_file = Counter(index["file"][order].tolist())
        kept: dict[int, list[Stored]] = {}
        files: dict[int, tuple[ExitStack, Storage | None]] = {}
        with ExitStack() as everything:
            for row in order:
                _, file, place, number, *_ = index[row].item()
                if file not in files:
                    own = everything.enter_context(ExitStack())
                    files[file] = own, own.enter_context(_opened(self._files[file]))
                (own, storage), block = files[file], blocks[row]
                try:
                    messages = kept.pop(block, None) or (storage and next(storage.blocks(place))[1])
                    entry = self._entry(file, (messages or [])[number])
                except (DamagedError, LookupError, StopIteration) as error:
                    raise InputError(f"{self._files[file]} changed while it was read") from error
                left_in_block[block] -= 1
                left_in_file[file] -= 1
                if left_in_block[block] and messages:
                    kept[block] = messages
                if len(kept) > MOST_BLOCKS_KEPT:
                    del kept[next(iter(kept))]
                if not left_in_file[file]:
                    own.close()
                yield entry

    def decode(self, entry: BagEntry) -> Any:
        """Return an entry as a ROS message. Raises InputError."""
        topic = self.topics[entry.topic]
        if topic.serialisation not in (CDR, ROS1):
            raise InputError(f"its messages are {topic.serialisation:.20}, and not ROS's")
        try:
            if topic.serialisation == ROS1:
                return _ros1_types().deserialize_ros1(entry.data, topic.type)
            return typestore().deserialize_cdr(entry.data, topic.type)
        except Exception as error:
            raise InputError(f"a message is no {topic.type}") from error

    def _walk(self, topics: Container[str]) -> Iterator[tuple[tuple[int, int, int], BagEntry]]:
        for file, path in enumerate(self._files):
            wanted: Collection[int] = {
                channel for channel, topic in self._channels[file].items() if topic.name in topics
            }
            ends_badly = False
            with _opened(path) as storage:
                try:
                    if not storage:
                        raise DamagedError("is neither MCAP, SQLite nor a ROS 1 bag")
                    for block in storage.blocks():
                        ends_badly = block.damaged or (ends_badly and not block.messages)
                        if block.damaged:
                            self.holed = True
                            self._warn(f"{path.name} has a damaged part; messages may be lost")
                        for number, message in enumerate(block.messages):
                            if message.channel in wanted:
                                yield (file, block.place, number), self._entry(file, message)
                except DamagedError as error:
                    self._warn(f"{path.name} {error}; only what comes before was read")
                    ends_badly = True
            self.cut_short |= ends_badly and path == self._files[-1]
            self.holed |= ends_badly and path != self._files[-1]

    def _entry(self, file: int, message: Stored) -> BagEntry:
        topic, data = self._channels[file][message.channel], message.data
        # CDR begins with a zero, so a message that was compressed by itself can be told from it.
        if data.startswith(_ZSTD) and topic.serialisation == CDR:
            with suppress(zstandard.ZstdError):
                data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
        return BagEntry(topic.name, message.time_ns, data)


@cache
def _ros1_types() -> Typestore:
    return get_typestore(Stores.ROS1_NOETIC)


@contextmanager
def _opened(file: Path) -> Iterator[Storage | None]:
    """The file, unpacked if need be. None if it is of no known kind."""
    with ExitStack() as parts:
        with file.open("rb") as source:
            if (magic := source.read(8)).startswith(_ZSTD):
                source.seek(0)
                plain = parts.enter_context(NamedTemporaryFile(prefix="labrobfail-"))
                with suppress(zstandard.ZstdError):
                    zstandard.ZstdDecompressor().copy_stream(source, plain)
                plain.seek(0)
                file, magic = Path(plain.name), plain.read(8)
        yield parts.enter_context(closing(_STORAGES[magic](file))) if magic in _STORAGES else None
