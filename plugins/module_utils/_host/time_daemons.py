"""The names of the programs that can set a clock, and the states of a time daemon's source."""

CHRONYD = "chronyd"
NTPD = "ntpd"
TIMESYNCD = "systemd-timesyncd"
NTPD_RS = "ntp-daemon"
NTP_DAEMONS = (CHRONYD, NTPD, TIMESYNCD, NTPD_RS)  # openntpd and BusyBox's daemon are called ntpd too
DAEMONS = (*NTP_DAEMONS, "phc2sys", "sfptpd", "ptp4l")  # those that can be asked come first
# Each of these two can set a guest's clock from its hypervisor's clock.
VMWARE_TOOLS = "vmtoolsd"
HYPERV_SERVICE = "hv_utils"

_LONGEST_NAME = 15  # /proc shortens a longer one
BY_PROCESS_NAME = {name[:_LONGEST_NAME]: name for name in (*DAEMONS, VMWARE_TOOLS)}
PROCESS_NAME = "|".join(BY_PROCESS_NAME)

USUAL_POLL_S = 64.0


class SourceState:
    SELECTED = "selected"
    UNDECIDED = "undecided"  # it answers, or may yet
    REJECTED = "rejected"  # it has answered eight polls in a row, and is not selected
    FALSE = "false"  # it disagrees with the others
    SILENT = "silent"
    WITHOUT_TIME = "without_time"  # it answers that it is not synchronized itself
    UNRESOLVED = "unresolved"  # its name has no address
