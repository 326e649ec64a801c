"""The `prometheus` collector without profiles."""

import gzip
import io
import itertools
import json
import queue
import random
import re
import time
import zlib
from pathlib import Path

import pytest
from targets import Reply

JOB = "collector:prometheus:east"
TYPE = "prometheus_east."
GZIP = {"Content-Encoding": "gzip"}


class Exporter:
    """The target of one job, `east`. Once the job runs, each scrape waits for the test to answer it. A result maps
    each chart id, less its type, to the values sent, or to the value alone if it is named after the metric."""

    def __init__(self, agent, serve):
        self.agent, self.server, self.replies, self.held = agent, serve(), queue.SimpleQueue(), []

    @property
    def charts(self):
        live = self.agent.charts(TYPE).items()
        return {id.removeprefix(TYPE): chart for id, chart in live if chart.context.startswith("prometheus.")}

    def launch(self, body, **options):
        self.server.routes["/"] = body
        self.agent.jobs("prometheus", {"name": "east", "url": self.server.url()} | options)
        return self.agent.start()

    def start(self, body, **options):
        agent = self.launch(body, **options)
        agent.wait(lambda: agent.status(JOB) == "failed" or any(c.samples for c in self.charts.values()), "a sample")
        assert agent.status(JOB) != "failed", f"the job failed\n{agent.log[-600:]}"
        self.server.routes["/"] = self._hold
        return self.collected({})

    def scrape(self, body):
        if not self.held:
            return self.start(body)
        before = {chart.id: len(chart.samples) for chart in list(self.agent.reader.charts.values())}
        self.held.clear()
        self.replies.put(body)
        return self.collected(before)

    def steady(self, body, **options):
        """What a body gives, both on first sight and when it comes again."""
        first = self.start(body, **options)
        assert self.scrape(body) == first
        return first

    def collected(self, before):
        """The next request shows that a collection is over, and a call's result that its output has been read."""
        self.agent.wait(lambda: self.held, "the next scrape")
        self.agent.call("nothing:here")
        fresh = {id: chart.samples[before.get(chart.id, 0) :] for id, chart in self.charts.items()}
        assert not before or all(len(samples) <= 1 for samples in fresh.values()), "two samples from one scrape"
        sent = {id: samples[0].values for id, samples in fresh.items() if samples}
        return {id: v.get(id.partition("-")[0], v) if len(v) == 1 else v for id, v in sent.items()}

    def _hold(self, request):
        self.held.append(request)
        reply = self.replies.get(timeout=60)
        return reply(request) if callable(reply) else reply


@pytest.fixture
def exporter(agent, serve):
    return Exporter(agent, serve)


def gauges(*lines):
    names = dict.fromkeys(re.match(r"[\w:]+", line)[0] for line in lines)
    return "".join(f"# TYPE {name} gauge\n" for name in names) + "".join(f"{line}\n" for line in lines)


def family(name, size):
    return gauges(*(f'{name}{{n="{n}"}} {n}' for n in range(size)))


def histogram(name, buckets, count, total=1.5):
    lines = "".join(f'{name}_bucket{{le="{bound}"}} {n}\n' for bound, n in [*buckets, ("+Inf", count)])
    return f"# TYPE {name} histogram\n{lines}{name}_sum {total}\n{name}_count {count}\n"


def summary(name, quantiles, count=4, total=1.5):
    lines = "".join(f'{name}{{quantile="{quantile}"}} {value}\n' for quantile, value in quantiles)
    return f"# TYPE {name} summary\n{lines}{name}_sum {total}\n{name}_count {count}\n"


def trio(name, spread, count=4, total=1.5):
    return {name: spread, f"{name}_count": count, f"{name}_sum": total}


def algorithm(chart):
    (only,) = {dimension.algorithm for dimension in chart.dimensions.values()}
    return only


def rule(action, *sources, **keys):
    return {"action": action} | ({"source_labels": sources} if sources else {}) | keys


def relabeling(*rules, match="*"):
    return [{"match": match, "metric_relabel_configs": rules}]


UP = gauges("up 1")
WAIT = histogram("wait", [(1, 1), (2, 3)], 4)
WAITED = trio("wait", {"1": 1, "2": 2, "+Inf": 1})
LONGEST = "x" * (1199 - len(f"{TYPE}g-v="))


