"""Turns a saved file into chunks of text, however it was packed, encoded or quoted. It never seeks."""

import gzip
import importlib
import io
import itertools
import json
import re
from typing import Any, Iterator, List

from .._codes import Code
from .._errors import TimekeepingError

MAX_LOG_BYTES = 2 << 30  # unpacked; sos cuts a log at 100 MiB
MAX_RATIO = 500  # real logs unpack to less than 100 times their size
RATIO_FROM_BYTES = 256 << 20
CHUNK_BYTES = 1 << 16
MAX_JSON_CHUNKS = 32  # JSON is parsed whole, so this bounds its memory

_PACKERS = ((b"\xfd7zXZ\0", "lzma"), (b"BZh", "bz2"))
_NOT_TEXT = (
    (b"\x28\xb5\x2f\xfd", "it is packed with zstd, so unpack it first"),
    (b"LPKSHHRH", "it is a binary journal, so export it with journalctl -k --file"),
)
# At the start of a line, or after Ansible's "host | CHANGED => ".
_JSON_START = re.compile(r'(?m)^ *(?:(\S+ \| [A-Z]+)!? => )?(?=(?:\[\s*)?(?:\{\s*)?")')


class Budget:
    """Counts how many more bytes may be unpacked. Logs share one, so that many small zip bombs count as a large one."""

    def __init__(self) -> None:
        self._bytes_left = MAX_LOG_BYTES

    def spend(self, size: int, name: str) -> None:
        self.require(size, name)
        self._bytes_left -= size

    def require(self, size: int, name: str) -> None:
        """Raises if `size` more bytes, of the log `name`, would exceed the budget. It spends nothing."""
        if size > self._bytes_left:
            raise _too_large(f"With {name}, the logs hold more than the limit of {MAX_LOG_BYTES >> 20:,} MiB unpacked.")


def _too_large(cause: str) -> TimekeepingError:
    way_out = "Save only the last boot, for example with journalctl -k -b, and name that file with kernel_log."
    return TimekeepingError(f"{cause} {way_out}", Code.TOO_LARGE)


class _Rewound(io.RawIOBase):
    """A stream with the bytes that were already read from it put back. `count` is the number of bytes read from it."""

    def __init__(self, head: bytes, rest: Any) -> None:
        super().__init__()
        self._head = head
        self._rest = rest
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head[: len(buffer)] or read_chunk(self._rest, len(buffer))
        self._head = self._head[len(data) :]
        buffer[: len(data)] = data
        self.count += len(data)
        return len(data)


def unpacked(file: Any) -> Any:
    """Returns a stream of the file's content, decompressed if it is gzip, xz or bzip2. Raises OSError."""
    head = file.read(8)
    whole = io.BufferedReader(_Rewound(head, file))
    for magic, problem in _NOT_TEXT:
        if head.startswith(magic):
            raise OSError(problem)
    if head.startswith(b"\x1f\x8b"):  # gzip's magic number
        return gzip.open(whole)
    packer = next((name for magic, name in _PACKERS if head.startswith(magic)), None)
    try:
        return importlib.import_module(packer).open(whole) if packer else whole
    except ImportError:
        raise OSError(f"this Python lacks the module {packer}, so unpack it first") from None


def read_chunk(stream: Any, size: int = CHUNK_BYTES) -> bytes:
    """Reads up to `size` bytes, and turns any decompressor's error into OSError.

    Each decompressor has errors of its own, and lzma's cannot be named where Python lacks that module.
    """
    try:
        return bytes(stream.read(size))
    except (OSError, TimekeepingError):
        raise
    except Exception as error:
        raise OSError(f"it is damaged or cut short ({error})") from None


def is_archive(head: bytes) -> bool:
    """Whether a file's first bytes have the magic number of zip or of tar."""
    return head.startswith(b"PK\3\4") or head[257:262] == b"ustar"


def decoded(stream: Any, head: bytes) -> io.TextIOWrapper:
    """Returns the stream as text, in the encoding that `head`, a copy of its first bytes, shows.

    NULs at the start, as copytruncate leaves them, are not taken for UTF-32.
    """
    return io.TextIOWrapper(stream, json.detect_encoding(b"" if head[:4] == bytes(4) else head), errors="replace")


def text_chunks(file: Any, name: str, budget: Budget) -> Iterator[str]:
    """Yields the file's text, decompressed and decoded. Raises if it exceeds the limits."""
    packed = _Rewound(b"", file)
    stream = unpacked(io.BufferedReader(packed))
    head = read_chunk(stream, 512)
    if is_archive(head):
        raise OSError("it is an archive, so give it as root")
    plain = _Rewound(head, stream)
    text = decoded(io.BufferedReader(plain, CHUNK_BYTES), head)
    spent = 0
    for chunk in iter(lambda: text.read(CHUNK_BYTES), ""):
        if plain.count > max(RATIO_FROM_BYTES, MAX_RATIO * packed.count):
            raise _too_large(f"{name} unpacks to more than the limit of {MAX_RATIO} times its size.")
        budget.spend(plain.count - spent, name)
        spent = plain.count
        yield chunk


def unquoted(chunks: Iterator[str]) -> Iterator[str]:
    """Puts the strings of any JSON in the text on lines of their own. The rest stays as it is."""
    held = list(itertools.islice(chunks, 1))
    # The journal's own JSON is another form: there, a string's neighbours say who wrote it.
    if held and _JSON_START.search(held[0]) and '"MESSAGE"' not in held[0]:
        held += itertools.islice(chunks, MAX_JSON_CHUNKS)
        if len(held) <= MAX_JSON_CHUNKS:
            held = _json_strings("".join(held))
    return itertools.chain(held, chunks)


def _json_strings(text: str) -> List[str]:
    """Returns the text, as one chunk, with each JSON value replaced by the lines of its strings."""
    lines: List[str] = []
    position = 0
    start = _JSON_START.search(text)
    while start:  # Ansible prints one result for each host
        try:
            value, end = json.JSONDecoder().raw_decode(text, start.end())
            strings = _strings(value)
        except (ValueError, RecursionError):
            break
        if text[end : end + 1].strip():  # only a field, as in CSV
            break
        lines += [text[position : start.start()], f"{start.group(1)} >>" if start.group(1) else "", *strings]
        position = end
        start = _JSON_START.search(text, end)
    return ["\n".join([*lines, text[position:]])]


def _strings(value: Any) -> List[str]:
    """Returns the lines of every string in a JSON value."""
    if isinstance(value, dict):  # Ansible's results hold each text twice, as stdout and as stdout_lines
        value = [item for key, item in value.items() if not (key.endswith("_lines") and key[: -len("_lines")] in value)]
    if isinstance(value, list):
        return [string for item in value for string in _strings(item)]
    return value.splitlines() if isinstance(value, str) else []
