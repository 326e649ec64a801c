//! Charts that a collector declares.

use super::{Job, NOTHING};
use crate::{Chart, Dimension, Kind, Loss, Origin, Samples};

fn sacks() -> Chart {
    Chart::new("sacks", "mill.sacks", "sacks")
}

fn collect(job: &mut Job, values: &[(&str, i64)]) -> Vec<String> {
    values.iter().for_each(|&(key, value)| job.out.set(key, value));
    job.render()
}

#[test]
fn a_chart_is_defined_once_and_then_only_sampled() {
    let mut job = Job::of(Origin { update_every: 5, ..Origin::new("mill", "east") });
    let torn = Dimension::counter("t").named("torn").scaled(-8, 0).hidden().no_reset();
    job.out.declare(sacks().title("Sacks").family("store").kind(Kind::Area).hidden().store_first().dimension(torn));
    collect(&mut job, &[("t", 1)]);
    let want = "\
CHART 'mill_east.sacks' '' 'Sacks' 'sacks' 'store' 'mill.sacks' 'area' '70000' '5' 'hidden store_first' 'gleaner' 'mill'
CLABEL '_collect_job' 'east' '1'
CLABEL_COMMIT
DIMENSION 'torn' 'torn' 'incremental' '-8' '1' 'hidden noreset'
BEGIN mill_east.sacks
SET torn 1
END
";
    assert_eq!(job.frame, want);
    collect(&mut job, &[("t", 2), ("unknown", 3)]);
    assert_eq!(job.frame, "BEGIN mill_east.sacks 1000000\nSET torn 2\nEND\n");
}

#[test]
fn a_job_named_as_its_module_does_not_say_so_twice() {
    assert_eq!(["east", "mill"].map(|job| Origin::new("mill", job).chart_type), ["mill_east", "mill"]);
}

#[test]
fn a_missing_value_is_a_gap_and_nothing_expires() {
    let mut job = Job::new();
    job.out.declare(sacks().gauge("rye").gauge("oat"));
    assert_eq!(collect(&mut job, &[("rye", 1), ("oat", 2)]), ["sacks: rye=1 oat=2"]);
    for _ in 0..30 {
        assert_eq!(collect(&mut job, &[("oat", 3)]), ["sacks: rye= oat=3"]);
    }
    for _ in 0..30 {
        assert_eq!((job.render().len(), job.frame.as_str()), (0, ""));
    }
    assert_eq!(collect(&mut job, &[("rye", 4)]), ["sacks: rye=4 oat="]);
    assert_eq!(job.chart("sacks").elapsed_microseconds, None, "the last sample is older than the last collection");
}

#[test]
fn integers_are_exact_over_64_bits() {
    let mut job = Job::new();
    job.out.declare(sacks().counter("n"));
    for value in [i64::MIN, -1, 0, (1 << 53) + 1, i64::MAX] {
        assert_eq!(collect(&mut job, &[("n", value)]), [format!("sacks: n={value}")]);
    }
}

#[test]
fn a_key_feeds_all_its_dimensions_and_a_position_only_one() {
    let mut job = Job::new();
    let [first, _] = ["a", "b"].map(|id| job.out.declare(Chart::new(id, "c", "u").gauge("x").gauge("y")));
    job.out.set("x", 1);
    job.out.set("x", 2);
    job.out.set_at(first, 1, 3);
    job.out.set_at(first, 2, 4);
    assert_eq!(job.render(), ["a: x=2 y=3", "b: x=2 y="]);
}

#[test]
fn render_counts_the_values_that_it_sends() {
    let mut out = Samples::new(Origin::new("mill", "east"));
    out.declare(sacks().gauge("a").gauge("b").gauge("c"));
    out.set("a", 1);
    out.set("c", 1);
    assert_eq!([(); 2].map(|()| out.render(&mut Vec::new(), None)), [2, 0]);
}

