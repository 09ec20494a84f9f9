"""Edits a saved state. Under emulation a write to the TSC's MSR does nothing, so this is the way to skew one."""

import json
import mmap
import struct

from tests.lab.errors import LabError


def set_tsc_offset(path, cpu, cycles):
    """QEMU adds a vCPU's env.tsc_offset to each of its TSC reads, the kernel's and the programs' alike."""
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as stream:
        struct.pack_into(">q", stream, _position_of("env.tsc_offset", stream, cpu), cycles)


def _position_of(name, stream, cpu):
    # A migration stream ends with a JSON description of its sections.
    sections = json.loads(stream[stream.rfind(b'{"page_size"') :])["devices"]
    section = next((each for each in sections if each["name"] == "cpu" and each["instance_id"] == cpu), None)
    if section is None:
        raise LabError(f"The guest has no vCPU {cpu}.")
    header = b"\x03cpu" + struct.pack(">II", cpu, section["version"])
    start = stream.rfind(header)
    if start < 0:
        raise LabError(f"The saved state has no section for vCPU {cpu}.")
    position = start + len(header)
    for field in section["fields"]:
        if field["name"] == name:
            return position
        position += field["size"] * field.get("array_len", 1)
    raise LabError(f"This QEMU does not save {name}.")
