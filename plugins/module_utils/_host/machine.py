"""Reads the CPUs, the firmware's identity and the kernel's release."""

import re
from typing import Optional, Set

from .._root import Root
from .container import detect_container, node_of_pod
from .records import Machine

_ARCHITECTURE = re.compile(r"\b(x86_64|i[3-6]86|aarch64|armv\w+|ppc64le|ppc64|s390x|riscv64|loongarch64)\b")
_ARCHITECTURE_BY_CPUINFO = (
    (r"^flags\s*:.*\blm\b", "x86_64"),
    (r"^flags\s*:.*\bfpu\b", "i686"),
    (r"^Features\s*:.*\basimd\b", "aarch64"),
    (r"^CPU architecture\s*:", "arm"),
    (r"^vendor_id\s*: IBM/S390", "s390x"),
    (r"^isa\s*: rv64", "riscv64"),
    (r"^cpu\s*: POWER", "ppc64"),
)

MAX_CPUS = 1 << 16  # far above any kernel's limit
MACHINE_UUID = "sys/class/dmi/id/product_uuid"


def read_machine(root: Root, architecture: Optional[str] = None, kernel: Optional[str] = None) -> Machine:
    """Returns the description of the machine.

    For a running host, pass `architecture` and `kernel` from uname. For a saved host, both come from its files.
    """
    cpuinfo = root.text("proc/cpuinfo") or ""
    uname = (root.text("sos_commands/kernel/uname_-a") or "").split()
    kernel = kernel or root.text("proc/sys/kernel/osrelease") or next(iter(uname[2:]), None)
    # uname's first words are left out: a host may be named after another architecture.
    architecture_hints = " ".join([root.text("proc/sys/kernel/arch") or "", *uname[3:], kernel or ""])
    flags = _field(cpuinfo, "flags")
    present = read_cpu_list(root, "cpu/present")
    online = read_cpu_list(root, "cpu/online")
    container = detect_container(root)
    return Machine(
        architecture=architecture or _architecture(architecture_hints, cpuinfo),
        kernel=kernel,
        cpus=len(re.findall(r"(?m)^processor\s*\d*\s*:", cpuinfo)) or None,
        cpu_flags=flags.split() if flags else None,
        arm_version=_field(cpuinfo, "CPU architecture"),
        dmi_vendor=_dmi(root, "sys_vendor"),
        dmi_product=_dmi(root, "product_name"),
        bios_version=_dmi(root, "bios_version"),
        hypervisor_type=root.text("sys/hypervisor/type") or None,
        xen_guest_type=root.text("sys/hypervisor/guest_type") or None,
        container=container is not None,
        sockets=len(set(re.findall(r"(?m)^physical id\s*:\s*(\d+)", cpuinfo))) or None,
        numa_nodes=len(read_cpu_list(root, "node/online")) or None,
        cpus_offline=len(present - online) if present and online else None,
        cpu_model=_field(cpuinfo, "model name"),
        musl=architecture in ("s390x", "ppc64le") and "/ld-musl-" in (root.text("proc/self/maps") or ""),
        runs_guests=runs_guests(root),
        node=node_of_pod(root, container),
    )


def runs_guests(root: Root) -> Optional[bool]:
    """Returns whether KVM guests run here, or None if unknown. Each guest holds a reference to KVM's module."""
    if not root.exists("sys/module"):
        return None
    return any(root.text(f"sys/module/{name}/refcnt") not in (None, "0") for name in ("kvm_intel", "kvm_amd"))


def read_boot_id(root: Root) -> Optional[str]:
    return root.text("proc/sys/kernel/random/boot_id")


def machine_digest(root: Root) -> Optional[str]:
    """Returns a digest of the machine's UUID, or None. The boot service computes the same digest.

    The UUID itself is not stored, because only root may read it, while anybody may read the record.
    """
    try:
        import hashlib  # pylint: disable=import-outside-toplevel  # its library would be a seventh of the guard's memory
    except ImportError:  # an upgrade has removed Python's library under a running guard, which must still fall back
        return None
    uuid = root.text(MACHINE_UUID)
    return hashlib.sha256(f"{uuid.lower()}\n".encode()).hexdigest() if uuid else None


def isolated_cpus(root: Root) -> Set[int]:
    return read_cpu_list(root, "cpu/isolated") | read_cpu_list(root, "cpu/nohz_full")


def allowed_cpus(root: Root, process: str) -> Optional[Set[int]]:
    """Returns the CPUs that a process may use, with those that are offline. `process` is its name in /proc."""
    listed = re.search(r"(?m)^Cpus_allowed_list:\s*([0-9,-]+)$", root.text(f"proc/{process}/status") or "")
    return parse_cpu_list(listed.group(1)) if listed else None


def cpus_kept_from_services(root: Root) -> Set[int]:
    """Returns the online CPUs that are isolated, or that systemd's CPUAffinity= keeps from every service."""
    online = read_cpu_list(root, "cpu/online")
    return (online - (allowed_cpus(root, "1") or online)) | (online & isolated_cpus(root))


def _architecture(architecture_hints: str, cpuinfo: str) -> Optional[str]:
    match = _ARCHITECTURE.search(architecture_hints)
    if match:
        return match.group(1)
    return next((name for pattern, name in _ARCHITECTURE_BY_CPUINFO if re.search(pattern, cpuinfo, re.M)), None)


def _field(cpuinfo: str, name: str) -> Optional[str]:
    match = re.search(rf"(?m)^{name}[ \t]*:[ \t]*(.*)$", cpuinfo)
    return match.group(1).strip() if match else None


def _dmi(root: Root, name: str) -> str:
    return root.text(f"sys/class/dmi/id/{name}") or root.text(f"sys/devices/virtual/dmi/id/{name}") or ""


def parse_cpu_list(text: str) -> Set[int]:
    """Parses the kernel's notation for CPUs, as in `0-3,8`. Raises ValueError for any other text."""
    cpus: Set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,6})(?:-([0-9]{1,6}))?\s*", part)
        if not match:
            raise ValueError(part)
        first = int(match.group(1))
        last = int(match.group(2) or match.group(1))
        if not first <= last < MAX_CPUS:
            raise ValueError(part)
        cpus.update(range(first, last + 1))
    return cpus


def read_cpu_list(root: Root, name: str) -> Set[int]:
    """Returns the CPUs or nodes in the file `name` below /sys/devices/system, or an empty set."""
    try:
        return parse_cpu_list(root.text(f"sys/devices/system/{name}") or "")
    except ValueError:  # missing, empty or "(null)"
        return set()
