"""The k8s discoverer, sharding and the manifests in deploy/kubernetes, against a real API server."""

import base64
import re
import shutil
import time
import zlib
from configparser import ConfigParser
from pathlib import Path

import pytest
from agent import Agent
from cluster import RBAC, Front, Namespace, running, until
from netdata import fetch
from targets import Reply, free_port
from test_discovery import BODY, JOBS, Site, heat, rule

# With `--dist=loadgroup`, one worker runs them all, on one server.
pytestmark = pytest.mark.xdist_group("kubernetes")

MANIFESTS = Path(__file__).resolve().parent.parent / "deploy/kubernetes"
EDGE = "sd:k8s:edge"
# Outlasts the pauses of a pipeline that has been failing while a server started on a busy machine.
RECOVERY = 75


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def api(cluster):
    with cluster.serving() as api:
        yield api


@pytest.fixture
def shop(api, request):
    """A namespace whose account may do nothing yet. Its name is the same in each run, and so are its pods' shards."""
    shop = Namespace.new(api, f"shop-{zlib.crc32(request.node.name.encode())}")
    yield shop
    shop.delete("pods")


@pytest.fixture
def site(agent, serve):
    return Site(agent, serve)


@pytest.fixture
def replica(plugin, tmp_path):
    """Makes further agents, which end with the test."""
    agents = []

    def make(name="go.d"):
        agents.append(Agent(plugin, tmp_path / f"replica-{len(agents)}", name))
        return agents[-1]

    yield make
    for agent in agents:
        agent.kill()
    assert not any(agent.violations for agent in agents)


@pytest.fixture
def may_watch_pods(request, shop):
    """go.d reports no pod until it has read every ConfigMap and Secret."""
    for resource in ("pods", "configmaps", "secrets") if request.config.getoption("--reference") else ("pods",):
        shop.grant(resource, "list", "watch")


def log_in(agent, shop, user=None, via=None):
    agent.write("../.kube/config", shop.api.cluster.kubeconfig((via or shop.api).port, user or {"token": shop.token()}))


def in_cluster(agent, shop, token, via=None):
    """Gives the agent a pod's credentials, and returns a pod's environment."""
    directory = agent.write("../account/token", token).parent
    shutil.copy(shop.api.cluster.ca, directory / "ca.crt")
    address = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str((via or shop.api).port)}
    return address | {"GLEANER_SERVICE_ACCOUNT_DIR": str(directory)}


def discover(site, shop, template=None, role="pod"):
    site.discover("k8s", [{"role": role, "namespaces": [shop.name]}], rule(template or site.job("{{ .Name }}")))


def names_grant(agent, verb, resource):
    return any(re.search(rf"\b{verb}\b", line) and resource in line for line in agent.log.splitlines())


def jobs(agent):
    return {id.removeprefix(JOBS) for id in list(agent.objects) if id.startswith(JOBS)}


# Targets


def test_jobs_follow_pods_that_come_change_and_go(agent, site, shop, may_watch_pods):
    for name in ("east", "west", "north"):
        shop.pod(name, labels={"glaze": "matt"})
    shop.pod("late", starts=False)
    log_in(agent, shop)
    discover(site, shop, site.job("{{ .Name }}", "{{ .Name }}-{{ .Labels.glaze }}-{{ .PodIP }}"))
    agent.start()
    site.settles_on("east", "west", "north")
    site.scrape("north-matt-127.0.0.1")

    shop.patch("pods/late", metadata={"labels": {"glaze": "salt"}})
    shop.start("late", "127.0.0.9")
    shop.patch("pods/north", metadata={"labels": {"glaze": "gloss"}})
    shop.patch("pods/east", metadata={"annotations": {"note": "unused"}})
    shop.delete("pods/west")
    site.scrape("late-salt-127.0.0.9")
    site.scrape("north-gloss-127.0.0.1")
    site.settles_on("east", "north", "late")
    assert not agent.charts(heat("west"))
    assert site.untouched("east")


