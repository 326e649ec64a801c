//! A whole pipeline, for the tests of the discoverers that poll.

use std::collections::BTreeMap;
use std::time::Duration;

use gleaner_config::{Job, Node, PipelineFile};
use gleaner_runtime::Owner;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc::{self, Receiver};
use tokio::time::timeout;

use crate::testing::Machine;
use crate::{Error, Pipeline, Proposals, Report};

const PATIENCE: Duration = Duration::from_secs(120);

/// A pipeline's file, with one rule that shows this text for each target.
pub(super) fn file(discoverer: Value, shown: &str) -> Value {
    let rule = json!({"id": "kiln", "match": "true", "config_template": format!("name: a\nshown: \"{shown}\"")});
    json!({"discoverer": discoverer, "services": [rule]})
}

pub(super) fn build(file: &Value, machine: &Machine) -> Result<Pipeline, Error> {
    let written = PipelineFile::parse("edge.conf".as_ref(), file.to_string().as_bytes()).unwrap().pipeline.unwrap();
    let (pipeline, mistakes) = Pipeline::build(&written, machine)?;
    assert_eq!(mistakes, []);
    Ok(pipeline)
}

/// What the command `test` would learn.
pub(super) async fn test(file: &Value, machine: Machine) -> Result<bool, Error> {
    let owner = Owner::attach("test").unwrap();
    build(file, &machine)?.test(&machine.surroundings(&owner)).await
}

/// Runs a pipeline for as long as `script` takes.
pub(super) async fn run<T>(file: &Value, machine: Machine, script: impl AsyncFnOnce(&mut Trial) -> T) -> T {
    let (pipeline, owner) = (build(file, &machine).unwrap(), Owner::attach("test").unwrap());
    let (surroundings, (sender, reports)) = (machine.surroundings(&owner), mpsc::channel(100));
    let mut trial = Trial { reports, groups: BTreeMap::new() };
    tokio::select! {
        never = pipeline.run(&surroundings, sender) => match never {},
        outcome = timeout(PATIENCE, script(&mut trial)) => outcome.expect("the script waits in vain"),
    }
}

/// What is shown once all has been found.
pub(super) async fn found(file: &Value, machine: Machine) -> Vec<String> {
    run(file, machine, Trial::complete).await
}

pub(super) struct Trial {
    reports: Receiver<Report>,
    pub(super) groups: BTreeMap<String, Proposals>,
}

impl Trial {
    pub(super) async fn next(&mut self) -> Report {
        let report = self.reports.recv().await.unwrap();
        if let Report::Found(changes) = &report {
            self.groups.extend(changes.iter().map(|change| (change.group.clone(), change.clone())));
        }
        report
    }

    /// What the proposed jobs show, sorted.
    pub(super) fn shown(&self) -> Vec<String> {
        let show = |job: &Job| job.options.get("shown").and_then(Node::as_str).unwrap().to_owned();
        let mut shown: Vec<_> = self.groups.values().flat_map(|group| &group.jobs).map(show).collect();
        shown.sort();
        shown
    }

    pub(super) async fn complete(&mut self) -> Vec<String> {
        loop {
            match self.next().await {
                Report::Complete => return self.shown(),
                report => assert!(matches!(report, Report::Found(_)), "{report:?}"),
            }
        }
    }

    /// The cause of the failure that must come next.
    pub(super) async fn failure(&mut self) -> String {
        match self.next().await {
            Report::Failing(error) => error.to_string(),
            other => panic!("{other:?}"),
        }
    }
}

/// Answers one HTTP request, and returns its first line. `head` is the status and any headers.
pub(super) async fn answer(stream: impl AsyncRead + AsyncWrite + Unpin, head: &str, body: &str) -> String {
    let mut lines = BufReader::new(stream).lines();
    let request = lines.next_line().await.unwrap().unwrap();
    while lines.next_line().await.unwrap().is_some_and(|line| !line.is_empty()) {}
    let answer = format!("HTTP/1.1 {head}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    lines.get_mut().write_all(answer.as_bytes()).await.unwrap();
    request
}
