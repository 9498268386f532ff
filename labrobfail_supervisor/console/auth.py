"""Who may use the console. The file holds a hash of each token, never the token."""

import hashlib
import hmac
import logging
import secrets
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from pydantic import Field

from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.documents.schema import Document, Section
from labrobfail_supervisor.files import read_document, write_atomically

LONGEST_NAME = 100


class AccessRole(StrEnum):
    VIEWER = "viewer"
    OPERATOR = "operator"


class TokenEntry(Section):
    role: AccessRole
    sha256: str = Field(pattern="^[0-9a-f]{64}$")


class PeopleFile(Document):
    people: dict[str, TokenEntry] = {}


@dataclass(frozen=True)
class Person:
    """Who made a request. With no tokens in use, `name` is empty and the request gives one."""

    name: str
    role: AccessRole


def grant(path: Path, name: str, role: AccessRole) -> str:
    """Return a new token for the person, and revoke their earlier one."""
    if not (0 < len(name := name.strip()) <= LONGEST_NAME and name.isprintable()):
        raise InputError(f"a name has 1 to {LONGEST_NAME} printable characters")
    token = secrets.token_urlsafe(32)
    people = read_document(PeopleFile, path).people if path.exists() else {}
    _write(path, people | {name: TokenEntry(role=role, sha256=_hash(token))})
    return token


def revoke(path: Path, name: str) -> None:
    people = read_document(PeopleFile, path).people
    if name not in people:
        raise InputError(f"{path}: {not_one_of('person', name, people)}")
    _write(path, {other: entry for other, entry in people.items() if other != name})


class People:
    """Looks up a token's owner. It follows the file, so tokens can change while it runs."""

    def __init__(self, path: Path) -> None:
        self._path = path.expanduser()
        self._entries, self._version = read_document(PeopleFile, path).people, self._file_version()
        if not self._entries:
            raise InputError(f"{path} names nobody; add someone with `labrobfail token`")

    def bearer(self, token: str) -> Person | None:
        if (version := self._file_version()) != self._version:
            self._version, self._entries = version, {}
            try:
                self._entries = read_document(PeopleFile, self._path).people
            except InputError as error:
                logging.getLogger(__name__).error("no token is accepted: %s", error)
        digest = _hash(token)
        for name, entry in self._entries.items():
            if hmac.compare_digest(entry.sha256, digest):
                return Person(name, entry.role)
        return None

    def _file_version(self) -> tuple[int, ...]:
        try:
            status = self._path.stat()
        except OSError:
            return ()
        return status.st_mtime_ns, status.st_ino, status.st_size


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _write(path: Path, people: dict[str, TokenEntry]) -> None:
    write_atomically(path, PeopleFile(people=people).model_dump_json(indent=1).encode() + b"\n")
