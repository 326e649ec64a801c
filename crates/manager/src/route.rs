//! From the words of a call to a request, or to the reason why it is none.

use std::time::Instant;

use gleaner_config::full_name;
use gleaner_kernel::Overdue;
use gleaner_wire::control::{Call, Command, Reply};

use crate::{FullName, Settings, listing};

/// What an operation is to do once its turn comes.
#[derive(Debug)]
pub(crate) enum Request {
    /// Answer with this. Even a refusal goes through the kernel, which knows whether its uid is free.
    Refuse(Reply),
    Schema(String),
    Get(Target),
    Change(Target, Change),
    /// Probe a job that has no daemon to enable it.
    Start(FullName),
    Retry(FullName, Instant),
}

/// The job that an id names, which may not exist.
#[derive(Debug)]
pub(crate) struct Target {
    pub(crate) module: String,
    pub(crate) full_name: FullName,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Change {
    Enable,
    Disable,
    Restart,
}

impl Request {
    pub(crate) fn of(call: &Call, settings: &Settings) -> Self {
        route(call, settings).unwrap_or_else(|(code, why)| Self::Refuse(Reply::message(code, &why)))
    }

    /// The job whose other changes this must wait for.
    pub(crate) fn lane(&self) -> Option<FullName> {
        match self {
            Self::Refuse(_) | Self::Schema(_) | Self::Get(_) => None,
            Self::Change(Target { full_name: job, .. }, _) | Self::Start(job) | Self::Retry(job, _) => {
                Some(job.clone())
            }
        }
    }

    /// The daemon sends `enable` once and waits only ten seconds, so a slow probe must go on without it.
    pub(crate) fn overdue(&self) -> Overdue {
        if matches!(self, Self::Change(_, Change::Enable)) { Overdue::Continue } else { Overdue::Abandon }
    }
}

fn route(call: &Call, settings: &Settings) -> Result<Request, (u16, String)> {
    if call.function != "config" {
        return Err((404, format!("there is no Function `{}`", call.function)));
    }
    let id = call.args.first().map_or("", String::as_str);
    let (module, job) =
        listing::split_id(&settings.plugin, id).ok_or_else(|| (404, format!("there is no configuration `{id}`")))?;
    let word = call.args.get(1).ok_or_else(|| (400, "the call names no command".to_owned()))?;
    if !settings.modules.contains_key(module) {
        return Err((404, format!("the module `{module}` is unknown or switched off")));
    }
    let target = || match job {
        Some(job) if !job.is_empty() => Ok(Target { module: module.into(), full_name: full_name(module, job).into() }),
        Some(_) | None => Err((400, format!("`{word}` needs the id of a job"))),
    };
    match Command::from_word(word).ok_or_else(|| (501, format!("there is no command `{word}`")))? {
        Command::Schema => Ok(Request::Schema(module.to_owned())),
        Command::Get => Ok(Request::Get(target()?)),
        Command::Enable => Ok(Request::Change(target()?, Change::Enable)),
        Command::Disable => Ok(Request::Change(target()?, Change::Disable)),
        Command::Restart => Ok(Request::Change(target()?, Change::Restart)),
        Command::Add | Command::Update | Command::Remove | Command::Test | Command::Userconfig => {
            let file = format!("{}/{module}.conf", settings.plugin);
            Err((501, format!("this version does not support `{word}`; edit {file} and restart the plugin")))
        }
    }
}
