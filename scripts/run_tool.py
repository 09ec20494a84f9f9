"""What scripts/timekeeping runs. Start this file yourself to choose the Python."""

import os
import sys

sys.dont_write_bytecode = True
sys.path[0] = os.path.join(os.path.dirname(os.path.dirname(os.path.realpath(__file__))), "plugins")

from module_utils._tool.main import main  # noqa: E402

sys.exit(main(sys.argv[1:]))
