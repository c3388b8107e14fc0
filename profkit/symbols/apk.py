"""The native libraries inside an APK, as temporary files that last as long as the process."""

import atexit
import os
import re
import shutil
import struct
import tempfile
import zipfile
import zlib
from functools import cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

from profkit.errors import InputError
from profkit.symbols.elf import is_elf

MAX_LIBRARIES = 4096
MAX_UNPACKED_BYTES = 4 << 30

_LIBRARY = re.compile(r"lib/[\w-]+/([\w.+-]{1,200}\.so)", re.ASCII)
_LOCAL_HEADER = struct.Struct("<26xHH")  # Ends with the lengths of a name and of an extra field.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError)

_origins: dict[Path, Path] = {}


class Library(NamedTuple):
    name: str  # "lib/arm64-v8a/libx.so"
    path: Path
    offsets: range  # Where it lies in the APK. Empty if deflated, since it cannot be mapped then.


def is_apk(path: Path) -> bool:
    return path.suffix.lower() == ".apk" and path.is_file()


def libraries(apk: Path) -> tuple[Library, ...]:
    status = apk.stat()
    return _unpacked_once(apk.absolute(), status.st_size, status.st_mtime_ns)


def origin(path: Path) -> Path:
    """`app.apk!/lib/ABI/name.so` for a library that was unpacked. Any other path is its own."""
    return _origins.get(path, path)


def unpack(apk: Path, folder: Path) -> list[Library]:
    try:
        with apk.open("rb") as file, zipfile.ZipFile(file) as archive:
            members = [each for each in archive.infolist() if _LIBRARY.fullmatch(each.filename)]
            _check_limits(apk, members)
            found = []
            for number, member in enumerate(members):
                # Numbered, because names may differ in letter case alone.
                path = folder / str(number) / member.filename.rpartition("/")[2]
                path.parent.mkdir()
                with archive.open(member) as packed, path.open("xb") as copy:
                    shutil.copyfileobj(packed, copy)  # It stops at the size that was declared.
                found.append(Library(member.filename, path, _offsets(file, member)))
    except OSError as error:
        raise InputError(f"cannot unpack {apk}: {error.strerror}.") from error
    except _DAMAGE as error:
        raise InputError(f"{apk} is a damaged APK ({error}). Build or copy it again.") from error
    return [library for library in found if is_elf(library.path)]


@cache
def _unpacked_once(apk: Path, _size: int, modified_ns: int) -> tuple[Library, ...]:
    folder = Path(tempfile.mkdtemp(prefix="profkit-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    found = unpack(apk, folder)
    for library in found:
        os.utime(library.path, ns=(modified_ns, modified_ns))  # Source files are held against it.
        _origins[library.path] = Path(f"{apk}!/{library.name}")
    return tuple(found)


def _check_limits(apk: Path, members: list[zipfile.ZipInfo]) -> None:
    if len(members) > MAX_LIBRARIES or sum(each.file_size for each in members) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{apk} is past the limit of {MAX_LIBRARIES} libraries or {MAX_UNPACKED_BYTES >> 30} "
            "GiB of them. Give the libraries themselves."
        )
    # Android knows no other method, and zipfile would unpack the others without a bound.
    if {each.compress_type for each in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise ValueError("a library is neither stored nor deflated")


def _offsets(file: BinaryIO, member: zipfile.ZipInfo) -> range:
    """zipalign pads the local header, so the central directory does not tell."""
    if member.compress_type != zipfile.ZIP_STORED:
        return range(0)
    file.seek(member.header_offset)
    lengths = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
    start = file.tell() + sum(lengths)
    return range(start, start + member.file_size)
