"""The guard's metrics through a real node_exporter and a real Prometheus, to the dashboard's queries."""

import contextlib
import json
import re
import subprocess
import urllib.parse
import urllib.request

import pytest
import yaml

from tests.lab.guest import free_port
from tests.lab.waiting import wait_until
from tests.support.controller import REPOSITORY
from tests.support.measuring import require
from tests.support.simulator.engine import run_role
from tests.support.simulator.guard import SimulatedGuard
from tests.support.simulator.host import SimulatedHost
from tests.support.tool import run_tool, write_tool

pytestmark = pytest.mark.system

FILES = REPOSITORY / "docs/prometheus"


@pytest.fixture
def serve():
    """Starts a server on a port of its own, and returns its address."""
    with contextlib.ExitStack() as servers:

        def start(program, *options):
            address = f"127.0.0.1:{free_port()}"
            server = servers.enter_context(
                subprocess.Popen([require(program), f"--web.listen-address={address}", *options])
            )
            servers.callback(server.kill)
            return address

        yield start


def query(address, expression):
    url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
    with contextlib.suppress(OSError), urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
        return json.load(answer)["data"]["result"]
    return []


def test_every_query_of_the_dashboard_and_the_alerts_has_its_metrics(serve, tmp_path):
    """One host is this machine. The other is simulated, since it must have fallen back."""
    (here := tmp_path / "here").mkdir()
    assert run_tool(write_tool(tmp_path), "guard", "--state-dir", here, "--metrics", here / "timekeeping.prom")[0] == 0
    run_role(skewed := SimulatedHost.create(tmp_path / "skewed", skewed=True), guard=True)
    SimulatedGuard(skewed).round()

    targets = []
    for directory in (here, skewed.directory):
        metrics = (directory / "timekeeping.prom").read_bytes()
        subprocess.run([require("promtool"), "check", "metrics"], input=metrics, check=True)
        collectors = ["--collector.disable-defaults", "--collector.time", "--collector.textfile"]
        targets.append(serve("prometheus-node-exporter", *collectors, f"--collector.textfile.directory={directory}"))
    settings = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(FILES / "clocksource.rules.yml")],
        "scrape_configs": [{"job_name": "node", "static_configs": [{"targets": targets}]}],
    }
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(settings))
    server = serve("prometheus", f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data")
    wait_until(lambda: len(query(server, "node_textfile_scrape_error == 0")) == 2, "both hosts to be scraped")

    panels = json.loads((FILES / "dashboard.json").read_text())["panels"]
    queries = [target["expr"].replace("$instance", ".*") for panel in panels for target in panel["targets"]]
    assert len(queries) > 10
    assert [expression for expression in queries if not query(server, expression)] == []

    served = {series["metric"]["__name__"] for series in query(server, '{__name__=~"timekeeping_.+"}')}
    assert set(re.findall(r"timekeeping_\w+", (FILES / "clocksource.rules.yml").read_text())) <= served
    assert set(re.findall(r"`(timekeeping_\w+)", (REPOSITORY / "docs/reference/metrics.md").read_text())) == served
    wait_until(lambda: query(server, 'ALERTS{alertname="ClockFellBack", alertstate="firing"}'), "the alert")
    assert {alert["metric"]["instance"] for alert in query(server, "ALERTS")} == {targets[1]}