def test_each_type_has_its_charts(exporter):
    body = gauges('mill_bin_bytes{site="b.1 x",bin="7"} 2.5') + "# TYPE mill_sacks_total counter\nmill_sacks_total 9\n"
    body += "# HELP mill_run_seconds Runs.\n" + histogram("mill_run_seconds", [("0.5", 1), ("2.0", 3)], 4)
    body += summary("mill_load_bytes", [("0.50", 7), ("1.0", 8)])
    assert exporter.steady(body, app="flour") == {
        "mill_bin_bytes-bin=7-site=b_1_x": 2.5,
        "mill_sacks_total": 9,
        **trio("mill_run_seconds", {"0.5": 1, "2": 2, "+Inf": 1}),
        **trio("mill_load_bytes", {"quantile_0.5": 7, "quantile_1": 8}),
    }
    charts = {chart.context.removeprefix("prometheus.flour."): chart for chart in exporter.charts.values()}
    assert {name: (c.title, c.units, c.family, c.kind, algorithm(c)) for name, c in charts.items()} == {
        "mill_bin_bytes": ('Metric "mill_bin_bytes"', "bytes", "mill_bin", "area", "absolute"),
        "mill_sacks_total": ('Metric "mill_sacks_total"', "sacks/s", "mill_sacks", "line", "incremental"),
        "mill_run_seconds": ("Runs", "observations/s", "mill_run", "heatmap", "incremental"),
        "mill_run_seconds_count": ("Runs", "events/s", "mill_run", "line", "incremental"),
        "mill_run_seconds_sum": ("Runs", "seconds", "mill_run", "line", "incremental"),
        "mill_load_bytes": ('Metric "mill_load_bytes"', "bytes/s", "mill_load", "area", "absolute"),
        "mill_load_bytes_count": ('Metric "mill_load_bytes"', "events/s", "mill_load", "line", "incremental"),
        "mill_load_bytes_sum": ('Metric "mill_load_bytes"', "bytes/s", "mill_load", "area", "incremental"),
    }


def test_units_family_and_priority_come_from_the_name(exporter):
    units = {"up": "events", "a_hertz": "Hz", "a_fill_ratio": "fill", "portMtu": "octets", "portSpeed": "bits"}
    rates = {"inOctets": "bytes/s", "inPkts": "packets/s", "hits_total": "events/s", "io_time_total": "time"}
    families = {"host_load15": "host_load", "a1": "a1", "job:up": "job:up", "go_a_b": "go", "process_a": "process"}
    body = gauges(*(f"{name} 1" for name in units | families))
    exporter.start(body + "".join(f"# TYPE {name} counter\n{name} 1\n" for name in rates))
    assert {id: exporter.charts[id].units for id in units | rates} == units | rates
    assert {id: exporter.charts[id].family for id in families} == families
    assert [exporter.charts[id].priority for id in families] == [70000, 70000, 70000, 70010, 70010]


def test_the_title_is_the_help_tidied_and_the_series_labels_win_over_the_jobs(exporter):
    helps = {"a": 'The mill\'s "big" stone..', "b": r"One\n   two.", "c": "", "d": "Größe"}
    body = "".join(f"# HELP {name} {text}\n" + gauges(f'{name}{{x="1",y=""}} 1') for name, text in helps.items())
    exporter.start(body, labels={"x": "other", "team": "ops"})
    charts = [exporter.charts[f"{name}-x=1"] for name in helps]
    assert [chart.title for chart in charts] == ['The mills "big" stone.', "One two", 'Metric "c"', "Größe"]
    assert charts[0].labels == {"x": "1", "y": "", "team": "ops", "_collect_job": "east"}


def test_label_values_in_ids_and_labels(exporter):
    table = [  # As exposed, in the id, and as a label, where the daemon reads a backslash as a slash.
        (r"say \"hi\"", 'say_"hi"', 'say "hi"'),
        (r"two\nlines", "two lines", "two lines"),
        (r"C:\\temp\\x", "C:_temp_x", "C:/temp/x"),
        (r"dev\\x2dsda", "dev-sda", "dev/x2dsda"),
        (r"odd\tescape", "odd_tescape", "odd/tescape"),
        ("a,b}c{d#e=f/g:h 5", "a,b}c{d#e=f/g:h_5", "a,b}c{d#e=f/g:h 5"),
        ("l'é☃", "lé☃", "lé☃"),
    ]
    seen = exporter.steady(gauges(*(f'g{{v="{row[0]}"}} {n}' for n, row in enumerate(table))))
    assert seen == {f"g-v={row[1]}": n for n, row in enumerate(table)}
    assert [exporter.charts[f"g-v={row[1]}"].labels["v"].replace("\\", "/") for row in table] == [r[2] for r in table]


