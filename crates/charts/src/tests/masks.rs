use super::*;
use crate::{Chart, Host};

fn masked() -> Job {
    let mut job = Job::new();
    job.out
        .conceal(|text| if text.contains("hunter2") { text.replace("hunter2", "hidden").into() } else { text.into() });
    job
}

#[test]
fn a_masked_series_is_charted_once_under_its_masked_name() {
    let mut job = masked();
    for value in [1.0, 2.0] {
        job.write(MetricKind::Gauge, &[("a_hunter2,hunter2=hunter2", value), ("b,key=plain", value)]);
        job.collect(&[]);
        assert!(!job.frame.contains("hunter2"), "{}", job.frame);
        let value_of = |id| job.daemon.chart(id).unwrap().dimensions[0].value();
        assert_eq!(["mill_east.a_hidden-hidden=hidden", "mill_east.b-key=plain"].map(value_of), [Some(value); 2]);
    }
}

#[test]
fn a_declared_chart_is_masked_on_any_host_and_keeps_its_keys() {
    let (mut job, word, guid) = (masked(), "hunter2", "a1d4e7f0-2b5c-4869-8ace-13579bdf0246");
    let scope = job.out.host("north", &Host::new(guid, "north").unwrap()).unwrap();
    scope.declare(Chart::new(word, word, word).title(word).family(word).label(word, word).gauge(word));
    scope.set(word, 7);
    job.collect(&[]);
    assert!(!job.frame.contains(word) && job.frame.contains("SET hidden 7"), "{}", job.frame);
}
