mod critical;
mod machine;
mod probes;

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::State::*;
use super::{Lifecycle, Reason, Settings, State};
use crate::ErrorKind;
use crate::sync::{Arc, Mutex};
use crate::testing::{AMPLE, attached, settle};

const SECOND: Duration = Duration::from_secs(1);

fn starting() -> Lifecycle {
    Lifecycle::new(Settings::default()).unwrap()
}

fn ready() -> Lifecycle {
    let lifecycle = starting();
    lifecycle.mark_ready();
    lifecycle
}

fn reason(lifecycle: &Lifecycle) -> Option<Reason> {
    lifecycle.shutdown_request().map(|request| request.reason)
}
