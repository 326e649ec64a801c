"""The stock alerts, on Debian's Netdata 1.37. They take a minute to rise and as long to clear, so all share one run."""

import json
import os
import re
from pathlib import Path

import pytest
from netdata import Netdata
from targets import Reply, free_port
from test_real_daemon import unpacked

ALERTS = Path(__file__).resolve().parent.parent / "packaging/health.d/gleaner.conf"
HEAT = "# TYPE kiln_heat_celsius gauge\nkiln_heat_celsius 912\n"
# A job of go.d's that always fails. The real one needs a newer daemon.
GO_D = """#!/bin/sh
echo "CHART netdata.theirs '' Status status go.d netdata.plugin_data_collection_status line 1 1 '' go.d nginx"
echo "DIMENSION failed"
while sleep 1; do printf 'BEGIN netdata.theirs\\nSET failed = 1\\nEND\\n'; done
"""
JOBS = "netdata.gleaner_jobs"
RAISED = {
    ("gleaner_jobs_down", JOBS),
    ("gleaner_files_broken", JOBS),
    ("gleaner_stores_failed", JOBS),
    ("gleaner_pipelines_failed", JOBS),
    ("gleaner_job_failing", "netdata.gleaner_prometheus_sick_data_collection_status"),
    ("gleaner_series_dropped", "netdata.gleaner_prometheus_lossy_data_collection_dropped"),
    ("nagios_no_verdict", "nagios_hung.job_execution_state_hung"),
}


@pytest.mark.departs("D5")
def test_each_fault_notifies_and_clears_while_guesses_and_go_d_raise_nothing(plugin, tmp_path, serve):
    server = serve({"/well": HEAT, "/sick": HEAT, "/lossy": HEAT + "kiln_door{ 1\n", "/list": '[{"name": "guess"}]'})
    nowhere = f"http://127.0.0.1:{free_port()}"
    netdata = Netdata(unpacked("usr/sbin/netdata"), plugin, tmp_path / "netdata")

    def write(path, content):
        return netdata.write(path, json.dumps(content))

    def jobs(*names):
        listed = [{"name": name, "url": server.url(f"/{name}")} for name in names]
        write("etc/gleaner/prometheus.conf", {"update_every": 1, "jobs": listed})

    netdata.write("etc/health.d/gleaner.conf", ALERTS.read_text())
    netdata.write("plugins.d/go.d.plugin", GO_D).chmod(0o755)
    write("etc/go.d.conf", {"enabled": False})
    modules = dict.fromkeys(["prometheus", "nginx", "redis", "nagios"], True)
    write("etc/gleaner.conf", {"default_run": False, "modules": modules})
    os.mkfifo(pipe := tmp_path / "pipe")
    hung = {"name": "hung", "plugin": "/bin/cat", "args": [str(pipe)], "timeout": 1, "max_check_attempts": 1}
    write("etc/gleaner/nagios.conf", {"jobs": [hung | {"update_every": 1, "check_interval": 5}]})
    write("stock/gleaner/nginx.conf", {"jobs": [{"name": "guess", "url": nowhere}]})
    write("stock/gleaner/redis.conf", {"jobs": []})
    rule = {"id": "prometheus", "match": "{{ true }}", "config_template": f"name: guess\nurl: {nowhere}"}
    write("etc/gleaner/sd/guess.conf", {"discoverer": {"http": {"url": server.url("/list")}}, "services": [rule]})
    jobs("well", "sick", "lossy", "absent")
    faulty = [
        netdata.write("etc/gleaner/redis.conf", "jobs: [\n"),
        write("etc/gleaner/ss/vault.conf", {"jobs": [{"name": "bad", "mode": "none"}]}),
        write("etc/gleaner/sd/bad.conf", {"discoverer": {"http": {"url": nowhere}}, "services": [rule]}),
    ]

    with netdata.started():
        netdata.charts("prometheus.sick.kiln_heat_celsius")
        server.routes["/sick"] = Reply(status=500)
        netdata.wait(lambda: netdata.notified("WARNING") >= RAISED, "each alert to be sent", timeout=180)
        loaded = netdata.alerts()
        assert {name for name, _ in loaded} == set(re.findall(r"template: (\w+)", ALERTS.read_text()))
        assert all("gleaner status" in alert["info"] for alert in loaded.values())
        assert loaded["gleaner_jobs_down", JOBS]["value"] == 1

        jobs("well", "sick", "lossy")
        server.routes |= {"/sick": HEAT, "/lossy": HEAT}
        pipe.unlink()
        pipe.write_text("OK\n")
        for file in faulty:
            file.unlink()
        netdata.wait(lambda: netdata.notified("CLEAR") >= RAISED, "each alert to clear", timeout=240)
        assert {alert["status"] for alert in netdata.alerts().values()} == {"CLEAR"}
        charts = netdata.api("charts")["charts"]
        assert "netdata.theirs" in charts and "job=guess" in netdata.log
    assert netdata.notified("WARNING") == RAISED
    assert not re.search("ERROR .* Health configuration", netdata.log)
