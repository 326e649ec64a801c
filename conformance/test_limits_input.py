"""The limits on files, options, references and calls."""

import json
import socket

import pytest
import test_limits
from agent import CALLER
from targets import Reply, free_port, stub_status
from test_limits import FAR, MIB, case, flood, hollow, tries
from test_secrets import store
from test_vnodes import GUID, OTHER

pytestmark = pytest.mark.departs("D29", always=False)
agent = test_limits.agent

ACTIVE, STATUS = "nginx_below.connections", "go.d.plugin:status"


def nginx(agent, **options):
    return {"url": agent.url(stub_status()), **options}


def sent(agent, url):
    agent.value(ACTIVE)
    return next(request for request in agent.server.requests if url.endswith(request.path))


# YAML


def nested(depth):
    return "[" * depth + "]" * depth


def aliases(count, of):
    return f"[&a {of}{', *a' * (count - 1)}]"


# The rest of the file has a few values and bytes, and is three deep.
@pytest.mark.parametrize(
    ("limit", "extra", "cause"),
    [
        case(
            "YAML: Size of a file, a payload, a reply or a discovered item",
            lambda size: "x" * (size - 200),
            "larger than 8 MiB",
            mib=80,
        ),
        case("YAML: Nesting of lists and maps", lambda depth: nested(depth - 3), "nest more than 64 deep"),
        case(
            "YAML: Keys and values, with each use of an alias",
            lambda count: aliases(count // 1000 - 1, f"[{'1,' * 999}]"),
            "more than 500000 values",
            mib=80,
        ),
        case(
            "YAML: Keys and values, with each use of an alias",
            lambda count: "{" + "".join(f"k{n:x}: 1," for n in range(min(count // 2 - 10, 750_000))) + "}",
            "more than 500000 values",
            mib=250,
            variant="in one map",
        ),
        case(
            "YAML: Text, with each use of an alias",
            lambda size: aliases(size // 4096 - 1, "x" * 4096),
            "16 MiB of text",
            mib=80,
        ),
    ],
)
def test_a_file_of_jobs(agent, limit, extra, cause):
    def write(name, size):
        agent.jobs("nginx", f"jobs:\n- name: {name}\n  url: {agent.url(stub_status())}\n  extra: {extra(size)}\n")

    write("above", limit * FAR)
    agent.start().tells("nginx.conf", cause)
    write("ample", limit)
    assert agent.value("nginx_ample.connections") == {"active": 7}
    assert agent.status("collector:nginx:above") == "absent"


@tries("YAML: Size of a file, a payload, a reply or a discovered item", mib=120)
def test_the_payload_of_a_job(agent, limit):
    def add(name, size):
        payload = json.dumps(nginx(agent)).ljust(size)
        return agent.config("collector:nginx", f"add {name}", payload)

    agent.modules("nginx")
    agent.start()
    assert add("below", limit).code == 202 and agent.value(ACTIVE) == {"active": 7}
    assert (refusal := add("above", limit * 2)).code == 400 and "larger than 8 MiB" in refusal.body


@tries("YAML: Keys and values, with each use of an alias", mib=250)
def test_a_job_of_unknown_keys(agent, limit):
    keys = "".join(f"  k{n}: 1\n" for n in range(limit // 2 - 10))
    agent.jobs("nginx", f"jobs:\n- name: ample\n  url: {nginx(agent)['url']}\n{keys}")
    assert agent.start().value("nginx_ample.connections") == {"active": 7}
    assert agent.log.count("unknown key") < 100


# Options


@tries("Options: A compiled regular expression", mib=120)
def test_a_regular_expression(agent, limit):
    def job(size):
        """A letter compiles to 32 bytes."""
        return {"url": agent.url("a" * 70_000), "response_match": "^" + "a{1000}" * (size // 32_000 - 1)}

    agent.once("httpcheck", below=job(limit), above=job(limit * 100)).start()
    assert agent.value("httpcheck_below.request_status")["success"] == 1
    agent.tells("above", "`response_match`", f"limit of {limit} bytes")


@tries("Options: A file of tokens, certificates, keys, cookies or database logins", mib=120)
def test_a_file_that_an_option_names(agent, limit):
    below = nginx(agent, bearer_token_file=str(agent.write("token", "glaze".ljust(limit, "\n"))))
    huge, secure = str(hollow(agent.write("huge", ""))), agent.server.url().replace("http", "https")
    agent.once("nginx", below=below, token=nginx(agent, bearer_token_file=huge), ca={"url": secure, "tls_ca": huge})
    agent.once("httpcheck", cookies=nginx(agent, cookie_file=huge))
    agent.once("x509check", source={"source": f"file://{huge}"}).once("mysql", login={"my.cnf": huge}).start()
    assert sent(agent, below["url"]).headers["Authorization"] == "Bearer glaze"
    for job in ("token", "ca", "cookies", "source", "login"):
        agent.tells(f"job={job}", "larger than 1 MiB")


@tries("Options: The name of a job, a store, a pipeline or a virtual node")
def test_the_name_of_a_job(agent, limit):
    agent.once("nginx", **{"n" * size: nginx(agent) for size in (limit, limit * 1000)}).start()
    assert agent.value(f"nginx_{'n' * limit}.connections") == {"active": 7}
    assert max(map(len, agent.lines)) < 15_487
    agent.tells("255 bytes")


@tries("Options: The hostname of a virtual node")
def test_a_hostname(agent, limit):
    agent.write("vnodes/all.conf", [{"hostname": "h" * limit, "guid": GUID}, {"hostname": "h" * MIB, "guid": OTHER}])
    agent.jobs("nginx", nginx(agent, name="below", vnode="h" * limit))
    agent.start().chart(ACTIVE, host=GUID)
    assert agent.reader.hosts[GUID].hostname == "h" * limit
    assert len(agent.tells("all.conf", "255 bytes")) < 1000


@tries("Options: The text of a regular expression", mib=200)
def test_the_text_of_a_regular_expression(agent, limit):
    def job(size):
        return {"url": agent.url("glaze"), "response_match": "(?:)" * (size // 4 - 2) + "glaze"}

    agent.once("httpcheck", below=job(limit), above=job(0) | {"response_match": "a*" * limit * 50}).start()
    assert agent.value("httpcheck_below.request_status")["success"] == 1
    agent.tells("above", "64 KiB")


# References


@pytest.mark.parametrize(
    ("limit", "below", "above"),
    [
        case("References: A file, or the output of a command", "file:", "file:", mib=250, variant="file"),
        case(
            "References: A file, or the output of a command", "cmd:/bin/cat ", "cmd:/bin/cat ", mib=250, variant="cmd"
        ),
    ],
)
def test_the_value_of_a_reference(agent, limit, below, above):
    full, huge = agent.write("full", "v" * limit), hollow(agent.write("huge", ""))
    job = nginx(agent, method="POST", body=f"${{{below}{full}}}")
    agent.once("nginx", below=job, above=nginx(agent, body=f"${{{above}{huge}}}")).start()
    assert sent(agent, job["url"]).body == b"v" * limit
    agent.tells("above", "gives more than 20 MiB")


@tries("References: All values of one job", mib=250)
def test_the_values_of_a_job(agent, limit):
    reference = f"${{file:{agent.write('part', 'v' * MIB)}}}"
    job = nginx(agent, method="POST", body=reference * (limit // MIB))
    agent.once("nginx", below=job, above=nginx(agent, body=reference * 10_000)).start()
    assert sent(agent, job["url"]).body == b"v" * limit
    agent.tells("above", "more than 20 MiB")


def from_vault(agent, **keys):
    agent.write("go.d/ss/vault.conf", {"jobs": [store(agent.server, name="v")]})
    jobs = {name: nginx(agent, headers={"X-Key": f"${{store:vault:v:{key}}}"}) for name, key in keys.items()}
    agent.once("nginx", **jobs).start()
    return sent(agent, jobs["below"]["url"]).headers["X-Key"]


@tries("References: The answer of a store")
def test_the_answer_of_a_store(agent, limit):
    agent.server.routes |= {"/v1/kv/full": json.dumps({"data": {"pass": "glaze"}}).ljust(limit), "/v1/kv/huge": flood()}
    assert from_vault(agent, below="kv/full#pass", above="kv/huge#pass") == "glaze"
    agent.tells("above", f"limit of {limit} bytes")


@tries("References: The key of a secret in a store")
def test_the_key_of_a_secret(agent, limit):
    path = "kv/".ljust(limit - len("#pass"), "k")
    agent.server.routes[f"/v1/{path}"] = json.dumps({"data": {"pass": "glaze"}})
    assert from_vault(agent, below=f"{path}#pass", above=f"{path * 100}#pass") == "glaze"
    agent.tells("above", "longer than 4096 bytes")


# Calls


def call(agent, uid, rest="", command="config go.d:collector:portcheck:bystander get"):
    return f'FUNCTION {uid} 120 "{command}" "0x7ff" "{CALLER}{rest}"'


def answer(agent, uid):
    return agent.wait(lambda: uid in agent.calls and agent.calls[uid].results, f"an answer to {uid}")[0]


@tries("Calls: The id")
def test_the_id_of_a_call(agent, limit):
    agent.start().goes_on()
    agent.send(f"{call(agent, 'i' * limit * FAR)}\n{call(agent, 'i' * limit)}\n")
    assert answer(agent, "i" * limit).code == 200 and "i" * limit * FAR not in agent.calls
    agent.tells("skipped a line", "FUNCTION")


@tries("Calls: The command line")
def test_the_line_of_a_call(agent, limit):
    agent.start().goes_on()
    for uid, length in (("above", 100 * MIB), ("below", limit)):
        agent.send(call(agent, uid, "x" * (length - len(call(agent, uid)))) + "\n")
    assert answer(agent, "below").code == 200
    assert (refusal := answer(agent, "above")).code == 400 and f"longer than {limit} bytes" in refusal.body


@tries("Calls: The payload", mib=100)
def test_the_payload_of_a_call(agent, limit):
    agent.start().goes_on()
    assert agent.call(STATUS, "{}".ljust(limit)).code == 200
    assert (refusal := agent.call(STATUS, "{}".ljust(limit * FAR))).code == 413 and "20 MiB" in refusal.body


def held(agent):
    """Runs a job, and has its next check hang until the server is released. Commands for it queue behind that."""
    agent.once("nginx", held=nginx(agent)).start().becomes("collector:nginx:held", "running")
    hanging = {"url": agent.url(Reply(stub_status(), hang=True)), "timeout": 100}
    agent.begin_config("collector:nginx:held", "update", hanging, timeout=120)
    agent.wait(lambda: hanging["url"].endswith(agent.server.requests[-1].path), "the check")
    return "config go.d:collector:nginx:held"


@tries("Calls: Those that await an answer", mib=250, seconds=15)
def test_calls_that_wait(agent, limit):
    command, room = f"{held(agent)} enable", limit - 1
    agent.send("".join(call(agent, f"c{n}", command=command) + "\n" for n in range(2 * limit)))
    refusal = answer(agent, f"c{2 * limit - 1}")
    assert refusal.code == 503 and "too many calls are waiting" in refusal.body
    agent.server.released.set()
    assert [answer(agent, f"c{n}").code for n in range(2 * limit)] == [200] * room + [503] * (2 * limit - room)


@tries("Calls: The payloads that await an answer", mib=200)
def test_payloads_that_wait(agent, limit):
    command, room = f"{held(agent)} update", limit // MIB - 1
    payload = json.dumps(nginx(agent)).ljust(MIB)
    calls = [agent.begin(command, payload) for _ in range(4 * room)]
    assert "too many calls are waiting" in agent.result(calls[-1]).body
    agent.server.released.set()
    assert [agent.result(it).code for it in calls] == [200] * room + [503] * 3 * room


@tries("Calls: The head of a request for /readyz or /livez")
def test_the_head_of_a_probe(agent, limit):
    def status(size):
        with socket.create_connection(("127.0.0.1", port)) as client:
            client.sendall(b"GET /livez HTTP/1.1\r\nPad: ".ljust(size - 4, b"x") + b"\r\n\r\n")
            return client.recv(12)

    port = free_port()
    agent.start(env={"GLEANER_HEALTH_ADDRESS": f"127.0.0.1:{port}"}).goes_on()
    assert [status(limit), status(limit * FAR)] == [b"HTTP/1.1 200", b"HTTP/1.1 400"]
