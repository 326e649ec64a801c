"""Rules and the template language."""

import pytest
from test_discovery import JOBS, Site, heat, rule

ITEM = {
    "name": "east",
    "port": "9187",
    "count": 3,
    "on": True,
    "off": False,
    "blank": "",
    "image": "depot/kiln:2.4",
    "path": "/opt/kiln/bin/fire",
    "tags": ["hot", "dry"],
    "labels": {"app.kind/tier": "gold", "zone": "b"},
}


@pytest.fixture
def site(agent, serve):
    site = Site(agent, serve)
    site.items = [ITEM]
    return site


def run(site, *rules, **options):
    site.file(site.pipeline(*rules, interval=0))
    site.agent.start(**options)


# Rules


def test_only_the_trimmed_word_true_matches_and_a_render_error_moves_on(site):
    matches = {
        "text": "true",
        "action": "{{ true }}",
        "padded": "\n  {{ .Item.on }} \n",
        "conditional": "{{ if .Item.name }}true{{ end }}",
    }
    misses = {
        "missing_key": "{{ not .Item.absent }}",
        "unknown_field": "{{ not .Absent }}",
        "string_against_number": "{{ not (eq .Item.port 1) }}",
        "bool_against_string": '{{ eq (glob .Item.name "*") "true" }}',
        "bad_pattern": '{{ empty (regexFind "(" .Item.name) }}',
        "off": "{{ .Item.off }}",
        "capital": "True",
        "one": "{{ 1 }}",
        "twice": "{{ true }}{{ true }}",
        "truthy_text": "{{ .Item.name }}",
    }
    run(site, *(rule(site.job(name)) | {"match": match} for name, match in (misses | matches).items()))
    site.settles_on(*matches)


def test_a_matching_rule_without_a_template_stops_evaluation_for_that_target(site):
    site.items = ["east", "west", "north"]
    missing, blank = {"id": "stop", "match": '{{ eq .Item "west" }}'}, rule(" \n", 'eq .Item "north"')
    run(site, rule(site.job("{{ .Item }}_before")), missing, blank, rule(site.job("{{ .Item }}_after")))
    site.settles_on("east_before", "west_before", "north_before", "east_after")


def test_a_template_gives_one_job_several_or_none_and_evaluation_goes_on(site):
    url = site.url("any")
    templates = [
        "{{ if false }}name: empty{{ end }}",
        "just a sentence",
        "name: [unclosed",
        site.job("half_rendered") + "body: {{ .Item.absent }}",
        site.job("single"),
        f"- {{name: first, url: '{url}'}}\n- {{name: second, url: '{url}'}}",
        f"{{{{ range .Item.tags }}}}\n- name: {{{{ . }}}}\n  url: {url}\n{{{{ end }}}}",
    ]
    run(site, *map(rule, templates))
    site.settles_on("single", "first", "second", "hot", "dry")


@pytest.mark.departs("D17")
def test_an_empty_item_in_a_rendered_list_harms_no_other_rule(agent, site):
    run(site, rule("-\n"), rule(site.job("east")))
    agent.wait(lambda: not agent.alive or agent.charts(heat("east")))
    assert agent.alive


def test_the_module_is_the_rules_id_unless_the_job_names_one_and_names_are_cleaned(site):
    run(
        site,
        rule(site.job("unknown"), id="abacus"),
        rule(site.job("disabled"), id="nginx"),
        rule("module: prometheus\n" + site.job("named"), id="nginx"),
        rule(site.job("eu. db::1", "cleaned")),
        rule(site.job("a=b", "refused")),
        rule(f"url: {site.url('nameless')}"),
    )
    site.settles_on("named", "eu__db_1", "prometheus")
    assert not [id for id in list(site.agent.objects) if "nginx" in id or "abacus" in id]


def test_a_discovered_job_takes_common_keys_from_its_template_and_none_from_the_modules_file(agent, site):
    agent.jobs("prometheus", "update_every: 7\njobs: []\n")
    url = f"url: {site.url('any')}\n"
    own = "name: own\nupdate_every: {{ .Item.count }}\nlabels:\n  zone: {{ .Item.labels.zone }}\n"
    run(site, rule(url + own), rule(url + "name: plain"))
    chart = agent.chart(heat("own"))
    assert (chart.update_every, chart.labels["zone"]) == (3, "b")
    agent.becomes(JOBS + "plain", "running")
    assert agent.config(JOBS + "plain", "get").json()["update_every"] == 10


# The language

