//! Turns the bytes of standard input into messages, however they are split.

use std::mem;

use super::call::{Call, Flaw, Input, MAX_LINE, MAX_PAYLOAD, Uid};
use super::header::{self, Line};

/// An incremental decoder of standard input.
///
/// No input is fatal: a line that makes no sense is reported and skipped, with its payload if it has one. The decoder
/// holds at most one command line and one payload, whatever it is fed.
///
/// The daemon's last word is `QUIT` with no line break, after which it closes the pipe. The end of input therefore
/// means the same as [`Input::Quit`], and an unfinished line needs no attention.
#[derive(Debug, Default)]
pub struct Decoder {
    /// The current line, or as much of its start as a command can fill.
    line: Vec<u8>,
    /// Whether the current line has outgrown `line`.
    overlong: bool,
    state: State,
}

#[derive(Debug, Default)]
enum State {
    /// Between calls.
    #[default]
    Commands,
    /// In the payload of this call.
    Payload(Call),
    /// In a payload whose call has been dealt with already.
    Draining,
}

impl Decoder {
    /// Reads the next bytes, and appends each message that they complete to `out`.
    pub fn feed(&mut self, mut bytes: &[u8], out: &mut Vec<Input>) {
        while let Some(end) = memchr::memchr(b'\n', bytes) {
            self.extend_line(&bytes[..end], out);
            self.end_line(out);
            bytes = &bytes[end + 1..];
        }
        self.extend_line(bytes, out);
    }

    fn extend_line(&mut self, bytes: &[u8], out: &mut Vec<Input>) {
        let (head, excess) = bytes.split_at(bytes.len().min(MAX_LINE - self.line.len()));
        self.line.extend_from_slice(head);
        if excess.is_empty() {
            return;
        }
        // Inside a payload, a line of this length can only be data, so it is passed on as it arrives.
        if !mem::replace(&mut self.overlong, true) {
            self.state.store(&self.line, out);
        }
        self.state.store(excess, out);
    }

    fn end_line(&mut self, out: &mut Vec<Input>) {
        match (&self.state, mem::take(&mut self.overlong)) {
            (State::Commands, false) => self.command(header::parse(&self.line), out),
            (State::Commands, true) => self.command(header::parse_overlong(&self.line), out),
            (State::Payload(_) | State::Draining, false) => self.payload_line(out),
            (State::Payload(_) | State::Draining, true) => self.state.store(b"\n", out),
        }
        self.line.clear();
    }

    fn command(&mut self, line: Line, out: &mut Vec<Input>) {
        let skipped = || Input::Skipped { keyword: header::keyword(&self.line) };
        match line {
            Line::Call(call) if call.payload.is_some() => self.state = State::Payload(call),
            Line::Call(call) => out.push(Input::Call(call)),
            Line::Malformed { uid, flaw, has_payload } => {
                out.push(uid.map_or_else(skipped, |uid| Input::Refused(uid, flaw)));
                if has_payload {
                    self.state = State::Draining;
                }
            }
            Line::Cancel(uid) => out.push(Input::Cancel(uid)),
            Line::Quit => out.push(Input::Quit),
            Line::PayloadEnd | Line::Unknown => out.push(skipped()),
            Line::Progress | Line::Blank => {}
        }
    }

    /// A well-formed command counts even here, so that a payload with no end cannot swallow all later calls.
    fn payload_line(&mut self, out: &mut Vec<Input>) {
        match header::parse(&self.line) {
            Line::PayloadEnd => out.extend(self.state.finish().map(Input::Call)),
            Line::Cancel(uid) if self.state.uid() == Some(&uid) => self.state.refuse(Flaw::Cancelled, out),
            line @ (Line::Cancel(_) | Line::Progress) => self.command(line, out),
            line @ (Line::Call(_) | Line::Quit) => {
                self.state.refuse(Flaw::UnfinishedPayload, out);
                self.state = State::Commands;
                self.command(line, out);
            }
            Line::Malformed { .. } | Line::Blank | Line::Unknown => {
                self.state.store(&self.line, out);
                self.state.store(b"\n", out);
            }
        }
    }
}

impl State {
    fn uid(&self) -> Option<&Uid> {
        match self {
            Self::Payload(call) => Some(&call.uid),
            Self::Commands | Self::Draining => None,
        }
    }

    /// Adds to the payload, if one is being kept.
    fn store(&mut self, bytes: &[u8], out: &mut Vec<Input>) {
        let Self::Payload(Call { payload: Some(payload), .. }) = self else { return };
        // The last line break is the daemon's, and does not count.
        if payload.body.len() + bytes.len() > MAX_PAYLOAD + 1 {
            self.refuse(Flaw::LargePayload, out);
        } else {
            payload.body.extend_from_slice(bytes);
        }
    }

    /// Gives up on the call whose payload is being read.
    fn refuse(&mut self, flaw: Flaw, out: &mut Vec<Input>) {
        if let Self::Payload(call) = mem::replace(self, Self::Draining) {
            out.push(Input::Refused(call.uid, flaw));
        }
    }

