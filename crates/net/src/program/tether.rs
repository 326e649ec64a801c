//! Ending a program's process group when the plugin ends, even by `SIGKILL`.
//!
//! The kernel can signal a group when the other end of a pipe is closed. We hold both ends of one that carries nothing,
//! and have each do that, so whichever is closed first ends the group. `PR_SET_PDEATHSIG` would reach only the leader,
//! and would take a `fork` in place of the cheaper `posix_spawn`.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use nix::errno::Errno;
use nix::libc::{self, F_SETFL, F_SETOWN, O_ASYNC, SIGKILL, c_int};

/// The `libc` crate lacks it for most targets.
const F_SETSIG: c_int = 10;

/// Dropping it lets the group go on.
pub(super) struct Tether([OwnedFd; 2]);

impl Tether {
    /// Make it before the program, so that a lack of descriptors leaves none running.
    pub(super) fn new() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let tether = Self([reader.into(), writer.into()]);
        tether.set(F_SETSIG, SIGKILL)?;
        tether.set(F_SETFL, O_ASYNC)?;
        Ok(tether)
    }

    /// Takes the group of a leader that has not been reaped. No later group with that id is mistaken for it.
    pub(super) fn tie(&self, leader: u32) {
        if let Err(cause) = self.set(F_SETOWN, -leader.cast_signed()) {
            tracing::warn!("a program would outlive the plugin if that were killed: {cause}");
        }
    }

    #[expect(unsafe_code, reason = "neither rustix nor nix has `F_SETOWN` or `F_SETSIG`")]
    fn set(&self, command: c_int, value: c_int) -> nix::Result<()> {
        self.0.iter().try_for_each(|end| {
            // SAFETY: the descriptor is open, and each command in this file takes a number and touches no memory.
            Errno::result(unsafe { libc::fcntl(end.as_raw_fd(), command, value) }).map(drop)
        })
    }
}

impl Drop for Tether {
    fn drop(&mut self) {
        // To name no group cannot fail.
        _ = self.set(F_SETOWN, 0);
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn the_group_is_killed_only_if_the_pipe_is_closed_with_no_drop() {
        for (is_dropped, signal) in [(true, None), (false, Some(SIGKILL))] {
            let mut tether = Tether::new().unwrap();
            let mut command = Command::new(if is_dropped { "cat" } else { "sleep" });
            command.args((!is_dropped).then_some("60")).stdin(Stdio::piped()).process_group(0);
            let mut child = command.spawn().unwrap();
            tether.tie(child.id());
            if !is_dropped {
                let (reader, writer) = io::pipe().unwrap();
                tether.0 = [reader.into(), writer.into()];
            }
            drop(tether);
            assert_eq!(child.wait().unwrap().signal(), signal);
        }
    }
}