#[test]
fn a_variable_is_sent_only_when_it_has_a_value() {
    let mut job = Job::new();
    job.out.declare(sacks().gauge("n").dimension(Dimension::variable("max").named("n")));
    assert_eq!(collect(&mut job, &[("n", 1), ("max", 9)]), ["sacks: n=1"]);
    assert_eq!(job.chart("sacks").variables["n"], 9.0);
    collect(&mut job, &[("n", 2)]);
    assert!(!job.frame.contains("VARIABLE"));
}

#[test]
fn declaring_again_replaces_the_chart_and_its_key() {
    let mut job = Job::new();
    let old = job.out.declare(sacks().gauge("rye").gauge("oat"));
    collect(&mut job, &[("rye", 1), ("oat", 2)]);

    job.out.declare(sacks().title("New").counter("oat").gauge("spelt"));
    job.out.set_at(old, 0, 9);
    job.out.remove(old);
    assert_eq!(collect(&mut job, &[("rye", 1), ("spelt", 3)]), ["sacks: oat= spelt=3"]);
    let chart = job.chart("sacks");
    assert_eq!((&*chart.title, &*chart.dimensions[1].algorithm), ("New", "incremental"));
    assert!(chart.dimensions[0].is_obsolete());

    job.out.declare(sacks().gauge("rye"));
    assert_eq!(collect(&mut job, &[("rye", 4), ("oat", 5)]), ["sacks: rye=4"]);
}

#[test]
fn declaring_the_same_again_sends_no_definition() {
    let mut job = Job::new();
    for _ in 0..2 {
        job.out.declare(sacks().label("bin", "1").gauge("rye"));
        collect(&mut job, &[("rye", 1)]);
    }
    assert_eq!(job.frame, "BEGIN mill_east.sacks 1000000\nSET rye 1\nEND\n");
}

#[test]
fn a_new_key_can_take_over_a_name() {
    let mut job = Job::new();
    for key in ["old", "new"] {
        job.out.declare(sacks().dimension(Dimension::gauge(key).named("rye")));
        assert_eq!(collect(&mut job, &[(key, 1)]), ["sacks: rye=1"]);
    }
}

#[test]
fn a_dimension_listed_twice_is_sent_once_and_shifts_no_position() {
    let mut job = Job::new();
    for _ in 0..2 {
        let chart = job.out.declare(sacks().gauge("rye").gauge("rye").gauge("oat"));
        job.out.set_at(chart, 2, 2);
        assert_eq!(collect(&mut job, &[("rye", 1)]), ["sacks: rye=1 oat=2"]);
    }
    job.out.declare(sacks().gauge("oat"));
    assert_eq!(collect(&mut job, &[("oat", 3)]), ["sacks: oat=3"]);
}

#[test]
fn a_removed_chart_is_made_obsolete_once_and_can_come_back() {
    let mut job = Job::new();
    let chart = job.out.declare(sacks().gauge("rye"));
    job.render();
    job.out.remove(chart);
    assert_eq!(collect(&mut job, &[("rye", 1)]), NOTHING);
    assert!(job.chart("sacks").is_obsolete() && job.frame.lines().count() == 1);

    job.out.remove(chart);
    collect(&mut job, &[("rye", 1)]);
    assert_eq!(job.frame, "");
    job.out.declare(sacks().gauge("rye"));
    assert_eq!(collect(&mut job, &[("rye", 2)]), ["sacks: rye=2"]);
}

#[test]
fn what_is_undone_within_a_collection_never_reaches_the_daemon() {
    let mut job = Job::new();
    let chart = job.out.declare(sacks().gauge("rye"));
    job.out.remove(chart);
    job.render();
    assert_eq!(job.frame, "");

    let chart = job.out.declare(sacks().gauge("rye"));
    job.render();
    job.out.remove(chart);
    job.out.declare(sacks().gauge("rye"));
    assert_eq!(collect(&mut job, &[("rye", 1)]), ["sacks: rye=1"]);
    assert!(!job.frame.contains("obsolete"));
}

