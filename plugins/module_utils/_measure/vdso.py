"""Finds the vDSO of this process, and the functions that it exports."""

import struct
from typing import List, Optional

from .libc import Libc

AT_SYSINFO_EHDR = 33
ELF64_MAGIC = b"\x7fELF\x02"
PT_LOAD, PT_DYNAMIC = 1, 2
DT_STRTAB, DT_SYMTAB = 5, 6
STB_LOCAL, STT_FUNC, STT_NOTYPE = 0, 2, 0
SHN_UNDEF, SHN_ABS = 0, 0xFFF1
SMALLEST_PAGE = 4096

_PROGRAM_TABLE = struct.Struct("=32xQ16xH")  # offset, entries
_SEGMENT = struct.Struct("=I4xQQ8xQ16x")  # type, offset, address, size
_DYNAMIC = struct.Struct("=qQ")  # tag, value
_SYMBOL = struct.Struct("=IBxH16x")  # name, binding and type, section


def vdso_address(libc: Libc) -> int:
    """Returns 0 without one. It asks as libc does, since /proc/self/maps may show a vDSO that libc does not know."""
    return libc.function("getauxval")(AT_SYSINFO_EHDR)


def vdso_symbols(libc: Libc, address: int) -> Optional[List[str]]:
    """The exported functions, or None for an image that is not laid out as a 64-bit kernel's."""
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
        if info >> 4 != STB_LOCAL and info & 0xF in (STT_FUNC, STT_NOTYPE) and section not in (SHN_UNDEF, SHN_ABS):
            found.add(names[name : names.index(b"\0", name)].decode("ascii"))
    return sorted(found)