def test_numbers_keep_their_value_and_what_is_not_finite_is_skipped(exporter):
    finite = "0 -0 +4 -17 007 .5 5. 1e3 1.5E-7 -2.5e+10 0.1 0.30000000000000004 0.1234567890123456789 1e300 1e-300"
    finite += " 4294967296 9007199254740991 9223372036854775808 18446744073709551616 123456789012345678901234567890"
    texts = [*finite.split(), "NaN", "nan", "+Inf", "-Inf", "inf", "Infinity"]
    seen = exporter.steady(gauges(*(f'g{{n="{n}"}} {text}' for n, text in enumerate(texts))))
    assert seen == {f"g-n={n}": float(text) for n, text in enumerate(finite.split())}


BODIES = {
    "no final newline": (UP + "# TYPE g gauge\ng 125", {"up": 1, "g": 125}),
    "timestamps": (gauges("a 1 1700000000000", 'b{n="1"} 2 0'), {"a": 1, "b-n=1": 2}),
    "loose spacing": (gauges('g {b = "2" , a="1",}\t 1  ', "g{}2") + "\n#\n# a remark\n  \n", {"g-a=1-b=2": 1, "g": 2}),
    "declared twice": (("# HELP g G.\n" + gauges("g 1") + UP) * 2 + 'g{n="2"} 2\n', {"g": 1, "up": 1, "g-n=2": 2}),
    "the last duplicate wins": (gauges('g{a="1",b="2"} 1', "up 1", 'g{b="2",a="1"} 5'), {"g-a=1-b=2": 5, "up": 1}),
    "quoted names": ('# TYPE "a.b_bytes" gauge\n{"a.b_bytes","k.x"="1"} 4\n', {"a.b_bytes-k.x=1": {"b_bytes": 4}}),
    "plain OpenMetrics": ("# TYPE a_bits counter\n# UNIT a_bits bits\na_bits_total 4\n# EOF\n", {"a_bits_total": 4}),
    "info gauges are dropped": (gauges('a_info{v="1"} 1') + "# TYPE b_info counter\nb_info 2\n", {"b_info": 2}),
    "gauges that look like parts": (gauges("a_sum 1", 'b_bucket{le="x"} 2'), {"a_sum": 1, "b_bucket-le=x": 2}),
    "the longest id that fits": (gauges(f'g{{v="{LONGEST}"}} 1'), {f"g-v={LONGEST}": 1}),
    "undeclared distributions": (
        re.sub("#.*\n", "", "lag_sum 1.5\n" + WAIT + 'lag{quantile="0.9"} 7\nlag_count 4\n'),
        WAITED | trio("lag", {"quantile_0.9": 7})),
    "bounds are sorted and reprinted": (
        histogram("h", [(1048576, 7), ("-1", 1), ("1e5", 4), ("0.00001", 2)], 2**53),
        trio("h", {"-1": 1, "1e-05": 1, "100000": 2, "1.048576e+06": 3, "+Inf": 2**53 - 7}, 2**53)),
    "the count outranks the last bucket": (
        WAIT.replace("count 4", "count 9"), trio("wait", {"1": 1, "2": 2, "+Inf": 6}, 9)),
    "impossible histograms are skipped": (
        histogram("a", [(1, 5)], 4) + histogram("b", [(1, 1), (1.0, 1)], 4) + WAIT, WAITED),
    "summaries with parts missing": (
        summary("a", [(0.5, 2), (0.9, "NaN")]) + summary("b", []) + summary("c", [(0.5, "NaN")])
        + summary("d", [(0.5, "+Inf")]) + summary("e", [(0.5, 1)], total="NaN"),
        trio("a", {"quantile_0.5": 2, "quantile_0.9": None}) | {"b_count": 4, "b_sum": 1.5}),
}  # fmt: skip


@pytest.mark.parametrize("case", BODIES)
def test_a_body_gives_these_values(exporter, case):
    assert exporter.steady(BODIES[case][0]) == BODIES[case][1]


def test_a_file_can_be_the_target(exporter, tmp_path):
    (tmp_path / "metrics.txt").write_text(UP)
    assert exporter.launch("", url=f"file://{tmp_path}/metrics.txt").chart(f"{TYPE}up").last == {"up": 1}