    fn finish(&mut self) -> Option<Call> {
        let Self::Payload(mut call) = mem::take(self) else { return None };
        call.payload.as_mut()?.body.pop();
        Some(call)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const PING: &str = "FUNCTION b 5 \"ping\" \"0x1\" \"\"\n";
    const ADD: &str = "FUNCTION_PAYLOAD a 5 \"config x add\" \"0x1\" \"\" \"application/yaml\"\n";
    const END: &str = "FUNCTION_PAYLOAD_END\n";

    fn decode<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Vec<Input> {
        let (mut decoder, mut out) = (Decoder::default(), Vec::new());
        for piece in pieces {
            decoder.feed(piece, &mut out);
            assert!(decoder.line.len() <= MAX_LINE);
        }
        out
    }

    fn story(text: &str) -> String {
        let tell = |input| match input {
            Input::Call(Call { uid, payload: None, .. }) => format!("call {uid}"),
            Input::Call(Call { uid, payload: Some(payload), .. }) if payload.body.len() > 100 => {
                format!("call {uid} of {}", payload.body.len())
            }
            Input::Call(Call { uid, payload: Some(payload), .. }) => {
                format!("call {uid} <{}>", String::from_utf8_lossy(&payload.body))
            }
            Input::Refused(uid, flaw) => format!("{} {uid}", flaw.code()),
            Input::Cancel(uid) => format!("cancel {uid}"),
            Input::Quit => "quit".to_owned(),
            Input::Skipped { keyword } => format!("skip {}", keyword.as_deref().unwrap_or("?")),
        };
        decode([text.as_bytes()]).into_iter().map(tell).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn a_call_keeps_its_words_and_its_backslashes() {
        let line = b"FUNCTION u1 600 \"config  a:b get\" \"0x7ff\" \"user=corp\\ann\\\"\r\n";
        let [Input::Call(call)] = &decode([&line[..]])[..] else { panic!("expected one call") };
        assert_eq!((&*call.function, &*call.source), ("config", "user=corp\\ann\\"));
        assert_eq!(call.args, ["a:b", "get"]);
        assert_eq!(call.timeout.as_secs(), 120);
    }

    #[test]
    fn the_stream_stays_in_step_whatever_comes() {
        let (long, full) = ("x".repeat(MAX_LINE + 1), "x".repeat(MAX_PAYLOAD));
        let long_call = ADD.replace("add", &long);
        #[rustfmt::skip]
        let cases: &[(&str, &[&str], &str)] = &[
            ("blank lines and progress say nothing", &["\n\r\nFUNCTION_PROGRESS a\n"],         ""),
            ("quit and cancel",                      &["FUNCTION_CANCEL a\nQUIT\r\n"],         "cancel a, quit"),
            ("an unknown keyword is named",          &["NEWS 1 2\n", PING],                    "skip NEWS, call b"),
            ("other text is not",                    &["password: x\n"],                       "skip ?"),
            ("a cancel needs a uid",                 &["FUNCTION_CANCEL\n"],                   "skip FUNCTION_CANCEL"),
            ("a uid must be safe to quote",          &["FUNCTION a'b 5 \"f\" \"\" \"\"\n"],    "skip FUNCTION"),
            ("a negative timeout",                   &["FUNCTION a -1 \"f\" \"\" \"\"\n"],     "400 a"),
            ("no Function",                          &["FUNCTION a 1 \" \" \"\" \"\"\n"],      "400 a"),
            ("an open quote",                        &["FUNCTION a 1 \"f\" \"\" \"x\n"],       "400 a"),
            ("a payload keeps inner line breaks",    &[ADD, "k:\r\n\n  QUIT\n", END],          "call a <k:\r\n\n  QUIT>"),
            ("a bad header loses its payload",       &["FUNCTION_PAYLOAD a 1\nk\n", END, PING], "400 a, call b"),
            ("so does a long one",                   &[&long_call, "k\n", END, PING],          "400 a, call b"),
            ("a long line of noise",                 &[&long, "\n", PING],                     "skip ?, call b"),
            ("another call's cancel passes through", &[ADD, "FUNCTION_CANCEL b\nk\n", END],    "cancel b, call a <k>"),
            ("its own cancel ends a payload",        &[ADD, "FUNCTION_CANCEL a\nk\n", END],    "499 a"),
            ("a new call ends a payload",            &[ADD, "k\n", PING],                      "400 a, call b"),
            ("the largest payload",                  &[ADD, &full, "\n", END],                 "call a of 20971520"),
            ("one byte more",                        &[ADD, &full, "x\n", END, PING],          "413 a, call b"),
        ];
        for (name, pieces, want) in cases {
            assert_eq!(story(&pieces.concat()), *want, "{name}");
        }
    }

    fn fragment() -> impl Strategy<Value = Vec<u8>> {
        let known = [PING, ADD, END, "QUIT\n", "FUNCTION_CANCEL a\n", "FUNCTION a ", "\"", "\n"];
        prop_oneof![
            6 => prop::sample::select(known.map(Vec::from).to_vec()),
            2 => prop::collection::vec(any::<u8>(), 0..20),
            1 => (MAX_LINE - 40..MAX_LINE + 40).prop_map(|length| vec![b'x'; length]),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn how_the_bytes_are_split_makes_no_difference(
            fragments in prop::collection::vec(fragment(), 0..20),
            size in 1..200_usize,
        ) {
            let bytes = fragments.concat();
            prop_assert_eq!(decode(bytes.chunks(size)), decode([&bytes[..]]));
        }
    }
}