def test_jobs_follow_services_that_come_change_and_go(agent, site, shop):
    def ports(*numbers):
        return {"ports": [{"name": f"p{number}", "port": number} for number in numbers]}

    shop.grant("services", "list", "watch")
    address = shop.create("services", "east", spec=ports(80))["spec"]["clusterIP"]
    shop.create("services", "west", spec=ports(80, 81))
    shop.create("services", "alias", spec=ports(80) | {"type": "ExternalName", "externalName": "kiln.invalid"})
    fields = {".Address": f"east.{shop.name}.svc:80", ".ClusterIP": address, ".Type": "ClusterIP", ".PortName": "p80"}
    log_in(agent, shop)
    discover(site, shop, site.reporter("{{ .Name }}_{{ .Port }}", fields), role="service")
    agent.start()
    site.settles_on("east_80", "west_80", "west_81")
    assert site.report("east_80", fields) == fields

    shop.create("services", "headless", spec=ports(80) | {"clusterIP": "None"})
    shop.patch("services/west", spec=ports(81, 82))
    shop.delete("services/east")
    site.settles_on("headless_80", "west_81", "west_82")
    assert site.untouched("west_81")


def pod_with_environment(shop):
    shop.create("configmaps", "settings", data={"MODE": "slow", "CONE": "6"})
    for name in ("keys", "unrelated"):
        shop.create("secrets", name, data={"WORD": base64.b64encode(b"clay").decode()})
    entries = [
        {"name": "MODE", "value": "fast"},
        {"name": "PASS", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "WORD"}}},
        {"name": "LOST", "valueFrom": {"secretKeyRef": {"name": "absent", "key": "WORD", "optional": True}}},
    ]
    shop.pod("east", {"envFrom": [{"prefix": "KILN_", "configMapRef": {"name": "settings"}}], "env": entries})


@pytest.mark.departs("access")
def test_env_comes_from_a_get_of_each_config_map_and_secret_that_a_pod_names(agent, site, api, shop):
    shop.grant("pods", "list", "watch")
    shop.grant("configmaps", "get")
    shop.grant("secrets", "get")
    pod_with_environment(shop)
    listing = "range $k, $v := .Env }}{{ $k }}={{ $v }};{{ end"
    log_in(agent, shop)
    discover(site, shop, site.reporter("east", [listing]))
    agent.start()
    assert site.report("east", [listing])[listing] == "KILN_CONE=6;KILN_MODE=slow;MODE=fast;PASS=clay;"
    asked = {request for request in api.asked_by(shop.user) if request[1] != "pods"}
    assert asked == {("get", "configmaps", "settings"), ("get", "secrets", "keys"), ("get", "secrets", "absent")}


@pytest.mark.departs("access")
def test_only_pods_are_read_when_no_rule_uses_env(agent, site, api, shop):
    shop.grant("pods", "list", "watch")
    pod_with_environment(shop)
    log_in(agent, shop)
    discover(site, shop)
    agent.start().chart(heat("east"), samples=2)
    assert {resource for _, resource, _ in api.asked_by(shop.user)} == {"pods"}


# Faults


def test_an_expired_watch_catches_up_with_what_it_missed(agent, site, serve, cluster, shop, may_watch_pods):
    for name in ("east", "west", "north"):
        shop.pod(name)
    discover(site, shop, site.job("{{ .Name }}", "{{ .Name }}-{{ .PodIP }}"))
    # A server's cache would remember what etcd has forgotten.
    with cluster.serving("--watch-cache=false") as uncached:
        front = Front(uncached, serve)
        log_in(agent, shop, via=front)
        agent.start()
        site.settles_on("east", "west", "north")
        with front.between_watches():
            shop.delete("pods/west")
            shop.pod("south")
            cluster.compact(shop.start("north", "127.0.0.9")["metadata"]["resourceVersion"])
            assert 410 not in front.errors
        site.settles_on("east", "north", "south")
        assert 410 in front.errors
        site.scrape("north-127.0.0.9")
        shop.delete("pods/south")
        site.settles_on("east", "north")
        assert site.untouched("east")
        assert not any(EDGE in line and "failed" in line for line in agent.lines), "an expiry is no failure"


@pytest.mark.departs("D26")
def test_jobs_keep_collecting_while_the_api_server_restarts(agent, site, api, shop, may_watch_pods):
    shop.pod("east")
    shop.pod("west")
    log_in(agent, shop)
    discover(site, shop)
    agent.start()
    site.settles_on("east", "west")
    api.kill()
    try:
        agent.becomes(EDGE, "failed")
        agent.chart(heat("west"), samples=2)
    finally:
        api.start()
    shop.delete("pods/west")
    shop.pod("north")
    agent.becomes(EDGE, "running", RECOVERY)
    site.settles_on("east", "north")
    assert site.untouched("east")


