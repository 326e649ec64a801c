"""No stand-ins: Debian's Netdata 1.37 starts the plugin, which scrapes Debian's node_exporter."""

import json
import re
from pathlib import Path

import pytest
from netdata import Netdata, fetch, running
from targets import free_port

# Where `.ci/run` unpacks the two packages.
PACKAGES = Path(__file__).resolve().parent.parent / "target/ci/debian"
# With this, two chart ids differ only beyond the 199 bytes that this daemon keeps.
FAR = "x" * 220
LOADS = f"""\
# TYPE kiln_load_pots gauge
kiln_load_pots{{shelf="{FAR}a"}} 3
kiln_load_pots{{shelf="{FAR}b"}} 5
"""


def unpacked(path):
    assert (PACKAGES / path).exists(), "run `.ci/run tools` to fetch the daemon and the exporter"
    return PACKAGES / path


@pytest.fixture
def set_heat(tmp_path):
    """Publishes known values through the exporter's textfile collector."""

    def publish(heat):
        (tmp_path / "kiln.next").write_text(f"{LOADS}# TYPE kiln_heat_celsius gauge\nkiln_heat_celsius {heat}\n")
        (tmp_path / "kiln.next").replace(tmp_path / "kiln.prom")

    publish(912.25)
    return publish


@pytest.fixture
def netdata(plugin, tmp_path, set_heat):
    netdata = Netdata(unpacked("usr/sbin/netdata"), plugin, tmp_path / "netdata")
    address = f"127.0.0.1:{free_port()}"
    job = {"name": "node", "url": f"http://{address}/metrics", "update_every": 1}
    netdata.write("etc/gleaner.conf", "default_run: no\nmodules:\n  prometheus: yes\n")
    netdata.write("etc/gleaner/prometheus.conf", json.dumps({"jobs": [job]}))
    flags = [f"--web.listen-address={address}", f"--collector.textfile.directory={tmp_path}"]
    flags += [f"--collector.{name}" for name in ("disable-defaults", "textfile", "meminfo", "cpu")]
    with running(unpacked("usr/bin/prometheus-node-exporter"), *flags, log=netdata.log_file):
        netdata.wait(lambda: fetch(job["url"]), "the exporter")
        with netdata.started():
            yield netdata


def settles(netdata, chart, value):
    """The daemon stores about seven digits."""
    netdata.wait(lambda: netdata.latest(chart) == pytest.approx(value, rel=1e-5), f"{chart['id']} to be {value}")


def test_values_come_back_through_the_daemon(netdata, set_heat):
    [memory] = netdata.charts("prometheus.node.node_memory_MemTotal_bytes")
    assert (memory["id"], memory["module"]) == ("prometheus_node.node_memory_MemTotal_bytes", "prometheus")
    settles(netdata, memory, 1024 * int(re.search(r"MemTotal:\s+(\d+)", Path("/proc/meminfo").read_text())[1]))

    [heat] = netdata.charts("prometheus.node.kiln_heat_celsius")
    settles(netdata, heat, 912.25)
    set_heat(-0.125)
    settles(netdata, heat, -0.125)

    shelves = {
        chart["chart_labels"]["shelf"][-1]: chart for chart in netdata.charts("prometheus.node.kiln_load_pots", 2)
    }
    settles(netdata, shelves["a"], 3)
    settles(netdata, shelves["b"], 5)

    # The exporter counts the plugin's own scrapes, so the rate of this counter is one a second.
    scrapes = netdata.charts("prometheus.node.promhttp_metric_handler_requests_total", 3)
    [served] = (chart for chart in scrapes if chart["chart_labels"]["code"] == "200")
    netdata.wait(lambda: netdata.latest(served) == pytest.approx(1, abs=0.2), "one scrape a second")

    # A line that the daemon dislikes would have made it start the plugin again.
    assert len(re.findall(r"connected to '[^']*gleaner\.plugin'", netdata.log)) == 1, netdata.log
