//! The threads that listen to the daemon: one for standard input and one for signals.

use std::io::{self, ErrorKind, Read};

use gleaner_wire::control::Decoder;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::control::{Ending, Mailbox, Message};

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

/// Takes over the signals at once, and returns the loop that reports them.
pub(crate) fn catch_signals(mailbox: Mailbox) -> io::Result<impl FnOnce() + Send> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    Ok(move || {
        for signal in &mut signals {
            mailbox.send(Message::End(Ending::Asked(match signal {
                SIGHUP => "SIGHUP; the daemon will start a fresh process, which reads the files again",
                SIGINT => "SIGINT",
                _ => "SIGTERM",
            })));
        }
    })
}
