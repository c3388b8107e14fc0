"""A small library, APKs that hold it, and captures of it."""

import re
import zipfile

from tests.support.perfdata import mmap, perf_data, sample
from tests.support.programs import HOST, build, run

KERNEL = """\
__attribute__((noinline)) static int hidden(int x) { return x * x + 7; /* the private line */ }
int exported(int x) { return hidden(x) + hidden(x + 1); }
"""
LOADED_AT = 0x7000_0000


def library(folder, *flags, target=HOST):
    """folder/libkernel.so, built from folder/kernel.c. Its addresses are also its file offsets."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "kernel.c").write_text(KERNEL)
    flags = "-shared", "-fPIC", *flags
    return build(folder / "kernel.c", folder / "libkernel.so", *flags, target=target)


def address_of(binary, name):
    return int(re.search(rf"(\w+) . {name}$", run("nm", binary), re.MULTILINE)[1], 16)


def build_id(binary):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", binary))[1]


def capture(path, mapped, binary, offset=0, with_id=True):
    """A sample in each of the library's functions, in a mapping of `mapped` from `offset`."""
    samples = [sample(LOADED_AT + address_of(binary, name)) for name in ("hidden", "exported")]
    ids = {str(mapped): build_id(binary)} if with_id else None
    mapping = mmap(str(mapped), LOADED_AT, 1 << 20, offset)
    path.write_bytes(perf_data([mapping, *samples], build_ids=ids))
    return path


def apk(path, members, method=zipfile.ZIP_STORED, alignment=4096):
    """`members` are files by their names in it. Local headers are padded, as by zipalign."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("AndroidManifest.xml", b"\3\0\x08\0")
        for name, file in members.items():
            member = zipfile.ZipInfo(name)
            member.extra = bytes(-(archive.fp.tell() + 30 + len(name)) % alignment)
            archive.writestr(member, file.read_bytes(), method)
            member.extra = b""
    return path