#[test]
fn charts_without_a_priority_count_up_from_the_jobs() {
    let mut job = Job::of(Origin { priority: 500, ..Origin::new("mill", "east") });
    let chart = |id| Chart::new(id, "c", "u").gauge("x");
    for chart in [chart("a"), chart("b").priority(7), chart("c").priority(0), chart("a"), chart("d")] {
        job.out.declare(chart);
    }
    job.render();
    assert_eq!(["a", "b", "c", "d"].map(|id| job.chart(id).priority), [500, 7, 501, 502]);
}

#[test]
fn a_chart_without_an_interval_has_the_jobs() {
    let mut job = Job::of(Origin { update_every: 5, ..Origin::new("mill", "east") });
    job.out.declare(Chart::new("own", "c", "u").update_every(60));
    job.out.declare(Chart::new("zero", "c", "u").update_every(0));
    job.render();
    assert_eq!(["own", "zero"].map(|id| job.chart(id).update_every), [60, 5]);
}

#[test]
fn a_charts_label_beats_the_jobs_and_neither_beats_the_job_name() {
    let labels = [("_collect_job", "x"), ("bin", "job's"), ("site", "river")].map(|(k, v)| (k.into(), v.into()));
    let mut job = Job::of(Origin { labels: labels.into(), ..Origin::new("mill", "east") });
    job.out.declare(sacks().label("bin", "it's\n7").label("_collect_job", "y"));
    job.render();
    let sent: Vec<_> = job.frame.lines().filter_map(|line| line.strip_prefix("CLABEL ")).collect();
    assert_eq!(sent, ["'site' 'river' '2'", "'bin' 'its 7' '1'", "'_collect_job' 'east' '1'"]);

    job.out.declare(sacks());
    job.render();
    assert_eq!(job.labels("sacks"), "bin=jobs,site=river");
}

#[test]
fn a_failed_collection_loses_its_values_and_losses_but_not_its_charts() {
    let mut job = Job::new();
    job.out.declare(sacks().gauge("rye").gauge("oat"));
    for _ in 0..2 {
        job.out.set("rye", 1);
        job.out.lose(Loss::BadLine, 1, "line 3");
        job.out.discard();
        assert_eq!(collect(&mut job, &[("oat", 2)]), ["sacks: rye= oat=2"]);
        assert_eq!((job.losses(), job.chart("sacks").elapsed_microseconds), (vec![], None));
    }
}

#[test]
fn losses_add_up_by_reason_and_last_for_one_collection() {
    let mut job = Job::new();
    job.out.lose(Loss::Relabeling, 0, "none");
    job.out.lose(Loss::BadLine, 2, "☃".repeat(1000));
    job.out.lose(Loss::BadLine, 3, "later");
    job.render();
    assert_eq!(job.losses(), [(Loss::BadLine, 5)]);
    assert_eq!(job.out.losses().next().unwrap().example, format!("«{}…»", "☃".repeat(100)));
    job.render();
    assert_eq!(job.losses(), []);
}

#[test]
fn a_job_that_stops_makes_obsolete_all_that_the_daemon_knows() {
    let mut job = Job::new();
    job.out.declare(sacks().gauge("rye"));
    let removed = job.out.declare(Chart::new("removed", "c", "u").gauge("rye"));
    job.collect(&[("m", 1.0)]);
    job.out.remove(removed);
    job.out.declare(Chart::new("unsent", "c", "u"));
    job.send(Samples::obsolete);
    assert_eq!((job.live().len(), job.frame.lines().count()), (0, 3));
    job.send(Samples::obsolete);
    assert_eq!(job.frame, "");

    job.out.set("rye", 2);
    assert_eq!(job.collect(&[("m", 1.0)]), ["m: m=1", "sacks: rye=2"], "going on defines them anew");
}