SYNTAX = {
    ".Item.labels.zone": "b",
    ".Item.count": "3",
    '"a\\x2db"': "a-b",
    '"a" }} b {{ "c"': "a b c",
    '"a" -}} \n b \n {{- "c"': "abc",
    "if .Item.off }}a{{ else if .Item.blank }}b{{ else if .Item.tags }}c{{ else }}d{{ end": "c",
    'if 0 }}a{{ else if index .Item "absent" }}b{{ else }}c{{ end': "c",
    "$v := .Item.name }}{{ $v }}{{ $v": "easteast",
    '$w := "outer" }}{{ if true }}{{ $w = "assigned" }}{{ end }}{{ $w': "assigned",
    '$x := "outer" }}{{ if true }}{{ $x := "shadow" }}{{ end }}{{ $x': "outer",
    '.Item.image | trimPrefix "depot/" | printf "%s_%s" "img"': "img_kiln:2.4",
    'printf "%s" (trimPrefix "/" (regexFind "/[a-z]+$" .Item.path))': "fire",
    "range .Item.tags }}{{ . }};{{ end": "hot;dry;",
    "range $k, $v := .Item.labels }}{{ $k }}={{ $v }};{{ end": "app.kind/tier=gold;zone=b;",
    "with .Item.labels }}{{ .zone }}{{ $.Item.name }}{{ end": "beast",
    "with .Item.blank }}a{{ else }}b{{ end": "b",
    'regexMatch "^http_east_[0-9a-f]+$" .TUID': "true",
}
FUNCTIONS = {
    'eq .Item.name "west" "east"': "true",
    'eq .Item.name "west" "north"': "false",
    'ne .Item.name "west"': "true",
    'lt .Item.port "92"': "true",
    "le 2 2": "true",
    "gt 2 10": "false",
    "ge 10 2": "true",
    "and .Item.on .Item.name .Item.port": "9187",
    "or .Item.blank .Item.off .Item.name": "east",
    "and .Item.off .Item.absent": "false",
    "or .Item.on .Item.absent": "true",
    "not .Item.blank": "true",
    "empty .Item.blank": "true",
    "empty .Item.tags": "false",
    'index .Item.labels "app.kind/tier"': "gold",
    'index .Item.labels "absent"': "<no value>",
    'index .Item.labels "absent" | default "tin"': "tin",
    'default "tin" .Item.name': "east",
    'hasKey .Item "blank"': "true",
    'hasKey .Item "absent"': "false",
    'kindIs "map" .Item': "true",
    'kindIs "string" .Item': "false",
    'kindIs "slice" .Item.tags': "true",
    'kindIs "bool" .Item.off': "true",
    "upper .Item.name": "EAST",
    'lower "WeSt"': "west",
    'trim "  a b "': "a b",
    'trimPrefix "x" .Item.name': "east",
    'trimSuffix ":2.4" .Item.image': "depot/kiln",
    'replace "/" "-" .Item.path': "-opt-kiln-bin-fire",
    'regexFind "[0-9]+" .Item.image': "2",
    'regexFind "[0-9]+" .Item.name': "",
    'regexMatch "kiln" .Item.image': "true",
    "promPort .Item.port": "postgresql_exporter",
    'promPort "80"': "",
    'promPort "many"': "",
}
MATCHERS = {
    'glob .Item.image "depot*"': "true",
    'glob .Item.image "kiln"': "false",
    'glob .Item.name "w*" "e?s[r-u]"': "true",
    'not (glob .Item.name "w*")': "true",
    'match "glob" .Item.path "/opt/*"': "true",
    'match "" .Item.path "/opt/*"': "true",
    'match "sp" .Item.image "kiln kiln:* */kiln:*"': "true",
    'match "sp" .Item.image "!*:2.* *"': "false",
    'match "re" .Item.image "^x" "kiln:[0-9]"': "true",
    'match "dstar" .Item.path "/opt/**/fire"': "true",
    'match "dstar" .Item.path "/opt/*/fire"': "false",
    'match "re" .Item.name "("': "false",
    'match "abacus" .Item.name "*"': "false",
}


@pytest.mark.parametrize("table", [SYNTAX, FUNCTIONS, MATCHERS], ids=["syntax", "functions", "matchers"])
def test_expressions_render_as_in_go(site, table):
    run(site, rule(site.reporter("east", table)))
    assert site.report("east", table) == table


def test_to_yaml_passes_an_item_through_as_a_job(agent, site):
    note = "a: b # c\n- 'd'"
    job = {"module": "prometheus", "name": "east", "url": site.url("east"), "update_every": 2}
    site.items = [job | {"method": "POST", "body": note, "headers": {"X-Rack": "0123"}, "labels": {"zone": "b"}}]
    run(site, rule("{{ .Item | toYaml }}\n", id="passthrough"))
    chart, request = agent.chart(heat("east")), site.scrape("east")
    assert (chart.update_every, chart.labels["zone"]) == (2, "b")
    assert (request.method, request.body.decode(), request.headers["X-Rack"]) == ("POST", note, "0123")


# Whose text is trusted

WORD = {"KILN_WORD": "resolved"}
REFERENCE = "${env:KILN_WORD}"


def test_a_reference_written_in_the_template_is_resolved(site):
    run(site, rule(site.job("east") + f"method: POST\nbody: {REFERENCE}-{{{{ .Item.name }}}}\n"), env=WORD)
    assert site.scrape("east").body == b"resolved-east"


@pytest.mark.departs("D25")
@pytest.mark.parametrize("note", ["hello\nusername: extra", REFERENCE], ids=["extra key", "reference"])
def test_a_targets_text_stays_one_inert_value(site, note):
    site.items = [{"note": note}]
    run(site, rule(site.job("east") + "method: POST\nbody: {{ .Item.note }}\n"), env=WORD)
    request = site.scrape("east")
    assert (request.body.decode(), request.headers["Authorization"]) == (note, None)


@pytest.mark.departs("D25")
def test_a_reference_in_an_item_that_is_passed_through_is_not_resolved(site):
    site.items = [{"name": "east", "url": site.url("east"), "method": "POST", "body": REFERENCE}]
    run(site, rule("{{ .Item | toYaml }}\n"), env=WORD)
    assert site.scrape("east").body.decode() == REFERENCE
