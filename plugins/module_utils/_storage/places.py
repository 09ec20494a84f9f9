"""Where a host keeps our records and our tool."""

BOOT_STATE = "run/timekeeping"
LASTING_STATE = "var/lib/timekeeping"
RECORD = f"{LASTING_STATE}/record.json"
RUN_RECORD = f"{BOOT_STATE}/record.json"  # exists only while it differs from RECORD
RUN_LOCK = f"{BOOT_STATE}/run.lock"  # held while a run changes the host. A fallback never waits for it
RECORD_LOCK = f"{BOOT_STATE}/record.lock"  # held for one write of the record
# Exists if the guard was installed during this boot. The guard then leaves its switch at boot to the next boot.
GUARD_INSTALLED = f"{BOOT_STATE}/guard-installed"
GUARD_ROUND_NAME = "guard-round"  # the file's modification time is that of the guard's latest round
TOOL_PATH = "usr/local/bin/timekeeping"
# Where releases 1.0.0 and 1.1.0 kept the parts of the record.
EARLIER_LASTING_FILES = [f"{LASTING_STATE}/{name}.json" for name in ("clocksource", "fallback", "pending")]
EARLIER_RUN_FILES = [f"{BOOT_STATE}/{name}.json" for name in ("switch", "undone", "pending")]
# What the guard of release 1.1.0 kept between its rounds.
EARLIER_GUARD_STATE = f"{BOOT_STATE}/guard.json"
EARLIER_GUARD_BYTECODE = f"{BOOT_STATE}/guard.bytecode"
