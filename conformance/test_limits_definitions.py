"""The limits on definitions, and on the replies that they read."""

import json

import pytest
import test_limits
from test_limits import FAR, MIB, case, endless, flood, hollow, tries

pytestmark = pytest.mark.departs("definitions")
agent = test_limits.agent

HEAT = {"gauges": {"heat": "$.heat"}}


def define(agent, **definitions):
    """Each is a module, with one job of its name."""
    for name, definition in definitions.items():
        agent.write(f"go.d/collectors.d/{name}.yaml", definition)
        agent.once(name, **{name: {}})
    return agent.start()


def replies(agent, definition, below, above):
    return define(agent, below=definition | {"url": agent.url(below)}, above=definition | {"url": agent.url(above)})


def heat(agent, job="below"):
    """The value of the job's only chart."""
    (chart,) = agent.wait(lambda: [it for it in agent.charts(f"{job}.").values() if it.last], f"a chart of {job}")
    return chart.last["heat"]


def within_each(depth):
    return {"each": [{"in": "$"} | within_each(depth - 1)]} if depth else HEAT


def gauge(expression):
    return {"gauges": {"heat": expression}}


@pytest.mark.parametrize(
    ("limit", "make", "far", "cause"),
    [
        case("Definitions: The file", lambda size: HEAT | {"body": "x" * (size - 200)}, 7, "at most 1 MiB", mib=100),
        case("Definitions: Nesting of each and requests", within_each, 3, "at most 8 deep"),
        case(
            "Definitions: Labels of a metric",
            lambda count: HEAT | {"labels": {f"l{n}": "'x'" for n in range(count)}},
            100,
            "at most 64 labels",
        ),
        case(
            "Definitions: An expression",
            lambda size: gauge("$.heat" + "+0" * (size // 2 - 3)),
            100,
            "at most 2000 bytes",
        ),
        case(
            "Definitions: Nesting of an expression",
            lambda depth: gauge("(" * (depth - 1) + "$.heat" + ")" * (depth - 1)),
            30,
            "at most 32 levels",
        ),
        case(
            "Definitions: Nesting of an expression",
            lambda depth: gauge(f"sum($[?{'(' * depth}@ == 9{')' * depth}])"),
            30,
            "more than 32 deep",
            variant="in a path",
        ),
        case(
            "Definitions: Nesting of brackets in a path",
            lambda depth: gauge(f"sum({'$[?' * depth}@ == 9{']' * depth})"),
            50,
            "more than 6 deep",
        ),
    ],
)
def test_a_definition(agent, limit, make, far, cause):
    target = {"url": agent.url('{"heat": 9}')}
    assert heat(define(agent, below=make(limit) | target, above=make(limit * far) | target)) == 9
    agent.tells("above.yaml", cause)


def over_http(agent, body):
    return {"url": agent.url(body or flood())}


def over_a_socket(agent, body):
    def talk(client):
        client.recv(99)
        for piece in [body] if body else endless(b" "):
            client.sendall(piece)

    return {"address": f"127.0.0.1:{agent.listen(talk)}", "send": "heat\n"}


def in_a_file(agent, body):
    return {"file": str(agent.write("full", body) if body else hollow(agent.write("huge", "")))}


@pytest.mark.parametrize(
    ("limit", "source", "cause"),
    [
        case("Definitions: A reply", over_http, f"limit of {64 * MIB} bytes", mib=250, variant="HTTP"),
        case("Definitions: A reply", over_a_socket, "limit of 64 MiB", mib=250, variant="socket"),
        case("Definitions: A reply", in_a_file, f"limit of {64 * MIB} bytes", mib=250, variant="file"),
    ],
)
def test_the_size_of_a_reply(agent, limit, source, cause):
    define(agent, below=HEAT | source(agent, b'{"heat": 9}'.rjust(limit)), above=HEAT | source(agent, None))
    assert heat(agent) == 9
    agent.tells("above", cause)


def table(columns):
    return f"{' '.join(columns)}\n{' '.join(['9'] * len(columns))}\n"


@pytest.mark.parametrize(
    ("limit", "definition", "reply", "far", "cause"),
    [
        case(
            "YAML: Size of a file, a payload, a reply or a discovered item",
            HEAT | {"format": "yaml"},
            lambda size: "heat: 9\n#".ljust(size),
            7,
            "larger than 8 MiB",
            mib=150,
        ),
        case(
            "Definitions: Values of a reply, less those under a key at the top that no path names",
            gauge("max($.heat[*])"),
            lambda count: f'{{"heat": [{"1," * (count - 3)}9]}}',
            7,
            "more than 4 million values",
            mib=600,
            seconds=10,
        ),
        case(
            "Definitions: Nesting of those values in JSON",
            gauge("sum($..heat)"),
            lambda depth: '{"a":' * (depth - 1) + '{"heat": 9' + "}" * depth,
            1000,
            "more than 127 levels",
        ),
        case(
            "Definitions: Columns in the first line of a table",
            gauge("$[0].c9999") | {"format": "table"},
            lambda count: table([f"c{n}" for n in range(count)]),
            FAR,
            "more than 10,000 columns",
        ),
        case(
            "Definitions: The name of a column",
            gauge("$[0].*") | {"format": "table"},
            lambda size: table(["c" * size]),
            1000,
            "longer than 256 bytes",
        ),
        # Each item has all items counted again, at two steps each.
        case(
            "Definitions: Steps of the paths through a reply",
            gauge("max($[?count($[*]) > 0])"),
            lambda steps: json.dumps([9] * int((steps * 0.9 / 2) ** 0.5)),
            10_000,
            "paths take too long",
        ),
        case(
            "Definitions: The text of a label",
            {"each": [{"in": "$[*]", "labels": {"kiln": ".name"}, "gauges": {"heat": ".heat"}}]},
            lambda size: json.dumps([{"name": "k" * size, "heat": 9}]),
            1000,
            "up to 1024 bytes",
        ),
    ],
)
def test_the_shape_of_a_reply(agent, limit, definition, reply, far, cause):
    assert heat(replies(agent, definition, reply(limit), reply(limit * far))) == 9
    agent.tells("above", cause)


@tries("Definitions: Series of a job", mib=150, seconds=15)
def test_the_series_of_a_job(agent, limit):
    names = [f"g{n}" for n in range(50)]
    each = [{"in": "$[*]", "labels": {"kiln": "@"}, "gauges": dict.fromkeys(names, "@")}]
    charts = [{"id": "kiln_{kiln}", "context": "kiln", "title": "Kiln", "units": "x", "dimensions": names}]
    count = limit // len(names)
    agent.skim("below.", "above.")
    replies(agent, {"each": each, "charts": charts}, *(json.dumps([*range(n)]) for n in (count, count * 100)))
    assert agent.skimmed(2 * count) == {f"{job}.kiln_{n}" for job in ("below", "above") for n in range(count)}
    agent.tells("above", "a job can have 50000 series")


@tries("Definitions: Requests for instances in a collection")
def test_the_requests_for_instances(agent, limit):
    def definition(count):
        def talk(client):
            for line in client.makefile("rb"):
                client.sendall(json.dumps([*range(count)] if line == b"all\n" else {"heat": 9}).encode() + b" END\n")

        ask = {"send": "{kiln}\n", "until": "END"} | HEAT
        each = [{"in": "$[*]", "labels": {"kiln": "@"}, "requests": [ask]}]
        return {"address": f"127.0.0.1:{agent.listen(talk)}", "send": "all\n", "until": "END", "each": each}

    agent.skim("below.", "above.")
    define(agent, below=definition(limit), above=definition(limit * FAR))
    assert agent.skimmed(2 * limit) == {f"{job}.heat_{n}" for job in ("below", "above") for n in range(limit)}
    agent.tells("above", "can make 1000 requests")


@tries("Definitions: Buckets of a histogram")
def test_the_buckets_of_a_histogram(agent, limit):
    def reply(count):
        return json.dumps({"heat": 9, "waits": [{"le": le, "n": 1} for le in [*range(count - 1), "+Inf"]]})

    each = [{"in": "$.waits[*]", "counters": {"wait": {"value": ".n", "bound": ".le"}}}]
    replies(agent, HEAT | {"each": each}, reply(limit), reply(limit * 100))
    agent.wait(lambda: limit in [len(chart.last) for chart in agent.charts("below.wait").values()], "all buckets")
    assert heat(agent, "above") == 9
    agent.tells("above", "256 buckets")


@tries("Definitions: The file", mib=300)
def test_a_definition_of_many_metrics(agent, limit):
    gauges = {f"g{n}": "$.heat" for n in range(limit // 25)}
    agent.skim("below.")
    define(agent, below=json.dumps({"url": agent.url('{"heat": 9}'), "gauges": gauges}))
    assert len(agent.skimmed(len(gauges))) == len(gauges)
