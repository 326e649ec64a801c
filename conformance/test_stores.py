"""Every store and login mode, from the login to the secret's arrival at a target. See README.md for the servers."""

import base64
import json
import re
import threading
import time
from urllib.parse import quote

import pytest
from stores import aws, azure, gcp, kubernetes
from stores.vault import ROLE_ID, running
from targets import Reply

BODY = "# TYPE kiln_heat_celsius gauge\nkiln_heat_celsius 912.25\n"
JOB = "collector:prometheus:east"
CHART = "prometheus_east.kiln_heat_celsius"
VAULT = "secretstore:vault:main"
# In base64 it has both of the characters that differ between the two alphabets.
SECRET = "Zq-plum-Xv~~~???"
NEXT = "Hb-quince-Wr"
MANY = 24
# Fetches at once: at first and while a store is throttled, and at most.
FEWEST_IN_FLIGHT, MOST_IN_FLIGHT = 8, 32


class Plant:
    """The plugin with one store, `main`, and jobs that send what they read from it to a target."""

    def __init__(self, agent, kiln):
        self.agent, self.kiln = agent, kiln
        # The whole PATH, so that no real `az` can be found.
        self.programs = agent.root / "programs"
        self.programs.mkdir()
        self.credentials = [SECRET, NEXT]

    def start(self, server, options, *keys, env=None, **more):
        """Starts a job for each key. The first is `east`."""
        self.server = server
        self.names = ["east", *(f"j{n}" for n in range(1, len(keys)))]
        self.agent.write(f"go.d/ss/{server.kind}.conf", {"jobs": [{"name": "main", "timeout": 10} | options]})
        self.agent.jobs("prometheus", *(self.job(name, key) | more for name, key in zip(self.names, keys)))
        self.agent.start("-d", env={"PATH": str(self.programs)} | (env or {}))
        return self

    def job(self, name, key):
        sends = {"method": "POST", "body": f"${{store:{self.server.kind}:main:{key}}}"}
        return {"name": name, "url": self.kiln.url(f"/?{name}"), "timeout": 10, "autodetection_retry": 0} | sends

    def file(self, name, credential):
        self.credentials.append(credential)
        return str(self.agent.write(name, credential + "\n"))

    def sent(self):
        """What each job sent last."""
        return {request.path.removeprefix("/?"): request.body.decode() for request in list(self.kiln.requests)}

    def arrives(self, *values):
        """Each job runs and sends its value, and none has failed on the way."""
        expected = dict(zip(self.names, values or [SECRET] * len(self.names), strict=True))

        def is_settled():
            states = {self.agent.status(f"collector:prometheus:{name}") for name in self.names}
            return "failed" in states or (states == {"running"} and self.sent() == expected)

        self.agent.wait(is_settled, "the secret", timeout=30)
        assert self.sent() == expected and not self.failures(), self.agent.log[-3000:]
        self.agent.chart(CHART)
        assert self.shown() == []

    def fails(self, cause):
        """The job fails without a request to its target. The log names the reference's store, and the cause."""
        self.agent.becomes(JOB, "failed")
        wanted = rf"\b{self.server.kind}:main\b.*\b({cause})\b"
        self.agent.wait(lambda: any(re.search(wanted, text) for text in self.said()), f"the log to say {cause}")
        assert self.agent.config(JOB, "restart").code >= 400
        assert not self.kiln.requests and self.shown() == []

    def looks_again(self):
        assert (result := self.agent.config(JOB, "restart")).code == 200, result.body

    def said(self):
        """The messages that `east` has logged."""
        return re.findall(r'^(?=.*\bjob=east\b).*\bmsg="((?:\\.|[^"\\])*)"', self.agent.log, re.M)

    def failures(self):
        return [line for line in self.agent.lines if line.startswith("CONFIG") and "failed" in line]

    def shown(self):
        """The lines of the log and of stdout that hold a credential."""
        forms = {form for text in self.credentials + self.server.credentials for form in (text, quote(text, safe=""))}
        return [line for line in self.agent.log.splitlines() + self.agent.lines if any(f in line for f in forms)]


@pytest.fixture
def only_gleaner(request):
    if request.config.getoption("--reference"):
        pytest.xfail("D27: go.d is not started, since it would ignore the endpoints")


@pytest.fixture
def plant(agent, serve):
    return Plant(agent, serve({"/": BODY}))


