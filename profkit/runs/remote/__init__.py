"""Files and folders kept elsewhere under their content hash: publishing them, and fetching them.

    BASE/sha256-HASH/model.pte     a file; HASH is that of its bytes
    BASE/tree-HASH/run/...         a folder, file by file, so that its pages can be served
    BASE/tree-HASH.json            the folder's files with their hashes; HASH is that of this list

Nothing is packed, so nothing is unpacked, and a plain web server is enough to fetch from.
"""

from profkit.runs.remote.address import is_url
from profkit.runs.remote.fetching import fetch, fetch_arguments, published_folders
from profkit.runs.remote.publishing import check_destination, publish

__all__ = [
    "check_destination",
    "fetch",
    "fetch_arguments",
    "is_url",
    "publish",
    "published_folders",
]
