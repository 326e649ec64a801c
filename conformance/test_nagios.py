"""nagios. The reference for these cases is scripts.d.plugin, not go.d.plugin."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from agent import Agent
from services import between, reads, values
from targets import free_port

DEBIAN = Path("/usr/lib/nagios/plugins")
STATES = ("ok", "warning", "critical", "unknown", "timeout", "paused", "retry")
THRESHOLDS = ("no_threshold", "ok", "warning", "critical")
STATE, JOB = "nagios_east.job_execution_state_east", "collector:nagios:east"
OFTEN = {"check_interval": 1, "retry_interval": 1}
# Leaves a child behind, and writes down both process ids.
FORK = "sleep 60 & echo $$ $! > next; mv next pids\n"


@pytest.fixture
def agent(plugin, tmp_path):
    agent = Agent(plugin, tmp_path, "scripts.d")
    yield agent
    agent.kill()


@pytest.fixture
def safe():
    """A folder that only root can write, as with all above it. That rules out /tmp."""
    if os.geteuid():
        pytest.skip("needs root, who must own the scripts")
    with tempfile.TemporaryDirectory(prefix="gleaner-", dir="/var/lib") as folder:
        yield Path(folder)


def write(folder, text, name="check_kiln.sh"):
    (file := folder / name).write_text(f"#!/bin/sh\n{text}\n")
    file.chmod(0o755)
    return file


def check(agent, plugin, *args, **options):
    job = {"name": "east", "plugin": str(plugin), "args": list(map(str, args)), "working_directory": str(agent.root)}
    agent.jobs("nagios", job | options)
    return agent.start(env={"PLUGINS_OWN": "private"})


def is_in(agent, *states):
    reads(agent, STATE, {state: int(state in states) for state in STATES})


def value(check, name):
    return f"nagios_east.perfdata.{check}.{name}-nagios_job=east"


def written(agent, name):
    return agent.wait(lambda: (agent.root / name).exists() and (agent.root / name).read_text(), name)


def nothing_is_left(agent, ended=("gone",)):
    """The script must have been reaped, unless the plugin was killed. An orphan is for init to reap."""

    def state(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
        except OSError:
            return "gone"

    script, child = written(agent, "pids").split()
    try:
        agent.wait(lambda: state(script) in ended and state(child) in ("gone", "Z"), "the group to end", timeout=8)
    except AssertionError:
        subprocess.run(["kill", "-KILL", script, child], check=False)
        raise


@pytest.mark.parametrize("code", range(4))
def test_the_exit_code_is_the_state(agent, code):
    is_in(check(agent, DEBIAN / "check_dummy", code, max_check_attempts=1), STATES[code])


def test_the_charts_have_the_ids_and_shapes_that_history_and_alerts_rely_on(agent):
    check(agent, DEBIAN / "check_dummy", 0, "well|'Free A'=1.5KB;2:;1: sent=5c", check_name="The Kiln")
    job, data, alert = "Job/Execution", "Perfdata/the_kiln", (*THRESHOLDS, "retry")
    want = {
        "job_execution_state_east": ("job.execution_state", "state", job, "line", STATES),
        "job_execution_duration_east": ("job.execution_duration", "seconds", job, "line", ["duration"]),
        "job_execution_cpu_east": ("job.execution_cpu", "seconds", job, "line", ["total"]),
        "job_execution_memory_east": ("job.execution_memory", "bytes", job, "line", ["rss"]),
        "job_perfdata_threshold_state_east_bytes_free_a": ("job.perfdata_threshold_state", "state", job, "line", alert),
    }
    for name, units, kind, dimensions in (
        ("job.execution_state", "state", "line", STATES),
        ("bytes_free_a", "bytes", "area", ["value"]),
        ("bytes_free_a_threshold_state", "state", "line", THRESHOLDS),
        ("counter_sent", "c/s", "line", ["value"]),
    ):
        want[f"perfdata.the_kiln.{name}-nagios_job=east"] = (f"perfdata.the_kiln.{name}", units, data, kind, dimensions)
    agent.chart(STATE, 2)
    assert set(agent.charts("nagios_east.")) == {f"nagios_east.{id}" for id in want}
    for id, (context, *looks, dimensions) in want.items():
        chart = agent.charts()[f"nagios_east.{id}"]
        assert [chart.context, chart.units, chart.family, chart.kind] == [f"nagios.{context}", *looks]
        algorithm = "incremental" if "counter" in id else "absolute"
        assert {d.name: d.algorithm for d in chart.dimensions.values()} == dict.fromkeys(dimensions, algorithm)
        labels = {"nagios_job": "east"} | ({"perfdata_value": "bytes_free_a"} if dimensions is alert else {})
        assert {key: text for key, text in chart.labels.items() if not key.startswith("_")} == labels
    reads(agent, value("the_kiln", "bytes_free_a"), {"value": 1500})
    reads(agent, "nagios_east.job_perfdata_threshold_state_east_bytes_free_a", {"warning": 1, "ok": 0, "retry": 0})


def test_values_are_named_by_class_and_label(agent):
    check(agent, DEBIAN / "check_dummy", 0, "well|t=250ms /=4% /var/log=2MiB In=3Mbps\nmore|'a b'=-2")
    want = {"time_t": 0.25, "percent_id_42099b4af021": 4, "generic__var_log": 2, "bits_in": 3e6, "generic_a_b": -2}
    for name, number in want.items():
        reads(agent, value("check_dummy", name), {"value": number})


def test_check_load_gives_three_averages(agent):
    is_in(check(agent, DEBIAN / "check_load", "-w", "9000,9000,9000", "-c", "9999,9999,9999"), "ok")
    for minutes in (1, 5, 15):
        reads(agent, value("check_load", f"generic_load{minutes}_threshold_state"), {"ok": 1})


def test_check_tcp_sees_a_port_open(agent):
    port = free_port()
    options = {"arg_values": [str(port)], "max_check_attempts": 1, **OFTEN}
    is_in(check(agent, DEBIAN / "check_tcp", "-H", "127.0.0.1", "-p", "$ARG1$", **options), "critical")
    with socket.create_server(("127.0.0.1", port)):
        is_in(agent, "ok")
        reads(agent, value("check_tcp", "time_time"), {"value": between(0, 5)})


def test_a_problem_is_soft_until_it_is_confirmed_and_then_the_script_rests(agent, safe):
    script = write(safe, 'echo "$NAGIOS_SERVICESTATE $NAGIOS_SERVICEATTEMPT" >> runs; exit 2')
    is_in(check(agent, script, retry_interval=1, check_interval=600), "critical")
    samples = agent.chart(STATE, 3).samples
    assert samples[0].values["retry"] == 1 and all(sample.values["critical"] == 1 for sample in samples)
    # scripts.d starts each job again after two seconds.
    runs = written(agent, "runs").splitlines()
    assert runs[-3:] == ["UNKNOWN 1", "CRITICAL 2", "CRITICAL 3"]
    for chart in ("duration", "memory"):
        costs = values(agent, f"nagios_east.job_execution_{chart}_east")
        assert 3 <= sum(cost > 0 for cost in costs) <= len(runs) and costs[-1] == 0


def test_arguments_are_never_shell_text_and_the_environment_is_small(agent, safe):
    script = write(safe, 'tr "\\0" "\\n" < /proc/$$/environ > environ; printf "%s\\n" "$@" > next; mv next arguments')
    odd = "a b; touch made `touch made` *"
    options = {"arg_values": [odd], "custom_vars": {"site": "shed"}, "environment": {"WHERE": "in $_SERVICESITE$"}}
    check(agent, script, "$ARG1$", "$NONE$", "$SERVICEDESC$", **options)
    assert written(agent, "arguments").splitlines() == [odd, "$NONE$", "east"]
    found = dict(line.split("=", 1) for line in written(agent, "environ").splitlines())
    want = {
        "WHERE": "in shed",
        "NAGIOS_ARG1": odd,
        "NAGIOS__SERVICESITE": "shed",
        "LC_ALL": "C",
        "PWD": str(agent.root),
    }
    assert found.items() >= want.items() and not (agent.root / "made").exists()
    plain = {name for name in found if not name.startswith("NAGIOS_")}
    assert plain == {"WHERE", "PATH", "PWD", "TMPDIR", "USER", "LOGNAME", "HOME", "SHELL", "LC_ALL"}


def test_outside_its_period_the_script_is_not_run(agent, safe):
    periods = [{"name": "past", "rules": [{"type": "date", "dates": ["2001-02-03"], "ranges": ["00:00-24:00"]}]}]
    is_in(check(agent, write(safe, "touch ran"), check_period="past", time_periods=periods), "paused")
    assert not (agent.root / "ran").exists()


def test_a_script_that_hangs_is_ended_with_its_group(agent, safe):
    is_in(check(agent, write(safe, f"trap '' TERM; {FORK} wait"), timeout=2), "timeout", "retry")
    nothing_is_left(agent)


@pytest.mark.parametrize("how", ["disable", "stop", "kill"])
def test_a_script_ends_with_its_job(agent, safe, how):
    check(agent, write(safe, f"{FORK} wait"), timeout=600).becomes(JOB, "running")
    written(agent, "pids")
    {"disable": lambda: agent.begin_config(JOB, "disable"), "stop": agent.stop, "kill": agent.kill}[how]()
    nothing_is_left(agent, ("gone", "Z") if how == "kill" else ("gone",))


def test_a_script_ends_when_the_daemon_shuts_down(agent, safe):
    """A v2.11 daemon that is itself stopping gives no time between its `QUIT` and SIGKILL."""
    check(agent, write(safe, f"trap '' TERM; {FORK} wait"), timeout=600).becomes(JOB, "running")
    written(agent, "pids")
    os.write(agent.process.stdin.fileno(), b"QUIT")
    agent.kill()
    nothing_is_left(agent, ("gone", "Z"))
    agent.start().becomes(JOB, "running")


@pytest.mark.parametrize("fault", ["owner", "file mode", "folder mode", "folder owner", "not executable"])
def test_a_script_that_others_could_change_is_refused(agent, safe, fault):
    (folder := safe / "inner").mkdir()
    script = write(folder, "touch ran")
    {
        "owner": lambda: shutil.chown(script, "nobody"),
        "file mode": lambda: script.chmod(0o775),
        "folder mode": lambda: safe.chmod(0o1777),
        "folder owner": lambda: shutil.chown(folder, "nobody"),
        "not executable": lambda: script.chmod(0o644),
    }[fault]()
    check(agent, script).wait(lambda: str(safe) in agent.log, "the refusal")
    assert not agent.charts("nagios_east.") and not (agent.root / "ran").exists()


@pytest.mark.departs("scripts")
@pytest.mark.parametrize("fault", ["owner", "folder"])
def test_a_link_that_others_could_change_is_refused(agent, safe, fault):
    (link := (safe if fault == "owner" else agent.root) / "link").symlink_to(DEBIAN / "check_dummy")
    if fault == "owner":
        os.lchown(link, 1, 1)
    else:
        agent.root.chmod(0o777)
    check(agent, link, 0).becomes(JOB, "failed", timeout=8)


@pytest.mark.departs("scripts")
def test_ownership_is_checked_before_each_run(agent, safe):
    script = write(safe, "true")
    is_in(check(agent, script, max_check_attempts=1, **OFTEN), "ok")
    agent.chart(STATE, 3)
    script.chmod(0o777)
    is_in(agent, "unknown")
    agent.wait(lambda: "chmod go-w" in agent.log, "the fix")
    script.chmod(0o755)
    is_in(agent, "ok")


@pytest.mark.departs("scripts")
def test_a_script_is_called_by_the_name_of_its_link(agent, safe):
    (link := safe / "check_oven").symlink_to(write(safe, 'echo "$0" > next; mv next name').name)
    assert written(check(agent, link), "name") == f"{link}\n"


@pytest.mark.departs("scripts")
@pytest.mark.parametrize(("rest", "state"), [("head -c 3000000 /dev/zero; wait", "unknown"), ("exit 0", "ok")])
def test_a_script_that_floods_or_forks_is_ended_with_its_group(agent, safe, rest, state):
    check(agent, write(safe, FORK + rest), timeout=600, max_check_attempts=1)
    nothing_is_left(agent)
    is_in(agent, state)


@pytest.mark.departs("scripts")
def test_a_script_gets_no_descriptor_that_the_plugin_was_started_with(agent, safe):
    real = agent.executable.rename(agent.root / agent.executable.name)
    write(agent.plugins, f'exec 7< /dev/zero; exec {real} "$@"', agent.executable.name)
    check(agent, write(safe, "ls -l /proc/self/fd > next; mv next descriptors"))
    targets = [line.split(" -> ")[1] for line in written(agent, "descriptors").splitlines()[1:]]
    # The last is the folder that `ls` reads.
    assert targets[0] == "/dev/null" and len(targets) == 4


@pytest.mark.departs("D28")
def test_a_slow_script_does_not_hold_back_the_samples(agent, safe):
    check(agent, write(safe, f"echo '|heat=7'; test -e ran || exec touch ran\n{FORK} wait"), timeout=600, **OFTEN)
    written(agent, "pids")
    assert agent.chart(value("check_kiln", "generic_heat"), 3, timeout=10).last == {"value": 7}


def test_macros_describe_the_vnode_from_the_first_run_and_follow_its_edits(agent, safe):
    vnode = {"hostname": "kiln.lan", "guid": "a1d4e7f0-2b5c-4869-8ace-13579bdf0246"}
    agent.write("vnodes/kiln.conf", [vnode | {"labels": {"_address": "127.0.0.1", "bay": "east"}}])
    macros = ("$HOSTNAME$", "$HOSTADDRESS$", "$_HOSTLABEL_BAY$")
    check(agent, write(safe, 'echo "$*" >> runs'), *macros, vnode="kiln.lan", **OFTEN).chart(STATE, host=vnode["guid"])
    assert written(agent, "runs").startswith("kiln.lan 127.0.0.1 east\n")
    edited = vnode | {"labels": {"_address": "127.0.0.2", "bay": "west"}}
    assert agent.config("vnode:kiln.lan", "update", edited).code == 202
    agent.wait(lambda: written(agent, "runs").endswith("kiln.lan 127.0.0.2 west\n"), "a run with the new labels")


@pytest.mark.departs("D28")
def test_an_exit_code_that_means_nothing_is_unknown(agent, safe):
    is_in(check(agent, write(safe, "exit 127")), "unknown", "retry")


@pytest.mark.departs("D3")
def test_labels_whose_ids_clash_are_both_charted(agent):
    check(agent, DEBIAN / "check_dummy", 0, "well|a.b=1 a_b=2").chart(STATE, 2)
    charts = agent.charts("nagios_east.perfdata.check_dummy.generic_a_b").values()
    assert sorted(chart.last["value"] for chart in charts if "value" in chart.last) == [1, 2]


@pytest.mark.departs("D25")
def test_a_remote_item_chooses_no_program_argument_folder_or_variable(agent, safe, serve):
    script = write(safe, 'echo "$*" >> runs')
    refused = {"plugin": str(script), "args": ["a"], "working_directory": str(agent.root), "environment": {"A": "b"}}
    items = [{"name": key, key: text} for key, text in refused.items()] + [{"name": "east", "arg_values": ["b"]}]
    own = json.dumps({"plugin": str(script), "args": ["$ARG1$"], "working_directory": str(agent.root)})
    template = f"<<: {own}\n{{{{ toYaml .Item }}}}"
    source = {"http": {"url": serve({"/": json.dumps(items)}).url(), "format": "json"}}
    rule = {"id": "nagios", "match": "{{ true }}", "config_template": template}
    agent.modules("nagios")
    agent.write(f"{agent.name}/sd/list.conf", {"name": "list", "discoverer": source, "services": [rule]})
    is_in(agent.start(), "ok")
    time.sleep(1)
    assert [id for id in agent.objects if id.startswith("collector:nagios:")] == [JOB]
    assert written(agent, "runs") == "b\n" and "trust_references" in agent.log


def test_a_remote_item_reads_no_password_through_a_macro(agent, safe, serve):
    script, macro = write(safe, 'echo "$*" >> runs'), "$_SERVICEPASSWORD$"
    items = [{"name": "value", "arg_values": [macro]}, {"name": "variable", "custom_vars": {"site": macro}}]
    items.append({"name": macro, "arg_values": ["5$"]})
    own = {"plugin": str(script), "args": ["$ARG1$", "$JOB$"], "working_directory": str(agent.root)}
    template = f"<<: {json.dumps(own | {'custom_vars': {'password': 'glaze'}})}\n{{{{ toYaml .Item }}}}"
    source = {"http": {"url": serve({"/": json.dumps(items)}).url(), "format": "json"}}
    rule = {"id": "nagios", "match": "{{ true }}", "config_template": template}
    agent.modules("nagios")
    agent.write(f"{agent.name}/sd/list.conf", {"name": "list", "discoverer": source, "services": [rule]})
    assert written(agent.start(), "runs") == f"5$ {macro}\n"
    assert [id for id in agent.objects if id.startswith("collector:nagios:")] == [f"collector:nagios:{macro}"]
    agent.wait(lambda: all(f"is in `{key}`" in agent.log for key in ("arg_values", "custom_vars")), "both refusals")
