"""Where a host keeps our records and our tool."""

RUN_STATE_DIR = "run/timekeeping"
LASTING_STATE = "var/lib/timekeeping"
RECORD = f"{LASTING_STATE}/record.json"
RUN_RECORD = f"{RUN_STATE_DIR}/record.json"  # exists only while it differs from RECORD
RUN_LOCK = f"{RUN_STATE_DIR}/run.lock"  # held while a run changes the host. A fallback never waits for it
RECORD_LOCK = f"{RUN_STATE_DIR}/record.lock"  # held for one write of the record
# Exists if the guard was installed during this boot. The guard then leaves its switch at boot to the next boot.
GUARD_INSTALLED = f"{RUN_STATE_DIR}/guard-installed"
GUARD_ROUND_NAME = "guard-round"  # the file's modification time is that of the guard's latest round
TOOL_PATH = "usr/local/bin/timekeeping"
# Where releases 1.0.0 and 1.1.0 kept the parts of the record.
EARLIER_LASTING_FILES = [f"{LASTING_STATE}/{name}.json" for name in ("clocksource", "fallback", "pending")]
EARLIER_RUN_FILES = [f"{RUN_STATE_DIR}/{name}.json" for name in ("switch", "undone", "pending")]
# What the guard of release 1.1.0 kept between its rounds.
EARLIER_GUARD_STATE = f"{RUN_STATE_DIR}/guard.json"
EARLIER_GUARD_BYTECODE = f"{RUN_STATE_DIR}/guard.bytecode"
