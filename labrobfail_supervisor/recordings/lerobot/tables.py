"""Streaming rows out of a data set's Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from operator import itemgetter
from pathlib import Path
from typing import Any

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.files import require_file

EPISODE, FRAME = "episode_index", "frame_index"
_BATCH_ROWS = 64


def read_rows(
    path: Path, columns: Sequence[str], episode: int | None = None
) -> Iterator[dict[str, Any]]:
    """Yield these columns of every row, or of one episode's. Raises InputError."""
    # It takes a while to load, and most commands never meet a data set.
    import pyarrow
    import pyarrow.parquet

    require_file(path)
    wanted = list(dict.fromkeys([EPISODE, *columns]))
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            if absent := [name for name in wanted if name not in file.schema_arrow.names]:
                raise InputError(f"{path} has no column '{absent[0]}'")
            for group in range(file.num_row_groups):
                if episode is not None:
                    numbers = file.read_row_group(group, [EPISODE], use_threads=False)[EPISODE]
                    if episode not in map(scalar, numbers.to_pylist()):
                        continue
                for batch in file.iter_batches(_BATCH_ROWS, [group], wanted, use_threads=False):
                    for row, number in enumerate(batch[EPISODE].to_pylist()):
                        if episode in (None, scalar(number)):
                            yield {name: batch[name][row].as_py() for name in wanted}
    except (pyarrow.ArrowException, OSError) as error:
        reason = " ".join(str(error).split())
        raise InputError(f"cannot read the table {path}: {reason}") from error


def read_episode(path: Path, columns: Sequence[str], episode: int) -> Iterator[dict[str, Any]]:
    """Yield an episode's rows in the order of its frames, even from a table that was shuffled."""
    rows = read_rows(path, columns, episode)
    with suppress(InputError, TypeError):
        numbers = [scalar(row[FRAME]) for row in read_rows(path, [FRAME], episode)]
        if numbers != sorted(numbers):
            return (row for _, row in sorted(zip(numbers, rows, strict=True), key=itemgetter(0)))
    return read_rows(path, columns, episode)


def scalar(value: Any) -> Any:
    """Unwrap a feature of shape (1,), which some writers store as a list."""
    return value[0] if isinstance(value, list) and value else value