# Vault


@pytest.fixture
def vault(tmp_path):
    with running(tmp_path / "vault") as server:
        server.audit()
        yield server


@pytest.fixture
def cluster(serve):
    return kubernetes.Kubernetes(serve())


def login(vault, mode, **options):
    return {"addr": vault.url, "mode": mode, f"mode_{mode}": options}


def by_token(vault, token=None):
    return login(vault, "token", token=token or vault.token())


def by_approle(vault, **role):
    vault.approle(**role)
    return login(vault, "approle", role_id=ROLE_ID, secret_id=vault.secret_id())


def by_kubernetes(plant, vault, cluster, jwt, **mount):
    role = vault.kubernetes(cluster.url, kubernetes.NAMESPACE, kubernetes.ACCOUNT, **mount)
    return login(vault, "kubernetes", role=role, token_file=plant.file("jwt", jwt), **mount)


def holding(plant, vault, option, credential):
    """The options of the mode that takes a credential in this option."""
    plant.credentials.append(credential)
    if option == "token":
        return by_token(vault, credential)
    if option == "token_file":
        return login(vault, "token_file", path=plant.file("token", credential))
    value = plant.file("secret_id", credential) if option == "secret_id_file" else credential
    return login(vault, "approle", role_id=ROLE_ID, **{option: value})


def issue(vault, option, **options):
    if option.startswith("token"):
        return vault.token(**options)
    vault.approle()
    return vault.secret_id(**options)


APPROLE = [pytest.param(option, marks=pytest.mark.departs("logins")) for option in ("secret_id", "secret_id_file")]


@pytest.mark.parametrize("option", ["token", "token_file", *APPROLE])
def test_vault_gives_a_secret_for_a_token_or_a_secret_id(plant, vault, option):
    plant.start(vault, holding(plant, vault, option, issue(vault, option)), vault.put("db", SECRET)).arrives()
    assert len(vault.logins()) == option.startswith("secret_id")


@pytest.mark.departs("D22")
@pytest.mark.parametrize("option", ["token", "token_file", "secret_id", "secret_id_file"])
@pytest.mark.parametrize("flaw", ["wrong", "expired"])
def test_vault_refuses_a_bad_token_or_secret_id(plant, vault, option, flaw):
    credential = issue(vault, option, ttl="1s")
    if flaw == "expired":
        is_good = vault.is_alive if option.startswith("token") else vault.is_usable
        plant.agent.wait(lambda: not is_good(credential), "the credential to expire")
    else:
        credential = credential[:-12] + "0" * 12
    plant.start(vault, holding(plant, vault, option, credential), vault.put("db", SECRET))
    plant.fails("403" if option.startswith("token") else "400")
    assert not vault.logins()


@pytest.mark.departs("logins")
def test_vault_approle_may_be_mounted_elsewhere_and_need_no_secret_id(plant, vault):
    vault.approle("teams/kiln", bind_secret_id=False, token_bound_cidrs=["127.0.0.1/32"])
    plant.start(vault, login(vault, "approle", role_id=ROLE_ID, mount="teams/kiln"), vault.put("db", SECRET)).arrives()


@pytest.mark.departs("logins")
@pytest.mark.parametrize("mount", [{}, {"mount": "clusters/north"}], ids=["default", "elsewhere"])
def test_vault_gives_a_secret_for_a_kubernetes_account(plant, vault, cluster, mount):
    options = by_kubernetes(plant, vault, cluster, kubernetes.account_token(), **mount)
    plant.start(vault, options, vault.put("db", SECRET)).arrives()
    assert cluster.verdicts == ["accepted"]


@pytest.mark.departs("logins")
@pytest.mark.parametrize(
    ("flaw", "verdict"),
    [({"signer": "stranger"}, "wrong signature"), ({"seconds": -5}, "expired")],
    ids=["wrong", "expired"],
)
def test_vault_refuses_a_bad_kubernetes_token_until_the_file_is_replaced(plant, vault, cluster, flaw, verdict):
    options = by_kubernetes(plant, vault, cluster, kubernetes.account_token(**flaw))
    plant.start(vault, options, vault.put("db", SECRET)).fails("403")
    assert set(cluster.verdicts) == {verdict}
    plant.file("jwt", kubernetes.account_token())
    plant.looks_again()
    assert plant.sent() == {"east": SECRET}


