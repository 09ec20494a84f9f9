"""Redraws docs/report.png. Usage: scripts/env python -m tests.support.report_picture"""

import sys
import tempfile
from pathlib import Path

from tests.support.browser import start_browser
from tests.support.controller import COLLECTIONS, REPOSITORY


def main():
    sys.path.append(str(COLLECTIONS))
    from ansible_collections.timekeeping.linux.plugins.plugin_utils._report import page

    from tests.support.recorded import mixed_fleet, report_of

    with tempfile.TemporaryDirectory() as directory, start_browser() as browser:
        path = Path(directory, "report.html")
        path.write_text("".join(page.render(report_of(mixed_fleet(5000), group_by=["zone"]))))
        browser.get(path.as_uri())
        size = {"width": 1280, "height": 2090, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        browser.save_screenshot(REPOSITORY / "docs" / "report.png")


if __name__ == "__main__":
    main()
