//! The state file: which jobs have ever worked here, so that they are retried even after a restart.
//!
//! Losing it costs only that memory, so no trouble with it stops anything.

use std::collections::{BTreeSet, VecDeque};
use std::error::Error;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use gleaner_manager::FullName;
use gleaner_runtime::blocking::LaneKind;
use gleaner_runtime::durable::{Outcome, Snapshot, Writer};
use gleaner_runtime::{Context, TaskKind, TaskSpec};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::{sleep, timeout};
use tracing::warn;

use crate::Launch;

const VERSION: u32 = 1;
/// Beyond this many, the names that were learnt first are forgotten.
const MOST_NAMES: usize = 20_000;
/// Jobs tend to start together, and one write serves them all.
const GATHER: Duration = Duration::from_secs(1);
/// The first and the longest pause before a write that has failed is tried again.
const RETRY: [Duration; 2] = [Duration::from_secs(60), Duration::from_secs(3600)];
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
struct Contents {
    version: u32,
    /// Full names, in the order in which they were learnt.
    worked: VecDeque<String>,
}

/// Takes the names that are to be remembered.
pub(crate) struct Worked(Option<UnboundedSender<FullName>>);

impl Worked {
    /// Reads the file, and starts the task that writes it. With no daemon there is no directory, and no memory.
    pub(crate) async fn open(launch: &Launch, context: &Context) -> Result<(Self, BTreeSet<FullName>), Box<dyn Error>> {
        if !launch.is_given_state_dir() && !launch.is_rehearsal {
            return Ok((Self(None), BTreeSet::new()));
        }
        let path = launch.state_dir().join(format!("{}-jobs.json", launch.plugin));
        let worked = load(path.clone(), context).await.unwrap_or_else(|cause| {
            warn!("{}: {cause}; which jobs have worked here is forgotten", path.display());
            VecDeque::new()
        });
        let (known, (sender, names)) = (worked.iter().map(|name| name.as_str().into()).collect(), unbounded_channel());
        if launch.is_rehearsal {
            return Ok((Self(None), known));
        }
        let writer = context.durable_writer("state").build()?;
        let keeping = keep(Contents { version: VERSION, worked }, path, names, writer, context.clone());
        context.spawn(TaskSpec::new("state").kind(TaskKind::Service), keeping)?;
        Ok((Self(Some(sender)), known))
    }

    pub(crate) fn remember(&self, job: FullName) {
        // The task ends only with the process.
        _ = self.0.as_ref().map(|sender| sender.send(job));
    }
}

async fn load(path: PathBuf, context: &Context) -> Result<VecDeque<String>, Box<dyn Error>> {
    let lane = context.lane(LaneKind::Storage);
    let bytes = match timeout(PATIENCE, lane.run("state", move || std::fs::read(path))).await?? {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(VecDeque::new()),
        bytes => bytes?,
    };
    match serde_json::from_slice(&bytes)? {
        Contents { version: VERSION, worked } => Ok(worked),
        Contents { version, .. } => Err(format!("its format is version {version}, from a later release").into()),
    }
}

/// Writes new names until the group is cancelled, and then those that are left.
async fn keep(
    mut contents: Contents,
    path: PathBuf,
    mut names: UnboundedReceiver<FullName>,
    writer: Writer,
    group: Context,
) {
    // It is set while the file lacks some of the names.
    let mut retry = None;
    loop {
        let first = tokio::select! {
            biased;
            Some(name) = names.recv() => Some(name),
            () = group.cancelled() => if retry.is_some() { None } else { return },
            () = sleep(retry.unwrap_or_default()), if retry.is_some() => None,
        };
        tokio::select! {
            () = sleep(GATHER) => {}
            () = group.cancelled() => {}
        }
        let is_last = group.is_cancelled();
        let new = first.into_iter().chain(std::iter::from_fn(|| names.try_recv().ok()));
        contents.worked.extend(new.map(|name| name.to_string()));
        contents.worked.drain(..contents.worked.len().saturating_sub(MOST_NAMES));
        retry = match (save(&contents, &path, &writer).await, retry) {
            (Ok(()), _) => None,
            (Err(_), _) if is_last => return,
            (Err(_), Some(pause)) => Some(RETRY[1].min(2 * pause)),
            (Err(cause), None) => {
                warn!("{}: {cause}; until it is saved, a restart forgets which jobs have worked here", path.display());
                Some(RETRY[0])
            }
        };
    }
}

async fn save(contents: &Contents, path: &Path, writer: &Writer) -> Result<(), String> {
    let bytes = serde_json::to_vec(contents).map_err(|cause| cause.to_string())?;
    let mut receipt =
        writer.submit(Snapshot::new("jobs", path, bytes)).map_err(|refusal| refusal.reason.to_string())?;
    match receipt.wait(Duration::from_secs(60)).await {
        Outcome::Durable(_) => Ok(()),
        Outcome::Failed(cause) | Outcome::Unknown(cause) => Err(cause.to_string()),
        Outcome::Unobserved => Err("the write has not ended in a minute".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use gleaner_runtime::Owner;

    use super::*;

    /// One run of the plugin, in which these jobs work. Gives what it knew at its start.
    fn run(directory: &Path, working: &[&str]) -> Vec<String> {
        let env = [("NETDATA_LIB_DIR".into(), directory.into())].into();
        let launch = Launch { plugin: "p".to_owned(), env, ..Launch::default() };
        let owner = Owner::builder("test").current_thread().build().unwrap();
        let (worked, known) = owner.block_on(Worked::open(&launch, &owner.context())).unwrap();
        working.iter().for_each(|&job| worked.remember(job.into()));
        assert!(owner.shutdown().unwrap().is_healthy());
        known.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn what_has_worked_is_known_after_a_restart() {
        let directory = tempfile::tempdir().unwrap();
        assert_eq!(run(directory.path(), &["kiln_east"]), [""; 0]);
        assert_eq!(run(directory.path(), &["mill"]), ["kiln_east"]);
        assert_eq!(run(directory.path(), &[]), ["kiln_east", "mill"]);
    }

    #[test]
    fn the_first_format_is_read_and_a_damaged_file_costs_only_its_names() {
        let cases: [(&str, &[&str]); 4] = [
            (r#"{"version":1,"worked":["kiln_east"]}"#, &["kiln_east"]),
            (r#"{"version":1,"wor"#, &[]),
            (r#"{"version":2,"worked":["kiln_east"]}"#, &[]),
            ("", &[]),
        ];
        for (text, known) in cases {
            let directory = tempfile::tempdir().unwrap();
            std::fs::write(directory.path().join("p-jobs.json"), text).unwrap();
            assert_eq!(run(directory.path(), &["mill"]), known, "{text}");
            assert_eq!(run(directory.path(), &[]), [known, &["mill"]].concat(), "{text}");
        }
    }
}
