"""The lab's command line, for molecule and for people: scripts/env python -m tests.lab --help"""

import argparse
import json
import os
import sys

from tests.lab.errors import LabError
from tests.lab.lab import OWNER_VARIABLE, Lab
from tests.lab.profiles import PROFILES


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.lab", description="Runs emulated Debian guests.")
    parser.add_argument("directory", help="where the guests live; keep its path short")
    actions = parser.add_subparsers(dest="action", required=True)

    start = actions.add_parser("start", help="start a guest, and list it in DIRECTORY/inventory/lab.json")
    start.add_argument("name")
    start.add_argument("--profile", choices=PROFILES, default="invariant")
    start.add_argument("--clocksource", help="switch to this one at run time")

    ssh = actions.add_parser("ssh", help="open a shell in a guest, or run a command")
    ssh.add_argument("name")
    ssh.add_argument("command", nargs=argparse.REMAINDER)

    actions.add_parser("reboot", help="reboot a guest, and wait for it").add_argument("name")

    skew = actions.add_parser("skew", help="offset one vCPU's TSC")
    skew.add_argument("name")
    skew.add_argument("cpu", type=int)
    skew.add_argument("cycles", type=int)

    actions.add_parser("destroy", help="stop and delete every guest")
    return parser.parse_args()


def write_inventory(lab):
    inventory = lab.directory / "inventory" / "lab.json"
    inventory.parent.mkdir(parents=True, exist_ok=True)
    inventory.write_text(json.dumps({"all": {"hosts": lab.hosts}}, indent=2))


def main():
    options = parse_arguments()
    lab = Lab(options.directory, owner=os.environ.get(OWNER_VARIABLE))
    match options.action:
        case "start":
            lab.start(options.name, options.profile, options.clocksource)
            write_inventory(lab)
        case "ssh":
            os.execvp("ssh", [*lab.guest(options.name).ssh_command(), *options.command])
        case "reboot":
            lab.guest(options.name).reboot()
        case "skew":
            lab.guest(options.name).skew(options.cpu, options.cycles)
        case "destroy":
            lab.destroy()
            write_inventory(lab)


if __name__ == "__main__":
    try:
        main()
    except LabError as error:
        sys.exit(str(error))
