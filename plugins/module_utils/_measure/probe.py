"""Measures the running host for the facts: the vDSO, the path of each call, and the cost of a read."""

import struct
from typing import List, Optional, Tuple

from .._host.records import ClockProbe, Vdso
from .bindings import Unmeasurable
from .calls import CALL_NAMES, Call
from .libc import Libc
from .native import DEFAULT_LOADER, Native, NativeLoader
from .paths import find_paths
from .timing import Loop, Stopwatch

SECONDS_EACH = 0.0017

AT_SYSINFO_EHDR = 33
ELF64_MAGIC = b"\x7fELF\x02"
PT_LOAD = 1
PT_DYNAMIC = 2
DT_STRTAB = 5
DT_SYMTAB = 6
STB_LOCAL = 0
STT_FUNC = 2
STT_NOTYPE = 0
SHN_UNDEF = 0
SHN_ABS = 0xFFF1
SMALLEST_PAGE = 4096

_PROGRAM_TABLE = struct.Struct("=32xQ16xH")  # offset, entries
_SEGMENT = struct.Struct("=I4xQQ8xQ16x")  # type, offset, address, size
_DYNAMIC = struct.Struct("=qQ")  # tag, value
_SYMBOL = struct.Struct("=IBxH16x")  # name, binding and type, section


def probe_clock(loader: NativeLoader = DEFAULT_LOADER) -> ClockProbe:
    """Measures the vDSO, the calls' paths and the cost of a read. What cannot be measured is None, with the reason."""
    mapped = symbols = None
    try:
        libc = Libc()
        mapped, symbols = _describe_vdso(libc)
        calls = [Call(libc, name) for name in CALL_NAMES]
    except (Unmeasurable, OSError) as error:
        return ClockProbe(
            Vdso(mapped, symbols, "none", dict.fromkeys(CALL_NAMES)),
            read_ns=None,
            syscall_ns=None,
            native_error=str(error),
            proof_error=str(error),
        )

    native = read_ns = syscall_ns = bare_syscall_ns = native_error = None
    try:
        native = loader.load(libc)
        read_ns, syscall_ns, bare_syscall_ns = time_a_read(native)
    except (Unmeasurable, OSError) as error:
        native = None
        native_error = str(error)
    paths = find_paths(libc, native, calls)
    vdso = Vdso(mapped, symbols, paths.method, paths.by_call)
    return ClockProbe(vdso, read_ns, syscall_ns, native_error, paths.proof_error, bare_syscall_ns)


def _describe_vdso(libc: Libc) -> Tuple[Optional[bool], Optional[List[str]]]:
    """Returns whether a vDSO is mapped, and the functions that it exports. Each is None if unknown."""
    if not libc.has("getauxval"):
        return None, None
    address = _vdso_address(libc)
    return (True, _vdso_symbols(libc, address)) if address else (False, [])


def time_a_read(native: Native) -> List[Optional[float]]:
    """Returns three costs of a clock read, in ns: by libc, by a system call, and by one that reads no counter.

    The last two are None if the system call is refused.
    """
    call = Call(native.libc, "CLOCK_MONOTONIC")
    coarse = Call(native.libc, "CLOCK_MONOTONIC_COARSE")
    if not call.make():
        raise Unmeasurable("CLOCK_MONOTONIC cannot be read: a sandbox refuses clock_gettime.")
    loops = [Loop(native, call)]
    if call.make_raw() and coarse.make_raw():
        loops += [Loop(native, call, raw=True), Loop(native, coarse, raw=True)]
    with native.libc.staying_on_this_cpu():
        costs = Stopwatch(native).costs(loops, SECONDS_EACH)
    return [*(cost.median_ns for cost in costs), None, None][:3]


def _vdso_address(libc: Libc) -> int:
    """Returns the vDSO's address, or 0 if there is none.

    It asks getauxval as libc does, since /proc/self/maps may show a vDSO that libc does not know.
    """
    return libc.function("getauxval")(AT_SYSINFO_EHDR)


def _vdso_symbols(libc: Libc, address: int) -> Optional[List[str]]:
    """Returns the vDSO's exported functions, or None if its image is not laid out as a 64-bit kernel's."""
    try:
        first_page = libc.binding.read(address, SMALLEST_PAGE)
        if not first_page.startswith(ELF64_MAGIC):
            return None
        table, entries = _PROGRAM_TABLE.unpack_from(first_page)
        segments = {
            kind: place for kind, *place in _SEGMENT.iter_unpack(first_page[table : table + entries * _SEGMENT.size])
        }
        load_offset, load_address, load_size = segments[PT_LOAD]
        image = libc.binding.read(address, load_offset + load_size)
        offset, __, size = segments[PT_DYNAMIC]
        dynamic = dict(_DYNAMIC.iter_unpack(image[offset : offset + size]))
        symbols, names = (dynamic[tag] - load_address + load_offset for tag in (DT_SYMTAB, DT_STRTAB))
        # Every architecture's linker script puts the names right after the symbols.
        return _exported_functions(image[symbols:names], image[names:]) or None
    except (KeyError, ValueError, struct.error):
        return None


def _exported_functions(symbols: bytes, names: bytes) -> List[str]:
    found = set()
    for name, info, section in _SYMBOL.iter_unpack(symbols):
        # Functions written in assembly may have no type; version names are absolute.
        is_global = info >> 4 != STB_LOCAL
        is_function = (info & 0xF) in (STT_FUNC, STT_NOTYPE)
        if is_global and is_function and section not in (SHN_UNDEF, SHN_ABS):
            found.add(names[name : names.index(b"\0", name)].decode("ascii"))
    return sorted(found)
