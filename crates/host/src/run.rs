//! The tasks that belong to one run, which a rotation replaces. Collector code is not among them.

use std::time::Duration;

use gleaner_manager::{Census, Exit};
use gleaner_runtime::schedule::Schedule;
use gleaner_runtime::{Context, Error};

use crate::mailbox::{Ending, Mailbox, Message};
use crate::overview::Overview;

const ENDS_WITHIN: Duration = Duration::from_secs(30);

pub(crate) struct Run {
    process: Context,
    group: Context,
    mailbox: Mailbox,
    /// A terminal gets none.
    overview: Option<Overview>,
}

impl Run {
    pub(crate) fn start(process: &Context, mailbox: Mailbox, overview: Option<Overview>) -> Result<Self, Error> {
        let run = Self { process: process.clone(), group: process.child("run"), mailbox, overview };
        run.schedule().map(|()| run)
    }

    pub(crate) fn group(&self) -> &Context {
        &self.group
    }

    pub(crate) fn chart(&mut self, census: &Census) {
        self.overview.iter_mut().for_each(|overview| overview.send(census));
    }

    /// Starts the next run. Unless this one's report shows it empty, the process ends.
    pub(crate) fn rotate(&mut self) {
        let ending = std::mem::replace(&mut self.group, self.process.child("run")).shutdown(ENDS_WITHIN);
        let mailbox = self.mailbox.clone();
        let checked = self.process.spawn("rotation", async move {
            let report = ending.await;
            if !report.is_healthy() {
                fail(&mailbox, format!("a run did not end cleanly: {:?}", report.total()));
            }
        });
        if let Err(cause) = checked.and_then(|_| self.schedule()) {
            fail(&self.mailbox, format!("a new run cannot start: {cause}"));
        }
    }

    fn schedule(&self) -> Result<(), Error> {
        let Some(overview) = &self.overview else { return Ok(()) };
        // On a whole second, the jobs have woken the process anyway.
        let (when, mailbox) =
            (Schedule::fixed_rate(overview.interval).on_wall_clock(Duration::ZERO), self.mailbox.clone());
        self.group
            .scheduler()?
            .add("census", when, move || {
                mailbox.send(Message::Census);
                async {}
            })
            .map(drop)
    }
}

fn fail(mailbox: &Mailbox, why: String) {
    mailbox.send(Message::End(Ending::Decided(Exit::Dirty(why))));
}
