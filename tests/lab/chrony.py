"""Debian's chrony in a guest. Its time source is the guest's RTC, which follows this machine's clock."""

from tests.lab.cache import cached
from tests.lab.downloads import apt_for
from tests.lab.packages import SUITE
from tests.lab.waiting import wait_until

CONFIGURATION = "refclock SOCK /run/rtc.sock poll 1 precision 1e-3\ncmdport 0\npidfile /run/chronyd.pid\n"
# At each tick of the RTC, it tells chronyd how far the system clock is off.
FEED = """
import socket, struct, sys, time
rtc = lambda: int(open("/sys/class/rtc/rtc0/since_epoch").read())
chronyd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
while True:
    old = rtc()
    while (seconds := rtc()) == old:
        time.sleep(0.002)
    now = time.time()
    offset = seconds + float(sys.argv[1]) - now
    chronyd.sendto(struct.pack("qqdiiii", int(now), int(now % 1 * 1e6), offset, 0, 0, 0, 0x534F434B), "/run/rtc.sock")
    time.sleep(0.6)
"""
READ_TICK = (
    "python3 -c 'import ctypes, struct; timex = ctypes.create_string_buffer(208); "
    'ctypes.CDLL(None).adjtimex(timex); print(struct.unpack_from("q", timex, 88)[0])\''
)


def _download(directory):
    with apt_for(SUITE) as apt:
        apt.unpack(["chrony"], directory / "root")


def start_chrony(guest, ahead_s=0):
    """Returns once it corrects the clock by over 1%. Its source is `ahead_s` ahead, which it makes up by slewing."""
    program = cached("chrony", (SUITE,), _download) / "root/usr/sbin/chronyd"
    guest.put("/usr/sbin/chronyd", program.read_bytes(), 0o755)
    guest.put("/etc/chrony.conf", CONFIGURATION.encode())
    guest.put("/root/feed.py", FEED.encode())
    guest.ssh(f"chronyd -u root -f /etc/chrony.conf && systemd-run --quiet python3 /root/feed.py {ahead_s}")
    wait_until(lambda: abs(int(guest.ssh(READ_TICK)) - 10_000) > 100, "chronyd to correct the clock", 180, 2)
