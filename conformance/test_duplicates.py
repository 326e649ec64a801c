"""No endpoint is scraped by both a discovered job and one that a person configured."""

import time

import pytest
from test_discovery import JOBS, Site, heat

pytestmark = pytest.mark.departs("D31")


class File:
    def __init__(self, agent):
        self.agent = agent

    def add(self, job):
        self.agent.jobs("prometheus", job | {"name": "mine"})

    def remove(self):
        self.agent.jobs("prometheus")


class Dashboard(File):
    def add(self, job):
        assert self.agent.config("collector:prometheus", "add mine", job | {"update_every": 1}).code == 202

    def remove(self):
        assert self.agent.config(JOBS + "mine", "remove").code == 200


@pytest.fixture
def site(agent, serve):
    """Discovers `east`, and `west`, whose URL differs only in its query."""
    site = Site(agent, serve)
    site.items = ["east", "west"]
    site.file()
    return site


def my_job(site):
    return {"url": site.url("east"), "headers": {"X-Job": "mine"}}


def scrapers_of_east(site, since):
    return {request.headers.get("X-Job", "discovered") for request in site.scrapes("east") if request.at > since}


def test_a_discovered_job_does_not_start_beside_a_configured_one(agent, site):
    File(agent).add(my_job(site))
    agent.start().chart(heat("west"), samples=3)
    assert scrapers_of_east(site, since=0) == {"mine"}
    assert agent.charts(heat("mine")) and not agent.charts(heat("east"))
    File(agent).remove()
    agent.chart(heat("east"))


@pytest.mark.parametrize("source", [File, Dashboard])
def test_a_discovered_job_yields_to_a_configured_one_until_that_is_removed(agent, site, source):
    agent.start().chart(heat("east"))
    source(agent).add(my_job(site))
    agent.chart(heat("mine"))
    agent.wait(lambda: not agent.charts(heat("east")), "the discovered job to stop")
    since = time.monotonic() + 0.5
    agent.chart(heat("mine"), samples=3)
    assert scrapers_of_east(site, since) == {"mine"}

    source(agent).remove()
    agent.chart(heat("east"))
    agent.becomes(JOBS + "east", "running")
    since = time.monotonic() + 0.5
    agent.chart(heat("east"), samples=3)
    assert scrapers_of_east(site, since) == {"discovered"}
    assert site.untouched("west")
