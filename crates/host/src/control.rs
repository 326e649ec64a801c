//! The control loop: feeds the manager, and carries out what it decides.

use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant, SystemTime};

use gleaner_manager::{Effect, Event, Manager};
use gleaner_wire::control::{Input, Reply, Uid};
use tracing::warn;

use crate::job::{self, Jobs};
use crate::output::Output;

/// The most messages whose frames leave together.
const BATCH: usize = 256;
/// How long messages are still taken in once the process is to end.
const WIND_DOWN: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub(crate) enum Message {
    Input(Input),
    Event(Event),
    End(Ending),
}

/// Why the process ends.
#[derive(Debug)]
pub(crate) enum Ending {
    Asked(&'static str),
    OutputFailed(io::Error),
}

/// The way to the control loop. Sending never blocks.
#[derive(Debug, Clone)]
pub(crate) struct Mailbox(Sender<Message>);

impl Mailbox {
    pub(crate) fn new() -> (Self, Receiver<Message>) {
        let (sender, receiver) = mpsc::channel();
        (Self(sender), receiver)
    }

    pub(crate) fn send(&self, message: Message) {
        // This fails only once the loop has ended, and then there is nothing left to decide.
        self.0.send(message).ok();
    }
}

pub(crate) struct Control {
    manager: Manager,
    jobs: Jobs,
    output: Output,
    /// Frames that have not been handed to the writer yet.
    frames: Vec<u8>,
    ending: Option<Ending>,
}

impl Control {
    pub(crate) fn new(manager: Manager, jobs: Jobs, output: Output) -> Self {
        Self { manager, jobs, output, frames: Vec::new(), ending: None }
    }

    /// Returns when the process should end. By then the writer has an answer for every call.
    pub(crate) fn run(mut self, inbox: &Receiver<Message>) -> Ending {
        self.carry_out();
        let first = self.serve(inbox);
        self.wind_down(inbox, &first);
        self.handle(Event::Stop);
        self.flush();
        self.ending.filter(|later| matches!(later, Ending::Asked(_))).unwrap_or(first)
    }

    fn serve(&mut self, inbox: &Receiver<Message>) -> Ending {
        loop {
            self.flush();
            if let Some(ending) = self.ending.take() {
                return ending;
            }
            let deadline = self.manager.next_deadline();
            let patience = deadline.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
            let first = inbox.recv_timeout(patience).unwrap_or(Message::Event(Event::Tick));
            [first].into_iter().chain(inbox.try_iter().take(BATCH)).for_each(|message| self.receive(message));
        }
    }

    /// Takes in the calls that have been read already. After a failed write it also waits for a request to stop: a
    /// daemon that stops closes both pipes, and the broken output may be noticed before the end of the input.
    fn wind_down(&mut self, inbox: &Receiver<Message>, first: &Ending) {
        let until = Instant::now() + WIND_DOWN;
        while let Some(left) = until.checked_duration_since(Instant::now()) {
            let expects_more = matches!((first, &self.ending), (Ending::OutputFailed(_), None));
            let Ok(message) = inbox.recv_timeout(if expects_more { left } else { Duration::ZERO }) else { return };
            self.receive(message);
        }
    }

    fn receive(&mut self, message: Message) {
        match message {
            Message::Input(Input::Call(call)) => self.handle(Event::Call(call)),
            Message::Input(Input::Cancel(uid)) => self.handle(Event::Cancel(uid)),
            Message::Input(Input::Refused(uid, flaw)) => {
                warn!("refused a call: {flaw}");
                self.reply(&uid, &Reply::message(flaw.code(), &flaw.to_string()));
            }
            Message::Input(Input::Skipped { keyword }) => warn!(keyword, "skipped a line of input that makes no sense"),
            Message::Input(Input::Quit) => self.receive(Message::End(Ending::Asked("QUIT"))),
            Message::Event(event) => self.handle(event),
            Message::End(ending) => {
                self.ending.get_or_insert(ending);
            }
        }
    }

    fn handle(&mut self, event: Event) {
        if let Event::Released(generation) = &event {
            self.jobs.forget(generation);
        }
        self.manager.handle(Instant::now(), event);
        self.carry_out();
    }

    fn carry_out(&mut self) {
        while let Some(effect) = self.manager.poll() {
            match effect {
                Effect::Reply(uid, reply) => self.reply(&uid, &reply),
                Effect::Publish(frame) => frame.encode(&mut self.frames),
                Effect::Probe(generation, spec) => self.jobs.probe(generation, spec),
                Effect::Install(generation) => self.jobs.install(&generation, &self.output),
                Effect::Retire(generation) => self.jobs.retire(&generation),
                Effect::Inspect(op, subject) => {
                    self.manager.handle(Instant::now(), Event::Inspected(op, self.jobs.inspect(&subject)));
                }
                Effect::Log(spec, notice) => job::log_notice(&spec, &notice),
            }
        }
    }

    fn reply(&mut self, uid: &Uid, reply: &Reply) {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        reply.encode(uid, now.as_secs(), &mut self.frames);
    }

    fn flush(&mut self) {
        if !self.frames.is_empty() {
            self.output.send_now(&std::mem::take(&mut self.frames));
        }
    }
}