def test_fallback_types_apply_to_untyped_metrics_only(exporter):
    fallback = {"gauge": ["both*", "level_total"], "counter": ["both*", "t?cks", "up"]}
    exporter.steady(UP + "both 1\nlevel_total 2\nticks 3\nhits_total 4\n", fallback_type=fallback)
    assert {id for id, chart in exporter.charts.items() if algorithm(chart) == "incremental"} == {"ticks", "hits_total"}
    assert len(exporter.charts) == 5


@pytest.mark.departs("D20")
def test_untyped_metrics_are_gauges(exporter):
    body = UP + "a_bytes 2\n# TYPE b untyped\nb 3\n# TYPE c novel\nc 4\nd_count 5\n"
    assert exporter.steady(body) == {"up": 1, "a_bytes": 2, "b": 3, "c": 4, "d_count": 5}
    assert {algorithm(chart) for chart in exporter.charts.values()} == {"absolute"}


SELECTORS = {
    (1, 2): {"allow": ["!disk_tmp* disk_*"]},
    (2, 4): {"allow": ["disk_*", "up"], "deny": ['{dev="sda"}']},
    (1, 4): {"allow": ['disk_io{dev="sda",zone!="us"}', '{__name__=~"^u"}']},
    (2, 1): {"allow": ['{dev=~"db"}', '{zone=*"!eu-2 eu-*"}']},
    (3, 4): {"allow": ['{dev!~"b[0-9]$",zone!*"eu-*"}']},
}


@pytest.mark.parametrize("kept", SELECTORS)
def test_a_selector_keeps_these_samples(exporter, kept):
    body = gauges('disk_io{dev="sda",zone="eu-1"} 1', 'disk_io{dev="sdb1"} 2', 'disk_tmp{dev="sda"} 3', "up 4")
    assert set(exporter.steady(body, selector=SELECTORS[kept]).values()) == set(kept)


def test_a_selector_sees_the_parts_of_a_histogram_with_bounds_as_floats(exporter):
    assert exporter.steady(WAIT, selector={"deny": ['wait_bucket{le="1.0"}']}) == trio("wait", {"2": 3, "+Inf": 1})


RULES = {
    "replace": (rule("replace", "a", "b", regex="(?P<first>.)x;(.*)", target_label="b", replacement="${2}_${first}"),
                {"g-a=Ax-b=q_A": 1, "g-a=y-b=y": 2}),
    "defaults": ({"source_labels": ["b", "a"], "target_label": "b"}, {"g-a=Ax-b=q;Ax": 1, "g-a=y-b=y;y": 2}),
    "an empty result deletes": (rule("replace", "absent", target_label="b"), {"g-a=Ax": 1, "g-a=y": 2}),
    "keep is anchored": (rule("keep", "a", regex="A|y"), {"g-a=y-b=y": 2}),
    "drop": (rule("DROP", "__name__", "a", separator="/", regex="g/y"), {"g-a=Ax-b=q": 1}),
    "keepequal": (rule("keepequal", "a", target_label="b"), {"g-a=y-b=y": 2}),
    "dropequal": (rule("dropequal", "a", target_label="b"), {"g-a=Ax-b=q": 1}),
    "hashmod": (rule("hashmod", "a", modulus=1000, target_label="b"), {"g-a=Ax-b=779": 1, "g-a=y-b=269": 2}),
    "labelmap": (rule("labelmap", regex="(a|__.*)", replacement="z$1"), {"g-a=Ax-b=q-za=Ax": 1, "g-a=y-b=y-za=y": 2}),
    "labeldrop": (rule("labeldrop", regex="[^b].*"), {"g-b=q": 1, "g-b=y": 2}),
    "labelkeep": (rule("labelkeep", regex="a"), {"g-a=Ax": 1, "g-a=y": 2}),
    "lowercase": (rule("lowercase", "a", target_label="b"), {"g-a=Ax-b=ax": 1, "g-a=y-b=y": 2}),
    "uppercase": (rule("uppercase", "a", target_label="a"), {"g-a=AX-b=q": 1, "g-a=Y-b=y": 2}),
}  # fmt: skip


@pytest.mark.parametrize("case", RULES)
def test_a_relabel_rule_changes_the_metrics_that_its_block_matches(exporter, case):
    body = gauges('g{a="Ax",b="q"} 1', 'g{a="y",b="y"} 2', 'other{a="y",b="y"} 3')
    seen = exporter.steady(body, relabeling=relabeling(RULES[case][0], match="g"))
    assert seen == RULES[case][1] | {"other-a=y-b=y": 3}


