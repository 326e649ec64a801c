//! Plays the daemon's part: follows each object that the plugin creates with the commands that the daemon would send.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use gleaner_config::Saved;
use gleaner_manager::ECHO_TIMEOUT;
use gleaner_wire::control::{Call, Command, Input, ObjectKind, Payload, Reply, SourceType, Status, Uid};
use gleaner_wire::reader::split;

use super::{Cast, Login, Progress};
use crate::mailbox::{Mailbox, Message};
use crate::sync::Monitor;

/// The longest that the daemon lets a person wait.
const TEST_TIMEOUT: Duration = Duration::from_secs(120);

pub(super) struct Understudy {
    saved: BTreeMap<String, Saved>,
    cast: Cast,
    calls: u64,
    answers: u64,
    /// The uid and the code of the answer that has begun and not ended.
    answer: Option<(String, String)>,
}

/// What follows from a piece of the plugin's output.
#[derive(Default)]
struct Heard {
    frames: Vec<u8>,
    calls: Vec<Call>,
    logins: Vec<(String, Login)>,
}

impl Understudy {
    pub(super) fn new(saved: impl Iterator<Item = Saved>, cast: Cast) -> Self {
        let saved = saved.map(|it| (it.id.clone(), it)).collect();
        Self { saved, cast, calls: 0, answers: 0, answer: None }
    }

    /// The stream for the plugin's writer, which hands over only whole frames.
    pub(super) fn listen(
        mut self,
        mailbox: Mailbox,
        progress: Arc<Monitor<Progress>>,
        mut on_frames: impl FnMut(&[u8]),
    ) -> impl Write {
        Stream(move |output: &[u8]| {
            let Heard { frames, calls, logins } = self.hear(output);
            if !frames.is_empty() {
                on_frames(&frames);
            }
            let mut progress = progress.lock();
            progress.is_idle = self.calls == self.answers;
            progress.logins.extend(logins);
            calls.into_iter().for_each(|call| mailbox.send(Message::Input(Input::Call(call))));
        })
    }

    fn hear(&mut self, output: &[u8]) -> Heard {
        let mut heard = Heard::default();
        for line in output.split_inclusive(|&byte| byte == b'\n') {
            if self.answer.is_none() && !line.starts_with(b"FUNCTION") && !line.starts_with(b"CONFIG ") {
                heard.frames.extend_from_slice(line);
                continue;
            }
            match (&split(&String::from_utf8_lossy(line))[..], &self.answer) {
                (&["FUNCTION_RESULT_BEGIN", uid, code, ..], None) => self.answer = Some((uid.into(), code.into())),
                (["FUNCTION_RESULT_END"], Some((uid, _))) => {
                    self.answers += u64::from(is_of_echo(uid));
                    self.answer = None;
                }
                (_, Some((uid, code))) if !is_of_echo(uid) => heard.logins.push((uid.clone(), login(code, line))),
                (&["CONFIG", id, "create", status, kind, _, source, _, commands, ..], None) => {
                    let echoes = self.echoes(id, [status, kind, source], commands);
                    heard.calls.extend(echoes.into_iter().map(|echo| self.number(echo)));
                }
                _ => {}
            }
        }
        heard
    }

    /// What follows the creation of an object.
    fn echoes(&self, id: &str, [status, kind, source]: [&str; 3], commands: &str) -> Vec<Echo> {
        match ObjectKind::from_word(kind) {
            Some(ObjectKind::Template) => self.additions(id),
            _ if !self.is_wanted(id) => Vec::new(),
            kind => {
                let can_switch = commands.split(' ').any(|word| word == Command::Enable.word());
                let switch = can_switch.then(|| self.switch(id, status == Status::Disabled.word()));
                let is_replayed = source != SourceType::Dyncfg.word() || kind == Some(ObjectKind::Single);
                switch.into_iter().chain(self.update(id).filter(|_| is_replayed)).collect()
            }
        }
    }

    fn is_wanted(&self, id: &str) -> bool {
        match id.split(':').collect::<Vec<_>>()[..] {
            [_, "collector", module, job] | [_, "collector", job @ module] => self.cast.only.has(module, job),
            [_, "sd", ..] => self.cast.discover,
            _ => true,
        }
    }

    fn additions(&self, template: &str) -> Vec<Echo> {
        let prefix = format!("{template}:");
        let jobs = self.saved.range(prefix.clone()..).map_while(|(id, it)| Some((id.strip_prefix(&prefix)?, it)));
        let jobs = jobs.filter(|(_, it)| it.payload.is_some() && self.is_wanted(&it.id));
        jobs.map(|(name, it)| Echo::new(&[template, Command::Add.word(), name], Some(it))).collect()
    }

    fn switch(&self, id: &str, is_off: bool) -> Echo {
        let is_disabled = |id| self.saved.get(id).is_some_and(|it: &Saved| it.is_disabled);
        let is_off = is_off || is_disabled(id) || id.rsplit_once(':').is_some_and(|(parent, _)| is_disabled(parent));
        Echo::new(&[id, if is_off { Command::Disable } else { Command::Enable }.word()], None)
    }

