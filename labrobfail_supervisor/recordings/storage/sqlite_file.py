"""rosbag2's SQLite files."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from labrobfail_supervisor.recordings.storage.entries import Block, DamagedError, Stored, Topic

MAGIC = b"SQLite f"


class SqliteFile:
    def __init__(self, path: Path) -> None:
        # A recorder that was killed has left its last messages in a log beside the file.
        logged = path.with_name(path.name + "-wal").exists()
        uri = f"{path.resolve().as_uri()}?{'mode=ro' if logged else 'immutable=1'}"
        # `replay` reads ahead on a thread of its own.
        self._database = sqlite3.connect(uri, uri=True, check_same_thread=False)
        with suppress(sqlite3.Error):
            # Without this, SQLite refuses all of a file that is shorter than its header says.
            self._database.execute("PRAGMA writable_schema = ON")

    def close(self) -> None:
        self._database.close()

    def channels(self) -> dict[int, Topic]:
        declared, counts = [], Counter[int]()
        with suppress(sqlite3.Error):
            declared = self._database.execute("SELECT id, name, type FROM topics").fetchall()
            for (number,) in self._database.execute("SELECT topic_id FROM messages ORDER BY id"):
                counts[number] += 1
        return {number: Topic(name, kind, counts[number]) for number, name, kind in declared}

    def span_ns(self) -> tuple[int, int] | None:
        with suppress(sqlite3.Error, TypeError):
            first, last = (
                self._database.execute(f"SELECT {end}(timestamp) FROM messages").fetchone()
                for end in ("MIN", "MAX")
            )
            return int(first[0]), int(last[0])
        return None

    def blocks(self, place: int | None = None) -> Iterator[Block]:
        """Yield each message as a block. After a damaged page it tries again, ever further on."""
        query = "SELECT id, topic_id, timestamp, data FROM messages WHERE id >= ? ORDER BY id"
        start, stride = place or 0, 1
        while True:
            try:
                for number, channel, time_ns, data in self._database.execute(query, [start]):
                    whole = isinstance(time_ns, int) and isinstance(data, bytes)
                    start, stride = max(start, number + 1), 1
                    yield Block(number, [Stored(channel, time_ns, data)] * whole, not whole)
                return
            except sqlite3.Error as error:
                start, stride = start + stride, stride + 1 + stride // 4
                if start > self._last_place():
                    raise DamagedError("is cut short or damaged") from error
                yield Block(start, [], True)

    def _last_place(self) -> int:
        with suppress(sqlite3.Error, TypeError):
            return int(self._database.execute("SELECT MAX(id) FROM messages").fetchone()[0])
        return 0
