"""Prometheus profiles and the chart template language."""

import pytest
from targets import Reply
from test_prometheus import JOB, UP, Exporter, algorithm, gauges, histogram, relabeling, rule, summary

BY_LINE = {"selector": "belt", "name_from_label": "line"}
HALLS = [("n.1", "a", 1), ("n.1", "b", 2), ("s", "a", 6)]
BELTS = gauges(*(f'belt{{hall="{hall}",line="{line}",site="x"}} {speed}' for hall, line, speed in HALLS))


def chart(*dimensions, **keys):
    dimensions = dimensions or [{"selector": "belt", "name": "speed"}]
    return {"title": "Belts", "context": "belts", "units": "m/s", "dimensions": dimensions} | keys


def profile(*charts, match="belt*", metrics=("belt",), group=None, **keys):
    template = {"family": "Mill", "metrics": metrics, "charts": charts or [chart(id="c")]} | (group or {})
    return {"match": match, "template": template} | keys


def install(agent, *, stock=False, **profiles):
    for name, content in profiles.items():
        agent.write(f"go.d/prometheus.profiles/{'default/' * stock}{name}.yaml", content, stock=stock)


def named(mode, *names):
    entries = {f"mode_{mode}": {"entries": [{"name": name} for name in names]}}
    return {"mode": mode} | (entries if mode in ("exact", "combined") else {})


def belts(*lines):
    return UP + gauges(*(f'belt{{line="{line}"}} 1' for line in lines))


@pytest.fixture
def exporter(agent, serve):
    return Exporter(agent, serve)


def test_a_template_gives_the_chart_its_whole_shape_and_the_rest_is_generated(agent, exporter):
    turns = {"selector": "belt_turns_total", "name": "turns", "options": {"multiplier": -8, "divisor": 1000}}
    first = {"selector": 'belt{line="a"}', "name": "first", "options": {"hidden": True}}
    whole = chart(turns, first, title="Joe's belts", family="Belts", type="stacked", priority=512)
    inner = {"family": "Halls", "context_namespace": "hall", "metrics": ["belt_turns_total"], "charts": [whole]}
    install(agent, mill=profile(app="flour", group={"context_namespace": "plant", "charts": [], "groups": [inner]}))
    seen = exporter.steady(gauges('belt{line="a"} 1.5', 'belt{line="b"} 2') + "belt_turns_total 7\n")
    assert seen == {"prometheus_flour_plant_hall_belts": {"turns": 7, "first": 1.5}, "belt-line=b": 2}
    assert exporter.charts["belt-line=b"].context == "prometheus.flour.belt"
    c = exporter.charts["prometheus_flour_plant_hall_belts"]
    assert (c.context, c.family, c.priority) == ("prometheus.flour.plant.hall.belts", "Mill/Halls/Belts", 512)
    assert (c.title, c.units, c.kind, c.labels) == ("Joes belts", "m/s", "stacked", {"_collect_job": "east"})
    assert list(c.dimensions) == ["turns", "first"]
    shapes = list(c.shape()["dimensions"].values())
    assert shapes == [["first", "absolute", 1, 1, "hidden"], ["turns", "incremental", -8, 1000]]


@pytest.mark.parametrize(("app", "job", "context"), [("", "", "east.m"), ("m", "", "m"), ("m", "j", "j.m")])
def test_the_app_is_the_jobs_or_the_profiles_or_the_job_name(agent, exporter, app, job, context):
    install(agent, mill=profile(group={"context_namespace": "m"}, app=app))
    exporter.start(BELTS, app=job)
    assert exporter.charts["c"].context == f"prometheus.{context}.belts"


@pytest.mark.parametrize(("mode", "ids"), [("auto", "a b"), ("exact", "b"), ("combined", "a b"), ("none", "belt")])
def test_the_mode_selects_profiles(agent, exporter, mode, ids):
    install(agent, a=profile(chart(id="a")), b=profile(chart(id="b")), c=profile(match="oven_*"))
    assert set(exporter.steady(gauges("belt 1"), profiles=named(mode, "b"))) == set(ids.split())


def test_a_named_profile_that_matches_nothing_fails_the_check(agent, exporter):
    install(agent, mill=profile(), oven=profile(match="oven_*"))
    exporter.launch(BELTS, profiles=named("combined", "oven")).becomes(JOB, "failed")


def test_profiles_are_selected_once(agent, exporter):
    install(agent, mill=profile())
    exporter.start(UP)
    assert exporter.scrape(gauges("belt 2")) == {"belt": 2}


def test_a_user_profile_replaces_the_stock_one_unless_it_is_bad(agent, exporter):
    install(agent, stock=True, **{name: profile(chart(id=f"stock_{name}")) for name in "abc"})
    install(agent, a=profile(chart(id="user_a")), b="match: [unclosed\n")
    install(agent, d=profile(chart({"selector": "unlisted", "name": "x"}, id="user_d")))
    assert set(exporter.start(BELTS)) == {"user_a", "stock_b", "stock_c"}


