//! Listens to the daemon, on standard input and for SIGHUP.

use std::io::{self, ErrorKind, Read};

use gleaner_wire::control::Decoder;
use tokio::signal::unix::{SignalKind, signal};

use crate::files::WatcherHandle;
use crate::mailbox::{Ending, Mailbox, Message};

/// Reads until the input ends. It never waits for anyone, because the daemon blocks while its write is unread.
pub(crate) fn read_commands(mut input: impl Read, mailbox: &Mailbox, terminal: bool) {
    let (mut decoder, mut inputs, mut buffer) = (Decoder::default(), Vec::new(), vec![0; 64 << 10]);
    loop {
        match input.read(&mut buffer) {
            Ok(0) => break,
            Ok(length) => decoder.feed(&buffer[..length], &mut inputs),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => {
                tracing::warn!("cannot read standard input: {error}");
                break;
            }
        }
        inputs.drain(..).for_each(|input| mailbox.send(Message::Input(input)));
    }
    if !terminal {
        mailbox.send(Message::End(Ending::Asked("standard input was closed")));
    }
}

/// Takes over SIGHUP at once, and returns the task that has the files read again at each. Call it inside the runtime.
pub(crate) fn catch_hangups(files: WatcherHandle) -> io::Result<impl Future<Output = ()> + Send> {
    let mut hangups = signal(SignalKind::hangup())?;
    Ok(async move {
        while hangups.recv().await.is_some() {
            files.reload();
        }
    })
}
