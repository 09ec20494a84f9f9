"""The shipped image and manifests, on a real cluster of one guest."""

import json
import re
import shutil
import subprocess

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._version import VERSION

from tests.lab.images.kubernetes import build_images
from tests.lab.waiting import wait_until
from tests.support.controller import REPOSITORY
from tests.support.tool import write_tool

pytestmark = pytest.mark.slow

PODS = "/api/v1/namespaces/timekeeping/pods"


def ready_pod(guest, other_than=None):
    def name():
        pods = json.loads(guest.ssh(f"ask-cluster {PODS}", check=False) or "{}").get("items", [])
        ready = (pod for pod in pods if any(each["ready"] for each in pod["status"].get("containerStatuses", [])))
        return next((pod["metadata"]["name"] for pod in ready if pod["metadata"]["name"] != other_than), None)

    try:
        wait_until(name, "a pod to be ready", 600, 10)
    finally:
        print(guest.ssh("cat /var/log/pods/*/*/*.log; kubectl get events -A | tail -20", check=False))
    return name()


def served(guest, pod, path):
    return guest.ssh(f"ask-cluster {PODS}/{pod}:9753/proxy/{path}", check=False) + "\n"


@pytest.mark.alone
def test_the_pod_reports_and_with_the_overlay_acts(lab, ansible, tmp_path):
    guest = lab.start("web1", "kubernetes")
    deploy = shutil.copytree(REPOSITORY / "deploy", tmp_path / "deploy")
    write_tool(deploy)
    for number, image in enumerate(build_images(deploy, f"localhost/timekeeping:{VERSION}")):
        guest.put(f"/srv/{number}.tar", image)
    guest.ssh("tar --extract", stdin=subprocess.check_output(["tar", "--create", "--directory", tmp_path, "deploy"]))
    guest.ssh("start-cluster", timeout=900)

    assert "Warning" not in guest.ssh("kubectl apply -k deploy/kubernetes 2>&1")
    pod = ready_pod(guest)
    guest.switch("hpet")
    wait_until(lambda: '"current": "hpet"' in served(guest, pod, "facts"), "a round on hpet", 120, 5)
    print(metrics := served(guest, pod, "metrics"))
    subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)
    assert 'timekeeping_speed_verdict{node="lab",verdict="slow"} 1' in metrics

    documented = re.search(r"(?ms)^for pod in .*?>nodes.json$", (REPOSITORY / "docs/kubernetes.md").read_text())[0]
    (tmp_path / "nodes.json").write_text(guest.ssh(f"{documented} && cat nodes.json"))
    ansible.module("clocksource_report", {"dest": str(tmp_path / "report"), "merge": str(tmp_path / "nodes.json")})
    (name, node), *others = json.loads((tmp_path / "report/report.json").read_text())["hosts"].items()
    print(node["facts"]["correctness"], node["facts"]["findings"])
    assert (name, others, node["facts"]["vdso"]["method"], guest.clocksource) == ("lab", [], "seccomp", "hpet")
    assert node["facts"]["advice"]["summary"].startswith("This is a pod, so act on its node, lab.")

    guest.ssh("kubectl apply -k deploy/kubernetes/act")
    pod = ready_pod(guest, other_than=pod)
    wait_until(lambda: '"current": "tsc"' in served(guest, pod, "facts"), "the switch", 330, 5)
    assert (guest.clocksource, json.loads(served(guest, pod, "facts"))["kernel_log"]["complete"]) == ("tsc", True)

    limit = "/sys/fs/cgroup$(cut -d: -f3 /proc/$(pgrep -of 'timekeepin[g] guard')/cgroup)/cpu.max"
    guest.ssh(f"echo 1000 100000 >{limit}; sleep 60; echo max >{limit}")
    assert (guest.clocksource, "Time is wrong on tsc (time" in guest.ssh("cat /var/log/pods/*/*/*.log")) == (
        "tsc",
        False,
    )

    guest.skew(1, 5_000_000)
    wait_until(lambda: '"source": "hpet"' in guest.ssh("cat /var/lib/timekeeping/*", check=False), "the record", 300, 3)
    guest.skew(1, 0)
    guest.ssh(f"kubectl -n timekeeping delete pod {pod}")
    pod = ready_pod(guest, other_than=pod)
    assert (guest.clocksource, json.loads(served(guest, pod, "facts"))["advice"]["code"]) == ("hpet", "tsc_fallback")
