//! How labels split a template chart, and the ids that come of it.

use super::{Job, layout};

fn job(instances: &str) -> Job {
    let chart = format!("context: c, instances: {{{instances}}}, dimensions: [{{selector: m, name: d}}]");
    Job::new().laid_out(layout(&[&chart]).generating(10))
}

#[test]
fn an_id_is_made_of_the_instances_label_values() {
    #[rustfmt::skip]
    let cases = [
        ("by_labels: [b, a]",                         "m,a=1,b=2,c=3",       "c_2_1"),
        ("by_labels: ['*']",                          "m,b=2,a=1",           "c_1_2"),
        ("by_labels: ['*']",                          "m",                   "c"),
        ("by_labels: ['*', c]",                       "m,a=1,b=2,c=3",       "c_3_1_2"),
        ("by_labels: ['*', '!b']",                    "m,a=1,b=2,c=3",       "c_1_3"),
        ("by_labels: [a, b, '!b']",                   "m,a=1",               "c_1"),
        ("by_labels: [a], optional_by_labels: [z.z]", "m,a=1,z.z=2",         "c_1_z_z_2"),
        ("by_labels: [a], optional_by_labels: [z]",   "m,a=1,z= ",           "c_1"),
        ("by_labels: [a], optional_by_labels: [z]",   "m,a=,z=2",            "c_empty_z_2"),
        ("optional_by_labels: [z, y]",                "m,y=1,z=2",           "c_z_2_y_1"),
        ("optional_by_labels: [z]",                   "m",                   "c"),
        ("by_labels: [a, b]",                         "m,a=,b=2",            "c_empty_2"),
        ("by_labels: [a, b]",                         "m,a=,b=",             "c"),
        ("by_labels: [a]",                            "m,a=x.y z'/:-=\"é",   "c_x_y_z/:-=\"é"),
        ("by_labels: [a]",                            "m,a=two\nlines",      "c_two lines"),
        // Escapes are read only for generated charts.
        ("by_labels: [a]",                            r"m,a=dev\x2dsda",     "c_dev_x2dsda"),
        // A value is blank if nothing is left of it in the id.
        ("by_labels: [a, b]",                         "m,a=',b= ",           "c_empty__"),
        ("by_labels: [a, b]",                         "m,a=',b=\t",          "c"),
        // Without a listed key, the series is left to a generated chart.
        ("by_labels: [a, b]",                         "m,a=1",               "m-a=1"),
    ];
    for (instances, series, want) in cases {
        let mut job = job(instances);
        job.collect(&[(series, 1.0)]);
        assert_eq!(job.live(), [want], "{instances} of {series}");
    }
}

#[test]
fn series_that_differ_only_in_other_labels_share_an_instance() {
    let mut job = job("by_labels: ['*', '!cpu']");
    let sent = job.collect(&[("m,cpu=0,host=a", 1.0), ("m,cpu=1,host=a", 2.0), ("m,cpu=0,host=b", 4.0)]);
    assert_eq!(sent, ["c_a: d=3", "c_b: d=4"]);
    assert_eq!([job.labels("c_a"), job.labels("c_b")], ["host=a", "cpu=0,host=b"]);
}

#[test]
fn a_blank_optional_label_is_no_label_of_the_chart() {
    let mut job = job("optional_by_labels: [z]");
    assert_eq!(job.collect(&[("m,z=", 1.0), ("m,z=1", 2.0)]), ["c: d=1", "c_z_1: d=2"]);
    assert_eq!([job.labels("c"), job.labels("c_z_1")], ["", "z=1"]);
}
