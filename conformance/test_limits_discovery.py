"""The limits of the discoverers, and of the templates in their rules."""

import json

import pytest
import test_limits
from isolation import isolated
from snmp_device import COMMUNITY, Device, switch
from targets import stub_status
from test_discovery import rule
from test_discovery_k8s import cluster, pod  # noqa: F401
from test_discovery_sources import container
from test_limits import FAR, MIB, case, flood, hollow, tries
from test_limits_modules import empties, engine

pytestmark = pytest.mark.departs("D29", always=False)
agent = test_limits.agent


def pipeline(agent, name, discoverer, match="true", **more):
    """Each target that matches gives a job with the pipeline's name."""
    agent.modules("nginx")
    services = [rule(f"name: {name}\nurl: {agent.url(stub_status())}\n", match, "nginx")]
    agent.write(f"go.d/sd/{name}.conf", {"discoverer": discoverer, "services": services} | more)


def listing(agent, route='["east"]'):
    return {"http": {"url": agent.url(route), "interval": 0, "timeout": 60}}


def only_below_is_found(agent, cause):
    assert agent.value("nginx_below.connections") == {"active": 7}
    agent.tells("above", cause)
    assert agent.status("collector:nginx:above") == "absent"


@tries("Discovery: The answer to http", mib=150, seconds=10)
def test_a_list_over_http(agent, limit):
    items = json.dumps([{"name": f"{n:06}", "pad": "x" * 68} for n in range(limit // 100)]).ljust(limit)
    assert len(items) == limit
    pipeline(agent, "below", listing(agent, items), f'eq .Item.name "{limit // 100 - 1:06}"')
    pipeline(agent, "above", listing(agent, flood(b'"east",', b"[")))
    only_below_is_found(agent.start(), f"limit of {limit} bytes")


@tries("YAML: Size of a file, a payload, a reply or a discovered item", mib=120)
def test_an_item_of_a_list(agent, limit):
    for name, size in (("below", limit), ("above", limit * 9 // 8)):
        pipeline(agent, name, listing(agent, json.dumps(["x" * (size - 2)])))
    only_below_is_found(agent.start(), "larger than 8 MiB")


@tries("Discovery: The containers that docker lists", mib=150)
def test_a_list_of_containers(agent, serve, limit):
    east = container("east", {"PrivatePort": agent.server.port, "Type": "tcp"})
    for name, route in (("below", json.dumps([east]).ljust(limit)), ("above", flood())):
        engine = serve({"/_ping": "OK", "/containers/json": route})
        pipeline(agent, name, {"docker": {"address": engine.url(""), "timeout": 60}})
    only_below_is_found(agent.start(), f"limit of {limit} bytes")


@tries("Discovery: An object of Kubernetes", mib=120)
def test_an_object_of_kubernetes(agent, cluster, limit):  # noqa: F811
    for name, size in (("below", limit - 1000), ("above", limit * 4)):
        cluster.put(pod("east", namespace=name, meta={"annotations": {"pad": "x" * size}}))
        pipeline(agent, name, {"k8s": [{"role": "pod", "namespaces": [name]}]})
    only_below_is_found(agent.start(), "limit of 8 MiB")


@tries("Discovery: The output of local-listeners", mib=120)
def test_the_output_of_local_listeners(agent, limit):
    line = f"TCP|127.0.0.1|{agent.server.port}|kilnd ".ljust(1023, "x") + "\n"
    output = agent.write("listeners", line * (limit // len(line)))
    for name, script in {"local-listeners": f"exec cat {output}", "nd-run": 'exec "$@"'}.items():
        (agent.plugins / name).write_text(f"#!/bin/sh\n{script}\n")
        (agent.plugins / name).chmod(0o755)
    pipeline(agent, "below", {"net_listeners": {"timeout": 60}})
    agent.start(env={"PATH": f"{agent.plugins}:/usr/bin:/bin"}).value("nginx_below.connections")
    hollow(output)
    pipeline(agent, "above", {"net_listeners": {"timeout": 60}})
    only_below_is_found(agent, "more than 16 MiB")


@tries("Discovery: A command line from /proc")
def test_a_command_line(agent, limit):
    table = "the heading\n"
    for pid, (name, size) in enumerate((("below", limit), ("above", limit * 100)), 2):
        table += f"0: 0100007F:{pid:04X} 00000000:0000 0A 0:0 0:0 0 0 0 {pid}\n"
        (descriptors := agent.write(f"host/proc/{pid}/cmdline", name.ljust(size, "x")).with_name("fd")).mkdir()
        (descriptors / "3").symlink_to(f"socket:[{pid}]")
        match = f'and (hasPrefix "{name}" .Cmdline) (eq (len .Cmdline) {limit})'
        pipeline(agent, name, {"net_listeners": {}}, match)
    agent.write("host/proc/net/tcp", table)
    agent.write("host/proc/net/udp", "")
    agent.start(env={"NETDATA_HOST_PREFIX": str(agent.user / "host")})
    assert agent.value("nginx_below.connections") == agent.value("nginx_above.connections") == {"active": 7}


@isolated
@tries("Discovery: Addresses of a subnet")
def test_a_subnet(agent, limit):
    with Device(switch(1)) as device:
        for name, subnet in (("below", f"127.0.0.0-127.0.{limit // 256 - 1}.255"), ("above", "127.0.0.0/8")):
            credentials = [{"name": "all", "community": COMMUNITY}]
            networks = [{"subnet": subnet, "credential": "all"}]
            pipeline(agent, name, {"snmp": {"port": device.port, "credentials": credentials, "networks": networks}})
        only_below_is_found(agent.start(), "more than 512 addresses")


@tries("Discovery: replicas")
def test_replicas(agent, limit):
    for name, replicas in (("below", limit), ("above", limit * 1_000_000)):
        items = listing(agent, json.dumps([f"kiln{n}" for n in range(limit * FAR)]))
        pipeline(agent, name, items, shard={"replicas": replicas, "index": limit - 1})
    only_below_is_found(agent.start(), "to 1000")


@pytest.mark.parametrize(
    ("limit", "match", "cause"),
    [
        case(
            "Templates: Output, and any text on the way",
            lambda size: f'eq (len (repeat {size} "x")) {size}',
            "more than 1 MiB",
        ),
        # A turn of the inner loop is two steps.
        case(
            "Templates: Steps, where 32 bytes of text count as one",
            lambda steps: (
                f"$all := until 1000 }}}}{{{{ range until {steps // 2100} }}}}"
                "{{ range $all }}{{ end }}{{ end }}{{ true"
            ),
            "steps",
            mib=80,
        ),
        case(
            "Templates: Nesting of blocks, pipes, templates or values",
            lambda depth: "(" * (depth - 2) + "true" + ")" * (depth - 2),
            "more than 100 deep",
        ),
        case(
            "Templates: A pattern that is not a constant",
            lambda size: f'regexMatch (repeat {size} "x") (repeat {size} "x")',
            "1024 bytes at most",
        ),
        case(
            "Templates: A width or precision in printf",
            lambda width: f'eq (len (printf "%{width}d" 1)) {width}',
            "above 10000",
        ),
    ],
)
def test_a_template(agent, limit, match, cause):
    for name, size in (("below", limit), ("above", limit * 1000)):
        pipeline(agent, name, listing(agent), match(size))
    only_below_is_found(agent.start(), cause)


# Input that is dense


def docker(serve, containers):
    return {"docker": engine(serve, containers) | {"timeout": 60}}


def wide(name, ports, networks):
    listed = ({"PrivatePort": n + 1, "Type": "tcp"} for n in range(ports))
    return container(name, *listed, networks=[f"n{n}" for n in range(networks)])


@tries("Discovery: The number of those containers", mib=150)
def test_a_list_of_empty_containers(agent, serve, limit):
    pipeline(agent, "below", docker(serve, json.dumps([{}] * (limit - 1) + [wide("east", 1, 1)])))
    pipeline(agent, "above", docker(serve, empties(32 * MIB)))
    only_below_is_found(agent.start(), f"more than {limit} items")


@tries("Discovery: Such objects in one answer", mib=150)
def test_a_page_of_empty_pods(agent, cluster, limit):  # noqa: F811
    """This server does not keep to the size of a page that it is asked for."""

    def page(kind, now, query):
        count = limit if now[0]["metadata"]["namespace"] == "below" else limit * FAR
        return {"kind": f"{kind}List", "metadata": {"resourceVersion": "999"}, "items": [{}] * (count - 1) + now}

    cluster.streams_lists, cluster._page = False, page
    for name in ("below", "above"):
        cluster.put(pod("east", namespace=name))
        pipeline(agent, name, {"k8s": [{"role": "pod", "namespaces": [name]}]})
    only_below_is_found(agent.start(), f"more than {limit} items")


@tries("Discovery: Targets that give one job's name")
def test_targets_that_give_one_name(agent, limit):
    """Only the last target of each list answers."""
    agent.modules("nginx")
    well = agent.url(stub_status())
    for name, count in (("few", limit), ("many", limit * FAR)):
        items = [agent.server.url(f"/absent?{n}") for n in range(count - 1)] + [f"{well}?{name}"]
        services = [rule(f"name: {name}\nurl: {{{{ .Item }}}}\n", id="nginx")]
        agent.write(f"go.d/sd/{name}.conf", {"discoverer": listing(agent, json.dumps(items)), "services": services})
    assert agent.start().value("nginx_few.connections") == {"active": 7}
    agent.tells("many", f"oldest {limit}")
    agent.becomes("collector:nginx:many", "failed")


@tries("Discovery: Items of a list in such an object", mib=150)
def test_a_pod_of_empty_containers(agent, cluster, limit):  # noqa: F811
    for name, count in (("below", limit), ("above", 2 * MIB - 1000)):
        cluster.put(pod("east", *[{}] * (count - 1), {"name": "last"}, namespace=name))
        pipeline(agent, name, {"k8s": [{"role": "pod", "namespaces": [name]}]}, 'eq .ContName "last"')
    only_below_is_found(agent.start(), f"more than {limit} items")
    agent.becomes("sd:k8s:above", "running")


@tries("Discovery: Targets of a container, a pod or a service", mib=150)
def test_a_container_with_many_ports_in_many_networks(agent, serve, limit):
    for name, count in (("below", limit), ("above", limit * FAR)):
        match = 'and (eq .PrivatePort "1000") (eq .NetworkDriver "n0")'
        pipeline(agent, name, docker(serve, json.dumps([wide("east", 1000, count // 1000)])), match)
    only_below_is_found(agent.start(), f"more than {limit} targets")


@tries("Discovery: Targets of a source, for one replica", mib=150, seconds=10)
def test_the_targets_of_a_source(agent, serve, limit):
    """The rule matches only the last container, which has one target."""
    for name, count in (("below", limit - 10_000), ("above", limit * FAR)):
        containers = [wide(f"c{n}", 100, 100) for n in range(count // 10_000)] + [wide("last", 1, 1)]
        pipeline(agent, name, docker(serve, json.dumps(containers)), 'eq .Name "last"')
    only_below_is_found(agent.start(), f"more than {limit} targets")
