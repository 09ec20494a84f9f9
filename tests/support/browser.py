"""Headless Chromium, from PATH."""

import os
import shutil

import pytest
from selenium import webdriver

OFFLINE_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--hide-scrollbars",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
)


def start_browser():
    chromium, chromedriver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and chromedriver):
        pytest.skip("chromium and chromedriver are not on PATH: run scripts/install-system")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in OFFLINE_FLAGS:
        options.add_argument(flag)
    if os.geteuid() == 0:  # Chromium will not start as root with its sandbox
        options.add_argument("--no-sandbox")
    # With the driver's path given, Selenium downloads nothing.
    return webdriver.Chrome(options=options, service=webdriver.ChromeService(chromedriver))
