"""Reaching a URL: the web through the standard library, and everything else through fsspec."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import quote

from profkit.errors import InputError, ProfkitError
from profkit.runs.remote.address import is_web, without_secrets

Item = TypeVar("Item")

_BLOCK_BYTES = 1 << 20
_SILENCE_SECONDS = 60
_CONNECTIONS = 8


def filesystem(url: str) -> tuple[Any, str]:
    """fsspec's file system for a URL, and the path in it."""
    import fsspec

    if "::" in url:  # fsspec would run it as a chain of file systems, some of which write.
        raise InputError(f"{without_secrets(url)} holds `::`, which profkit refuses in a URL.")
    try:
        system, path = fsspec.url_to_fs(url, use_listings_cache=False)
    except ImportError as error:
        remedy = "Run `pip install 'profkit[s3]'`" if url.startswith("s3") else str(error)
        raise InputError(f"{url.partition(':')[0]} URLs need a package. {remedy}.") from error
    return system, path


def blocks(url: str) -> Iterator[bytes]:
    with explained("fetch", url):
        if not is_web(url):
            system, path = filesystem(url)
            with system.open(path, "rb") as file:
                yield from iter(lambda: file.read(_BLOCK_BYTES), b"")
            return
        from urllib.request import urlopen

        with urlopen(quote(url, safe="%/:?=&#@+,;[]!$'()*"), timeout=_SILENCE_SECONDS) as response:
            yield from iter(lambda: response.read(_BLOCK_BYTES), b"")
            if response.length:
                raise EOFError(f"the connection closed {response.length} bytes before the end")


@contextmanager
def explained(verb: str, url: str) -> Iterator[None]:
    """Each of fsspec's back ends raises its own kinds of error."""
    try:
        yield
    except ProfkitError:
        raise
    except Exception as error:
        reason = "it does not exist" if isinstance(error, FileNotFoundError) else str(error)
        raise InputError(
            f"cannot {verb} {without_secrets(url)}: {reason.rstrip('.') or type(error).__name__}. "
            "Check the URL, the connection and your credentials."
        ) from error


def in_parallel(transfer: Callable[[Item], object], items: Iterable[Item]) -> None:
    """A run is many small files, so round trips take most of the time."""
    pool = ThreadPoolExecutor(_CONNECTIONS)
    try:
        list(pool.map(transfer, items))
    finally:
        pool.shutdown(cancel_futures=True)
