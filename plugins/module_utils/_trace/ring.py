"""The ring buffer that the kernel writes one CPU's records to, and their format."""

import mmap
import struct
import threading
from collections import Counter
from typing import Dict, NamedTuple, Tuple

DATA_BYTES = 256 << 10  # about 11,000 samples
_HEAD, _TAIL = 1024 // 8, 1032 // 8  # data_head and data_tail in struct perf_event_mmap_page
_LARGEST_RECORD = 64

_HEADER = struct.Struct("=I2xH")  # type, size
_RECORD_COMM = 3
_RECORD_FORK = 7
_RECORD_SAMPLE = 9
_SAMPLE = struct.Struct("=8xI4xQ")  # process, event
_TWO_IDS = struct.Struct("=8xII")  # COMM: process, thread, then the name. FORK: process, parent


class Records(NamedTuple):
    samples: Dict[Tuple[int, int], int]  # (process, event id): how many
    names: Dict[int, str]
    parents: Dict[int, int]


class Ring:
    def __init__(self, descriptor: int) -> None:
        self._memory = mmap.mmap(descriptor, mmap.PAGESIZE + DATA_BYTES)
        self._words = memoryview(self._memory).cast("Q")  # whole-word loads and stores
        self._fence = threading.Lock()  # Python's only memory barrier
        self.has_overflowed = False

    def close(self) -> None:
        self._words.release()
        self._memory.close()

    def is_empty(self) -> bool:
        return self._words[_HEAD] == self._words[_TAIL]

    def take(self) -> bytes:
        """Returns whole records, and frees their space for the kernel."""
        with self._fence:
            head = self._words[_HEAD]
            tail = self._words[_TAIL]
        with self._fence:
            start = mmap.PAGESIZE + tail % DATA_BYTES
            data = self._memory[start : start + head - tail]
            data += self._memory[mmap.PAGESIZE : mmap.PAGESIZE + head - tail - len(data)]
        with self._fence:
            self._words[_TAIL] = head
        if self._words[_HEAD] - tail > DATA_BYTES - _LARGEST_RECORD:
            self.has_overflowed = True
        return data


def parse(data: bytes) -> Records:
    records = Records(Counter(), {}, {})
    position = 0
    while position < len(data):
        kind, size = _HEADER.unpack_from(data, position)
        if kind == _RECORD_SAMPLE:
            records.samples[_SAMPLE.unpack_from(data, position)] += 1
        elif kind == _RECORD_COMM:
            process, thread = _TWO_IDS.unpack_from(data, position)
            if process == thread:
                name = data[position + _TWO_IDS.size : position + size].partition(b"\0")[0]
                records.names[process] = name.decode("utf-8", "replace")
        elif kind == _RECORD_FORK:
            process, parent = _TWO_IDS.unpack_from(data, position)
            if process != parent:  # else a new thread
                records.parents[process] = parent
        position += max(size, _HEADER.size)
    return records