INSTANCES = {
    "listed": ({"by_labels": ["line", "hall"]}, {"c_a_n_1": 1, "c_b_n_1": 2, "c_a_s": 6}),
    "all but one": ({"by_labels": ["site", "*", "!hall"]}, {"c_x_a": 7, "c_x_b": 2}),
    "optional": ({"by_labels": ["site"], "optional_by_labels": ["absent", "line"]}, {"c_x_line_a": 7, "c_x_line_b": 2}),
}


@pytest.mark.parametrize("case", INSTANCES)
def test_instances_split_a_chart(agent, exporter, case):
    install(agent, mill=profile(chart(id="c", instances=INSTANCES[case][0])))
    assert exporter.steady(BELTS) == {id: {"speed": speed} for id, speed in INSTANCES[case][1].items()}


def test_a_blank_label_is_empty_and_a_missing_one_leaves_the_series_to_a_generated_chart(agent, exporter):
    install(agent, mill=profile(chart(BY_LINE, id="c", instances={"by_labels": ["x", "y"]})))
    labels = ['line="a",x="1",y=""', 'line="a",x="",y=""', 'line="a"', 'x="1",y="2"']
    seen = exporter.steady(gauges(*(f"belt{{{text}}} {n}" for n, text in enumerate(labels))))
    assert seen == {"c_1_empty": {"a": 0}, "c": {"a": 1}, "belt-line=a": 2, "belt-x=1-y=2": 3}


def test_a_series_feeds_every_chart_that_wants_it_by_that_charts_aggregation(agent, exporter):
    ways = "sum", "min", "max", "avg"
    install(agent, mill=profile(*(chart(BY_LINE, id=way, aggregation=way) for way in ways)))
    for one, two, results in [(1, 6, [7, 1, 6, 3.5]), (-3, -2, [-5, -3, -2, -2.5]), ("NaN", 6, [6, 6, 6, 6])]:
        seen = exporter.scrape(BELTS.replace("} 1", f"}} {one}").replace("} 6", f"}} {two}"))
        assert seen == {way: {"a": result, "b": 2} for way, result in zip(ways, results)}


def test_buckets_and_quantiles_name_their_dimensions(agent, exporter):
    charts = [chart({"selector": "wait_bucket"}, id="h", type="line"), chart({"selector": 's{quantile=~"."}'}, id="q")]
    charts += [chart({"selector": "wait_count", "name": "n"}, id="raw", algorithm="absolute")]
    install(agent, mill=profile(*charts, match="wait", metrics=["wait_bucket", "wait_count", "s"]))
    seen = exporter.steady(histogram("wait", [(9, 1), (10, 3)], 4) + summary("s", [(0.5, 7), (0.99, 8)]))
    assert [seen.pop(id) for id in "hq"] == [{"9": 1, "10": 2, "+Inf": 1}, {"0.5": 7, "0.99": 8}]
    assert seen == {"raw": {"n": 4}, "wait_sum": 1.5, "s_sum": 1.5, "s_count": 4}
    assert (exporter.charts["h"].kind, list(exporter.charts["h"].dimensions)) == ("heatmap", ["9", "10", "+Inf"])
    assert algorithm(exporter.charts["raw"]) == "absolute"


def test_labels_that_all_series_share_are_promoted(agent, exporter):
    charts = [chart(id="all"), chart({"selector": 'belt{site="x"}', "name": "speed"}, id="tested")]
    charts += [chart(id="listed", label_promotion=["site", "line"]), chart(id="none", label_promotion=[])]
    install(agent, mill=profile(*charts, group={"chart_defaults": {"instances": {"by_labels": ["hall"]}}}))
    exporter.start(BELTS.replace("site=", 'make="k",site='))
    own, make, site = {"hall": "n.1", "_collect_job": "east"}, {"make": "k"}, {"site": "x"}
    labels = [exporter.charts[f"{id}_n_1"].labels for id in ("all", "tested", "listed", "none")]
    assert labels == [own | make | site, own | make, own | site, own]


def test_promoted_labels_follow_the_series(agent, exporter):
    install(agent, mill=profile())
    for lines, label in [("a", "a"), ("b", "b"), ("ab", None), ("a", "a")]:
        assert exporter.scrape(belts(*lines))["c"] == {"speed": len(lines)}
        assert exporter.charts["c"].labels.get("line") == label


@pytest.mark.departs("D3")
def test_instances_whose_ids_collide_stay_apart(agent, exporter):
    install(agent, mill=profile(chart(id="c", instances={"by_labels": ["x", "y"]})))
    seen = exporter.steady(gauges('belt{x="a_b",y="c"} 1', 'belt{x="a",y="b_c"} 2'))
    assert sorted(values["speed"] for values in seen.values()) == [1, 2]