def test_a_rename_follows_the_selector_keeps_type_and_help_and_feeds_the_next_block(exporter):
    blocks = relabeling(rule("replace", "__name__", regex="old_(.*)", target_label="__name__", replacement="new_$1"))
    blocks += relabeling(rule("replace", target_label="era", replacement="2"), match="new_hits")
    body = UP + "# HELP old_hits Hits.\n# TYPE old_hits counter\nold_hits 5\n" + WAIT.replace("wait", "old_wait")
    seen = exporter.steady(body, relabeling=blocks, selector={"allow": ["old_*"]}, expected_prefix="new_")
    assert seen == {"new_hits-era=2": 5} | trio("new_wait", WAITED["wait"])
    chart = exporter.charts["new_hits-era=2"]
    assert (chart.title, chart.context, algorithm(chart)) == ("Hits", "prometheus.east.new_hits", "incremental")


UNUSABLE = {
    "nothing to chart": (gauges("build_info 1"), {}),
    "any status but 200": (Reply(UP, status=202), {}),
    "another prefix": (UP, {"expected_prefix": "mill_"}),
    "half a histogram": (UP + WAIT, {"relabeling": relabeling(rule("drop"), match="wait_sum")}),
}


@pytest.mark.parametrize("case", UNUSABLE)
def test_the_check_fails(exporter, case):
    exporter.launch(UNUSABLE[case][0], **UNUSABLE[case][1]).becomes(JOB, "failed")
    assert exporter.server.requests and not exporter.charts