@pytest.mark.departs("access")
def test_a_rotated_token_is_taken_up(agent, site, serve, api, shop, may_watch_pods):
    shop.pod("east")
    shop.create("secrets", "anchor")
    old, new, front = shop.token(bound_to="anchor"), shop.token(), Front(api, serve)
    discover(site, shop)
    agent.start(env=in_cluster(agent, shop, old, via=front)).chart(heat("east"))
    assert {token for token, _ in front.answers} == {old}

    in_cluster(agent, shop, new, via=front)
    shop.delete("secrets/anchor")
    until(lambda: api.status(f"{shop.path}/pods", old) == 401, "the old token to be refused")
    with front.between_watches():
        shop.pod("west")
    site.settles_on("east", "west")
    assert front.answers[-1] == (new, 200)
    assert agent.status(EDGE) == "running" and site.untouched("east")
    assert old not in agent.log and new not in agent.log


@pytest.mark.departs("D26", "access")
def test_a_refused_token_fails_the_pipeline_until_its_file_is_replaced(agent, site, shop, may_watch_pods):
    shop.pod("east")
    good = shop.token()
    forged = f"{good.rpartition('.')[0]}.{'A' * 86}"
    discover(site, shop)
    agent.start(env=in_cluster(agent, shop, forged)).becomes(EDGE, "failed")
    in_cluster(agent, shop, good)
    agent.chart(heat("east"))
    agent.becomes(EDGE, "running")
    assert "401" in agent.log and good.split(".")[1] not in agent.log


@pytest.mark.departs("D26")
@pytest.mark.parametrize("resource", ["pods", "services"])
def test_a_missing_grant_is_named_and_heals_once_it_is_given(agent, site, shop, resource):
    shop.pod("east")
    shop.create("services", "east", spec={"ports": [{"port": 80}]})
    log_in(agent, shop)
    discover(site, shop, role=resource.removesuffix("s"))
    agent.start().becomes(EDGE, "failed")
    agent.wait(lambda: names_grant(agent, "(list|watch)", resource), "the log to name the grant")
    assert not site.jobs()
    shop.grant(resource, "list", "watch")
    agent.chart(heat("east"))
    agent.becomes(EDGE, "running")


@pytest.mark.departs("D26", "access")
def test_a_missing_grant_for_env_is_named_and_heals_once_it_is_given(agent, site, shop):
    shop.grant("pods", "list", "watch")
    shop.grant("configmaps", "get")
    pod_with_environment(shop)
    log_in(agent, shop)
    discover(site, shop, site.reporter("east", [".Env.PASS"]))
    agent.start().becomes(EDGE, "failed")
    agent.wait(lambda: names_grant(agent, "get", "secrets"), "the log to name the grant")
    shop.grant("secrets", "get")
    assert site.report("east", [".Env.PASS"]) == {".Env.PASS": "clay"}
    agent.becomes(EDGE, "running")


@pytest.mark.parametrize("form", ["files", "data"])
def test_a_kubeconfig_logs_in_with_a_client_certificate(agent, site, cluster, shop, form):
    shop.grant("services", "list", "watch", user="potter")
    shop.create("services", "east", spec={"ports": [{"port": 80}]})
    files = dict(zip(("client-certificate", "client-key"), cluster.certificate("potter")))
    forms = {
        "files": {key: str(file) for key, file in files.items()},
        "data": {f"{key}-data": base64.b64encode(file.read_bytes()).decode() for key, file in files.items()},
    }
    log_in(agent, shop, forms[form])
    discover(site, shop, role="service")
    agent.start().chart(heat("east"))


# Sharding