    fn update(&self, id: &str) -> Option<Echo> {
        Some(Echo::new(&[id, Command::Update.word()], Some(self.saved.get(id).filter(|it| it.payload.is_some())?)))
    }

    fn number(&mut self, Echo { args, payload }: Echo) -> Call {
        self.calls += 1;
        let uid = Uid::new(&self.calls.to_string()).expect("digits are a uid");
        let (payload, source) = payload.unzip();
        let (function, source) = ("config".to_owned(), source.unwrap_or_default());
        Call { uid, timeout: ECHO_TIMEOUT, function, args, source, payload }
    }
}

/// The call that tries a store as it is configured. Its uid is the store's id, unless that is unfit.
pub(super) fn test_of(id: &str) -> Option<Call> {
    let (function, args) = ("config".to_owned(), vec![id.to_owned(), Command::Test.word().to_owned()]);
    Some(Call { uid: Uid::new(id)?, timeout: TEST_TIMEOUT, function, args, source: String::new(), payload: None })
}

fn is_of_echo(uid: &str) -> bool {
    !uid.contains(':')
}

/// A store that is only borrowed from a peer has no id here.
fn login(code: &str, body: &[u8]) -> Login {
    match code {
        "202" => Login::Works,
        "200" | "404" => Login::Untried,
        _ => Login::Fails(Reply::reason_in(body).unwrap_or_else(|| code.to_owned())),
    }
}

/// A call that has no uid yet.
struct Echo {
    args: Vec<String>,
    /// With who has sent it.
    payload: Option<(Payload, String)>,
}

impl Echo {
    fn new(words: &[&str], saved: Option<&Saved>) -> Self {
        let payload = saved.and_then(|it| {
            Some((Payload { content_type: it.content_type.clone(), body: it.payload.clone()? }, it.source.clone()))
        });
        Self { args: words.iter().map(|&word| word.to_owned()).collect(), payload }
    }
}

struct Stream<F>(F);

impl<F: FnMut(&[u8])> Write for Stream<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Choice;

    fn understudy(cast: Cast) -> Understudy {
        let saved = [
            ("p:collector:kiln:added", false, true),
            ("p:collector:kiln:edited", false, true),
            ("p:collector:kiln:off", true, false),
            ("p:collector:kiln_two:other", false, true),
            ("p:collector:mill", true, false),
        ];
        let saved = saved.map(|(id, is_disabled, has_payload)| Saved {
            id: id.to_owned(),
            is_disabled,
            payload: has_payload.then(|| b"{}".to_vec()),
            ..Saved::default()
        });
        Understudy::new(saved.into_iter(), cast)
    }

    fn commands(cast: &Cast, id: &str, kind: &str, source: &str) -> String {
        let offered = if id.contains("vnode") { "get" } else { "get enable" };
        let line = format!("CONFIG p:{id} create accepted {kind} /p {source} 'a b' '{offered}' 0x0000 0x0000\n");
        let calls = understudy(cast.clone()).hear(line.as_bytes()).calls;
        calls.iter().map(|call| call.args[1..].join(" ")).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn a_new_object_gets_the_commands_that_the_daemon_would_send() {
        let (all, finding) = (Cast::default(), Cast { discover: true, ..Cast::default() });
        let one = Cast { only: Choice(vec!["kiln_added".to_owned()]), ..Cast::default() };
        #[rustfmt::skip]
        let cases = [
            (&all,     "collector:kiln",        "template", "internal", "add added, add edited"),
            (&all,     "collector:kiln:plain",  "job",      "user",     "enable"),
            (&all,     "collector:kiln:edited", "job",      "user",     "enable, update"),
            (&all,     "collector:kiln:added",  "job",      "dyncfg",   "enable"),
            (&all,     "collector:kiln:off",    "job",      "user",     "disable"),
            (&all,     "collector:mill:any",    "job",      "stock",    "disable"),
            (&all,     "vnode:rack",            "job",      "user",     ""),
            (&all,     "sd:http:list",          "job",      "user",     ""),
            (&finding, "sd:http:list",          "job",      "user",     "enable"),
            (&one,     "collector:kiln",        "template", "internal", "add added"),
            (&one,     "collector:kiln:edited", "job",      "user",     ""),
        ];
        for (cast, id, kind, source, want) in cases {
            assert_eq!(commands(cast, id, kind, source), want, "{id}");
        }
    }

    #[test]
    fn only_chart_frames_pass_and_an_answer_is_never_taken_for_one() {
        let answer = |uid, code, body| format!("FUNCTION_RESULT_BEGIN {uid} {code} a 0\n{body}\nFUNCTION_RESULT_END\n");
        let output = [
            "BEGIN a.b\nEND\nCONFIG p:a status running\nFUNCTION GLOBAL f\n".to_owned(),
            answer("1", 200, "BEGIN no.chart"),
            answer("p:s", 422, r#"{"errorMessage":"denied"}"#),
        ];
        let mut understudy = understudy(Cast::default());
        let Heard { frames, logins, .. } = understudy.hear(output.concat().as_bytes());
        assert_eq!((&*frames, understudy.answers), (b"BEGIN a.b\nEND\n".as_slice(), 1));
        assert_eq!(logins, [("p:s".to_owned(), Login::Fails("denied".to_owned()))]);
    }
}
