//! Finding out whether a failing job's secrets or certificates have been rotated.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use gleaner_config::Node;
use gleaner_manager::{Event, FailureKind, Generation, JobSpec};
use gleaner_net::TlsOptions;
use gleaner_runtime::{Context, Isolated, TaskSpec};
use gleaner_secrets::{Asker, Purpose, Resolved, Resolver, Scope};
use tokio::sync::watch;
use tokio::time::{Instant, timeout};
use tracing::{Instrument, Span, warn};

use super::common::Common;
use super::journal;

/// A job that fails rests for up to ten minutes, and its credentials are read again this often meanwhile.
const FILES_EVERY: Duration = Duration::from_secs(10);
const REFERENCES_EVERY: Duration = Duration::from_secs(60);

/// What a collector was built from that can change behind its back.
pub(super) struct Credentials {
    /// The options as they were resolved, if they have references.
    resolved: Option<Node>,
    files: Vec<(PathBuf, Option<[u8; 32]>)>,
    stores: Scope,
    isolated: Isolated,
}

impl Credentials {
    /// `None` if there is nothing that can change. Call it before the collector reads the files, so that no change is
    /// missed.
    pub(super) async fn note(resolved: &Resolved, asker: Asker<'_>, resolver: &Resolver) -> Option<Box<Self>> {
        let mut files = Vec::new();
        for key in TlsOptions::FILES {
            if let Some(path) = resolved.node.get(key).and_then(Node::as_str).filter(|path| !path.is_empty()) {
                files.push((path.into(), Box::pin(resolver.fingerprint(path.as_ref(), asker.isolated)).await));
            }
        }
        (resolved.has_references || !files.is_empty()).then(|| {
            let resolved = resolved.has_references.then(|| resolved.node.clone());
            Box::new(Self { resolved, files, stores: asker.stores.clone(), isolated: asker.isolated.clone() })
        })
    }
}

/// Hears how each collection has ended. Until one fails, it has no task.
pub(super) enum Review {
    Needless,
    Dormant(Box<Credentials>),
    Awake(watch::Sender<Option<FailureKind>>),
}

/// The generation that is under review.
pub(super) struct Subject<'a> {
    pub(super) common: &'a Arc<Common>,
    pub(super) generation: &'a Generation,
    pub(super) spec: &'a Arc<JobSpec>,
    pub(super) group: &'a Context,
}

impl Review {
    pub(super) fn hear(&mut self, failure: Option<FailureKind>, subject: Subject<'_>) {
        match self {
            Self::Awake(news) => {
                _ = news.send_if_modified(|last| std::mem::replace(last, failure).or(failure).is_some())
            }
            Self::Dormant(_) if failure.is_some() => {
                let (news, failures) = watch::channel(failure);
                let Self::Dormant(credentials) = std::mem::replace(self, Self::Awake(news)) else { return };
                let (common, generation, spec) =
                    (subject.common.clone(), subject.generation.clone(), subject.spec.clone());
                let reviewer = Reviewer { credentials, common, generation, spec, complaint: None };
                // It is refused only if the generation is ending.
                _ = subject.group.spawn(
                    TaskSpec::new("review").drop_on_cancel(),
                    reviewer.run(failures).instrument(Span::current()),
                );
            }
            Self::Dormant(_) | Self::Needless => {}
        }
    }
}

struct Reviewer {
    credentials: Box<Credentials>,
    common: Arc<Common>,
    generation: Generation,
    spec: Arc<JobSpec>,
    /// Why the references could not be read last time.
    complaint: Option<String>,
}

impl Reviewer {
    /// Files are looked at after any failure, since a server that dislikes a certificate may just hang up. References
    /// can cost money or run a program, so they are read only when the target has turned a login down.
    async fn run(mut self, mut failures: watch::Receiver<Option<FailureKind>>) {
        let mut references_due = Instant::now();
        while let Ok(failure) = failures.wait_for(Option::is_some).await.map(|failure| *failure) {
            let mut has_changed = self.have_files_changed().await;
            if failure == Some(FailureKind::Credentials) && references_due <= Instant::now() {
                references_due = Instant::now() + REFERENCES_EVERY;
                has_changed |= self.have_references_changed().await;
            }
            if has_changed {
                self.common.report(Event::Outdated(self.generation.clone()));
            }
            match timeout(FILES_EVERY, failures.changed()).await {
                Ok(Ok(())) => references_due = Instant::now(),
                Ok(Err(_ended)) => return,
                Err(_resting) => {}
            }
        }
    }

    /// A file that is away just now has not changed: a restart without it could only fail.
    async fn have_files_changed(&mut self) -> bool {
        let (Credentials { files, isolated, .. }, mut has_changed) = (&mut *self.credentials, false);
        for (path, known) in files {
            if let Some(latest) = self.common.resolver.fingerprint(path, isolated).await {
                has_changed |= known.replace(latest) != Some(latest);
            }
        }
        has_changed
    }

    async fn have_references_changed(&mut self) -> bool {
        let Credentials { resolved: Some(known), stores, isolated, .. } = &mut *self.credentials else { return false };
        let asker = Asker { job: &self.spec.full_name, purpose: Purpose::Look, stores, isolated };
        match self.common.resolver.resolve(&self.spec.options, asker).await {
            Ok(Resolved { node, .. }) => {
                self.complaint = None;
                std::mem::replace(known, node) != *known
            }
            Err(error) => {
                let complaint = journal::on_line(error.line(), &error);
                if self.complaint.replace(complaint.clone()).as_ref() != Some(&complaint) {
                    warn!("cannot find out whether its secrets have changed: {complaint}");
                }
                false
            }
        }
    }
}
