"""Print the command-line tool as one file. Usage: python3 scripts/write_tool.py >timekeeping"""

import sys
from pathlib import Path

sys.dont_write_bytecode = True
sys.path[0] = str(Path(__file__).resolve().parents[1] / "plugins")

from module_utils._bundle.build import build_tool  # noqa: E402

sys.stdout.buffer.write(build_tool().encode("utf-8"))
