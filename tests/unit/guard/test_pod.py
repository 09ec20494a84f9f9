"""The guard in a pod, on a simulated node. tests/lab/test_kubernetes.py has the real cluster."""

import json
import os
import socket
import time
import urllib.error
import urllib.request

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._diagnosis.facts import named_record
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError
from ansible_collections.timekeeping.linux.plugins.module_utils._guard.server import (
    LONGEST_REQUEST,
    MOST_CLIENTS,
    Server,
)
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report import json_file

from tests.support.hosts import GUESS, write_files
from tests.support.simulator.guard import SimulatedGuard

POD = {"run/systemd/container": "other", "proc/self/environ": "KUBERNETES_SERVICE_HOST=10.0.0.1\0NODE_NAME=node-7\0"}


def acting(host):
    return SimulatedGuard(host, in_pod=True, switch=True)


@pytest.mark.parametrize(
    "traits",
    [{"current": "hpet"}, {"skewed": True}, {"args": "clocksource=hpet"}, {"demoted_by": GUESS}, {"args": "vdso=0"}],
)
def test_its_advice_names_the_node_and_no_playbook(new_host, traits):
    facts = SimulatedGuard(new_host(files=POD, **traits), action="report").round()
    assert facts.advice.summary.startswith("This is a pod, so act on its node, node-7.")
    assert ("timekeeping.linux" in str(facts), facts.advice.fixable) == (False, False)


def test_only_the_setting_lifts_the_refusal(new_host):
    host = new_host(files=POD, skewed=True)
    with pytest.raises(TimekeepingError, match="This is a container"):
        SimulatedGuard(host).round()
    (host.directory / "run/timekeeping/guard-round").unlink()  # without the setting, that is the pod's own
    assert (host.current(), acting(host).round().current) == ("tsc", "hpet")


def test_only_the_first_pod_of_a_boot_switches(new_host):
    host = new_host(files=POD, current="hpet")
    assert acting(host).round().current == "tsc"
    host.write_override("hpet")
    assert acting(host).round().current == "hpet"


def test_a_fallback_holds_for_a_new_pod_and_in_the_next_boot(new_host):
    acting(host := new_host(files=POD, skewed=True)).round()
    host.update(skewed=False)
    assert acting(host).round().current == "hpet"
    host.boot()
    assert (host.current(), (guard := acting(host)).round().current, guard.round().current) == ("tsc", "hpet", "hpet")


@pytest.mark.parametrize("name", ["guard-round", "guard.json"])
@pytest.mark.parametrize("traits", [{"current": "hpet"}, {"skewed": True}])
def test_it_leaves_a_node_to_its_own_guard(new_host, name, traits):
    guard = acting(host := new_host(files=POD | {f"run/timekeeping/{name}": ""}, **traits))
    before = host.current()
    assert (guard.round().current, "guard of its own" in guard.lines[-1]) == (before, True)


@pytest.mark.parametrize(
    ("action", "age_s", "source"), [("report", 0, "hpet"), ("fall_back", 0, "tsc"), ("fall_back", 200, "hpet")]
)
def test_a_round_by_hand_on_the_node_does_not_disarm_it(new_host, action, age_s, source):
    host = new_host()
    SimulatedGuard(host, action=action, interval=60).round()
    os.utime(host.directory / "run/timekeeping/guard-round", (0, time.time() - age_s))
    write_files(host.directory, POD)
    host.update(skewed=True)
    assert acting(host).round().current == source


def test_a_starved_pod_says_unknown_and_stays(new_host):
    guard = acting(new_host(files=POD, starved_on=["tsc"]))
    assert {(facts.correctness.order, facts.current) for facts in (guard.round(may_fail=True) for __ in range(20))} == {
        ("unknown", "tsc")
    }


def test_a_merge_takes_records_as_hosts(new_host, tmp_path):
    facts = acting(new_host(files=POD, current="hpet", tsc_test="inconclusive")).round()
    first, second = (json.dumps(named_record(name, facts), indent=indent) for name, indent in (("a", 2), ("b", None)))
    nameless = first.replace('"name": "a",', "")
    write_files(tmp_path, {"nodes.json": f"\ufeff{first}\r\n{second}", "db1.json": nameless})
    hosts = [host for name in ("nodes", "db1") for host in json_file.load(f"{tmp_path}/{name}.json", "file").hosts]
    assert [(host.name, host.state, host.fixable) for host in hosts] == [
        (name, "slow", False) for name in ("a", "b", "db1")
    ]
    assert hosts[0].audited_at == facts.gathered_at
    for rest, told in (
        (second[:-9], "cut short"),
        (nameless, "record 2"),
        ('{"name": "c"}', "record 2"),
        ("7", "record 2"),
    ):
        write_files(tmp_path, {"nodes.json": first + rest})
        with pytest.raises(TimekeepingError, match=told):
            json_file.load(f"{tmp_path}/nodes.json", "file")


@pytest.fixture
def server():
    with Server("127.0.0.1:0", 'node "7"', stale_s=3600) as server:
        yield server


def get(server, path, method="GET"):
    request = urllib.request.Request(f"http://127.0.0.1:{server.server_address[1]}{path}", method=method)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, ""


def test_it_serves_two_paths_from_a_recent_round(new_host, server, monkeypatch):
    assert get(server, "/metrics")[0] == 503
    guard = SimulatedGuard(new_host(files=POD), action="report")
    server.publish(guard.round(), guard.metrics.read_text())
    assert json.loads(get(server, "/facts")[1])["name"] == 'node "7"'
    samples = [line for line in get(server, "/metrics?x")[1].splitlines() if not line.startswith("#")]
    assert all(r'{node="node \"7\""' in line for line in samples)
    assert float(samples[-1].split()[-1]) == pytest.approx(time.time(), abs=60)
    assert [get(server, *request)[0] for request in (["/"], ["/../etc/passwd"], ["/metrics", "POST"])] == [
        404,
        404,
        501,
    ]
    monkeypatch.setattr(server, "_stale_s", 0)
    assert get(server, "/metrics")[0] == 503


def test_silent_clients_keep_no_other_out(server):
    silent = [socket.create_connection(server.server_address, 30) for __ in range(3 * MOST_CLIENTS)]
    assert (get(server, "/")[0], silent[0].recv(1)) == (404, b"")
    for client in silent:
        client.close()


def test_a_long_request_is_refused_before_it_has_all_come(server):
    with socket.create_connection(server.server_address, 30) as client:
        client.sendall(b"GET /metrics HTTP/1.1\r\nA: " + b"a" * (LONGEST_REQUEST - 25))
        assert client.recv(12) == b"HTTP/1.0 431"


@pytest.mark.parametrize("address", ["9753x", "127.0.0.1:", "127.0.0.1:70000", "[::zz]:1"])
def test_a_bad_address_is_named(address):
    with pytest.raises(TimekeepingError, match="listen"):
        Server(address, "a", 1)
