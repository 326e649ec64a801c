"""httpcheck over TLS and HTTP's other options. Its outcomes are in test_checks.py."""

import resource
import shutil
import time

import pytest
from authority import Authority, serving
from services import reads
from targets import Reply

STATUS = "httpcheck_east.request_status"


def watch(agent, url, **options):
    agent.jobs("httpcheck", {"name": "east", "url": url, "timeout": 10, **options})
    return agent.start()


def test_the_request_is_as_the_options_say_also_after_a_dropped_connection(agent, serve, tmp_path):
    site, cookies = serve({"/order": Reply(status=201)}), tmp_path / "cookies"
    cookies.write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tbasket\t7\n")
    options = {"method": "POST", "body": "a pot", "headers": {"Host": "127.0.0.1"}, "cookie_file": str(cookies)}
    watch(agent, site.url("/order"), status_accepted=[201], **options).chart(STATUS, 2)
    site.drop_connections()
    seen = len(agent.chart(STATUS).samples)
    assert agent.chart(STATUS, seen + 2).last["success"] == 1
    assert {(it.method, it.body, it.headers["Cookie"]) for it in site.requests} == {("POST", b"a pot", "basket=7")}


@pytest.mark.departs("D23")
def test_an_untrusted_site_has_no_connection_until_tls_ca_is_mended(agent, serve, tmp_path_factory):
    guild, other = (Authority(tmp_path_factory.mktemp(name)) for name in ("guild", "other"))
    site = serve({"/": "well"}, tls=serving(guild.issue("kiln")))
    watch(agent, site.url(), tls_ca=other.ca).chart(STATUS, 3)
    reads(agent, STATUS, {"no_connection": 1})
    assert agent.log.count("not from a trusted authority") == 1
    shutil.copy(guild.ca, f"{other.ca}.new")
    shutil.move(f"{other.ca}.new", other.ca)
    reads(agent, STATUS, {"success": 1})


@pytest.mark.departs("D23")
def test_a_password_that_is_turned_down_is_read_again(agent, serve, tmp_path):
    site, secret = serve({"/": "well"}), tmp_path / "secret"
    secret.write_text("first-glaze")
    reads(watch(agent, site.url(), headers={"X-Key": f"${{file:{secret}}}"}), STATUS, {"success": 1})
    agent.chart(STATUS, 2)
    secret.write_text("second-glaze")
    site.routes["/"] = Reply(status=401)
    agent.wait(lambda: site.requests[-1].headers["X-Key"] == "second-glaze", "the new secret")


@pytest.mark.departs("D28")
def test_a_lack_of_descriptors_is_not_blamed_on_the_site(agent, serve):
    reads(watch(agent, serve({"/": "well"}).url(), headers={"Connection": "close"}), STATUS, {"success": 1})
    limits = resource.prlimit(agent.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(agent.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    agent.wait(lambda: "Too many open files" in agent.log, "the failure")
    time.sleep(0.5)
    resource.prlimit(agent.process.pid, resource.RLIMIT_NOFILE, limits)
    chart = agent.chart(STATUS, len(agent.chart(STATUS).samples) + 1)
    assert {sample.values["success"] for sample in chart.samples} == {1}
