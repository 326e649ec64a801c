"""Pipeline files, priority, and targets that come and go.

`Site` is shared with the other test_discovery_*.py files.
"""

import json
import signal
import time

import pytest
from targets import Reply
from wire import split

BODY = "# TYPE kiln_heat_celsius gauge\nkiln_heat_celsius 912.25\n"
JOBS = "collector:prometheus:"
EDGE = "sd:http:edge"


def heat(job):
    return f"prometheus_{job}.kiln_heat_celsius"


def rule(template, match="true", id="prometheus"):
    return {"id": id, "match": "{{ " + match + " }}", "config_template": template}


class Site:
    """One server that lists `items` at /targets, and that every discovered job scrapes, whatever its target says."""

    def __init__(self, agent, serve):
        self.agent, self.items = agent, ["east"]
        self.server = serve({"/metrics": BODY, "/targets": lambda _: json.dumps(self.items)})
        agent.modules("prometheus")

    def url(self, tag):
        return self.server.url(f"/metrics?{tag}")

    def job(self, name="{{ .Item }}", tag=None):
        return f"name: {name}\nurl: {self.url(tag or name)}\nupdate_every: 1\n"

    def reporter(self, name, expressions):
        """A job that sends the value of each template expression to this server, where `report` finds it."""
        lines = (f'  X-Value-{i}: "({{{{ {expression} }}}})"\n' for i, expression in enumerate(expressions))
        return self.job(name) + "headers:\n" + "".join(lines)

    def report(self, name, expressions):
        headers = self.scrape(name).headers
        return {expression: headers[f"X-Value-{i}"][1:-1] for i, expression in enumerate(expressions)}

    def scrapes(self, tag):
        return [request for request in self.server.requests if request.path == f"/metrics?{tag}"]

    def scrape(self, tag):
        return self.agent.wait(lambda: self.scrapes(tag), f"a scrape of {tag}")[-1]

    def pipeline(self, *rules, **options):
        http = {"url": self.server.url("/targets"), "interval": "1s"} | options
        return {"discoverer": {"http": http}, "services": list(rules) or [rule(self.job())]}

    def file(self, content=None, name="edge", stock=False):
        return self.agent.write(f"go.d/sd/{name}.conf", self.pipeline() if content is None else content, stock=stock)

    def discover(self, type, options, *rules):
        return self.file({"discoverer": {type: options}, "services": rules})

    def jobs(self):
        return {id.removeprefix(JOBS) for id in list(self.agent.objects) if id.startswith(JOBS)}

    def settles_on(self, *names, timeout=15):
        """Waits for exactly these jobs, and sees that no other follows."""
        deadline = time.monotonic() + timeout
        while self.jobs() != set(names) and time.monotonic() < deadline:
            time.sleep(0.02)
        time.sleep(0.5)
        assert self.jobs() == set(names), f"the jobs are {sorted(self.jobs())}\n{self.agent.log[-1200:]}"

    def untouched(self, job):
        """The job is collecting, and was announced once and never stopped."""
        announced = sum(split(line)[:3] == ["CONFIG", f"go.d:{JOBS}{job}", "create"] for line in self.agent.lines)
        return announced == 1 and self.agent.chart(heat(job)).times_obsoleted == 0


@pytest.fixture
def site(agent, serve):
    return Site(agent, serve)


def pipelines(agent):
    return {id: found for id, found in list(agent.objects.items()) if id.startswith("sd:") and found.type == "job"}


# Files


def test_a_pipeline_file_turns_a_target_into_a_charted_job(agent, site):
    path = site.file(site.pipeline(url=site.server.url("/targets?token=private")))
    assert agent.start().chart(heat("east")).last == {"kiln_heat_celsius": 912.25}
    agent.becomes(JOBS + "east", "running")
    pipeline, job = agent.objects[EDGE], agent.objects[JOBS + "east"]
    assert (pipeline.status, pipeline.source_type, pipeline.source) == ("running", "user", str(path))
    assert (pipeline.type, pipeline.path) == ("job", "/collectors/go.d/ServiceDiscovery")
    assert set(pipeline.commands) == {"schema", "get", "enable", "disable", "update", "test", "userconfig"}
    assert job.source_type == "discovered"
    assert job.source.startswith(f"discoverer=http,url={site.server.url('/targets')},")
    assert job.source.endswith(f",file={path}")
    assert "private" not in job.source


def test_which_files_become_pipelines_and_under_what_name(agent, site):
    good = site.pipeline()
    site.file(good | {"disabled": True}, "a-disabled")
    site.file("services: [unclosed\n", "b-broken")
    site.file(good | {"discoverer": {"abacus": {}}}, "c-unknown-type")
    site.file(good | {"name": "a=b"}, "d-unsafe-name")
    site.file(good, "deeper/e-nested")
    agent.write("go.d/sd/f-other-ending.yaml", good)
    site.file(good | {"name": " eu.west/rack 4:b "}, "g-named")
    site.file(good, "h-plain")
    site.file(good, "i-stock", stock=True)
    agent.start().becomes("sd:http:i-stock", "running")
    agent.chart(heat("east"), samples=2)
    found = {id: pipeline.source_type for id, pipeline in pipelines(agent).items()}
    assert found == {"sd:http:eu.west_rack_4_b": "user", "sd:http:h-plain": "user", "sd:http:i-stock": "stock"}