@pytest.mark.departs("D3")
@pytest.mark.parametrize("names", [["SLOT:1", "b"], ["a\\\\", "b"], ["its", "it's"]], ids=["slot", "escape", "clash"])
def test_any_label_value_can_name_a_dimension(agent, exporter, names):
    install(agent, mill=profile(chart(BY_LINE, id="c")))
    seen = exporter.steady(gauges(*(f'belt{{line="{name}"}} {n}' for n, name in enumerate(names))))
    assert sorted(seen["c"].values()) == [0, 1]


@pytest.mark.parametrize(("lifecycle", "cycles"), [({}, 5), ({"expire_after_cycles": 2}, 2)], ids=["default", "set"])
def test_an_instance_expires_and_can_return(agent, exporter, lifecycle, cycles):
    install(agent, mill=profile(chart(id="c", instances={"by_labels": ["line"]}, lifecycle=lifecycle)))
    first = exporter.start(belts("a", "b"))
    for missed in range(1, cycles + 1):
        assert set(exporter.scrape(belts("a"))) == {"up", "c_a"}
        assert ("c_b" in exporter.charts) == (missed < cycles)
    assert exporter.scrape(belts("a", "b")) == first


def test_nothing_expires_while_scrapes_fail(agent, exporter):
    install(agent, mill=profile(chart(id="c", lifecycle={"expire_after_cycles": 1})))
    first = exporter.start(BELTS)
    assert [exporter.scrape(body) for body in (Reply(status=503), Reply(status=503), BELTS)] == [{}, {}, first]
    assert exporter.charts["c"].times_obsoleted == 0


def test_a_missing_dimension_is_a_gap_until_it_expires(agent, exporter):
    brief = chart(BY_LINE, id="brief", lifecycle={"dimensions": {"expire_after_cycles": 2}})
    install(agent, mill=profile(chart(BY_LINE, id="c"), brief))
    exporter.start(belts("a", "b"))
    for lines, b, expired in [("ac", None, False), ("ac", None, True), ("abc", 1, False)]:
        seen = exporter.scrape(belts(*lines))
        assert seen["c"] == {"b": None} | seen["brief"] == {"a": 1, "b": b, "c": 1}
        assert ["obsolete" in exporter.charts[id].dimensions["b"].options for id in ("c", "brief")] == [False, expired]


def test_caps_evict_the_idle_refuse_the_last_and_never_touch_the_active(agent, exporter):
    instances = chart(id="i", instances={"by_labels": ["line"]}, lifecycle={"max_instances": 2})
    install(agent, mill=profile(instances, chart(BY_LINE, id="d", lifecycle={"dimensions": {"max_dims": 2}})))
    for lines, kept in [("dcb", "bc"), ("abc", "bc"), ("ac", "ac")]:
        seen = exporter.scrape(belts(*lines))
        assert set(seen) == set(exporter.charts) == {"up", "d", *(f"i_{line}" for line in kept)}
        assert {id for id, d in exporter.charts["d"].dimensions.items() if "obsolete" not in d.options} == set(kept)


@pytest.mark.parametrize(("mode", "winner"), [("auto", "a"), ("exact", "b"), ("combined", "b")])
def test_after_the_jobs_relabeling_only_the_first_profiles_applies(agent, exporter, mode, winner):
    def mark(text):
        return relabeling(rule("replace", "line", target_label="line", replacement="${1}" + text))

    install(agent, **{name: profile(chart(BY_LINE, id=name), relabeling=mark(name)) for name in "ab"})
    seen = exporter.steady(belts("x"), profiles=named(mode, "b", "a"), relabeling=mark("j"))
    assert seen == {"a": {f"xj{winner}": 1}, "b": {f"xj{winner}": 1}, "up-line=j": 1}


def test_a_profile_types_its_own_untyped_metrics_after_the_job(agent, exporter):
    install(agent, mill=profile(fallback_type={"gauge": ["belt_level*"], "counter": ["belt_*"]}))
    exporter.steady("belt_level_total 1\nbelt_turns 2\nbelt_slips 3\n", fallback_type={"gauge": ["belt_slips"]})
    algorithms = {id: algorithm(c) for id, c in exporter.charts.items()}
    assert algorithms == {"belt_level_total": "absolute", "belt_turns": "incremental", "belt_slips": "absolute"}


def test_a_profile_limits_generated_charts_within_its_match_only(agent, exporter):
    install(agent, mill=profile(autogen={"selector": {"allow": ["belt_kept"]}}))
    assert set(exporter.steady(gauges("belt 1", "belt_kept 2", "belt_noise 3", "up 4"))) == {"c", "belt_kept", "up"}
