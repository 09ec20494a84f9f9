"""The text of the guard's systemd units. docs/security.md explains their hardening."""

import os

from .._host.records import Guard
from .._storage.places import BOOT_STATE, LASTING_STATE
from .._tool.build import TOOL_PATH
from .systemd import HEADER

SERVICE_TEXT = """[Unit]
Description=Check that clock reads are fast and the time is right
ConditionVirtualization=!container
StartLimitIntervalSec=0

[Service]
Type=oneshot
ExecStartPre=-+/bin/mkdir -p {directories}
ExecStart={python} -I -S /{tool} guard {options}
SuccessExitStatus=2
TimeoutStartSec=600
SyslogIdentifier=timekeeping-guard
SyslogLevel=notice
LogLevelMax=notice
UMask=0022
Nice=-10
ProtectSystem=strict
ProtectHome=read-only
ProtectKernelTunables=yes
ProtectKernelModules=yes
ProtectControlGroups=yes
ReadWritePaths={writable}
CapabilityBoundingSet={capabilities}
NoNewPrivileges=yes
DevicePolicy=closed
DeviceAllow=/dev/kmsg r
DeviceAllow=char-ptp r
RestrictAddressFamilies=AF_UNIX
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes
SystemCallArchitectures=native
SystemCallFilter=~@cpu-emulation @debug @module @mount @obsolete @raw-io @reboot @swap
SystemCallErrorNumber=EPERM
"""

TIMER_TEXT = """[Unit]
Description=Check the clock at boot, and every {interval} seconds
ConditionVirtualization=!container

[Timer]
OnActiveSec=5
OnUnitActiveSec={interval}
AccuracySec=1

[Install]
WantedBy=timers.target
"""


def service_text(guard: Guard, python: str) -> str:
    options = [f"--action={guard.action}"]
    if guard.switch:
        options.append("--switch")
    if not guard.native_code:
        options.append("--no-native-code")
    if guard.max_offset != Guard().max_offset:
        options.append(f"--max-offset={guard.max_offset}")
    directories, sysfs, capabilities = [f"/{BOOT_STATE}"], [], ["CAP_SYSLOG"]
    if guard.action == "fall_back":
        directories.append(f"/{LASTING_STATE}")
    if guard.action == "fall_back" or guard.switch:
        sysfs.append("/sys/devices/system/clocksource")
    if guard.metrics:
        options.append(f"--metrics={guard.metrics}")
        directories.append(os.path.dirname(guard.metrics))
        capabilities += ["CAP_DAC_OVERRIDE", "CAP_CHOWN", "CAP_FOWNER"]  # node_exporter's user may own the file
    return HEADER + SERVICE_TEXT.format(
        python=python,
        tool=TOOL_PATH,
        options=" ".join(options),
        directories=" ".join(directories),
        writable=" ".join(f"-{path}" for path in directories + sysfs),
        capabilities=" ".join(capabilities),
    )


def timer_text(guard: Guard) -> str:
    return HEADER + TIMER_TEXT.format(interval=guard.interval)
