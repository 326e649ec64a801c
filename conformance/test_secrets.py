"""References, stores and redaction. Cloud stores are never given options that could work."""

import base64
import json
from pathlib import Path

import pytest
from targets import Reply

BODY = "# TYPE kiln_heat_celsius gauge\nkiln_heat_celsius 912.25\n"
JOB = "collector:prometheus:east"
CHART = "prometheus_east.kiln_heat_celsius"
PLAIN = "prometheus_plain.kiln_heat_celsius"
KIND = "secretstore:vault"
STORE = "secretstore:vault:eu.prod"
REFERENCE = "${store:vault:eu.prod:kv/data/db#pass}"
SECRET = "Zq-plum-Xv"
TOKEN = "hvs.Kw4token9Jd"


@pytest.fixture
def kiln(serve):
    return serve({"/": BODY, "/plain": BODY})


@pytest.fixture
def vault(serve):
    """Answers as Vault 2.0 does. The token `narrow` is valid and may read nothing."""

    def answer(request):
        token, path = request.headers["X-Vault-Token"], request.path.removeprefix("/v1/")
        if token not in server.tokens:
            cause = "1 error occurred:\n\t* permission denied" if token == "narrow" else invalid
            return Reply(json.dumps({"errors": [cause + "\n\n"]}), 403)
        if (data := server.data[path]) is None:
            return Reply('{"errors":[]}', 404)
        about = {"created_time": "2026-01-02T03:04:05.6Z", "deletion_time": "", "destroyed": False, "version": 1}
        data = {"data": data, "metadata": about | {"custom_metadata": None}} if "/data/" in path else data
        return json.dumps({"lease_id": "", "renewable": False, "data": data, "warnings": None, "auth": None})

    invalid = "2 errors occurred:\n\t* permission denied\n\t* invalid token"
    old = {"pass": " one ", "port": 5432, "data": {"a": [1, True]}, "metadata": {}}
    data = {"kv/data/db": {"pass": SECRET}, "old/db": old, "kv/data/none": None, "auth/token/lookup-self": {"ttl": 0}}
    server = serve({f"/v1/{path}": answer for path in data})
    server.data, server.tokens = data, {TOKEN, "second"}
    return server


def store(vault, token=TOKEN, **more):
    return {"addr": vault.url(), "mode": "token", "mode_token": {"token": token}} | more


def job(kiln, value, name="east", **more):
    return {"name": name, "url": kiln.url(), "headers": {"X-Key": value}, "update_every": 1} | more


def plain(kiln):
    return {"name": "plain", "url": kiln.url("/plain")}


def sends(agent, kiln, value, timeout=15):
    agent.wait(lambda: [r for r in kiln.seen("/")[-1:] if r.headers["X-Key"] == value], f"the key {value}", timeout)


def leaks(agent):
    forms = [SECRET, TOKEN, base64.b64encode(f"watcher:{SECRET}".encode()).decode()]
    return [line for line in agent.log.splitlines() + agent.lines if any(form in line for form in forms)]


@pytest.fixture
def managed(agent, kiln, vault):
    """A store added over DynCfg, a job that uses it, and one that does not."""
    agent.jobs("prometheus", plain(kiln))
    assert agent.start().config(KIND, "add eu.prod", store(vault)).code == 200
    assert agent.config("collector:prometheus", "add east", job(kiln, REFERENCE)).code == 202
    agent.chart(CHART)
    return agent


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("<${env:A}|${env:EMPTY}|${env:A}>", "<p@ss/é w~||p@ss/é w~>"),
        ("${env+urienc:A}", "p%40ss%2F%C3%A9%20w~"),
        ("<${file:ROOT/key}>", "<${env:A}\nline>"),
        ("<${cmd:/bin/echo  'a   b' $A;}>", "<'a b' $A;>"),
        ("OPS$${env:WAIT}", "OPS$5s"),
        ("pa$$word ${A} $${1} ${} $env:A ${env:A", "pa$$word ${A} $${1} ${} $env:A ${env:A"),
        pytest.param("${text:$}{env:A} ${text:$}{PORT:-80}", "${env:A} ${PORT:-80}", marks=pytest.mark.departs("D24")),
    ],
    ids=["env", "urienc", "file", "cmd", "after-a-dollar", "no-reference", "escape"],
)
def test_a_reference_is_replaced_by_its_value(agent, kiln, written, meant):
    agent.write("key", "\n ${env:A}\nline\r\n")
    agent.modules("prometheus")
    agent.start(env={"A": " p@ss/é w~\n", "EMPTY": "", "WAIT": "5s"})
    options = job(kiln, "", method="POST", body=written.replace("ROOT", str(agent.user)), timeout="${env:WAIT}")
    assert agent.config("collector:prometheus", "test east", options).code == 200
    assert kiln.requests[0].body.decode() == meant


