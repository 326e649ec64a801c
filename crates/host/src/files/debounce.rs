//! When to look at the files, and when to believe what was seen. It is told the time and does no I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::snapshot::{Role, Sighting, Snapshot};

/// How long a file must stay the same before its change applies.
const STILL: Duration = Duration::from_millis(500);
/// How long events are gathered before a survey, which also bounds the rate of surveys.
const GATHER: Duration = Duration::from_millis(100);
/// How often to look unprompted, for file systems that report nothing.
const SAFETY_NET: Duration = Duration::from_secs(60);
/// How long after its last write a file that was not closed counts as unfinished. `truncate(2)` has no close at all.
const WRITER_PATIENCE: Duration = Duration::from_secs(60);

/// Something that happened to a watched path.
#[derive(Clone)]
pub(super) enum Activity {
    /// A program has the file open and is writing it.
    Writing(PathBuf),
    /// Whatever was writing the file is no longer.
    Finished(PathBuf),
    Other,
    /// Anything may have happened.
    Unknown,
}

/// Holds back each file's change until the file is still. Files wait separately, so a busy one delays no other.
pub(super) struct Debounce {
    /// How each changed file was last seen, if at all, and when it will have been so for long enough.
    waiting: BTreeMap<Role, (Option<Sighting>, Instant)>,
    /// Until when each unfinished file counts as such.
    unfinished: BTreeMap<PathBuf, Instant>,
    due: Instant,
}

impl Debounce {
    /// The first survey is due at once, as anything may have changed before the watching began.
    pub(super) fn new(now: Instant) -> Self {
        Self { waiting: BTreeMap::new(), unfinished: BTreeMap::new(), due: now }
    }

    /// When to make the next survey.
    pub(super) fn due(&self) -> Instant {
        self.due
    }

    pub(super) fn notice(&mut self, now: Instant, activity: Activity) {
        match activity {
            Activity::Writing(path) => _ = self.unfinished.insert(path, now + WRITER_PATIENCE),
            Activity::Finished(path) => _ = self.unfinished.remove(&path),
            Activity::Other => {}
            Activity::Unknown => self.unfinished.clear(),
        }
        self.due = self.due.min(now + GATHER);
    }

    /// Takes in a survey, and returns `applied` with the changes that have settled.
    pub(super) fn settle(&mut self, now: Instant, applied: &Snapshot, seen: Snapshot) -> Snapshot {
        self.admit(now, applied, seen, STILL)
    }

    /// As [`Debounce::settle`], when the operator has said that the files are ready. Only unfinished ones wait.
    pub(super) fn hurry(&mut self, now: Instant, applied: &Snapshot, seen: Snapshot) -> Snapshot {
        self.waiting.clear();
        self.admit(now, applied, seen, Duration::ZERO)
    }

