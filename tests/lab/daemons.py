"""Debian's time daemons in a guest. Their server runs there too, and tells the RTC's time."""

import subprocess

from tests.lab.cache import cached
from tests.lab.downloads import apt_for
from tests.lab.packages import SUITE
from tests.lab.waiting import wait_until

# It answers at the RTC's next tick, since only that moment is exact.
SERVER = """
import socket, struct, sys, time
rtc = lambda: int(open("/sys/class/rtc/rtc0/since_epoch").read())
raw = lambda: time.clock_gettime(time.CLOCK_MONOTONIC_RAW)
stamp = lambda seconds: int((seconds + float(sys.argv[1]) + 2208988800) * 2**32)
server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
server.bind((sys.argv[2], 123))
while True:
    request, client = server.recvfrom(512)
    received, old = raw(), rtc()
    while (now := rtc()) == old:
        time.sleep(0.001)
    times = stamp(now - 1), request[40:48], stamp(now - (raw() - received)), stamp(now)
    server.sendto(struct.pack("!BBBbII4sQ8sQQ", 0x24, 1, request[2], -10, 0, 64, b"RTC", *times), client)
"""
CHRONY = "server 127.0.0.1 minpoll 1 maxpoll 1\nport 0\nmaxupdateskew 100000\n"
TIMESYNCD = "[Time]\nNTP=127.0.0.1\nFallbackNTP=\nPollIntervalMinSec=16\nPollIntervalMaxSec=32\n"


def unpacked(*packages):
    """A directory with the files of these packages."""

    def download(directory):
        with apt_for(SUITE) as apt:
            apt.unpack(list(packages), directory / "root")

    return cached(packages[0], (SUITE, *packages, "files"), download) / "root"


def install(guest, *packages):
    root = unpacked(*packages)
    files = subprocess.check_output(["tar", "--create", "--exclude=doc", "--exclude=man", "--directory", root, "."])
    guest.ssh("tar --extract --keep-directory-symlink --no-overwrite-dir --directory /", stdin=files)


def start_server(guest, ahead_s, address="127.0.0.1"):
    guest.put("/root/server.py", SERVER.encode())
    guest.ssh(f"systemd-run --quiet --nice=-10 python3 /root/server.py {ahead_s} {address}")


def start_chrony(guest, ahead_s=0, settings=""):
    """Returns once it has learned the rate. Its server is `ahead_s` ahead, which it makes up by slewing."""
    install(guest, "chrony")
    start_server(guest, ahead_s)
    guest.put("/etc/chrony.conf", (CHRONY + settings).encode())
    guest.ssh("chronyd -u root -f /etc/chrony.conf && chronyc waitsync 150 0 200 2")


def start_timesyncd(guest):
    install(guest, "systemd-timesyncd")
    start_server(guest, 0)
    guest.put("/etc/systemd/timesyncd.conf", TIMESYNCD.encode())
    guest.ssh("systemd-sysusers && systemctl daemon-reload && systemctl start systemd-timesyncd")
    wait_until(lambda: guest.ssh("ls /run/systemd/timesync", check=False), "timesyncd to synchronize", 180, 2)
