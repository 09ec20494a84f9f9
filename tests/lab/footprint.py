"""Runs Python in a guest under `strace -f`, and sums up the files, programs and system calls that it used."""

import os
import re
from collections import defaultdict

PYTHON = "/usr/local/bin/traced-python"
TRACES = "/var/tmp/traces"
# What any program does with its own memory, descriptors and signals, and with the clocks. These are not traced.
ORDINARY_CALLS = """
    brk munmap mremap madvise futex getrandom set_robust_list rseq
    read pread64 write lseek close close_range dup2 fcntl getdents64 pipe2 poll pselect6 epoll_create1 fsync
    getcwd chdir fchmod umask statfs uname sysinfo getrusage sched_getaffinity
    getpid gettid getuid geteuid getgid getegid
    rt_sigaction rt_sigprocmask rt_sigreturn restart_syscall wait4 exit exit_group
    clock_gettime clock_getres gettimeofday time getcpu clock_nanosleep
"""
STRACE = f"strace -ff -y -qq --seccomp-bpf -e signal=none -e 'trace=!{','.join(ORDINARY_CALLS.split())}'"
WRAPPER = f'#!/bin/sh\nexec {STRACE} -o {TRACES}/$$ /usr/bin/python3 "$@"\n'

FORKS = {"clone", "clone3", "fork", "vfork"}
LOOKUPS = {"newfstatat", "access", "faccessat2", "readlink", "listxattr", "getxattr", "flistxattr", "fgetxattr"}
CHANGES = {"mkdir", "rmdir", "unlink", "unlinkat", "rename", "symlink", "chmod"}
LIBRARIES = r"/usr/lib/python3|(/usr)?/lib/x86_64-linux-gnu/"
# Those of Python and libc, open descriptors, Ansible's copy of the module, and the lab's cache of its bytecode.
INTERPRETER_FILES = re.compile(
    rf"{LIBRARIES}|/etc/(ld\.so|localtime)|/usr/lib/ssl/openssl\.cnf$|/dev/null$"
    r"|/proc/self/fd\b|/tmp/ansible_|/var/tmp/bytecode-"
)
# Python writes such a file to find out whether a temporary directory is usable.
TEMPFILE_PROBE = re.compile(r"^/tmp/\w{8}$")
LINE = re.compile(r"(?P<call>\w+)\((?P<arguments>.*)\) += (?P<result>.*)")
PATH = re.compile(r'(?:<([^>]*)>, )?"([^"]*)"')  # after the directory that it is relative to, if there is one


class Footprint:
    """`seen` has a set for each column of the security page, and for `looks`, `sockets` and `loads`."""

    def __init__(self):
        self.seen = defaultdict(set)

    def add(self, other, without=None):
        for kind, items in other.seen.items():
            self.seen[kind] |= items - (without.seen[kind] if without and kind != "looks" else set())

    def follow(self, traces, pid, is_python):
        """A process counts until it runs another program. Only the network is watched beyond that."""
        for line in filter(None, map(LINE.match, traces.get(pid, ()))):
            call, arguments, result = line.groups()
            if call in FORKS:
                self.follow(traces, result, is_python)
            elif call == "socket":
                self.seen["sockets"].add(arguments.partition(",")[0])
            elif call == "execve" and is_python and result == "0":
                self.seen["runs"].add(os.path.basename(PATH.search(arguments)[2]))
                is_python = False
            elif is_python and call != "execve":
                self._note(call, arguments, result)

    def _note(self, call, arguments, result):
        paths = [os.path.normpath(os.path.join(*path)) for path in PATH.findall(arguments)]
        if call in ("mmap", "mprotect"):
            if "PROT_EXEC" in arguments and not re.search(f"<({LIBRARIES})", arguments):
                self.seen["loads"].add(f"{call}({arguments})")
        elif call == "openat":
            writes = re.search(r"O_WRONLY|O_RDWR|O_CREAT", arguments)
            self._note_file("writes" if writes else "lists" if "O_DIRECTORY" in arguments else "reads", paths[0])
        elif call in CHANGES:
            self._note_file("writes", paths[-1])
        elif call in LOOKUPS:
            self.seen["looks"].update(paths[:1])
        elif call == "prctl":
            self.seen["calls"].add(arguments.partition(",")[0])
        elif call == "ioctl":
            request = re.sub(r"(?<=PERF_EVENT_IOC_).*", "*", arguments.split(", ")[1])
            self.seen["calls"] |= {request} - {"FIOCLEX"}  # Python's way to set close-on-exec
        else:
            self.seen["calls"].add(call)

    def _note_file(self, kind, path):
        if not INTERPRETER_FILES.match(path):
            self.seen[kind].add(TEMPFILE_PROBE.sub("/tmp/probe", path))


class Tracer:
    def __init__(self, guest):
        self._guest = guest
        guest.put(PYTHON, WRAPPER.encode(), 0o755)
        guest.ssh(f"install -d -m 777 {TRACES}")

    def take(self):
        """The footprint of every traced Python since the last call. None if there was none."""
        text = self._guest.ssh(f"cd {TRACES} && grep -r '' .; rm -f {TRACES}/*")
        traces = defaultdict(list)
        for name, line in (line.split(":", 1) for line in text.splitlines()):
            traces[name.rpartition(".")[2]].append(line)
        children = {
            found["result"]
            for lines in traces.values()
            for found in map(LINE.match, lines)
            if found and found["call"] in FORKS
        }
        footprint = Footprint()
        for pid in traces.keys() - children:
            footprint.follow({**traces, pid: traces[pid][1:]}, pid, is_python=True)  # the first line starts Python
        return footprint if traces else None
