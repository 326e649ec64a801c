"""Every kind of file, saved as people do: the result is that of the clean one, or a message names the cause."""

import json
import re
import subprocess

import pytest
from services import reads
from snmp_device import Device, number, switch

GUID, HEAT = "a1d4e7f0-2b5c-4869-8ace-13579bdf0246", "1.3.6.1.4.1.32473.1.1.0"
FILES = {
    "go.d.conf": """\
default_run: no
modules:
  prometheus: yes
  snmp: yes
  shop: yes
""",
    "go.d/prometheus.conf": """\
update_every: 1
jobs:
  - name: east
    url: <url>/metrics
    vnode: kiln
    timeout: 3
    headers:
      X-Key: ${store:vault:main:secret/kiln#key}
""",
    "vnodes/kiln.conf": f"""\
- hostname: kiln
  guid: {GUID}
  labels:
    rack: 12
""",
    "go.d/ss/vault.conf": """\
jobs:
  - name: main
    addr: <url>
    timeout: 3
    mode: token
    mode_token:
      token: made-up-token
""",
    "go.d/sd/web.conf": """\
discoverer:
  http:
    url: <url>/list
    interval: 60
services:
  - id: shop
    match: '{{ true }}'
    config_template: |
      name: {{ .Item.name }}
      url: <url>/stats
""",
    "go.d/collectors.d/shop.yaml": """\
url: <url>/stats
format: json
update_every: 2
gauges:
  waiting: $.waiting
""",
    "go.d/prometheus.profiles/kiln.yaml": """\
match: kiln_*
template:
  family: Kiln
  metrics: [kiln_heat]
  charts:
    - id: heat
      title: Heat
      context: heat
      units: Celsius
      type: area
      priority: 5
      dimensions:
        - selector: kiln_heat
          name: heat
""",
    "go.d/snmp.profiles/kiln.yaml": f"""\
sysobjectid: 1.3.6.1.4.1.32473.1
metrics:
  - symbol:
      OID: {HEAT}
      name: heat
      metric_type: gauge
      format: uint32
      scale_factor: 0.5
""",
}
WORDS = r"(?m): (yes|no|token|json|area|gauge|uint32)$"
HARMLESS = {
    "clean": str,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "utf-16": lambda text: text.encode("utf-16"),
    "tabs-after-colons": lambda text: text.replace(": ", ":\t"),
    "quoted": lambda text: re.sub(r"(?m): (\d+|\d\.\d|yes|no)$", r': "\1"', text),
    "words-in-capitals": lambda text: re.sub(WORDS, lambda it: it[0].upper(), text),
}
# Each with what the message must say.
HARMFUL = {
    "tab-indent": (lambda text: re.sub(r"(?m)^ +", "\t", text), "a tab cannot stand here"),
    "no-break-indent": (lambda text: re.sub(r"(?m)^ +", lambda it: "\xa0" * len(it[0]), text), "no-break space"),
    "key-in-capitals": (
        lambda text: re.sub(r"\w+", lambda it: it[0].upper(), text, count=1),
        r"did you mean|`discoverer`",
    ),
}


@pytest.fixture
def save(request, agent, serve):
    """Writes all files, and changes those that are named."""
    if request.config.getoption("--reference"):
        pytest.skip("go.d runs every module if it cannot read its main file")
    secret = json.dumps({"data": {"key": "glaze-7731"}})
    pages = {"/metrics": "kiln_heat 900\n", "/list": '[{"name": "west"}]', "/stats": '{"waiting": 7}'}
    server = serve(pages | {"/v1/secret/kiln": secret})

    def save(change, *paths):
        agent.modules("snmp")
        for path, text in FILES.items():
            agent.write(path, (change if path in paths else str)(text.replace("<url>", server.url(""))))
        return server

    return save


def check(agent):
    """Its exit status and its report."""
    command = [agent.executable, "check"]
    done = subprocess.run(command, env=agent.environment(), capture_output=True, text=True, timeout=60, check=False)
    return done.returncode, done.stdout


@pytest.mark.parametrize("how", HARMLESS)
def test_a_harmless_habit_changes_nothing(agent, save, how):
    with Device(switch(1) | {HEAT: number(-2)}) as device:
        agent.jobs("snmp", device.job() | {"name": "north", "create_vnode": False})
        server = save(HARMLESS[how], *FILES)
        status, report = check(agent)
        assert status == 0 and "3 modules on" in report, report
        reads(agent.start(), "snmp_north.snmp_device_prof_heat", {"heat": 2**31 - 1})
    assert "DIMENSION 'heat' 'heat' 'incremental'" not in "".join(agent.lines)
    heat = agent.chart("prometheus_east.heat", host=GUID)
    assert (heat.last, heat.kind, heat.priority) == ({"heat": 900}, "area", 5)
    assert agent.reader.hosts[GUID].labels["rack"] == "12"
    assert server.seen("/metrics")[0].headers["X-Key"] == "glaze-7731"
    assert agent.chart("shop_west.waiting").last == {"waiting": 7}


@pytest.mark.parametrize("how", HARMFUL)
@pytest.mark.parametrize("path", FILES)
def test_a_harmful_habit_is_named_with_its_file_and_line(agent, save, path, how):
    change, cause = HARMFUL[how]
    save(change, path)
    status, report = check(agent)
    assert status == 1 and re.search(rf"/{re.escape(path)}:\d+: .*({cause})", report), report


@pytest.mark.parametrize("path", FILES)
def test_a_file_of_comments_is_an_empty_one(agent, save, path):
    save(lambda _: "", path)
    empty = check(agent)
    save(lambda text: re.sub(r"(?m)^(?=.)", "# ", text), path)
    assert check(agent) == empty