def test_a_user_pipeline_hides_a_stock_one_by_file_name_or_by_pipeline_name(agent, site):
    def making(job, **keys):
        return site.pipeline(rule(site.job(job))) | keys

    site.file(making("hidden_by_stem", name="other"), "one", stock=True)
    site.file(making("first"), "one")
    site.file(making("hidden_by_empty"), "two", stock=True)
    site.file("", "two")
    site.file(making("hidden_by_name", name="three"), "a", stock=True)
    site.file(making("third", name="three"), "z")
    agent.start()
    site.settles_on("first", "third")
    found = {id: pipeline.source_type for id, pipeline in pipelines(agent).items()}
    assert found == {"sd:http:one": "user", "sd:http:three": "user"}


def test_a_legacy_file_is_converted_and_current_keys_win_over_legacy_ones(agent, site):
    source = site.pipeline()["discoverer"]["http"]
    classes = [
        {"tags": "prometheus", "expr": '{{ eq .Item "east" }}'},
        {"tags": "-unknown prometheus", "expr": '{{ eq .Item "west" }}'},
        {"tags": "no_template", "expr": "{{ true }}"},
    ]
    template = "module: prometheus\n" + site.job()
    legacy = {
        "discover": [{"discoverer": "http", "http": source}],
        "classify": [{"name": "kinds", "selector": "unknown", "tags": "app", "match": classes}],
        "compose": [{"selector": "app", "config": [{"selector": " prometheus ", "template": template}]}],
    }
    site.items, site.server.routes["/current"] = ["east", "west", "north"], '["east"]'
    site.file(legacy)
    site.file(legacy | site.pipeline(rule(site.job("{{ .Item }}_2")), url=site.server.url("/current")), "mixed")
    agent.start()
    site.settles_on("east", "west", "east_2")
    shown = agent.config(EDGE, "get").json()
    assert set(shown) == {"name", "discoverer", "services"}
    assert shown["discoverer"]["http"]["url"] == source["url"]
    assert shown["services"] == [
        {"id": "prometheus", "match": classes[0]["expr"], "config_template": template},
        {"id": "prometheus_2", "match": classes[1]["expr"], "config_template": template},
    ]


def test_reload_rereads_the_directory(agent, site):
    old = site.file()
    agent.start().chart(heat("east"))
    old.unlink()
    site.file(site.pipeline(rule(site.job("west"))), "fresh")
    agent.signal(signal.SIGHUP)
    agent.chart(heat("west"))
    agent.wait(lambda: not agent.charts(heat("east")), "the old pipeline's charts to go")
    agent.becomes("sd:http:fresh", "running")


@pytest.mark.departs("D1")
def test_a_running_pipeline_does_not_delay_the_stop(agent, site):
    site.file()
    agent.start().chart(heat("east"))
    agent.send("QUIT\n")
    assert agent.exit_code(timeout=3) == 0


@pytest.mark.departs("D18")
def test_a_symlinked_pipeline_file_is_read(agent, site):
    site.file(site.pipeline(rule(site.job("west"))), "plain")
    (agent.user / "go.d/sd/edge.conf").symlink_to(agent.write("elsewhere/edge.yaml", site.pipeline()))
    agent.start().chart(heat("west"))
    site.settles_on("east", "west", timeout=5)


@pytest.mark.departs("D18")
def test_pipeline_files_are_watched_as_they_come_and_go(agent, site):
    site.file()
    agent.start().chart(heat("east"))
    fresh = site.file(site.pipeline(rule(site.job("west"))), "fresh")
    site.settles_on("east", "west", timeout=10)
    fresh.unlink()
    site.settles_on("east", timeout=10)
    assert set(pipelines(agent)) == {EDGE}
    assert site.untouched("east")


@pytest.mark.departs("D18")
def test_a_broken_edit_keeps_the_jobs_and_a_good_one_touches_only_what_it_changes(agent, site):
    site.file()
    agent.start().chart(heat("east"))
    site.file("services: [unclosed\n")
    agent.chart(heat("east"), samples=3)
    site.file(site.pipeline(rule(site.job()), rule(site.job("west"))))
    site.settles_on("east", "west", timeout=10)
    assert site.untouched("east")


# Targets over time


def test_jobs_follow_their_targets_and_the_others_are_left_alone(agent, site):
    site.items = ["east", "west"]
    site.file()
    agent.start().chart(heat("west"))
    site.items = ["north", "east"]
    site.settles_on("east", "north")
    assert agent.reader.charts["", heat("west")].obsolete
    assert site.untouched("east")
    site.items = []
    site.settles_on()
    assert not agent.charts("prometheus_")


