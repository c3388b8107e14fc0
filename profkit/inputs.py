"""Reading a capture file, known by its content and not by its name."""

import gzip
import struct
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

from profkit.errors import InputError
from profkit.model.profile import Profile
from profkit.readers.format import HEAD_BYTES, MAX_UNPACKED_BYTES, Format

_GZIP_MAGIC = b"\x1f\x8b"

# What indexing and unpacking raise on bytes that break a format's rules.
_DAMAGE = (ValueError, IndexError, OverflowError, struct.error, EOFError, zlib.error)


class UnknownFormatError(InputError):
    """The file is of no format that profkit reads."""


def formats() -> Iterator[Format]:
    """From the surest signature to the loosest. Each reader is imported when its turn comes."""
    for reader in ("perfdata", "spans", "perfetto"):
        yield import_module(f"profkit.readers.{reader}").FORMAT
    for runtime in import_module("profkit.runtimes").RUNTIMES:
        yield from runtime.formats
    for reader in ("chrome", "folded"):
        yield import_module(f"profkit.readers.{reader}").FORMAT


def read_file(path: Path, expected: Format | None = None) -> Profile:
    """Read one capture, gzipped or not. Addresses are not yet symbolized."""
    try:
        with _unpacked(path) as (file, whole):
            profile = _read(file, expected)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}.") from error
    except InputError as error:
        raise type(error)(f"cannot read {path}: {error}") from error
    if not whole:
        profile.warn("damaged-file", f"{path.name} is cut short; the part that unpacks is shown.")
    return profile


def _read(file: BinaryIO, expected: Format | None) -> Profile:
    head = file.read(HEAD_BYTES)
    if not head:
        raise UnknownFormatError("the file is empty. Record it again, or copy it again.")
    candidates = [expected] if expected else formats()
    found = next((format for format in candidates if format.matches(head)), None)
    if found is None:
        known = ", ".join(format.name for format in formats())
        raise UnknownFormatError(f"its content is of no known format. profkit reads: {known}.")
    file.seek(0)
    try:
        profile = found.read(file)
        profile.check()
    except _DAMAGE as error:
        raise InputError(
            f"this {found.name} is damaged ({error}). Record it again, or copy it again."
        ) from error
    return profile


@contextmanager
def _unpacked(path: Path) -> Iterator[tuple[BinaryIO, bool]]:
    """Yields a seekable file, and whether it is all there."""
    with path.open("rb") as file:
        packed = file.peek(2).startswith(_GZIP_MAGIC)
        if file.seekable() and not packed:
            yield file, True
            return
        whole = True
        with tempfile.TemporaryFile() as copy:
            source = gzip.GzipFile(fileobj=file) if packed else file
            try:
                while block := source.read1(1 << 20):
                    copy.write(block)
                    if copy.tell() > MAX_UNPACKED_BYTES:
                        limit = MAX_UNPACKED_BYTES >> 30
                        raise InputError(f"it unpacks to more than the limit of {limit} GiB.")
            except (EOFError, zlib.error, gzip.BadGzipFile):
                whole = False
            copy.seek(0)
            yield copy, whole
