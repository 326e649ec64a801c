"""The limits of the modules that check things: docker, filecheck, nagios, snmp and x509check."""

import base64
import json
from urllib.parse import unquote

import pytest
import test_limits
from authority import Authority, serving
from services import KILN
from snmp_device import Device, number, switch, text
from test_limits import FAR, MIB, case, endless, flood, tries
from test_nagios import safe, write  # noqa: F401
from test_x509check import EveryPath

pytestmark = pytest.mark.departs("D29", always=False)
agent = test_limits.agent


def engine(serve, containers):
    return {"address": serve({"/_ping": "OK", "/images/json": "[]", "/containers/json": containers}).url("")}


def empties(size):
    return "[" + "{}," * (size // 3 - 2) + "{}]"


@tries("docker: An answer", mib=250)
def test_an_answer_of_docker(agent, serve, limit):
    kiln = {"Id": "f" * 64, "Names": ["/kiln"], "State": "running", "Status": "Up 1 hour"}
    agent.once("docker", below=engine(serve, json.dumps([kiln]).ljust(limit)), above=engine(serve, flood())).start()
    assert agent.value("docker_below.container_kiln_state")["running"] == 1
    agent.tells("above", f"limit of {limit} bytes")


@tries("docker: Containers or images in an answer", mib=250)
def test_an_answer_of_empty_containers(agent, serve, limit):
    kiln = {"Id": "f" * 64, "Names": ["/kiln"], "State": "running", "Status": "Up 1 hour"}
    below, above = json.dumps([{}] * (limit - 1) + [kiln]), empties(64 * MIB)
    agent.once("docker", below=engine(serve, below), above=engine(serve, above)).start()
    assert agent.value("docker_below.container_kiln_state")["running"] == 1
    agent.tells("above", f"more than {limit} items")


@tries("filecheck: Files that globs find, and as many directories", mib=200, seconds=20)
def test_the_files_of_a_glob(agent, limit):
    """Links to one folder make many paths of few files."""
    for n in range(1000):
        folder = agent.write(f"shelf/{n:03}", "").parent
    for n in range(limit * 4 // 1000):
        (agent.user / f"{'a' if n < limit // 1000 else 'b'}{n:03}").symlink_to(folder)
    paths = [f"{agent.user}/a{n // 1000:03}/{n % 1000:03}".replace(".", "_") for n in range(limit)]
    kinds = ("existence_status", "modification_time_ago", "size")
    agent.skim("filecheck_below.", "filecheck_above.")
    jobs = {
        name: {"files": {"include": [f"{agent.user}/{glob}???/*"]}}
        for name, glob in (("below", "a"), ("above", "[ab]"))
    }
    agent.once("filecheck", **jobs).start()
    ids = {f"filecheck_{job}.file_{path}_{kind}" for job in jobs for path in paths for kind in kinds}
    assert agent.skimmed(len(ids)) == ids
    agent.tells("above", "matches over 50000 paths", str(limit * 3))


# nagios


def macros(depth):
    chain = {f"m{n}": f"$_SERVICEM{n + 1}$" for n in range(1, depth)} | {f"m{depth}": "9"}
    return {"args": ["$_SERVICEM1$"], "custom_vars": chain}


def periods(count):
    """The first excludes all others, which cover no time."""
    others = [{"name": f"p{n}", "rules": [{"ranges": ["00:00-00:00"]}]} for n in range(count - 1)]
    first = {"name": "first", "rules": [{"ranges": ["00:00-24:00"]}], "exclude": [it["name"] for it in others]}
    return {"check_period": "first", "time_periods": [first, *others]}


@pytest.mark.parametrize(
    ("limit", "script", "options", "cause"),
    [
        case(
            "nagios: Output",
            'echo "OK | heat=9"; head -c $(($1 - 12)) /dev/zero | tr "\\0" "\\n"',
            lambda size: {"args": [str(size)]},
            "more than 1 MiB",
        ),
        case(
            "nagios: arg_values",
            'echo "OK | heat=$1"',
            lambda count: {"args": ["$ARG32$"], "arg_values": ["9"] * count},
            "at most 32 items",
        ),
        case(
            "nagios: Text of the macros of a run",
            'echo "OK | heat=$((${#1} - 65519))"',
            lambda size: {"args": ["$ARG1$"] * (size >> 16), "arg_values": ["x" * 65528]},
            "more than 1 MiB",
        ),
        case("nagios: Nesting of macros", 'echo "OK | heat=$1"', macros, "64 deep"),
        case(
            "nagios: Time periods, and those in one with each exclusion",
            'echo "OK | heat=9"',
            periods,
            "256 periods",
            mib=100,
        ),
    ],
)
def test_a_check(agent, safe, limit, script, options, cause):  # noqa: F811
    check = {"plugin": str(write(safe, script)), "update_every": 1, "check_interval": 600}
    agent.once("nagios", below=check | options(limit), above=check | options(limit * 100)).start()
    assert [*agent.value("nagios_below.perfdata.check_kiln.generic_heat-nagios_job=below").values()] == [9]
    agent.tells("job=above", cause)


@tries("nagios: Items of performance data")
def test_performance_data(agent, safe, limit):  # noqa: F811
    script = write(safe, "echo OK '|' $(seq -f 'n%05g=1' $1)")
    check = {"plugin": str(script), "update_every": 1, "check_interval": 600}
    agent.once("nagios", below=check | {"args": [str(limit)]}, above=check | {"args": [str(limit * 1000)]}).start()
    for job in ("below", "above"):
        ids = {f"nagios_{job}.perfdata.check_kiln.generic_n{n + 1:05}-nagios_job={job}" for n in range(limit)}
        agent.value(max(ids))
        assert {id for id in agent.charts(f"nagios_{job}.perfdata.check_kiln.generic") if "threshold" not in id} == ids
    agent.tells("above", "more than 64 items")


@tries("nagios: Time periods, and those in one with each exclusion", mib=150)
def test_many_time_periods(agent, limit):
    periods = [{"name": f"p{n:05}", "rules": [{"ranges": ["00:00-01:00"]}]} for n in range(50_000)]
    agent.once("nagios", above={"plugin": "/bin/true", "time_periods": periods}).start().tells("above", "256 periods")


# snmp


def device(agent, objects):
    job = agent.cleanup.enter_context(Device(switch(0, f"{KILN}.9") | objects)).job()
    return job | {"create_vnode": False, "options": job["options"] | {"max_repetitions": 100, "timeout": 20}}


def profile(agent, path="kiln.yaml", **content):
    agent.write(f"go.d/snmp.profiles/{path}", {"sysobjectid": f"{KILN}.9", **content})


@tries("snmp: Rows of a column")
def test_the_rows_of_a_column(agent, limit):
    column = f"{KILN}.2.1.2"
    table = {"table": {"OID": f"{KILN}.2", "name": "shelves"}, "symbols": [{"OID": column, "name": "_pots"}]}
    table["metric_tags"] = [{"tag": "row", "index": 1}]
    total = {"name": "pots", "sources": [{"metric": "_pots", "table": "shelves"}]}
    profile(agent, metrics=[table], virtual_metrics=[total])
    below, above = (device(agent, {f"{column}.{n}": number(1) for n in range(rows)}) for rows in (limit, limit * 3))
    agent.once("snmp", below=below, above=above).start()
    for job in ("below", "above"):
        assert agent.value(f"snmp_{job}.snmp_device_prof_pots") == {"pots": limit}
    agent.tells("above", "more than the 10000 rows")


@tries("snmp: A text")
def test_a_text_of_a_device(agent, limit):
    profile(agent, metrics=[{"symbol": {"OID": f"{KILN}.1.0", "name": "heat", "extract_value": r"(\d+)$"}}])
    full = "912".rjust(limit, "x")
    # These keep the text out of the walks of other columns, whose answers could not hold it many times.
    before = {f"{KILN}.0.{n}": number(0) for n in range(100)}
    below, above = (device(agent, before | {f"{KILN}.1.0": text(it)}) for it in (full, full.ljust(limit * FAR, "0")))
    agent.once("snmp", below=below, above=above).start()
    for job in ("below", "above"):
        assert agent.value(f"snmp_{job}.snmp_device_prof_heat") == {"heat": 912}


@tries("snmp: Nesting of folders of profiles")
def test_folders_of_profiles(agent, limit):
    for name, depth in (("near", limit), ("far", limit * FAR)):
        profile(agent, f"{'d/' * depth}{name}.yaml", metrics=[{"symbol": {"OID": f"{KILN}.1.0", "name": name}}])
    agent.once("snmp", east=device(agent, {f"{KILN}.1.0": number(9)})).start()
    assert agent.value("snmp_east.snmp_device_prof_near") == {"near": 9}
    assert not agent.charts("snmp_east.snmp_device_prof_far")
    agent.tells("snmp.profiles", "8 deep")


@tries("snmp: Nesting of folders of profiles", mib=40)
def test_links_that_lead_back_to_a_folder_of_profiles(agent, limit):
    profile(agent, metrics=[{"symbol": {"OID": f"{KILN}.1.0", "name": "heat"}}])
    for n in range(5):
        (agent.user / f"go.d/snmp.profiles/link{n}").symlink_to(".")
    agent.once("snmp", east=device(agent, {f"{KILN}.1.0": number(9)})).start()
    assert agent.value("snmp_east.snmp_device_prof_heat") == {"heat": 9}


# x509check


def ocsp(guild, request):
    return guild.ocsp_answer(base64.b64decode(unquote(request.path[1:])), "-rsigner ca.pem -rkey ca.key")


@pytest.mark.parametrize(
    ("limit", "pointer", "answer"),
    [
        case("x509check: An OCSP answer, or an issuer's certificate", "authorityInfoAccess=OCSP;URI:", ocsp),
        case(
            "x509check: A revocation list",
            "crlDistributionPoints=URI:",
            lambda guild, _: guild.revocation_list(),
            mib=150,
        ),
    ],
)
def test_news_of_revocation(agent, serve, tmp_path, limit, pointer, answer):
    guild, jobs = Authority(tmp_path), {}
    for name, route in (("below", lambda request: answer(guild, request).ljust(limit, b"\0")), ("above", flood())):
        file = guild.issue(name, pointer + serve(EveryPath(route)).url(""))
        jobs[name] = {"source": f"file://{file}", "check_revocation_status": True}
    guild.revoke("below")
    agent.once("x509check", **jobs).start()
    assert agent.value("x509check_below.cert_depth0_revocation_status")["revoked"] == 1
    assert agent.value("x509check_above.cert_depth0_time_until_expiration")["expiry"] > 0
    agent.tells("above", f"limit of {limit} bytes")


@tries("x509check: A server's SMTP replies")
def test_the_replies_of_a_mail_server(agent, tmp_path, limit):
    guild = Authority(tmp_path)
    tls = serving(guild.issue("kiln"))

    def job(greeting):
        def talk(client):
            for piece in greeting():
                client.sendall(piece)
            for reply in (b"250 kiln\r\n", b"220 go on\r\n"):
                client.recv(99)
                client.sendall(reply)
            tls.wrap_socket(client, server_side=True).recv(99)

        return {"source": f"smtp://127.0.0.1:{agent.listen(talk)}", "tls_ca": guild.ca}

    below, above = job(lambda: [b"220".ljust(limit - 23) + b"\r\n"]), job(lambda: endless(b"220-more\r\n"))
    agent.once("x509check", below=below, above=above).start()
    assert agent.value("x509check_below.cert_depth0_time_until_expiration")["expiry"] > 0
    agent.tells("above", "64 KiB")
