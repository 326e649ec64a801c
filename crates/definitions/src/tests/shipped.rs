//! The shipped definitions, and what their list takes on trust.

use super::{Site, failure, run, start, values};
use crate::shipped::FILES;
use crate::{Definition, shipped};

#[test]
fn each_parses_without_a_warning_and_is_listed_as_it_is_written() {
    let listed = shipped();
    assert!(!listed.is_empty());
    for (&(name, _, text), listed) in FILES.iter().zip(listed) {
        let (definition, warnings) =
            Definition::parse(name, text.as_bytes()).unwrap_or_else(|it| panic!("{name}: {it:?}"));
        assert!(warnings.is_empty(), "{name}: {warnings:?}");
        assert_eq!((listed.name(), listed.update_every()), (name, definition.module().update_every()));
        assert_eq!(definition.programs().count(), 0, "{name}");
    }
}

#[test]
fn haproxy_waits_for_its_first_backend_but_refuses_another_exporter() {
    let (.., text) = FILES.iter().find(|(name, ..)| *name == "haproxy").unwrap();
    run(async |context| {
        let site = Site::new(context, &[("/", "haproxy_process_nbthread 2\n")]).await;
        let mut bench = start(context, text, &format!("url: {}", site.server.url("/"))).await.unwrap();
        assert_eq!(bench.notes(), ["the target has answered, but has nothing to chart yet"]);
        site.serve("/", "haproxy_backend_current_sessions{proxy=\"shop\"} 3\n");
        bench.collect().await.unwrap();
        assert_eq!(values(&bench), ["backend_current_sessions/shop=3"]);
        site.serve("/", "kiln_heat 900\n");
        assert!(failure(bench.collect().await).contains("`expect`"));
    });
}
