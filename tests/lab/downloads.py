"""Single packages from any Debian suite, unpacked without running their scripts."""

import re
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.lab.packages import debian_mirror
from tests.lab.tools import run

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"

# Nothing of this machine's own apt is read or written. A mirror may be a snapshot whose release files have expired.
APT_CONFIG = """\
Dir "{directory}";
Dir::State::status "{status}";
APT::Architecture "{architecture}";
APT::Architectures {{ "{architecture}"; }};
APT::Install-Recommends "false";
APT::Sandbox::User "root";
Acquire::Languages "none";
Acquire::Retries "3";
Acquire::Check-Valid-Until "false";
"""


class Apt:
    def __init__(self, directory):
        self._directory = directory

    def run(self, *command):
        return run("env", f"APT_CONFIG={self._directory}/apt.conf", *command, cwd=self._directory)

    def needed_for(self, *packages):
        """These packages, and all that they depend on and that is not installed."""
        return re.findall(r"(?m)^Inst (\S+)", self.run("apt-get", "--simulate", "install", *packages))

    def unpack(self, packages, root):
        self.run("apt-get", "download", *packages)
        root.mkdir(exist_ok=True)
        for package in self._directory.glob("*.deb"):
            # Not `dpkg-deb --extract`, which would replace the links from /lib and /bin into /usr.
            extract = 'dpkg-deb --fsys-tarfile "$0" | tar --extract --keep-directory-symlink --directory "$1"'
            run("bash", "-o", "pipefail", "-c", extract, package, root)
            package.unlink()


@contextmanager
def apt_for(suite, architecture="amd64", installed_in=None):
    """An apt that knows one suite, and takes the packages of the root `installed_in` as installed."""
    with tempfile.TemporaryDirectory(prefix="lab-apt-") as scratch:
        directory = Path(scratch)
        for name in ("etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/lib/apt/lists", "var/cache/apt/archives"):
            (directory / name).mkdir(parents=True)
        (directory / "status").write_bytes((installed_in / "var/lib/dpkg/status").read_bytes() if installed_in else b"")
        (directory / "etc/apt/sources.list").write_text(f"deb [signed-by={KEYRING}] {debian_mirror()} {suite} main\n")
        settings = APT_CONFIG.format(directory=directory, status=directory / "status", architecture=architecture)
        (directory / "apt.conf").write_text(settings)
        apt = Apt(directory)
        apt.run("apt-get", "update", "--error-on=any")
        yield apt