@pytest.mark.departs("sharding")
def test_replicas_collect_each_pod_once_and_one_more_takes_only_its_quarter(serve, replica, shop, may_watch_pods):
    pods = {f"web-{number}" for number in range(100)}
    for name in pods:
        shop.pod(name)
    server, agents = serve({"/metrics": BODY}), [replica() for _ in range(4)]

    def configure(index, replicas):
        """The files differ only in a header, by which the target knows who scrapes it."""
        job = f"name: {{{{ .Name }}}}\nurl: {server.url('/metrics')}?{{{{ .Name }}}}\nupdate_every: 1\n"
        pipeline = {
            "shard": {"replicas": replicas},
            "discoverer": {"k8s": [{"role": "pod", "namespaces": [shop.name]}]},
            "services": [rule(f"{job}headers: {{X-Replica: r{index}}}\n")],
        }
        agents[index].write("go.d/sd/edge.conf", pipeline)

    def start(index, replicas):
        agents[index].modules("prometheus")
        log_in(agents[index], shop)
        configure(index, replicas)
        agents[index].start(env={"HOSTNAME": f"gleaner-{index}"}).wait(lambda: jobs(agents[index]), "its share")

    def owners():
        """Waits for each pod to have one job, and sees that only its owner scrapes it, twice in a row."""
        agents[0].wait(lambda: sorted(job for it in agents for job in jobs(it)) == sorted(pods), "one job a pod")
        owner = {job: index for index, agent in enumerate(agents) for job in jobs(agent)}
        agents[0].wait(lambda: all(agents[owner[pod]].charts(heat(pod)) for pod in pods), "all charts")
        time.sleep(0.5)
        server.requests.clear()
        agents[0].wait(lambda: all(len(scrapers(pod)) >= 2 for pod in pods), "two rounds of scrapes")
        assert {pod: set(scrapers(pod)) for pod in pods} == {pod: {f"r{owner[pod]}"} for pod in pods}
        return owner

    def scrapers(pod):
        return [it.headers["X-Replica"] for it in list(server.requests) if it.path == f"/metrics?{pod}"]

    for index in range(3):
        start(index, 3)
    before = owners()
    assert all(20 <= len(jobs(agent)) <= 47 for agent in agents[:3])

    marks = [len(agent.lines) for agent in agents]
    start(3, 4)
    for index in range(3):
        configure(index, 4)
    after = owners()
    moved = {pod for pod in pods if after[pod] != before[pod]}
    assert moved == jobs(agents[3]) and 13 <= len(moved) <= 37
    for agent, mark in zip(agents[:3], marks):
        mentioned = set(re.findall(rf"^CONFIG \S*{JOBS}([\w-]+)", "".join(agent.lines[mark:]), re.M))
        assert mentioned <= moved
        assert not any(agent.charts(heat(pod))[heat(pod)].times_obsoleted for pod in jobs(agent))


# The manifests


class Deployment:
    """What a kubelet would make of the StatefulSet, as the server has stored it."""

    PIPELINE = "sd:k8s:pods"

    def __init__(self, api, replica):
        api.kubectl("apply", "--validate=strict", "--filename", MANIFESTS)
        self.spec = api.call("GET", "/apis/apps/v1/namespaces/gleaner/statefulsets/gleaner")["spec"]
        self.pod, self.replica = self.spec["template"]["spec"], replica
        self.home = Namespace(api, "gleaner", self.pod["serviceAccountName"])
        until(lambda: all(api.allows(self.home.user, verb, "pods") for verb in ("list", "watch")), "the grants")

    def files(self):
        """By their paths under /etc/netdata."""
        files, volumes = {}, {volume["name"]: volume["configMap"] for volume in self.pod["volumes"]}
        (container,) = self.pod["containers"]
        for mount in (mount for mount in container["volumeMounts"] if mount["name"] in volumes):
            volume, place = volumes[mount["name"]], Path(mount["mountPath"]).relative_to("/etc/netdata")
            data = self.home.api.call("GET", f"{self.home.path}/configmaps/{volume['name']}")["data"]
            held = {item["path"]: data[item["key"]] for item in volume["items"]} if "items" in volume else data
            files |= {place: held[mount["subPath"]]} if "subPath" in mount else {place / k: v for k, v in held.items()}
        return {str(path): text for path, text in files.items()}

    def start(self):
        agents = [self.replica("gleaner") for _ in range(self.spec["replicas"])]
        for index, agent in enumerate(agents):
            for path, text in self.files().items():
                agent.write(path, text)
            agent.start(env=in_cluster(agent, self.home, self.home.token()) | {"HOSTNAME": f"gleaner-{index}"})
        return agents


@pytest.fixture
def deployment(api, replica):
    return Deployment(api, replica)


def marked(**annotations):
    return {f"prometheus.io/{key}": str(value) for key, value in ({"scrape": "true"} | annotations).items()}


def declaring(*ports, protocol="TCP"):
    return {"ports": [{"containerPort": port, "protocol": protocol} for port in ports]}


