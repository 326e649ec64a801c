//! Reads one line of standard input, with no regard to what came before it.

use std::time::Duration;

use super::call::{Call, Flaw, Payload, Uid};

/// The longest that a call may take, and what a timeout of zero stands for.
const MAX_TIMEOUT: u64 = 120;
const MAX_KEYWORD: usize = 40;

/// What a line would mean as a command.
pub(super) enum Line {
    /// If the call has a payload, its body is still empty and follows on the next lines.
    Call(Call),
    Malformed {
        uid: Option<Uid>,
        flaw: Flaw,
        has_payload: bool,
    },
    PayloadEnd,
    Cancel(Uid),
    Progress,
    Quit,
    Blank,
    Unknown,
}

/// Reads a line that has lost its LF.
pub(super) fn parse(line: &[u8]) -> Line {
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    let (keyword, rest) = split_word(line);
    let (second, rest) = split_word(rest);
    let uid = || str::from_utf8(second).ok().and_then(Uid::new);
    let ends = rest.trim_ascii().is_empty();
    match keyword {
        b"" => Line::Blank,
        b"QUIT" if second.is_empty() => Line::Quit,
        b"FUNCTION_PAYLOAD_END" if second.is_empty() => Line::PayloadEnd,
        b"FUNCTION_CANCEL" if ends => uid().map_or(Line::Unknown, Line::Cancel),
        b"FUNCTION_PROGRESS" if ends && uid().is_some() => Line::Progress,
        b"FUNCTION" | b"FUNCTION_PAYLOAD" => {
            let has_payload = keyword == b"FUNCTION_PAYLOAD";
            let uid = uid();
            let call = uid.clone().ok_or("it has no uid");
            match call.and_then(|uid| parse_call(uid, &String::from_utf8_lossy(rest), has_payload)) {
                Ok(call) => Line::Call(call),
                Err(why) => Line::Malformed { uid, flaw: Flaw::Malformed(why), has_payload },
            }
        }
        _ => Line::Unknown,
    }
}

/// Reads the start of a line that is too long to be a command.
pub(super) fn parse_overlong(start: &[u8]) -> Line {
    let (uid, has_payload) = match parse(start) {
        Line::Call(call) => (Some(call.uid), call.payload.is_some()),
        Line::Malformed { uid, has_payload, .. } => (uid, has_payload),
        Line::PayloadEnd | Line::Cancel(_) | Line::Progress | Line::Quit | Line::Blank | Line::Unknown => {
            return Line::Unknown;
        }
    };
    Line::Malformed { uid, flaw: Flaw::LongLine, has_payload }
}

/// The first word of a line, if it is shaped like a keyword and therefore safe to log.
pub(super) fn keyword(line: &[u8]) -> Option<String> {
    let (word, _) = split_word(line.trim_ascii_end());
    let is_keyword = word.len() <= MAX_KEYWORD && word.iter().all(|&byte| byte.is_ascii_uppercase() || byte == b'_');
    is_keyword.then(|| String::from_utf8_lossy(word).into_owned())
}

/// Splits at the first space. An indented line has no first word of its own: `  QUIT` may be part of a payload.
fn split_word(text: &[u8]) -> (&[u8], &[u8]) {
    let end = text.iter().skip(1).position(|&byte| byte == b' ').map_or(text.len(), |at| at + 1);
    let (word, rest) = text.split_at(end);
    (word, rest.trim_ascii_start())
}

fn parse_call(uid: Uid, rest: &str, has_payload: bool) -> Result<Call, &'static str> {
    let (timeout, command, source, content_type) = match (&fields(rest)?[..], has_payload) {
        (&[timeout, command, _access, source] | &[timeout, command, _access, source, _], false) => {
            (timeout, command, source, None)
        }
        (&[timeout, command, _access, source, content_type], true) => (timeout, command, source, Some(content_type)),
        _ => return Err("it has the wrong number of fields"),
    };
    let seconds = match timeout.parse().map_err(|_| "its timeout is not a number of seconds")? {
        0 => MAX_TIMEOUT,
        seconds => MAX_TIMEOUT.min(seconds),
    };
    let mut words = command.split_whitespace().map(str::to_owned);
    Ok(Call {
        uid,
        timeout: Duration::from_secs(seconds),
        function: words.next().ok_or("it names no Function")?,
        args: words.collect(),
        source: source.to_owned(),
        payload: content_type.map(|content_type| Payload { content_type: content_type.to_owned(), body: Vec::new() }),
    })
}

/// Splits bare and double-quoted fields. The daemon escapes nothing, so a backslash is plain data.
fn fields(mut rest: &str) -> Result<Vec<&str>, &'static str> {
    let mut fields = Vec::new();
    while !rest.is_empty() {
        let (field, after) = match rest.strip_prefix('"') {
            Some(quoted) => quoted
                .split_once('"')
                .filter(|(_, after)| after.is_empty() || after.starts_with(' '))
                .ok_or("its quotes do not pair up")?,
            None => rest.split_once(' ').unwrap_or((rest, "")),
        };
        fields.push(field);
        rest = after.trim_start_matches(' ');
    }
    Ok(fields)
}
