"""Turns a saved file into chunks of UTF-8, however it was packed, encoded or quoted. It never seeks."""

import codecs
import gzip
import importlib
import io
import itertools
import re
from typing import Any, Iterable, Iterator, Match, Optional

from .._errors import TimekeepingError

MAX_LOG_BYTES = 2 << 30  # unpacked; sos cuts a log at 100 MiB
MAX_RATIO = 500  # real logs unpack to less than 100 times their size
RATIO_FROM_BYTES = 256 << 20
CHUNK_BYTES = 1 << 18

_PACKERS = ((b"\xfd7zXZ\0", "lzma"), (b"BZh", "bz2"))
_NOT_TEXT = (
    (b"\x28\xb5\x2f\xfd", "it is packed with zstd, so unpack it first"),
    (b"LPKSHHRH", "it is a binary journal, so export it with journalctl -k --file"),
)
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),  # as PowerShell's > saves it
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Also after Ansible's "host | CHANGED => ".
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:[^\n]{0,200}=> )?(?:\[\s*)?(?:\{\s*)?"')
_JSON_TOKEN = re.compile(rb'\\u[0-9a-fA-F]{4}|\\.|"')
_JSON_ESCAPES = {b'"': b"\n", b"\\n": b"\n", b"\\r": b"\n", b"\\t": b" "}


class Budget:
    """How much more may be unpacked. Several logs share one, so that many small bombs count as a large one."""

    def __init__(self) -> None:
        self._left = MAX_LOG_BYTES

    def spend(self, size: int, name: str) -> None:
        self.require(size, name)
        self._left -= size

    def require(self, size: int, name: str) -> None:
        if size > self._left:
            raise _too_large(f"With {name}, the logs hold more than the limit of {MAX_LOG_BYTES >> 20:,} MiB unpacked.")


def _too_large(cause: str) -> TimekeepingError:
    way_out = "Save only the last boot, for example with journalctl -k -b, and name that file with kernel_log."
    return TimekeepingError(f"{cause} {way_out}", "too_large")


class _Rewound(io.RawIOBase):
    """A stream, with the bytes that were already read from it put back. It counts what it gives."""

    def __init__(self, head: bytes, rest: Any) -> None:
        super().__init__()
        self._head, self._rest = head, rest
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head[: len(buffer)] or self._rest.read(len(buffer))
        self._head = self._head[len(data) :]
        buffer[: len(data)] = data
        self.count += len(data)
        return len(data)


def unpacked(file: Any) -> Any:
    head = file.read(8)
    whole = io.BufferedReader(_Rewound(head, file))
    for magic, problem in _NOT_TEXT:
        if head.startswith(magic):
            raise OSError(problem)
    if head.startswith(b"\x1f\x8b"):
        return gzip.open(whole)
    packer = next((name for magic, name in _PACKERS if head.startswith(magic)), None)
    try:
        return importlib.import_module(packer).open(whole) if packer else whole
    except ImportError:
        raise OSError(f"this Python lacks the module {packer}, so unpack it first") from None


def read_chunk(stream: Any, size: int = CHUNK_BYTES) -> bytes:
    """Each unpacker has errors of its own, and lzma's cannot be named where Python lacks that module."""
    try:
        return bytes(stream.read(size))
    except (OSError, TimekeepingError):
        raise
    except Exception as error:
        raise OSError(f"it is damaged or cut short ({error})") from None


def encoding_of(head: bytes) -> Optional[str]:
    """None for UTF-8, and for anything else that keeps ASCII as it is."""
    marked = next((name for mark, name in _BYTE_ORDER_MARKS if head.startswith(mark)), None)
    if marked or not re.match(rb"(?:[^\0]\0){2}|(?:\0[^\0]){2}", head):
        return marked
    return "utf-16-le" if head[0] else "utf-16-be"


def is_archive(head: bytes) -> bool:
    return head.startswith(b"PK\3\4") or head[257:262] == b"ustar"


def text_chunks(file: Any, name: str, budget: Budget) -> Iterator[bytes]:
    packed = _Rewound(b"", file)
    stream = unpacked(io.BufferedReader(packed))
    head = read_chunk(stream)
    if is_archive(head):
        raise OSError("it is an archive, so give it as root")

    def counted() -> Iterator[bytes]:
        size = 0
        for chunk in itertools.chain([head], iter(lambda: read_chunk(stream), b"")):
            size += len(chunk)
            if size > max(RATIO_FROM_BYTES, MAX_RATIO * packed.count):
                raise _too_large(f"{name} unpacks to more than the limit of {MAX_RATIO} times its size.")
            budget.spend(len(chunk), name)
            yield chunk

    encoding = encoding_of(head)
    if encoding:
        return (text.encode("utf-8", "replace") for text in codecs.iterdecode(counted(), encoding, "replace"))
    return counted()


def is_quoted_in_json(head: bytes) -> bool:
    """The journal's own JSON is another form: there, a string's neighbours say who wrote it."""
    return _JSON_START.match(head) is not None and b'"MESSAGE"' not in head


def unquoted(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Every string of a JSON text, on lines of its own."""
    held = b""
    for chunk in chunks:
        text = held + chunk
        # An escape may be cut in two, so a backslash near the end waits for the next chunk, with those before it.
        cut = text.find(b"\\", max(0, len(text) - 6))
        cut = len(text) if cut < 0 else cut - (cut - len(text[:cut].rstrip(b"\\"))) % 2
        text, held = text[:cut], text[cut:]
        yield _JSON_TOKEN.sub(_unescape, text)
    yield _JSON_TOKEN.sub(_unescape, held)


def _unescape(match: Match[bytes]) -> bytes:
    token = match.group()
    if len(token) == 6:
        return chr(int(token[2:], 16)).encode("utf-8", "replace")
    return _JSON_ESCAPES.get(token, token[1:])
