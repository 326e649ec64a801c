use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;

use gleaner_config::{JobFile, Node};
use gleaner_manager::{self as manager, Effect, Event, Failure, FailureKind, Manager, ModuleSpec, Proposal, Wishes};
use gleaner_wire::control::SourceType;

use super::client::decode;
use super::socket::{DENIAL, claim, connect, encode};
use super::*;

#[test]
fn a_socket_is_private_at_any_length_of_path_and_goes_with_its_owner() {
    let root = tempfile::tempdir().unwrap();
    for length in [1, 250] {
        let path = root.path().join("d".repeat(length)).join("kiln-status.sock");
        assert_eq!(claim(path.clone()).unwrap_err().kind(), ErrorKind::NotFound);
        fs::create_dir(path.parent().unwrap()).unwrap();
        let claimed = claim(path.clone()).unwrap();
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
        assert!(connect(&path).is_ok());
        assert_eq!(plugins_in(path.parent().unwrap()), ["kiln"]);
        drop(claimed);
        assert!(matches!(ask(&path), Err(Unanswered::NotRunning)));
    }
}

#[test]
fn only_a_socket_at_which_nobody_listens_is_replaced() {
    let root = tempfile::tempdir().unwrap();
    let path = root.path().join("s");
    fs::write(&path, "notes").unwrap();
    assert_eq!(claim(path.clone()).unwrap_err().kind(), ErrorKind::AlreadyExists);
    fs::remove_file(&path).unwrap();

    let other = UnixListener::bind(&path).unwrap();
    assert_eq!(claim(path.clone()).unwrap_err().kind(), ErrorKind::AddrInUse);
    drop(other);
    assert!(matches!(ask(&path), Err(Unanswered::Abandoned)));
    let directory = fs::File::open(root.path()).unwrap();
    directory.lock().unwrap();
    let first = claim(path.clone()).expect("whoever locks the directory can keep the plugin from listening");

    fs::remove_file(&path).unwrap();
    let _second = claim(path.clone()).unwrap();
    drop(first);
    assert!(connect(&path).is_ok(), "the first has removed the second's socket");
}

#[test]
fn an_answer_is_a_report_or_says_why_not() {
    let report = Report { version: "v9".into(), jobs: vec![Job::default()], ..Report::default() };
    let answer = encode(&report);
    assert_eq!(decode(&answer).unwrap(), report);
    assert!(matches!(decode(b"gleaner-status v9\n{\"jobs\": 1}"), Err(Unanswered::OtherVersion(it)) if it == "v9"));
    assert!(matches!(decode(DENIAL.as_bytes()), Err(Unanswered::Denied)));
    for answer in [&answer[..answer.len() - 1], b"", b"HTTP/1.1 400\n"] {
        assert!(matches!(decode(answer), Err(Unanswered::Failed(_))));
    }
}

fn wishes(files: &[(SourceType, &str)]) -> Wishes {
    let proposals = |&(kind, text): &(SourceType, &str)| {
        let source = manager::Source { kind, text: format!("discoverer=file_reader,file=/{}", kind.word()).into() };
        let file = JobFile::from_node(&Node::from_yaml(text.as_bytes()).unwrap(), "kiln").unwrap();
        file.jobs.into_iter().map(move |job| Proposal { job, source: source.clone() })
    };
    let kiln = ModuleSpec::default();
    let modules = [("kiln".to_owned(), kiln)].into();
    Wishes { modules, jobs: files.iter().flat_map(proposals).collect(), ..Wishes::default() }
}

/// The report once each probe of the first files has failed in this way, and the later ones have taken their place.
fn report_on(first: &[(SourceType, &str)], failure: &Failure, later: &[(SourceType, &str)]) -> Report {
    let (now, features) = (std::time::Instant::now(), gleaner_wire::Features::NEWEST);
    let settings = manager::Settings { plugin: "p".into(), min_update_every: 1, features, terminal: true, seed: 0 };
    let mut manager = Manager::start(now, settings, [].into(), wishes(first));
    while let Some(effect) = manager.poll() {
        if let Effect::Probe(generation, ..) = effect {
            manager.handle(now, Event::Probed(generation.clone(), Err(failure.clone())));
            manager.handle(now, Event::Released(generation, manager::Parting::Clean));
        }
    }
    manager.handle(now, Event::Changed(wishes(later)));
    let account = manager.account();
    let observations = account.jobs.iter().map(|_| Default::default()).collect();
    let (plugin, version, problems) = Default::default();
    let facts = Facts {
        plugin,
        version,
        started: now,
        modules: ["kiln", "mill"].map(String::from).into(),
        defined: Default::default(),
        problems,
    };
    Snapshot { now, facts, account, observations }.report()
}

#[test]
fn a_fault_follows_its_option_to_another_line() {
    let first = "jobs:\n- name: a\n  tls:\n    key: 1\n    cert: 2\n";
    let later = "# Notes\njobs:\n- name: a\n  tls:\n    cert: 2\n\n\n    key: 1\n";
    let failure = Failure::new(FailureKind::Invalid, "line 4: `tls.key`: wrong");
    let report = report_on(&[(SourceType::User, first)], &failure, &[(SourceType::User, later)]);
    let job = &report.jobs[0];
    assert_eq!(job.source.to_string(), "/user:3");
    assert_eq!(job.error.as_ref().unwrap().to_string(), "/user:8: `tls.key`: wrong");
    assert_eq!((job.retry_in, job.no_retry.is_some(), &report.modules_off[..]), (None, true, &["mill".to_owned()][..]));
}

#[test]
fn a_failure_is_an_error_unless_the_job_is_a_guess_that_can_be_read() {
    use FailureKind::{Invalid, Transient};
    use SourceType::{Stock, User};
    // Whether it is an error, and whether it is retried.
    for (source, kind, want) in
        [(User, Transient, (true, true)), (Stock, Transient, (false, false)), (Stock, Invalid, (true, false))]
    {
        let files = [(source, "jobs: [name: a]")];
        let report = report_on(&files, &Failure::new(kind, "no"), &files);
        assert_eq!((report.has_error(), report.jobs[0].retry_in.is_some()), want, "{source:?} {kind:?}");
    }
}

#[test]
fn a_job_has_its_alternatives_and_the_sources_that_have_lost() {
    let files = [(SourceType::Stock, "jobs: [name: a]"), (SourceType::User, "jobs:\n- name: a\n- { name: a, n: 1 }")];
    let job = report_on(&files, &Failure::new(FailureKind::Transient, "down"), &files).jobs.remove(0);
    let tried = job.alternatives.iter().map(|it| format!("{} {}", it.source, it.error.as_ref().unwrap()));
    assert_eq!(Vec::from_iter(tried), ["/user:2 down", "/user:3 down"]);
    let lost = job.losers.iter().map(|it| format!("{} {}", it.source, it.reason));
    assert_eq!(Vec::from_iter(lost), ["/stock:1 a user's file outranks stock files and discovery"]);
}
