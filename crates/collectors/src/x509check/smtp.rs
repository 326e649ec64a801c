//! As much of SMTP as leads up to TLS (RFC 3207).

use gleaner_sdk::config::Quote;
use gleaner_sdk::net::Stream;
use gleaner_sdk::{Error, Result};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

pub(super) const QUIT: &[u8] = b"QUIT\r\n";

/// The most that the three replies may have in all.
const MAX_REPLIES: u64 = 64 << 10;

/// Leaves the stream ready for the handshake.
pub(super) async fn start_tls(stream: &mut Stream) -> Result<()> {
    let mut replies = BufReader::with_capacity(512, stream.take(MAX_REPLIES));
    for (command, code, step) in
        [("", "220", "the connection"), ("EHLO localhost\r\n", "250", "EHLO"), ("STARTTLS\r\n", "220", "STARTTLS")]
    {
        replies.get_mut().get_mut().write_all(command.as_bytes()).await?;
        let reply = last_line(&mut replies).await?;
        if !reply.starts_with(code) {
            return Err(Error::new(format!(
                "the server answered {step} with {}; check that it is a mail server that offers STARTTLS",
                Quote(reply.trim_end())
            )));
        }
    }
    Ok(())
}

/// Every other line of a reply has a hyphen after its code.
async fn last_line(replies: &mut (impl AsyncBufRead + Unpin)) -> Result<String> {
    loop {
        let mut line = Vec::new();
        replies.read_until(b'\n', &mut line).await?;
        if !line.ends_with(b"\n") {
            return Err(Error::new(
                "the server's SMTP reply has no end within 64 KiB; for a port that starts with TLS, \
                 use tcp:// in `source`",
            ));
        }
        if line.get(3) != Some(&b'-') {
            return Ok(String::from_utf8_lossy(&line).into_owned());
        }
    }
}
