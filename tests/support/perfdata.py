"""Writes small perf.data files, for the cases that no recorder here can be made to produce."""

import struct

IP, TID, TIME, CALLCHAIN, PERIOD = 1, 2, 4, 32, 256
USER, KERNEL = 2**64 - 512, 2**64 - 128
BUILD_ID, HOSTNAME, ARCH = 2, 3, 6
_SAMPLE_ID_ALL = 1 << 18


def padded(text):
    data = text.encode() + b"\0"
    return data + bytes(-len(data) % 8)


def record(kind, payload, misc=2):
    return struct.pack("<IHH", kind, misc, 8 + len(payload)) + payload


def sideband(kind, payload, pid, time, misc=2):
    return record(kind, payload + struct.pack("<iiQ", pid, pid, time), misc)


def mmap(path, start, size, offset=0, pid=1, time=0, kernel=False):
    payload = struct.pack("<iiQQQ", pid, pid, start, size, offset) + padded(path)
    return sideband(1, payload, pid, time, 1 if kernel else 2)


def comm(name, pid=1, time=0):
    return sideband(3, struct.pack("<ii", pid, pid) + padded(name), pid, time)


def fork(pid, parent, time=0):
    return sideband(7, struct.pack("<iiiiQ", pid, parent, pid, parent, time), parent, time)


def sample(*stack, pid=1, time=0, period=1, kernel=False):
    """The stack is innermost first."""
    chain = [KERNEL if kernel else USER, *stack]
    fields = struct.pack(
        f"<QiiQQQ{len(chain)}Q", stack[0], pid, pid, time, period, len(chain), *chain
    )
    return record(9, fields, 1 if kernel else 2)


def perf_data(records, linux_perf=False, arch="x86_64", build_ids=None):
    def sized(text):
        return struct.pack("<I", len(padded(text))) + padded(text)

    features = {ARCH: sized(arch)}
    if linux_perf:
        features[HOSTNAME] = sized("host")
    if build_ids:
        features[BUILD_ID] = b"".join(
            record(0, bytes(4) + bytes.fromhex(build_id).ljust(24, b"\0") + padded(path))
            for path, build_id in build_ids.items()
        )
    fields = IP | TID | TIME | CALLCHAIN | PERIOD
    attr = struct.pack("<IIQQQQQ", 1, 112, 0, 1000, fields, 0, _SAMPLE_ID_ALL).ljust(112, b"\0")
    events = struct.pack("<Q", 7) + attr + struct.pack("<QQ", 104, 8)
    data, data_at = b"".join(records), 104 + len(events)
    bitmap = sum(1 << number for number in features).to_bytes(32, "little")
    header = b"PERFILE2" + struct.pack("<6Q16x", 104, 128, 112, 128, data_at, len(data)) + bitmap
    table, at = b"", data_at + len(data) + 16 * len(features)
    for number in sorted(features):
        table += struct.pack("<QQ", at, len(features[number]))
        at += len(features[number])
    return header + events + data + table + b"".join(features[n] for n in sorted(features))


def shortened(data, kept_bytes):
    """A real recording with only the records in its first `kept_bytes`, and all its features."""
    data_at, data_size = struct.unpack_from("<QQ", data, 40)
    end = data_at
    while end < data_at + min(kept_bytes, data_size):
        end += struct.unpack_from("<H", data, end + 6)[0]
    table_at, count = data_at + data_size, int.from_bytes(data[72:104], "little").bit_count()
    sections = struct.iter_unpack("<QQ", data[table_at : table_at + 16 * count])
    table = b"".join(struct.pack("<QQ", at - (table_at - end), size) for at, size in sections)
    size = struct.pack("<Q", end - data_at)
    return data[:48] + size + data[56:end] + table + data[table_at + 16 * count :]