def test_vault_is_read_in_both_kv_versions(plant, vault):
    # In version 1 these two are fields like any other.
    vault.write("old/db", **{"pass": SECRET, "port": 5432, "data": {"pass": "inner"}, "metadata": {"version": 1}})
    vault.put("db", "superseded")
    keys = vault.put("db", NEXT), vault.put("région/a b", "far"), "old/db#pass", "old/db#port", "old/db#data"
    plant.start(vault, by_token(vault), *keys).arrives(NEXT, "far", SECRET, "5432", '{"pass":"inner"}')


def test_a_vault_path_may_be_written_with_escapes(plant, vault):
    plant.start(vault, by_token(vault), quote(vault.put("région/a b", SECRET), safe="/#")).arrives()


@pytest.mark.departs("D22")
@pytest.mark.parametrize("action", ["delete", "destroy"])
def test_a_deleted_vault_version_fails_the_job(plant, vault, action):
    vault.put("db", NEXT)
    key = vault.put("db", SECRET)
    vault.write(f"secret/{action}/db", versions=[2])
    plant.start(vault, by_token(vault), key).fails("404|deleted|destroyed")


@pytest.mark.departs("D22")
def test_a_vault_token_without_the_policy_fails_the_job(plant, vault):
    plant.start(vault, by_token(vault, vault.token(policies=["default"])), vault.put("db", SECRET)).fails("403")


def test_a_vault_token_is_tested_live(plant, vault):
    plant.start(vault, by_token(vault), vault.put("db", SECRET)).arrives()
    revoked = vault.token()
    vault.write("auth/token/revoke", token=revoked)
    # The narrow one can read secrets, and cannot look itself up.
    tokens = {"valid": vault.token(), "narrow": vault.token(no_default_policy=True), "revoked": revoked, "invalid": "x"}
    codes = {name: plant.agent.config(VAULT, "test", by_token(vault, token)).code for name, token in tokens.items()}
    assert codes == {"valid": 202, "narrow": 200, "revoked": 422, "invalid": 422} and plant.shown() == []


@pytest.mark.departs("logins")
def test_a_vault_login_is_tested_live(plant, vault, cluster):
    plant.start(vault, by_token(vault), vault.put("db", SECRET)).arrives()
    approle, pod = by_approle(vault), by_kubernetes(plant, vault, cluster, kubernetes.account_token())
    wrong = login(vault, "approle", **approle["mode_approle"] | {"secret_id": NEXT})
    assert [plant.agent.config(VAULT, "test", options).code for options in (approle, pod, wrong)] == [202, 202, 422]
    assert len(vault.logins()) == len(vault.answers("auth/token/lookup-self")) == 2
    plant.file("jwt", kubernetes.account_token(signer="stranger"))
    assert plant.agent.config(VAULT, "test", pod).code == 422 and plant.shown() == []


@pytest.mark.departs("logins")
def test_a_vault_login_is_renewed_before_it_expires_even_when_idle(plant, vault):
    plant.start(vault, by_approle(vault, token_ttl="4s"), vault.put("db", SECRET)).arrives()
    (token,), reads = vault.logins(), len(vault.answers("secret/"))
    time.sleep(5)
    assert vault.is_alive(token) and len(vault.answers("secret/")) == reads
    assert 1 <= len(vault.answers("auth/token/renew-self")) <= 8
    vault.put("db", NEXT)
    plant.looks_again()
    plant.arrives(NEXT)
    assert vault.logins() == [token]


@pytest.mark.departs("logins")
@pytest.mark.parametrize("end", ["max-ttl", "not-renewable", "revoked", "used-up"])
def test_a_vault_login_that_has_ended_is_made_again(plant, vault, end):
    role = {
        "max-ttl": {"token_ttl": "2s", "token_max_ttl": "3s"},
        "not-renewable": {"token_ttl": "3s", "token_type": "batch"},
        "revoked": {},
        "used-up": {"token_num_uses": 1},
    }[end]
    plant.start(vault, by_approle(vault, **role), vault.put("db", SECRET)).arrives()
    first = vault.logins()[0]
    if end == "revoked":
        vault.write("auth/token/revoke", token=first)
    plant.agent.wait(lambda: not vault.is_alive(first), "the token to end")
    vault.put("db", NEXT)
    plant.looks_again()
    plant.arrives(NEXT)
    assert len(vault.logins()) == 2