@pytest.mark.departs("access", "sharding")
def test_the_manifests_collect_each_annotated_pod_once(serve, deployment, shop):
    one, two = (serve({"/metrics": BODY, "/stats": BODY, "/slow": Reply(status=503)}) for _ in range(2))
    shop.pod("declared", declaring(one.port, two.port), declaring(53, protocol="UDP"), annotations=marked())
    shop.pod(
        "chosen", declaring(two.port), {}, annotations=marked(port=one.port, path="/stats"), labels={"app": "kiln"}
    )
    shop.pod("slow", annotations=marked(port=one.port, path="/slow"))
    shop.pod("portless", annotations=marked())
    shop.pod("unmarked", declaring(one.port))
    shop.pod("unwilling", annotations=marked(scrape="false", port=one.port))
    shop.pod("misleading", annotations=marked(port=f"1@127.0.0.1:{two.port}"))
    shop.pod("ended", annotations=marked(port=one.port), starts=False)
    shop.start("ended", phase="Succeeded")
    targets = ("declared", one), ("declared", two), ("chosen", one), ("slow", one)
    _, _, chosen, slow = expected = [f"{shop.name}_{pod}_{server.port}" for pod, server in targets]

    agents = deployment.start()
    for agent in agents:
        agent.becomes(deployment.PIPELINE, "running")
    agents[0].wait(lambda: any(agent.status(JOBS + slow) == "failed" for agent in agents), "a failed first check")
    one.routes["/slow"] = BODY

    def charts(job):
        return [chart for agent in agents for chart in agent.charts(heat(job)).values() if chart.samples]

    agents[0].wait(lambda: all(map(charts, expected)), "a sample of each pod", timeout=30)
    assert sorted(job for agent in agents for job in jobs(agent)) == sorted(expected)
    (chart,) = charts(chosen)
    assert (chart.context, chart.last) == ("prometheus.kiln.kiln_heat_celsius", {"kiln_heat_celsius": 912.25})
    assert chart.labels.items() >= {"k8s_namespace": shop.name, "k8s_pod_name": "chosen"}.items()
    assert one.seen("/stats") and not two.seen("/stats")


@pytest.mark.departs("health")
def test_the_manifests_probe_what_the_plugin_serves(deployment, agent):
    (container,) = deployment.pod["containers"]
    (address,) = (it for it in container["env"] if it["name"] == "GLEANER_HEALTH_ADDRESS")
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    here = f"127.0.0.1:{free_port()}"
    agent.modules("prometheus")
    agent.start(env={address["name"]: here})
    for probe in (container[f"{kind}Probe"]["httpGet"] for kind in ("startup", "readiness", "liveness")):
        assert address["value"] == f"0.0.0.0:{ports[probe['port']]}"
        agent.wait(lambda path=probe["path"]: fetch(f"http://{here}{path}"), probe["path"])


def test_the_manifests_keep_the_dashboard_from_other_pods(deployment):
    settings = ConfigParser()
    settings.read_string(deployment.files()["netdata.conf"])
    assert settings["web"]["bind to"] == "localhost"


def test_the_manifests_turn_go_d_off(deployment, agent):
    agent.write("go.d.conf", deployment.files()["go.d.conf"])
    assert agent.start().exit_code() == 0 and "DISABLE\n" in agent.lines


@pytest.mark.departs("D26", "access")
@pytest.mark.parametrize("verb", ["list", "watch"])
def test_the_manifests_grant_no_verb_that_is_not_needed(deployment, api, verb):
    role = f"{RBAC}/clusterroles/gleaner-pods"
    (granted,) = api.call("GET", role)["rules"]
    assert granted == {"apiGroups": [""], "resources": ["pods"], "verbs": ["list", "watch"]}
    api.call("PATCH", role, {"rules": [granted | {"verbs": [it for it in granted["verbs"] if it != verb]}]})
    until(lambda: not api.allows(deployment.home.user, verb, "pods"), "the grant to go")
    agent, *_ = deployment.start()
    agent.becomes(deployment.PIPELINE, "failed")
    agent.wait(lambda: names_grant(agent, verb, "pods"), "the log to name the grant")


def test_the_manifests_give_no_secret_away_and_the_optional_grants_only_what_they_say(deployment, api, shop):
    pod_with_environment(shop)
    deployment.home.create("secrets", "keys")
    token, user = deployment.home.token(), deployment.home.user
    by_name = {f"{shop.path}/secrets/keys", f"{shop.path}/configmaps/settings"}
    never = {
        "/api/v1/secrets",
        "/api/v1/secrets?watch=1",
        f"{shop.path}/secrets",
        f"{deployment.home.path}/secrets/keys",
    }

    def readable():
        paths = {"/api/v1/pods", "/api/v1/services", *by_name, *never}
        statuses = {path: api.status(path, token) for path in paths}
        assert set(statuses.values()) == {200, 403}
        return {path for path in paths if statuses[path] == 200}

    assert readable() == {"/api/v1/pods"}
    api.kubectl("apply", "--validate=strict", "--namespace", shop.name, "--filename", MANIFESTS / "optional")
    until(lambda: api.allows(user, "watch", "services") and api.allows(user, "get", "secrets", shop.name), "the grants")
    assert readable() == {"/api/v1/pods", "/api/v1/services", *by_name}
