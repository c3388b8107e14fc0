"""From a URL to a verified copy in the cache."""

import hashlib
import re
import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from profkit.errors import InputError
from profkit.runs.remote import tree
from profkit.runs.remote.address import FILE, TREE, Address, is_url, is_web, without_secrets
from profkit.runs.remote.storage import blocks, explained, filesystem, in_parallel
from profkit.tools.cache import FETCHED, folder, location
from profkit.tools.files import file_hash
from profkit.tools.progress import Progress

Choice = Callable[[list[str]], Iterable[str]]

_SILENT = Progress()
_COLLAPSED = re.compile(r"(s3|gs|https?|file):[/\\]")
_PROGRAM_MAGIC = (b"\x7fELF", b"#!")


def fetch(
    path_or_url: str, sha256: str | None = None, progress: Progress = _SILENT, choose: Choice = list
) -> Path:
    """A local path as it is, or a URL's file or folder. A hash, given or in the URL, is checked.

    A URL with no hash is downloaded each time, since what it holds may have changed.
    `choose` picks from the names of a published folder's files those that are needed.
    """
    sha256 = (sha256 or "").lower()
    if not is_url(path_or_url):
        path = Path(path_or_url)
        if _COLLAPSED.match(path_or_url) and not path.exists():
            raise InputError(f"{path} has lost a slash. Give a URL as a string, not as a Path.")
        if sha256 and path.is_file() and (found := file_hash(path)) != sha256:
            raise InputError(f"{path} has the SHA-256 {found}, not {sha256}. Correct one of them.")
        return path
    address = Address.parse(path_or_url)
    shown = without_secrets(address.url)
    if sha256 and address.sha256 not in ("", sha256):
        raise InputError(f"{shown} names another hash than {sha256}. Correct one of them.")
    if not (tree.is_safe(address.name) or (address.tree and not address.name)):
        raise InputError(f"{shown} does not end in the name of a file or a published folder.")
    try:
        if address.tree:
            return _fetch_tree(address, progress, choose)
        return _fetch_file(address._replace(sha256=sha256 or address.sha256), progress)
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"cannot keep {shown} in the cache: {error}. Set PROFKIT_CACHE to a folder with room."
        ) from error


def fetch_arguments(words: Sequence[str], progress: Progress = _SILENT) -> list[str]:
    """Replace the URLs that name their hash: whole words, `--flag=URL`, `URL,URL` and `@URL`.

    Any other URL is the benchmark's own business.
    """

    def local(found: re.Match[str]) -> str:
        named = Address.parse(found[0]).sha256
        return str(fetch(found[0], progress=progress)) if named else found[0]

    url = re.compile(r"(?<![^=,@])[a-z][a-z0-9+.-]+://[^,]+", re.IGNORECASE)
    return [url.sub(local, word) for word in words]


def _fetch_file(address: Address, progress: Progress) -> Path:
    def place(sha256: str) -> Path:
        return location(FETCHED, (FILE, sha256)) / address.name

    if address.sha256 and _holds(place(address.sha256), address.sha256):
        return place(address.sha256)
    progress.step(f"Fetching {address.name}")
    with _downloaded(address.url, address.sha256, tree.MAX_BYTES, progress.advance) as (draft, got):
        _move(draft, place(got))
    if not address.sha256:
        progress.note(f"add #sha256={got} to the URL of {address.name} to verify and cache it")
    return place(got)


def published_folders(base_url: str) -> list[str]:
    """The URLs of all that `publish` has put there, but for single files."""
    if is_web(base_url):
        raise InputError(
            f"{without_secrets(base_url)} is not a published folder, and a web server cannot be "
            "listed. Give the URL that they were published to, such as s3://BUCKET/PREFIX."
        )
    with explained("list", base_url):
        system, path = filesystem(base_url)
        names = [name.rpartition("/")[2] for name in system.ls(path, detail=False)]
    lists = filter(re.compile(rf"{TREE}-[0-9a-f]{{64}}\.json").fullmatch, sorted(names))
    return [f"{base_url.rstrip('/')}/{name.removesuffix('.json')}" for name in lists]


def _fetch_tree(address: Address, progress: Progress, choose: Choice) -> Path:
    root, shown = location(FETCHED, (TREE, address.sha256)), without_secrets(address.url)
    if not _holds(listing := root.with_suffix(".json"), address.sha256):
        with _downloaded(f"{address.tree}.json", address.sha256, tree.MAX_LIST_BYTES) as (draft, _):
            _move(draft, listing)
    entries = tree.decode(listing.read_bytes(), shown)
    below = f"{address.name}/" if address.name else ""
    wanted = [entry for entry in entries if f"{entry.name}/".startswith(below)]
    if not wanted:
        raise InputError(f"cannot fetch {shown}: the published folder has no {address.name}.")
    chosen = set(choose([entry.name for entry in wanted]))
    wanted = [entry for entry in wanted if entry.name in chosen]
    if sum(entry.size for entry in wanted) > tree.MAX_BYTES:
        raise InputError(f"{shown} is past the limit of {tree.MAX_BYTES >> 30} GiB. Name a part.")

    def download(entry: tree.Entry) -> None:
        url = address.member(entry.name)
        with _downloaded(url, entry.sha256, entry.size, progress.advance) as (draft, _):
            _move(draft, root / entry.name)

    if missing := [entry for entry in wanted if not _holds(root / entry.name, entry.sha256)]:
        progress.step(f"Fetching {address.name or shown}", sum(entry.size for entry in missing))
        in_parallel(download, missing)
    _check_namesakes(root, wanted, shown)
    return root / address.name


def _check_namesakes(root: Path, entries: list[tree.Entry], shown: str) -> None:
    """On macOS and Windows, names that differ only in letter case are one file."""
    counts = Counter(entry.name.casefold() for entry in entries)
    for entry in entries:
        if counts[entry.name.casefold()] > 1 and not _holds(root / entry.name, entry.sha256):
            raise InputError(
                f"{shown} has several files that this system takes for {entry.name}. Add the path "
                "of one file or folder to the URL."
            )


def _holds(path: Path, sha256: str) -> bool:
    """Checked at each use: a benchmark may have written to the copy."""
    return path.is_file() and file_hash(path) == sha256


@contextmanager
def _downloaded(
    url: str, sha256: str, limit: int, advance: Callable[[int], None] = _SILENT.advance
) -> Iterator[tuple[Path, str]]:
    """A verified draft, and its hash."""
    draft = folder(FETCHED) / f"draft-{secrets.token_hex(8)}"
    draft.parent.mkdir(parents=True, exist_ok=True)
    digest, shown = hashlib.sha256(), without_secrets(url)
    try:
        with draft.open("xb") as file:
            for block in blocks(url):
                if file.tell() + len(block) > limit:
                    raise InputError(f"{shown} is longer than its limit of {limit} bytes.")
                file.write(block)
                digest.update(block)
                advance(len(block))
        if sha256 not in ("", digest.hexdigest()):
            raise InputError(
                f"{shown} has the SHA-256 {digest.hexdigest()}, not {sha256}. It was changed or "
                "damaged: correct the hash, or delete it there and publish it again."
            )
        yield draft, digest.hexdigest()
    finally:
        draft.unlink(missing_ok=True)


def _move(draft: Path, target: Path) -> None:
    with draft.open("rb") as file:
        if file.read(4).startswith(_PROGRAM_MAGIC):  # Object stores keep no modes.
            draft.chmod(draft.stat().st_mode | 0o100)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft.replace(target)