def test_a_failed_lookup_fails_its_job_before_any_request_and_a_retry_looks_again(agent, kiln, vault):
    vault.routes["/v1/moved"] = Reply(status=307, headers={"Location": vault.url("/v1/old/db")})
    agent.write("go.d/ss/vault.conf", {"jobs": [store(vault, name="v"), store(vault, "wrong", name="locked")]})
    keys = ["v:kv/data/none#pass", "v:old/db#other", "v:old/db", "v:moved#pass", "locked:old/db#pass", "no:old/db#pass"]
    failing = ["env:UNSET", f"file:{agent.user}/key", "file:etc/go.d.conf", "cmd:/bin/false", "cmd:echo a"]
    failing += [f"store:vault:{key}" for key in keys]
    jobs = (job(kiln, f"${{{text}}}", f"j{i}", autodetection_retry=2) for i, text in enumerate(failing))
    agent.jobs("prometheus", plain(kiln), *jobs)
    agent.start().chart(PLAIN)
    for i in range(len(failing)):
        agent.becomes(f"collector:prometheus:j{i}", "failed")
    assert not kiln.seen("/")
    agent.write("key", "late")
    sends(agent, kiln, "late")


def test_a_malformed_reference_is_refused_and_the_running_job_stays(managed, kiln):
    for text in ["${PORT:-80}", "${ENV:HOME}", "${:HOME}", "${env+hex:HOME}", "${store:vault:eu.prod}"]:
        assert managed.config("collector:prometheus", "add west", job(kiln, text)).code == 400, text
        managed.config(JOB, "update", job(kiln, text))
    assert managed.chart(CHART, samples=2).times_obsoleted == 0
    assert {request.headers["X-Key"] for request in kiln.seen("/")} == {SECRET}


@pytest.mark.departs("D24")
def test_a_malformed_reference_in_a_file_costs_only_its_job(agent, kiln):
    agent.jobs("prometheus", job(kiln, "${env+hex:HOME}"), job(kiln, "${store:vault:v}", "west"), plain(kiln))
    agent.start().chart(PLAIN, samples=3, timeout=8)
    assert not kiln.seen("/")


def test_a_command_that_hangs_is_killed_with_its_children(managed, kiln):
    script = managed.write("slow.sh", f"sleep 30 &\necho $! > {managed.root}/child\nwait\n")
    call = managed.begin_config("collector:prometheus", "test west", job(kiln, f"${{cmd:/bin/sh {script}}}"))
    managed.chart(CHART, samples=3)
    child = Path("/proc", (managed.root / "child").read_text().strip(), "cwd")
    assert child.exists() and not call.results
    assert managed.result(call).code == 422
    managed.wait(lambda: not child.exists(), "the child to end", timeout=3)


def test_a_resolved_secret_shows_nowhere(agent, kiln, vault):
    agent.write("go.d/ss/vault.conf", {"jobs": [store(vault, "${env:TOKEN}", name="eu.prod")]})
    script = agent.write("fail.sh", f"echo {SECRET}\necho {SECRET} >&2\nexit 1\n")
    kiln.routes |= {"/deny": Reply(f"bad key {SECRET}", 401), "/echo": f"{SECRET} is not a metric {{\n"}
    login = {"username": "watcher", "password": "${env:KEY}"}
    failing = [
        job(kiln, REFERENCE, "denied", url=kiln.url("/deny?key=${env:KEY}"), **login),
        job(kiln, REFERENCE, "echoed", url=kiln.url("/echo")),
        job(kiln, "", "not_tls", url=f"https://watcher:${{env:KEY}}@127.0.0.1:{kiln.port}/${{env:KEY}}", timeout=1),
        job(kiln, f"${{cmd:/bin/sh {script}}}", "command"),
    ]
    agent.jobs("prometheus", job(kiln, REFERENCE, labels={"key": "${env:KEY}"}, **login), *failing)
    agent.start("-d", env={"KEY": SECRET, "TOKEN": TOKEN}).chart(CHART)
    for options in failing:
        agent.becomes(f"collector:prometheus:{options['name']}", "failed")
        assert agent.config("collector:prometheus", "test t", options).code == 422
    assert agent.config("collector:prometheus", "test t", job(kiln, "", timeout="${env:KEY}")).code >= 400
    assert agent.config(JOB, "get").json()["headers"] == {"X-Key": REFERENCE}
    assert agent.config(STORE, "get").json()["mode_token"] == {"token": "${env:TOKEN}"}
    kiln.routes["/"], before = kiln.routes["/echo"], len(kiln.seen("/"))
    agent.wait(lambda: len(kiln.seen("/")) > before + 1, "a failed collection")
    agent.stop()
    assert kiln.seen("/")[0].headers["X-Key"] == SECRET and leaks(agent) == []


