//! Keeps a screen up to date until a signal ends it.

use std::ffi::c_int;
use std::pin::pin;

use gleaner_sdk::Result;
use gleaner_sdk::runtime::Context;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::board::Board;
use super::table;
use super::target::Target;
use super::terminal::Screen;

/// Fails if the first scrape does, since the URL is then most likely wrong. Later failures are only shown.
pub(super) async fn show(mut target: Target, context: &Context) -> Result<()> {
    let mut signals = catch_signals(context)?;
    let (mut screen, mut board, mut has_worked) = (Screen::enter()?, Board::new(target.title()), false);
    loop {
        let mut scrape = pin!(target.next());
        let reading = loop {
            screen.draw(|size| table::fitted(&board, size))?;
            tokio::select! {
                reading = &mut scrape => break reading,
                signal = signals.recv() => match signal {
                    Some(SIGWINCH) => {}
                    Some(SIGTSTP) => {
                        drop(screen);
                        emulate_default_handler(SIGTSTP)?;
                        screen = Screen::enter()?;
                    }
                    _ => return Ok(()),
                },
            }
        };
        match reading {
            Ok(reading) => board.record(reading),
            Err(cause) if has_worked => board.record_failure(cause.to_string()),
            Err(cause) => return Err(cause),
        }
        has_worked = true;
    }
}

fn catch_signals(context: &Context) -> Result<UnboundedReceiver<c_int>> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH])?;
    let (sender, receiver) = unbounded_channel();
    context.thread("signals", move || signals.forever().try_for_each(|signal| sender.send(signal)))?;
    Ok(receiver)
}
