//! The screen that standard output leads to. Its input modes are never touched.

use std::env;
use std::io::{self, IsTerminal, Write};

use rustix::termios::tcgetwinsize;

use super::table::Size;

/// The alternate screen, no cursor, and no wrapping, so that a misjudged width spoils only its own line.
const ENTER: &str = "\x1b[?1049h\x1b[?25l\x1b[?7l";
const LEAVE: &str = "\x1b[?7h\x1b[?25h\x1b[?1049l";
const HOME: &str = "\x1b[H";
const CLEAR_LINE: &str = "\x1b[2K";

/// For a terminal that does not tell its size.
const USUAL: Size = Size { columns: 80, lines: 24 };

/// Whether standard output can be drawn on.
pub(super) fn is_screen() -> bool {
    io::stdout().is_terminal() && env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// Has the terminal until it is dropped, and then gives it back as it was.
pub(super) struct Screen(());

impl Screen {
    pub(super) fn enter() -> io::Result<Self> {
        send(ENTER).map(Self)
    }

    /// Replaces all that is shown with what `lines` gives for the window's present size.
    pub(super) fn draw(&self, lines: impl FnOnce(Size) -> Vec<String>) -> io::Result<()> {
        let window = tcgetwinsize(io::stdout()).ok().filter(|window| window.ws_col > 0 && window.ws_row > 0);
        let size = window.map_or(USUAL, |window| Size { columns: window.ws_col.into(), lines: window.ws_row.into() });
        let mut lines = lines(size);
        lines.resize(size.lines, String::new());
        send(&format!("{HOME}{CLEAR_LINE}{}{HOME}", lines.join(&format!("\r\n{CLEAR_LINE}"))))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // A terminal that has gone needs no restoring.
        send(LEAVE).ok();
    }
}

fn send(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
}