@pytest.mark.departs("D22")
@pytest.mark.parametrize("place", ["url", "proxy-variable"])
def test_a_literal_password_shows_nowhere(agent, kiln, place):
    kiln.routes["/"] = Reply(status=401)
    url = kiln.url().replace("//", f"//watcher:{SECRET}@")
    agent.jobs("prometheus", job(kiln, "", url=url if place == "url" else kiln.url()))
    agent.start(env={} if place == "url" else {"HTTP_PROXY": url}).becomes(JOB, "failed")
    assert agent.config(JOB, "restart").code == 422
    agent.stop()
    assert not leaks(agent), "the password is shown"


@pytest.mark.departs("D22")
@pytest.mark.parametrize(("value", "cause"), [("${env:HOME}", "401"), ("${env:HOME}${env:KILN_KEY}", "KILN_KEY")])
def test_the_cause_of_a_failure_is_shown_despite_references(agent, kiln, value, cause):
    kiln.routes["/"] = Reply(status=401)
    agent.jobs("prometheus", job(kiln, value))
    agent.start().becomes(JOB, "failed")
    assert cause in agent.config(JOB, "restart").json()["errorMessage"]
    agent.wait(lambda: any("job=east" in line and cause in line for line in agent.log.splitlines()), "a log line")


def test_vault_is_read_in_both_versions(agent, kiln, vault):
    token = {"mode": "token_file", "mode_token_file": {"path": str(agent.write("token", TOKEN + "\n"))}}
    agent.write("go.d/ss/vault.conf", {"jobs": [{"name": "v", "addr": vault.url(), "namespace": "team", **token}]})
    keys = ["kv/data/db#pass", "old/db#pass", "old/db#port", "old/db#data"]
    agent.jobs("prometheus", job(kiln, "", method="POST", body="|".join(f"${{store:vault:v:{key}}}" for key in keys)))
    agent.start().chart(CHART)
    assert kiln.requests[0].body.decode() == SECRET + '| one |5432|{"a":[1,true]}'
    assert {(r.method, r.headers["X-Vault-Namespace"]) for r in vault.requests} == {("GET", "team")}
    agent.write("token", "second")
    assert agent.config(JOB, "restart").code == 200
    assert vault.requests[-1].headers["X-Vault-Token"] == "second"


def test_file_stores_are_gathered_from_all_roots_without_a_request(agent, kiln, vault):
    agent.write("go.d/ss/vault.conf", {"jobs": [store(vault, name="both"), store(vault, name="stock")]}, stock=True)
    entries = [store(vault, name="both"), store(vault, name="a b"), store(vault, name="bad", mode="guess")]
    file = agent.write("go.d/ss/mine.yml", {"jobs": [entry | {"kind": "vault"} for entry in entries]})
    agent.write("go.d/ss/broken.conf", "jobs: [\n")
    agent.jobs("prometheus", plain(kiln))
    agent.start().chart(PLAIN)
    found = {id.removeprefix(KIND): (o.status, o.source_type) for id, o in agent.objects.items() if KIND + ":" in id}
    assert found == {":both": ("running", "user"), ":stock": ("running", "stock"), ":bad": ("failed", "user")}
    both = agent.objects[id := KIND + ":both"]
    assert (both.path, both.source) == ("/collectors/go.d/SecretStores", f"file={file}")
    assert set(both.commands) == {"schema", "get", "update", "test", "userconfig"} and not vault.requests
    assert (agent.config(id, "remove").code, agent.config(id, "update", store(vault, "second")).code) == (405, 200)
    agent.wait(lambda: "remove" in agent.objects[id].commands, "the store to be adopted")


@pytest.mark.departs("D18")
def test_a_store_file_may_be_a_link_and_is_watched(agent, kiln, vault):
    file = agent.write("go.d/ss/vault.conf", {"jobs": [store(vault, name="eu.prod")]})
    file.symlink_to(file.rename(agent.root / "real"))
    agent.jobs("prometheus", job(kiln, REFERENCE))
    sends(agent.start(), kiln, SECRET, timeout=8)
    vault.data["kv/data/db"] = {"pass": "next"}
    agent.write("go.d/ss/vault.conf", {"jobs": [store(vault, "second", name="eu.prod")]})
    sends(agent, kiln, "next")


@pytest.mark.parametrize(
    ("kind", "option", "invalid"),
    [
        ("vault", "addr", {"mode": "token", "mode_token": {"token": "t"}}),
        ("aws-sm", "auth_mode", {"auth_mode": "env"}),
        ("azure-kv", "mode", {"mode": "service_principal", "mode_service_principal": {"tenant_id": "t"}}),
        ("gcp-sm", "mode", {"mode": "service_account_file"}),
    ],
)
def test_each_kind_has_a_form_and_refuses_incomplete_options(agent, kind, option, invalid):
    agent.modules("prometheus")
    assert option in agent.start().config(id := f"secretstore:{kind}", "schema").json()["jsonSchema"]["properties"]
    assert (agent.objects[id].type, set(agent.objects[id].commands)) == ("template", {"add", "schema", "userconfig"})
    assert agent.config(id, "add one", invalid).code == 400
    agent.becomes(f"{id}:one", "failed")