    fn admit(&mut self, now: Instant, applied: &Snapshot, mut seen: Snapshot, still: Duration) -> Snapshot {
        self.unfinished.retain(|_, until| *until > now);
        self.due = now + SAFETY_NET;
        let mut waited = mem::take(&mut self.waiting);
        let roles = applied.keys().chain(seen.keys());
        let changed: BTreeSet<_> = roles.filter(|role| applied.get(role) != seen.get(role)).cloned().collect();
        for role in changed {
            let sighting = seen.get(&role).cloned();
            let still_at = waited.remove(&role).filter(|(last, _)| *last == sighting).map_or(now + still, |(_, at)| at);
            let unfinished_until = sighting.as_ref().and_then(|sighting| self.unfinished.get(&sighting.real));
            let ready_at = unfinished_until.map_or(still_at, |&until| until.max(still_at));
            if ready_at > now {
                match applied.get(&role) {
                    Some(old) => seen.insert(role.clone(), old.clone()),
                    None => seen.remove(&role),
                };
                self.waiting.insert(role, (sighting, still_at));
                self.due = self.due.min(ready_at);
            }
        }
        seen
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a program does to the file with the given name.
    #[derive(Clone, Copy)]
    enum Edit {
        Save(&'static str, &'static str),
        WriteAndKeepOpen(&'static str, &'static str),
        SaveUnreported(&'static str, &'static str),
        Close(&'static str),
        Delete(&'static str),
        Reload,
    }

    fn put(files: &mut Snapshot, name: &str, text: &str) {
        let sighting = Sighting::of(name.into(), Ok(text.as_bytes().into()));
        files.insert(Role::Module(name.into()), sighting);
    }

    /// Plays two minutes from `a` holding `old`. Returns when what was applied, and the number of surveys.
    fn play(timeline: &[(u64, Edit)]) -> (String, usize) {
        let (start, mut files, mut story, mut surveys) = (Instant::now(), Snapshot::new(), Vec::new(), 0);
        put(&mut files, "a", "old");
        let (mut debounce, mut applied) = (Debounce::new(start), files.clone());
        for millis in (0..120_000).step_by(100) {
            let (now, edit) = (start + Duration::from_millis(millis), timeline.iter().find(|(at, _)| *at == millis));
            let edit = edit.map(|&(_, edit)| edit);
            match edit {
                Some(
                    Edit::Save(name, text) | Edit::WriteAndKeepOpen(name, text) | Edit::SaveUnreported(name, text),
                ) => {
                    put(&mut files, name, text);
                }
                Some(Edit::Delete(name)) => _ = files.remove(&Role::Module(name.into())),
                Some(Edit::Close(_) | Edit::Reload) | None => {}
            }
            match edit {
                Some(Edit::WriteAndKeepOpen(name, _)) => debounce.notice(now, Activity::Writing(name.into())),
                Some(Edit::Save(name, _) | Edit::Close(name) | Edit::Delete(name)) => {
                    debounce.notice(now, Activity::Finished(name.into()));
                }
                Some(Edit::SaveUnreported(..) | Edit::Reload) | None => {}
            }
            let next = match edit {
                Some(Edit::Reload) => debounce.hurry(now, &applied, files.clone()),
                _ if now >= debounce.due() => debounce.settle(now, &applied, files.clone()),
                _ => continue,
            };
            if next != applied {
                let texts = next.values().map(|file| str::from_utf8(file.content.as_ref().unwrap()).unwrap());
                story.push(format!("{millis}:{}", texts.collect::<Vec<_>>().join("+")));
            }
            (applied, surveys) = (next, surveys + 1);
        }
        (story.join(" "), surveys)
    }

    #[test]
    fn a_change_applies_once_its_file_is_still() {
        use Edit::*;
        type Timeline<'a> = &'a [(u64, Edit)];
        let half = (100, WriteAndKeepOpen("a", "ne"));
        #[rustfmt::skip]
        let cases: &[(&str, Timeline<'_>, &str)] = &[
            ("a save applies",                 &[(100, Save("a", "new"))],                          "700:new"),
            ("so does a removal",              &[(100, Delete("a"))],                               "700:"),
            ("a second save starts the wait",  &[(100, Save("a", "ne")), (600, Save("a", "new"))],  "1200:new"),
            ("a brief absence is not seen",    &[(100, Delete("a")), (400, Save("a", "old"))],      ""),
            ("each file waits for itself",     &[(100, Save("a", "new")), (300, Save("b", "b"))],   "700:new 900:new+b"),
            ("an open file waits to close",    &[half, (9000, Close("a"))],                         "9100:ne"),
            ("but not for ever",               &[half],                                             "60100:ne"),
            ("a reload does not wait",         &[(100, Save("a", "new")), (300, Reload)],           "300:new"),
            ("except for an open file",        &[half, (300, Reload), (900, Save("a", "new"))],     "1500:new"),
            ("a silent change is found later", &[(100, SaveUnreported("a", "new"))],                "60500:new"),
        ];
        for (name, timeline, want) in cases {
            assert_eq!(play(timeline).0, *want, "{name}");
        }
    }

    #[test]
    fn files_that_do_not_change_are_looked_at_once_a_minute() {
        assert_eq!(play(&[]), (String::new(), 2));
    }
}
