"""Reading documents, writing files that survive a crash, and finding the package's own."""

import codecs
import fcntl
import math
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.documents.schema import SectionT, largest_bytes, parse
from labrobfail_supervisor.documents.yaml_tree import line_at

LARGEST_TEXT_BYTES = 2_000_000_000
_PACKAGE = Path(__file__).resolve().parent


def require_file(path: Path, most_bytes: float = math.inf) -> None:
    """Check that it is a file, without opening it: a pipe would block, and a device not end."""
    try:
        status = path.stat()
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error
    if not stat.S_ISREG(status.st_mode):
        what = "a directory" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
        raise InputError(f"cannot read {path}: it is {what}, not a file")
    if status.st_size > most_bytes:
        raise InputError(f"{path} is larger than the limit of {most_bytes / 1e6:g} MB")


def read_text(path: Path, most_bytes: int = LARGEST_TEXT_BYTES) -> str:
    """Read UTF-8, or the UTF-16 that Windows editors write."""
    require_file(_expanded(path), most_bytes)
    try:
        raw = _expanded(path).read_bytes()
        wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return raw.decode("utf-16" if wide else "utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, "replace")
        line = line_at(before, len(before))
        raise InputError(f"{path}, line {line}: it is not UTF-8 text; save it so") from error


def read_document(kind: type[SectionT], path: Path) -> SectionT:
    return parse(kind, read_text(path, largest_bytes(kind)), str(path))


def resolve_paths(section: SectionT, document: Path) -> SectionT:
    """Return the section with its paths resolved against the document's folder."""
    folder = _expanded(document).resolve().parent
    paths = {key: folder / _expanded(each) for key, each in section if isinstance(each, Path)}
    return section.model_copy(update=paths)


def _expanded(path: Path) -> Path:
    """As in a shell, `~name` is an ordinary name if there is no such user."""
    try:
        return path.expanduser()
    except (RuntimeError, ValueError):
        return path


def files_in(path: Path, endings: tuple[str, ...]) -> list[Path]:
    """List the file itself, or a folder's visible files with those endings, in natural order."""
    files = [file for file in path.iterdir() if file.name[0] != "."] if path.is_dir() else [path]
    fitting = (file for file in files if file.name.lower().endswith(endings) and file.is_file())
    return sorted(fitting, key=natural_order)


def natural_order(path: Path) -> list[tuple[int, str]]:
    """A sort key that puts `run_2` before `Run_10`."""
    parts = re.split(r"([0-9]+)", path.name.lower())
    return [(int(part), "") if index % 2 else (-1, part) for index, part in enumerate(parts)]


def write_atomically(path: Path, data: bytes) -> None:
    with atomic_file(path) as file:
        file.write(data)


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` whole or not at all, even if the power fails."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    try:
        with path_in_errors(path), partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    _sync(path.parent)


@contextmanager
def path_in_errors(path: Path) -> Iterator[None]:
    """Add the path to an `OSError` that has none, such as that of a full disk."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = str(path)
        raise


def rename_durably(folder: Path, path: Path) -> None:
    """Rename a folder so that under its new name it is whole, even after the power fails."""
    for each in (*folder.iterdir(), folder):
        _sync(each)
    folder.rename(path)
    _sync(path.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def sole_writer(folder: Path, command: str) -> Iterator[None]:
    """Make the folder, and keep a second run of the command out of it."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    lock = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another `{command}` is writing to {folder}") from None
        yield
    finally:
        os.close(lock)


def require_empty(folder: Path, first_file: str) -> None:
    """Refuse a folder that holds anything but an interrupted attempt at `first_file`."""
    if {path.name for path in folder.iterdir()} - {f"{first_file}.partial", "lost+found"}:
        raise InputError(f"{folder} holds other files; give a new or empty folder")


def share_directory() -> Path:
    """Find `config/` and `msg/`: in the checkout, or in `share/` of a pip or colcon install."""
    for folder in (_PACKAGE.parent, *(p / "share" / _PACKAGE.name for p in _PACKAGE.parents)):
        if (folder / "package.xml").is_file():
            return folder
    raise InputError(
        f"share/{_PACKAGE.name} is missing above {_PACKAGE}; install the package again"
    )