@pytest.mark.departs("D23")
def test_a_secret_rotated_in_vault_heals_the_running_job(plant, vault):
    plant.start(vault, by_token(vault), vault.put("db", SECRET)).arrives()
    vault.put("db", NEXT)
    plant.kiln.routes["/"] = lambda request: BODY if request.body.decode() == NEXT else Reply(status=401)
    plant.arrives(NEXT)


@pytest.mark.departs("sharing")
def test_jobs_that_share_a_reference_share_the_login_and_the_read(plant, vault):
    plant.start(vault, by_approle(vault), *[vault.put("db", SECRET)] * MANY).arrives()
    # A read is shared for 5 s, which a start on a busy machine may outlast.
    assert len(vault.logins()) == 1 and len(vault.answers("secret/")) <= 2


@pytest.mark.departs("D23")
def test_jobs_that_share_a_rotated_secret_heal_with_few_reads(plant, vault):
    plant.start(vault, by_token(vault), *[vault.put("db", SECRET)] * MANY).arrives()
    vault.put("db", NEXT)
    reads = len(vault.answers("secret/"))
    plant.kiln.routes["/"] = lambda request: BODY if request.body.decode() == NEXT else Reply(status=401)
    plant.arrives(*[NEXT] * MANY)
    assert len(vault.answers("secret/")) - reads <= 4