def test_a_changed_target_restarts_its_job_only_if_the_job_changes(agent, site):
    site.items = [{"name": "east", "tag": "e1", "unused": "1"}, {"name": "west", "tag": "w1", "unused": "1"}]
    site.file(site.pipeline(rule(site.job("{{ .Item.name }}", "{{ .Item.tag }}"))))
    agent.start().chart(heat("west"))
    site.items = [{"name": "east", "tag": "e1", "unused": "2"}, {"name": "west", "tag": "w2", "unused": "1"}]
    site.scrape("w2")
    agent.chart(heat("west"), samples=2)
    before = len(site.scrapes("w1"))
    agent.chart(heat("west"), samples=2)
    assert len(site.scrapes("w1")) == before
    assert site.untouched("east")


def test_a_source_that_fails_briefly_is_asked_again_and_keeps_its_jobs(agent, site):
    failures, healthy = [Reply(status=503)], site.server.routes["/targets"]
    site.server.routes["/targets"] = lambda request: failures.pop(0) if failures else healthy(request)
    site.file(site.pipeline(timeout=1))
    agent.start().chart(heat("east"))
    failures += [Reply("[]", delay=2), '["west", 7]', Reply("[]", status=500), Reply("[]", status=500)]
    site.items = ["east", "north"]
    site.settles_on("east", "north", timeout=45)  # Long enough for a back-off that doubles.
    assert site.untouched("east")
    assert not site.scrapes("west")
    agent.becomes(EDGE, "running")


def test_a_discovered_job_that_never_worked_stays_failed_and_is_not_nagged(agent, site):
    site.server.routes["/metrics"] = Reply(status=404)
    site.file()
    agent.start().becomes(JOBS + "east", "failed")
    before = len(site.scrapes("east"))
    time.sleep(3)
    assert (agent.status(JOBS + "east"), len(site.scrapes("east"))) == ("failed", before)


# Priority


def test_a_user_job_keeps_its_name_against_a_discovered_one_even_while_failing(agent, serve, site):
    other = serve({"/": BODY})  # Only the names are shared with the discovered jobs, not the endpoint.
    agent.jobs("prometheus", {"name": "east", "url": other.url()}, {"name": "west", "url": other.url("/missing")})
    site.items = ["east", "west", "north"]
    site.file()
    agent.start().chart(heat("north"), samples=2)
    before = len(site.server.requests)
    agent.chart(heat("north"), samples=2)
    assert [agent.objects[JOBS + name].source_type for name in site.items] == ["user", "user", "discovered"]
    assert not {request.path for request in site.server.requests[before:]} & {"/metrics?east", "/metrics?west"}


def displace_stock_job(site):
    site.agent.jobs("prometheus", {"name": "east", "url": site.url("stock")}, stock=True)
    site.file()
    site.agent.start()
    site.scrape("east")
    site.agent.chart(heat("east"), samples=2)
    return len(site.scrapes("stock"))


def test_a_discovered_job_displaces_a_stock_one(agent, site):
    before = displace_stock_job(site)
    agent.chart(heat("east"), samples=2)
    assert (agent.objects[JOBS + "east"].source_type, len(site.scrapes("stock"))) == ("discovered", before)


@pytest.mark.departs("D15")
def test_the_stock_job_returns_when_the_target_goes(agent, site):
    before = displace_stock_job(site)
    site.items = []
    agent.wait(lambda: len(site.scrapes("stock")) > before, "the stock job to return", timeout=10)
    agent.wait(lambda: agent.objects[JOBS + "east"].source_type == "stock", "its announcement")


def test_an_edited_discovered_job_outlives_its_target(agent, site):
    site.items = ["east", "west"]
    site.file()
    agent.start().becomes(JOBS + "east", "running")
    assert agent.config(JOBS + "east", "update", {"url": site.url("edited"), "update_every": 1}).code == 200
    site.items = []
    site.settles_on("east")
    agent.chart(heat("east"))
    assert agent.objects[JOBS + "east"].source_type == "dyncfg"


def test_of_two_targets_with_one_job_name_the_other_takes_over(agent, site):
    site.items = ["east", "west"]
    site.file(site.pipeline(rule(site.job("local", "{{ .Item }}"))))
    agent.start().chart(heat("local"), samples=2)
    site.items = [item for item in site.items if not site.scrapes(item)]
    assert len(site.items) == 1
    site.scrape(site.items[0])
    site.settles_on("local")


@pytest.mark.departs("D15")
def test_same_named_alternatives_are_tried_in_written_order(agent, site):
    site.items = [f"kiln{i}" for i in range(12)]
    urls = [site.server.url("/missing"), site.url("{{ .Item }}"), site.url("third")]
    site.file(site.pipeline(rule("".join(f"- name: {{{{ .Item }}}}\n  url: {url}\n" for url in urls))))
    agent.start()
    site.settles_on(*site.items)
    agent.wait(lambda: all(site.scrapes(item) for item in site.items), "each second alternative", timeout=5)
    assert not site.scrapes("third")
