"""Where in a process IREE loaded an ELF file that no mapping names.

A bias is what was added to the file's virtual addresses. `code` is its executable segment.
"""

import re
from collections import Counter
from collections.abc import Collection

_PAGE_SIZES = (4 << 10, 16 << 10, 64 << 10)
_ANONYMOUS_CODE = re.compile(r"^([0-9a-f]+)-([0-9a-f]+) r-xp \S+ 00:00 0 *(?:\[anon:.*)?$", re.M)


def from_maps(maps: str, code: range) -> set[int]:
    """One bias for each anonymous, executable range of /proc/PID/maps that has the code's size."""
    biases = set()
    for start, end in set(_ANONYMOUS_CODE.findall(maps)):
        for page in _PAGE_SIZES:
            first, last = code.start // page * page, -(-code.stop // page) * page
            if last - first == int(end, 16) - int(start, 16):
                biases.add(int(start, 16) - first)
                break
    return biases


def from_samples(samples: Counter[int], code: range, mapping_starts: Collection[int]) -> set[int]:
    """Every page-aligned bias that puts the hottest address, and all those near it, in the code.

    Samples spread over most of the code leave one. So does a start that the profiler recorded.
    """
    hottest = samples.most_common(1)[0][0]
    near = [address for address in samples if abs(address - hottest) < len(code)]
    page = _PAGE_SIZES[0]
    lowest = ((max(near) - code.stop) // page + 1) * page
    biases = set(range(lowest, min(near) - code.start + 1, page))
    recorded = {
        start - code.start // size * size for start in mapping_starts for size in _PAGE_SIZES
    }
    return biases & recorded or biases