def test_a_store_command_that_cannot_work_changes_nothing(managed, vault):
    valid = store(vault)
    unknown = [(KIND + ":absent", command) for command in ("schema", "get", "test", "remove")]
    unknown += [(KIND + ":absent", "update", valid), ("secretstore:safe", "add one", valid)]
    bad = [(KIND, "add a=b", valid), (KIND, "add b", "{not json"), (KIND, "test b", valid), (KIND, "userconfig b")]
    bad += [(STORE, "update", store(vault, timeout=-1)), (STORE, "update", store(vault, REFERENCE))]
    assert [managed.config(*asked).code for asked in unknown + bad] == [404] * 6 + [400] * 6
    assert managed.chart(CHART).times_obsoleted == 0
    assert {id: o.status for id, o in managed.objects.items() if KIND + ":" in id} == {STORE: "running"}
    assert managed.config(STORE, "get").json().items() >= (valid | {"timeout": 3}).items()


def test_userconfig_renders_a_store_as_yaml(managed, vault):
    result = managed.config(KIND, "userconfig one", store(vault))
    assert (result.code, result.content_type) == (200, "application/yaml")
    assert managed.config(KIND, "add copy", result.body).code == 200
    assert managed.config(KIND + ":copy", "get").json() == managed.config(STORE, "get").json()


def test_a_store_is_tested_live_and_left_as_it_is(managed, vault):
    away = store(vault, addr=f"https://127.0.0.1:{vault.port}", timeout=1)
    trials = [None, store(vault, "second"), store(vault, "narrow"), store(vault, "wrong"), away, store(vault, "")]
    results = [managed.config(STORE, "test", options) for options in trials]
    assert [result.code for result in results] == [202, 202, 200, 422, 422, 400]
    assert "prometheus:east" in results[1].body and not leaks(managed)
    assert managed.chart(CHART).times_obsoleted == 0


def test_changing_a_store_restarts_only_the_running_jobs_that_use_it(managed, kiln, vault):
    other, connection = managed.chart(PLAIN), kiln.seen("/plain")[-1].client_port
    assert managed.config(STORE, "update", store(vault)).code == 200
    assert managed.chart(CHART).times_obsoleted == 0
    vault.data["kv/data/db"] = {"pass": "next"}
    assert managed.config(STORE, "update", store(vault, "second")).code == 200
    sends(managed, kiln, "next")
    assert managed.config(JOB, "disable").code == 200
    lookups = len(vault.requests)
    assert managed.config(STORE, "update", store(vault)).code == 200
    managed.chart(PLAIN, samples=2)
    assert (managed.status(JOB), len(vault.requests)) == ("disabled", lookups)
    assert (kiln.seen("/plain")[-1].client_port, other.times_obsoleted) == (connection, 0)


def test_a_store_change_stands_even_if_a_job_fails_on_it(managed, vault):
    result = managed.config(STORE, "update", store(vault, "wrong"))
    assert result.code == 200 and "prometheus:east" in result.body
    managed.becomes(JOB, "failed")
    assert managed.config(STORE, "get").json()["mode_token"] == {"token": "wrong"}


def test_a_store_can_be_removed_only_when_no_job_names_it(managed):
    steps = [(STORE, "remove"), (JOB, "disable"), (STORE, "remove"), (JOB, "remove"), (STORE, "remove")]
    assert [managed.config(*step).code for step in steps] == [409, 200, 409, 200, 200]
    managed.becomes(STORE, "absent")


@pytest.mark.departs("D12", always=False)
def test_a_saved_store_and_its_job_come_back_after_a_restart(managed):
    managed.stop()
    managed.start().chart(CHART, timeout=8)
    assert managed.objects[STORE].source_type == "dyncfg"


@pytest.mark.departs("D23")
@pytest.mark.parametrize("value", ["next", SECRET], ids=["changed", "unchanged"])
def test_a_rejected_secret_is_read_again_and_only_a_change_restarts_the_job(managed, kiln, vault, value):
    vault.data["kv/data/db"], lookups = {"pass": value}, len(vault.requests)
    kiln.routes["/"] = lambda request: BODY if request.headers["X-Key"] == "next" else Reply(status=401)
    managed.wait(lambda: len(vault.requests) > lookups, "a new lookup", timeout=10)
    managed.chart(PLAIN, samples=2)
    kiln.routes["/"] = BODY
    sends(managed, kiln, value)
    assert managed.chart(CHART).times_obsoleted <= (value != SECRET)