@pytest.mark.departs("sharing")
def test_jobs_wait_out_a_vault_rate_limit(plant, vault):
    keys = [vault.put(f"db{n}", SECRET) for n in range(MANY)]
    vault.write("sys/quotas/config", enable_rate_limit_audit_logging=True, enable_rate_limit_response_headers=True)
    vault.write("sys/quotas/rate-limit/reads", path="secret/", rate=MANY // 2, interval="2s")
    plant.start(vault, by_token(vault), *keys).arrives()
    assert 1 <= vault.turned_away() <= 2 * FEWEST_IN_FLIGHT


# AWS Secrets Manager


@pytest.fixture(scope="session")
def moto(tmp_path_factory):
    with aws.moto(tmp_path_factory.mktemp("moto") / "home") as program:
        yield program.port


@pytest.fixture
def amazon(only_gleaner, serve, moto):
    return aws.Aws(serve(), moto)


AWS_IDENTITIES = {"env": "user", "env-session": "user", "ecs": "task", "imds": "instance"}


def start_aws(plant, amazon, way, *keys):
    """Every source of credentials is at hand, so that the mode alone chooses."""
    env = amazon.key("user", is_temporary=way != "env") | {"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": aws.ECS_PATH}
    return plant.start(amazon, amazon.options(way.partition("-")[0]), *keys, env=env)


@pytest.mark.parametrize("way", AWS_IDENTITIES)
def test_aws_gives_a_secret_for_a_signed_request(plant, amazon, way):
    start_aws(plant, amazon, way, amazon.put("prod/db", SECRET)).arrives()
    assert [amazon.signer(request).identity for request in amazon.served] == [AWS_IDENTITIES[way]]
    assert plant.agent.config("secretstore:aws-sm:main", "test").code == 202
    assert len(amazon.server.seen("/")) == 1


@pytest.mark.parametrize("way", AWS_IDENTITIES)
def test_aws_refuses_a_wrong_key(plant, amazon, way):
    amazon.issues_wrong = True
    start_aws(plant, amazon, way, amazon.put("db", SECRET)).fails("InvalidSignatureException|signature")
    assert amazon.refused and not amazon.served


@pytest.mark.parametrize("way", ["env-session", "ecs", "imds"])
def test_aws_refuses_expired_credentials(plant, amazon, way):
    amazon.issues_expired = True
    start_aws(plant, amazon, way, amazon.put("db", SECRET)).fails("ExpiredTokenException|expired")
    assert amazon.refused and not amazon.served


@pytest.mark.parametrize(("way", "path"), [("ecs", aws.ECS_PATH), ("imds", "/latest/api/token"), ("imds", aws.ROLES)])
def test_aws_without_a_role_fails_the_job_and_the_live_test(plant, amazon, way, path):
    del amazon.server.routes[path]
    start_aws(plant, amazon, way, amazon.put("db", SECRET)).fails("404")
    assert plant.agent.config("secretstore:aws-sm:main", "test").code == 422 and not amazon.server.seen("/")


def test_an_instance_role_may_have_any_name_that_aws_allows(plant, amazon):
    amazon.attach("netdata+read=all,eu.prod@corp_1")
    start_aws(plant, amazon, "imds", amazon.put("db", SECRET)).arrives()


def test_an_aws_secret_is_read_by_name_or_arn_and_whole_or_by_field(plant, amazon):
    whole = json.dumps({"pass": SECRET, "port": 5432, "hosts": ["é", "b"]})
    arn = amazon.manage("CreateSecret", Name="prod/db+1@eu", SecretString=whole)["ARN"]
    keys = "prod/db+1@eu", "prod/db+1@eu#pass", f"{arn}#port", f"{arn}#hosts"
    start_aws(plant, amazon, "env", *keys).arrives(whole, SECRET, "5432", '["é","b"]')


@pytest.mark.parametrize(
    ("secret", "key", "cause"),
    [
        ({"SecretBinary": base64.b64encode(SECRET.encode()).decode()}, "db", "binary"),
        ({"SecretString": json.dumps({"pass": SECRET})}, "db#word", "field|member"),
        ({"SecretString": SECRET}, "db#pass", "JSON"),
        ({"SecretString": SECRET}, "other", "ResourceNotFoundException|not exist|no such|not found"),
    ],
    ids=["binary", "no-field", "not-json", "absent"],
)
def test_an_aws_secret_that_cannot_be_used_fails_the_job(plant, amazon, secret, key, cause):
    amazon.manage("CreateSecret", Name="db", **secret)
    plant.credentials += secret.values()
    start_aws(plant, amazon, "env", key).fails(cause)


# Azure Key Vault


@pytest.fixture
def microsoft(only_gleaner, serve):
    return azure.Azure(serve())


AZURE_IDENTITIES = {
    "service_principal": azure.APPLICATION,
    "managed_identity": azure.MACHINE,
    "managed_identity-assigned": azure.ASSIGNED,
    "managed_identity-app-service": azure.APP_SERVICE,
    "managed_identity-app-service-assigned": azure.ASSIGNED,
    "default-environment": azure.APPLICATION,
    "default-workload": azure.WORKLOAD,
    "default-managed": azure.MACHINE,
    "default-app-service": azure.APP_SERVICE,
    "default-az": azure.PERSON,
}


def start_azure(plant, microsoft, way, *keys, wrong=None, jwt=None, **more):
    """Only this way's identity may read. The later links of the default chain work too, and must not be chosen."""
    microsoft.reader = AZURE_IDENTITIES[way]
    microsoft.install_az(plant.programs)
    options, env = microsoft.options(way.partition("-")[0]), {}
    secret = wrong or microsoft.client_secret
    if way == "service_principal":
        principal = {"tenant_id": azure.TENANT, "client_id": azure.APPLICATION, "client_secret": secret}
        options["mode_service_principal"] = principal
    if way.endswith("assigned"):
        options["mode_managed_identity"] = {"client_id": azure.ASSIGNED}
    if "app-service" in way:
        microsoft.managed.add(azure.APP_SERVICE)
        del microsoft.server.routes[azure.IMDS]
        header = wrong or microsoft.identity_header
        env |= {"IDENTITY_ENDPOINT": microsoft.url + azure.IDENTITY, "IDENTITY_HEADER": header}
    if way in ("default-environment", "default-workload"):
        file = plant.file("jwt", kubernetes.account_token(azure.EXCHANGE, **jwt or {}))
        env |= {"AZURE_TENANT_ID": azure.TENANT, "AZURE_CLIENT_ID": microsoft.reader}
        env |= {"AZURE_FEDERATED_TOKEN_FILE": file}
    if way == "default-environment":
        env["AZURE_CLIENT_SECRET"] = secret
    if way == "default-az":
        microsoft.managed.clear()
    return plant.start(microsoft, options | more, *keys, env=env)


@pytest.mark.parametrize("way", AZURE_IDENTITIES)
def test_azure_gives_a_secret_for_a_token(plant, microsoft, way):
    start_azure(plant, microsoft, way, microsoft.put("db", SECRET)).arrives()
    asked = len(microsoft.server.requests)
    assert plant.agent.config("secretstore:azure-kv:main", "test").code == 200
    plant.looks_again()
    assert microsoft.server.requests[asked:] == microsoft.served[1:] != [], "the token is kept"


@pytest.mark.parametrize("way", AZURE_IDENTITIES)
def test_azure_refuses_an_expired_token(plant, microsoft, way):
    microsoft.issues_expired = True
    start_azure(plant, microsoft, way, microsoft.put("db", SECRET)).fails("401")
    assert microsoft.refused and not microsoft.served


@pytest.mark.parametrize(
    ("way", "flaw"),
    [
        ("service_principal", {"wrong": NEXT}),
        ("managed_identity-app-service", {"wrong": NEXT}),
        ("default-environment", {"wrong": NEXT}),
        ("default-workload", {"jwt": {"signer": "stranger"}}),
        ("default-workload", {"jwt": {"seconds": -5}}),
    ],
    ids=["client-secret", "identity-header", "secret-in-environment", "wrong-jwt", "expired-jwt"],
)
def test_azure_refuses_a_bad_login_and_no_other_identity_stands_in(plant, microsoft, way, flaw):
    start_azure(plant, microsoft, way, microsoft.put("db", SECRET), **flaw).fails("401")
    assert not microsoft.refused and not microsoft.served


def test_azure_refuses_an_identity_that_the_machine_lacks(plant, microsoft):
    microsoft.managed.remove(azure.ASSIGNED)
    start_azure(plant, microsoft, "managed_identity-assigned", microsoft.put("db", SECRET)).fails("400")


def test_azure_refuses_an_identity_without_access(plant, microsoft):
    microsoft.reader = azure.ASSIGNED
    plant.start(microsoft, microsoft.options("managed_identity"), microsoft.put("db", SECRET)).fails("403")


def test_the_default_azure_chain_fails_the_job_when_no_link_works(plant, microsoft):
    microsoft.managed.clear()
    plant.start(microsoft, microsoft.options("default"), microsoft.put("db", SECRET)).fails("400|az")


def test_the_default_azure_chain_reaches_az_on_a_machine_whose_metadata_address_is_silent(plant, microsoft):
    microsoft.server.routes[azure.IMDS] = Reply(hang=True)
    start_azure(plant, microsoft, "default-az", microsoft.put("db", SECRET), timeout=3).arrives()


def test_an_empty_azure_secret_fails_the_job(plant, microsoft):
    start_azure(plant, microsoft, "managed_identity", microsoft.put("db", "")).fails("empty")


# GCP Secret Manager


@pytest.fixture
def google(only_gleaner, serve):
    return gcp.Gcp(serve())


GCP_IDENTITIES = {"metadata": gcp.INSTANCE, "service_account_file": gcp.ACCOUNT}


def start_gcp(plant, google, mode, *keys, owner=gcp.ACCOUNT):
    google.reader, options = GCP_IDENTITIES[mode], google.options(mode)
    if mode == "service_account_file":
        options[f"mode_{mode}"] = {"path": str(plant.agent.write("key.json", google.key_file(owner)))}
    return plant.start(google, options, *keys)


@pytest.mark.parametrize("mode", GCP_IDENTITIES)
def test_gcp_gives_a_secret_for_a_token(plant, google, mode):
    start_gcp(plant, google, mode, google.put("db", SECRET)).arrives()
    assert plant.agent.config("secretstore:gcp-sm:main", "test").code == 200
    assert len(google.server.requests) == 2 and google.verdicts == ["accepted"] * (mode != "metadata")


@pytest.mark.parametrize("mode", GCP_IDENTITIES)
def test_gcp_refuses_an_expired_token(plant, google, mode):
    google.issues_expired = True
    start_gcp(plant, google, mode, google.put("db", SECRET)).fails("401")
    assert google.refused and not google.served


def test_gcp_refuses_a_wrong_key_until_the_file_is_replaced(plant, google):
    start_gcp(plant, google, "service_account_file", google.put("db", SECRET), owner="stranger").fails("400")
    assert set(google.verdicts) == {"wrong signature"}
    plant.agent.write("key.json", google.key_file())
    plant.looks_again()
    assert plant.sent() == {"east": SECRET}


def test_gcp_refuses_an_account_without_access(plant, google):
    google.reader = gcp.ACCOUNT
    plant.start(google, google.options("metadata"), google.put("db", SECRET)).fails("403")


def test_a_gcp_secret_is_read_by_version(plant, google):
    key = google.put("db", SECRET, " é\n", NEXT)
    keys = key, f"{key}/latest", f"{key}/1", f"{key}/2"
    start_gcp(plant, google, "metadata", *keys).arrives(NEXT, NEXT, SECRET, " é\n")


@pytest.mark.parametrize(("version", "cause"), [("latest", "400|disabled"), ("3", "404")], ids=["disabled", "absent"])
def test_a_gcp_version_that_cannot_be_read_fails_the_job(plant, google, version, cause):
    start_gcp(plant, google, "metadata", f"{google.put('db', SECRET, None)}/{version}").fails(cause)


# All three clouds

STARTERS = {"amazon": start_aws, "microsoft": start_azure, "google": start_gcp}
LOGINS = [("amazon", "ecs"), ("amazon", "imds"), ("google", "metadata"), ("google", "service_account_file")]
LOGINS += [("microsoft", way) for way in ("service_principal", "managed_identity", "managed_identity-app-service")]
ONE_LOGIN_EACH = [("amazon", "imds"), ("microsoft", "service_principal"), ("google", "metadata")]


@pytest.fixture
def cloud(request, provider):
    return request.getfixturevalue(provider)


@pytest.mark.parametrize(("provider", "way"), LOGINS)
def test_a_cloud_login_is_not_used_past_its_expiry(plant, cloud, provider, way):
    cloud.lifetime = 3
    STARTERS[provider](plant, cloud, way, cloud.put("db", SECRET)).arrives()
    first = list(cloud.grants.values())
    plant.agent.wait(lambda: all(grant.has_expired for grant in first), "the login to expire")
    cloud.lifetime = 3599
    plant.looks_again()
    assert len(cloud.served) == 2 and not cloud.refused


@pytest.mark.parametrize(("provider", "way"), ONE_LOGIN_EACH)
def test_a_cloud_login_that_was_revoked_is_made_again(plant, cloud, provider, way):
    STARTERS[provider](plant, cloud, way, cloud.put("db", SECRET)).arrives()
    for grant in cloud.grants.values():
        grant.expires = 0
    plant.looks_again()
    assert len(cloud.served) == 2


@pytest.mark.parametrize(
    ("provider", "way", "pauses"), [(*login, pauses) for login, pauses in zip(ONE_LOGIN_EACH, ([1, 2], [2, 2], [1, 2]))]
)
def test_a_throttled_lookup_waits_as_told_or_else_twice_as_long_each_time(plant, cloud, provider, way, pauses):
    """Of these mocks only Azure's sends Retry-After."""
    cloud.is_throttling = lambda: len(cloud.throttled) < len(pauses)
    STARTERS[provider](plant, cloud, way, cloud.put("db", SECRET)).arrives()
    times = [request.at for request in cloud.throttled + cloud.served]
    assert all(later - at >= pause for at, later, pause in zip(times[:-1], times[1:], pauses, strict=True)), times


@pytest.mark.parametrize(("provider", "way"), ONE_LOGIN_EACH)
def test_many_jobs_wait_out_throttling_without_a_stampede(plant, cloud, provider, way):
    cloud.is_throttling = lambda: not cloud.throttled or time.monotonic() < cloud.throttled[0].at + 2.5
    STARTERS[provider](plant, cloud, way, *(cloud.put(f"db{n}", SECRET) for n in range(MANY))).arrives()
    # Those 2.5 s have room for the first try and for one more.
    assert len(cloud.throttled) <= 2 * FEWEST_IN_FLIGHT and len(cloud.served) == MANY


def test_a_slow_store_gets_several_fetches_at_once_and_more_as_they_succeed(plant, google):
    lock, inside, counts = threading.Lock(), set(), []

    def dawdle():
        with lock:
            inside.add(threading.get_ident())
            counts.append(len(inside))
        time.sleep(0.5)
        with lock:
            inside.remove(threading.get_ident())
        return False

    google.is_throttling = dawdle
    start_gcp(plant, google, "metadata", *(google.put(f"db{n}", SECRET) for n in range(4 * MANY))).arrives()
    assert counts[FEWEST_IN_FLIGHT] <= FEWEST_IN_FLIGHT < max(counts) <= MOST_IN_FLIGHT