def test_invalid_selectors_and_rules_are_refused(exporter):
    agent, job = exporter.launch(UP), {"url": exporter.server.url()}
    rules = rule("shuffle"), rule("drop", regex="("), rule("hashmod", "a", target_label="b")
    invalid = [{"selector": {"deny": [text]}} for text in ('g{a=""}', 'g{a="1",}', 'g{a=~"("}')]
    invalid += [{"relabeling": relabeling(bad, match="g")} for bad in rules]
    codes = [agent.config("collector:prometheus", "test west", job | options).code for options in [{}, *invalid]]
    assert [code // 100 for code in codes] == [2] + [4] * len(invalid)


def test_a_family_can_reach_its_limit_but_not_pass_it_and_a_histogram_is_one_series(exporter):
    seen = exporter.steady(WAIT + family("g", 2) + family("big", 3), max_time_series=6, max_time_series_per_metric=2)
    assert seen.items() >= (WAITED | {"g-n=0": 0, "g-n=1": 1}).items()
    assert len([id for id in seen if id.startswith("big")]) <= 2


@pytest.mark.departs("D19")
@pytest.mark.parametrize(("size", "least", "most"), [(250, 250, 250), (10_400, 9_000, 10_000)])
def test_by_default_the_only_limit_is_ten_thousand_series(exporter, size, least, most):
    seen = exporter.start(UP + "".join(family(f"g{n}", 249) for n in range(size // 249)))
    assert least <= len(seen) <= most


@pytest.mark.departs("D19")
@pytest.mark.parametrize("limit", ["max_time_series", "max_time_series_per_metric"])
def test_over_a_limit_charted_series_stay_the_largest_family_gives_way_and_it_is_told(agent, exporter, limit):
    charted = exporter.start(gauges('g{n="698"} 698', 'g{n="699"} 699'), **{limit: 10})
    for _ in range(2):
        seen = exporter.scrape(family("g", 700) + UP)
        assert seen.items() >= (charted | {"up": 1}).items(), "series that had their place lost it"
        assert len(seen) <= 10 + (limit != "max_time_series"), "the limit does not hold"

    def own_values():
        own = (chart for chart in agent.charts().values() if not chart.context.startswith("prometheus.east."))
        return {value for chart in own for sample in chart.samples for value in sample.values.values()}

    dropped = 701 - len(seen)
    agent.wait(lambda: {dropped, 2 * dropped} & own_values(), "the count on a chart about the plugin")
    agent.wait(lambda: re.search(rf"[ =\"(]{dropped}\b", agent.log), "the count in the log")


@pytest.mark.departs("D21")
@pytest.mark.parametrize("kind", ["lines", "one line", "gzip"])
def test_an_endless_body_is_abandoned(agent, exporter, kind):
    def endless(deadline):
        """1 GiB at full speed, then a trickle that keeps the reply open until the deadline."""
        block, packer = (b"#" * 63 + b"\n" if kind == "lines" else b"x" * 64) * 2**14, zlib.compressobj(1, wbits=31)
        for count in itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count()):
            chunk = block if count < 1024 else time.sleep(0.1) or block[:64]
            yield packer.compress(chunk) + packer.flush(zlib.Z_SYNC_FLUSH) if kind == "gzip" else chunk

    exporter.start(UP, timeout=60)
    exporter.held.clear()
    exporter.replies.put(Reply(endless(time.monotonic() + 20), headers=GZIP if kind == "gzip" else {}))
    agent.wait(lambda: exporter.held or agent.rss_mib > 512, "the plugin to hang up", timeout=19)
    assert exporter.held, "it has grown past 512 MiB"
    assert exporter.scrape(gauges("up 2")) == {"up": 2}


@pytest.mark.departs("D21")
@pytest.mark.parametrize("bad", ["<p>|g|g 12ab|g 0x10|g 1_000|g 1 2 3|g{a=1} 2", 'g{a="open 2', 'g{a="1",a="2"} 3'])
def test_a_bad_line_costs_only_itself_and_its_number_is_shown(agent, exporter, bad):
    exporter.start(gauges('g{n="1"} 1', 'g{n="2"} 2'))
    body = "#\n" * 4318 + gauges('g{n="1"} 3') + bad.replace("|", "\n") + '\ng{n="2"} 4\n'
    assert [exporter.scrape(body), exporter.scrape(body)] == [{"g-n=1": 3, "g-n=2": 4}] * 2
    agent.wait(lambda: re.search(r"\b4321\b", agent.log), "the line's number in the log")


DIALECTS = {
    "CRLF": (UP + WAIT).replace("\n", "\r\n"),
    "indented, with a time before 1970": UP.replace("up 1", " \tup 1 -5") + WAIT,
    "OpenMetrics": Reply(
        gauges("up 1 1700000000.25") + WAIT.replace('"2"} 3', '"2"} 3 # {id="a} 9"} 1.7 1700000000.5') + "# EOF\n",
        headers={"Content-Type": "application/openmetrics-text; version=1.0.0; charset=utf-8"},
    ),
}


@pytest.mark.departs("D21")
@pytest.mark.parametrize("case", DIALECTS)
def test_other_dialects_are_read(exporter, case):
    assert exporter.steady(DIALECTS[case]) == {"up": 1} | WAITED


@pytest.mark.departs("D3")
def test_a_final_backslash_shifts_no_field(exporter):
    assert list(exporter.steady("# HELP g_bytes In C:\\\\\n" + gauges(r'g_bytes{dir="C:\\"} 1')).values()) == [1]
    (chart,) = exporter.charts.values()
    assert [text.rstrip("\\/_ ") for text in (chart.title, chart.units, chart.labels["dir"])] == [
        "In C:",
        "bytes",
        "C:",
    ]


@pytest.mark.departs("D3")
def test_series_whose_ids_collide_keep_their_own_values(exporter):
    lines = ['g{v="a.b"} 1', 'g{v="a_b"} 2', 'g{v="a b"} 4', 'g{v="c",w="d"} 8', 'g{v="c-w=d"} 16']
    first = exporter.start(gauges(*lines))
    assert sorted(first.values()) == [1, 2, 4, 8, 16]
    assert exporter.scrape(gauges(*reversed(lines))) == first


@pytest.mark.departs("D3")
@pytest.mark.parametrize("stem", [LONGEST, "☃" * 30_000], ids=["one byte over", "90 kB"])
def test_an_id_that_is_too_long_is_shortened_the_same_way_in_every_run(agent, serve, stem):
    lines = [f'g{{v="{stem}a"}} 1', f'g{{v="{stem}b"}} 2', "up 3"]
    first = Exporter(agent, serve).steady(gauges(*lines))
    assert sorted(first.values()) == [1, 2, 3]
    assert all(id.isprintable() for id in first), "a character was cut in two"
    agent.stop()
    agent.reader.charts.clear()
    assert Exporter(agent, serve).start(gauges(*reversed(lines))) == first


CHANGES = {  # One scrape after another, each line as `label value:sample value`.
    "reordered": ["a:1 b:2 c:3 d:4", "d:5 c:6 b:7 a:8", "b:1 a:2 d:3 c:4"],
    "inserted and removed": ["a:1 c:2 e:3", "a:4 b:5 c:6 d:7 e:8", "a:1 e:2", "e:3", "a:4 c:5 e:6"],
    "same length": ["aa:1 bb:2", "ab:1 bb:2", "aa:1 ba:2", f"{'p' * 70}1:3 bb:2", f"{'p' * 70}2:3 bb:2"],
    "same prefix": ["ab:1 z:2", "abc:1 z:2", "a:1 z:2", "ab:1 abc:3 z:2"],
    "values swapped or resized": ["a:1 b:2", "a:2 b:1", "a:25 b:1", "a:2 b:1e3", "a:2 b:1"],
    "values come and go": ["a:1 b:NaN", "a:NaN b:2", "a:3 b:+Inf", "a:3 b:4"],
    "a duplicate comes and goes": ["a:1 b:2", "a:1 a:2", "a:3 b:4 a:5", "a:3 b:4"],
}


@pytest.mark.parametrize("case", CHANGES)
def test_each_scrape_gives_its_own_values(exporter, case):
    for step in CHANGES[case]:
        pairs = [word.split(":") for word in step.split()]
        seen = exporter.scrape(gauges(*(f'g{{v="{label}"}} {value}' for label, value in pairs)))
        assert seen == {f"g-v={label}": float(value) for label, value in pairs if value not in ("NaN", "+Inf")}


def test_a_line_that_only_begins_like_the_last_one_is_another_series(exporter):
    steps = [("g", "g"), ("g2", "g2"), ("g", "g"), ('g {a="1"}', "g-a=1"), ('g {a="1",b="2"}', "g-a=1-b=2")]
    for series, id in steps:
        assert exporter.scrape(f"# TYPE g gauge\n# TYPE g2 gauge\n{series} 3\n") == {id: 3}


@pytest.mark.departs("D28")
def test_a_histogram_is_assembled_afresh_and_other_bounds_are_dropped_or_right(exporter):
    exporter.start(UP + WAIT)
    but_the_sum = {chart: value for chart, value in WAITED.items() if chart != "wait_sum"}
    assert exporter.scrape(UP + WAIT.replace("wait_sum 1.5\n", "")) == {"up": 1} | but_the_sum
    assert exporter.scrape(UP + histogram("wait", [(1, 3), (2, 2)], 4)) == {"up": 1}
    assert exporter.scrape(UP + WAIT) == {"up": 1} | WAITED
    for buckets, spread in [([(1, 1), (5, 3)], {"1": 1, "5": 2, "+Inf": 1}), ([(1, 1)], {"1": 1, "+Inf": 3})]:
        seen = exporter.scrape(UP + histogram("wait", buckets, 4)).get("wait", spread)
        assert {bound: n for bound, n in seen.items() if n is not None} == spread


def test_a_new_type_is_never_charted_as_the_old_one_and_takes_over_in_the_end(exporter):
    exporter.start(UP + gauges("g 5"))
    assert any("g" in exporter.scrape(UP + "# TYPE g counter\ng 5\n") for _ in range(22))
    assert algorithm(exporter.charts["g"]) == "incremental"


def test_a_series_expires_after_ten_scrapes_and_can_return(exporter):
    exporter.start(UP + gauges('g{v="a"} 1') + WAIT)
    shapes = {id: chart.shape() for id, chart in exporter.charts.items()}
    for missed in range(1, 11):
        assert exporter.scrape(UP) == {"up": 1}
        assert set(exporter.charts) == (set(shapes) if missed < 10 else {"up"})
    assert exporter.scrape(UP + gauges('g{v="new"} 2')) == {"up": 1, "g-v=new": 2}
    assert exporter.scrape(UP + gauges('g{v="a"} 3') + WAIT) == {"up": 1, "g-v=a": 3} | WAITED
    assert {id: exporter.charts[id].shape() for id in shapes} == shapes


@pytest.mark.parametrize("packed", [False, True], ids=["plain", "gzip"])
def test_where_the_body_is_split_makes_no_difference(exporter, packed):
    def chunks(value, sizes):
        body = (WAIT + gauges(f'g{{v="é\\"☃"}} {value} 1700000000000', f"up {value}")).rstrip().encode()
        stream = io.BytesIO(gzip.compress(body) if packed else body)
        for chunk in itertools.takewhile(len, map(stream.read, itertools.cycle(sizes))):
            time.sleep(0.001)
            yield chunk

    for value, *sizes in [(12.5, 1), (1e-07, 1), (345, 7), (6.25, 2, 31, 3), (7890, 4096)]:
        seen = exporter.scrape(lambda _, v=value, s=sizes: Reply(chunks(v, s), headers=GZIP if packed else {}))
        assert seen == WAITED | {'g-v=é"☃': value, "up": value}
    assert "gzip" in exporter.held[0].headers["Accept-Encoding"]


@pytest.mark.parametrize("how", ["in a value", "in a label", "in gzip"])
def test_a_body_cut_short_gives_no_sample_and_leaves_no_trace(exporter, how):
    def cut(data):
        yield data[: -3 if how == "in a value" else -10]
        raise ConnectionAbortedError

    body = gauges('g{v="a"} 11', 'g{v="b"} 12345').encode()
    reply = Reply(gzip.compress(body, 0)[:-11], headers=GZIP) if how == "in gzip" else Reply(cut(body))
    exporter.start(gauges('g{v="a"} 1', 'g{v="b"} 2'))
    assert exporter.scrape(reply) == {}
    assert exporter.scrape(gauges('g{v="b"} 3')) == {"g-v=b": 3}


def test_random_churn_agrees_with_a_model(exporter):
    dice = random.Random(7)
    words = ["".join(letters) for size in (1, 2, 3) for letters in itertools.product("ab1", repeat=size)]
    everything = [(name, word) for name in ("g", "g2", "c_total", "h", "s") for word in words]
    head = "# TYPE g gauge\n# TYPE g2 gauge\n# TYPE c_total counter\n# TYPE h histogram\n# TYPE s summary\n"
    live = dice.sample(everything, 120)
    for number in range(12):
        for series in dice.sample(everything, dice.choice([0, 2, 30])):
            live.remove(series) if series in live else live.insert(dice.randrange(len(live)), series)
        lines, model = [], {}
        for name, word in live:
            label, suffix = f'v="{word}"', f"-v={word}"
            low, high, count = sorted(dice.randrange(10 ** dice.randint(1, 15)) for _ in range(3))
            real = dice.choice([low, round(dice.random(), 3), dice.random() * 10.0 ** dice.randint(-12, 20)])
            if name == "h":
                lines += [f'h_bucket{{{label},le="{b}"}} {n}' for b, n in [(1, low), (10, high), ("+Inf", count)]]
                model[name + suffix] = {"1": low, "10": high - low, "+Inf": count - high}
            elif name == "s":
                lines += [f's{{quantile="{quantile}",{label}}} {n}' for quantile, n in [(0.9, low), (0.99, high)]]
                model[name + suffix] = {"quantile_0.9": low, "quantile_0.99": high}
            for part, value in {"_sum": real, "_count": count}.items() if name in "hs" else [("", real)]:
                lines.append(f"{name}{part}{{{label}}} {value}")
                model[name + part + suffix] = value
        if number % 5 == 3:
            dice.shuffle(lines)
        body = (head + "".join(f"{line}\n" for line in lines)).encode()
        edges = [0, *sorted(dice.sample(range(1, len(body)), 20)), len(body)]
        assert exporter.scrape(Reply([body[a:b] for a, b in itertools.pairwise(edges)])) == model, f"scrape {number}"


def observe(agent, serve, body):
    """The `charts` of a recording: each chart's shape and values, with no limit and no profile."""
    exporter = Exporter(agent, serve)
    exporter.steady(body, profiles={"mode": "none"}, max_time_series=0, max_time_series_per_metric=0)
    return {id: {"shape": chart.shape(), "values": chart.last} for id, chart in exporter.charts.items()}


def mismatches(agent, serve, path):
    """Replays a recording and lists what differs. Only an untyped metric may have a chart that go.d lacks."""
    recording = json.loads(gzip.decompress(Path(path).read_bytes()))
    wanted, seen = recording["charts"], observe(agent, serve, recording["body"])
    untyped = {f"prometheus.east.{name}" for name in re.findall(r"(?m)^# TYPE (\S+) untyped$", recording["body"])}
    wrong = [f"{id}: {seen.get(id)} should be {chart}" for id, chart in wanted.items() if seen.get(id) != chart]
    extra = [id for id, chart in seen.items() if id not in wanted and chart["shape"]["context"] not in untyped]
    return wrong + [f"{id} should not exist" for id in extra]


@pytest.mark.parametrize("program", ["prometheus", "node_exporter", "python_client"])
def test_a_real_exporter_gives_the_recorded_charts(agent, serve, program):
    assert mismatches(agent, serve, Path(__file__).parent / f"recorded/prometheus/{program}.json.gz")[:5] == []
