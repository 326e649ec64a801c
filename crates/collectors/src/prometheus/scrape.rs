//! Reads a body as it arrives, and stages each line's value.
//!
//! Nothing here touches the charts, so a transfer that breaks leaves no trace. Memory grows with the distinct lines of
//! a body, up to a budget, and not with its length.

use std::fmt;

use gleaner_sdk::charts::texts::trim;
use gleaner_sdk::net::Extent;

use super::memory::{Known, LineId, Meaning, Memory};
use super::names::{Member, Role, Spread};
use gleaner_sdk::prometheus::{self as text, Fault, Line, Series};

const MAX_LINE: usize = 1 << 20;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// Once half the budget is spent, a name with this many samples gets no more, so that small metrics still fit.
const LARGE_METRIC: u32 = 1000;

/// Says whether the job's own rules keep a sample. Those that they do not have half a budget of their own.
pub(super) trait Wanted: Fn(&Series<'_>, Role) -> bool {}
impl<F: Fn(&Series<'_>, Role) -> bool> Wanted for F {}

/// One distinct line of the current body.
#[derive(Clone, Copy, Debug)]
struct Staged {
    value: f64,
    line: LineId,
    /// Its line number: the last, if it came more than once.
    number: u32,
}

/// One sample of a body that has been read to its end.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sample {
    /// The same in each scrape that has this series in this spelling, until [`Scrape::begin`] says otherwise.
    pub(super) line: LineId,
    pub(super) role: Role,
    pub(super) value: f64,
}

/// How many lines were passed over for one reason, and the first of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Skipped {
    pub(super) count: usize,
    number: u32,
    fault: Option<Fault>,
}

impl Skipped {
    fn note(skipped: &mut Option<Self>, number: u32, fault: Option<Fault>) {
        skipped.get_or_insert(Self { count: 0, number, fault }).count += 1;
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.fault {
            Some(fault) => write!(f, "line {}: {fault}", self.number),
            None => write!(f, "line {}: the job holds all the text that its limit allows", self.number),
        }
    }
}

/// The state of reading one body.
#[derive(Debug, Default)]
struct Progress {
    /// The start of a line whose end has not arrived.
    partial: Vec<u8>,
    number: u32,
    previous: Option<LineId>,
    has_repeats: bool,
    bad: Option<Skipped>,
    over_budget: Option<Skipped>,
}

/// Reads one body after another from the same target.
#[derive(Debug)]
pub(super) struct Scrape {
    memory: Memory,
    budget: usize,
    staged: Vec<Staged>,
    /// By line, for the staged samples.
    roles: Vec<Role>,
    progress: Progress,
    /// How many lines the last whole body staged.
    usual_length: usize,
}

impl Scrape {
    pub(super) fn new(budget: usize) -> Self {
        let (memory, progress) = (Memory::default(), Progress::default());
        Self { memory, budget, staged: Vec::new(), roles: Vec::new(), progress, usual_length: 0 }
    }

    /// Starts a body. When many lines have gone from the target it forgets them, and gives the former ids of the rest
    /// in the order of their new ones.
    pub(super) fn begin(&mut self) -> Option<Vec<LineId>> {
        let (known, live) = (self.memory.lines.len(), self.staged.len().max(self.usual_length));
        let spare = if self.progress.over_budget.is_some() { 0 } else { live / 4 + 64 };
        let kept = (known > live + spare).then(|| self.staged.iter().map(|staged| staged.line).collect::<Vec<_>>());
        if let Some(kept) = &kept {
            self.memory = self.memory.keeping(kept.iter().copied());
            self.roles.truncate(kept.len());
        }
        self.memory.names.clear_statements();
        self.staged.clear();
        self.progress = Progress::default();
        kept
    }

    /// Reads the next piece of the body, which may end anywhere.
    pub(super) fn read(&mut self, mut chunk: &[u8], wanted: &impl Wanted) {
        loop {
            let is_continued = !self.progress.partial.is_empty();
            while !is_continued && let Some(rest) = self.expected_line(chunk) {
                chunk = rest;
            }
            let Some(end) = memchr::memchr(b'\n', chunk) else { return self.keep_partial(chunk) };
            if is_continued {
                self.keep_partial(&chunk[..end]);
                self.read_partial(wanted);
            } else {
                self.line(&chunk[..end], wanted);
            }
            chunk = &chunk[end + 1..];
        }
    }

    /// Ends a body that has arrived without an error.
    pub(super) fn end(&mut self, extent: Extent, wanted: &impl Wanted) {
        let Progress { partial, bad, number, .. } = &mut self.progress;
        if extent == Extent::UntilClose && matches!(text::parse(partial), Ok(Line::Sample { .. })) {
            Skipped::note(bad, number.saturating_add(1), Some(Fault::Unfinished));
        } else {
            self.read_partial(wanted);
        }
        self.progress.partial = Vec::new();
        if self.progress.has_repeats {
            // Two spellings of one series are two lines here, and the later one must win.
            self.staged.sort_by_key(|staged| staged.number);
        }
        self.usual_length = self.staged.len();
        self.memory.trim();
        trim(&mut self.staged);
    }

    /// The samples of the body, in its order.
    #[inline]
    pub(super) fn samples(&self) -> impl Iterator<Item = Sample> {
        self.staged.iter().filter_map(|&Staged { value, line, .. }| {
            let known = &self.memory.lines[line as usize];
            let role = || self.memory.names.settle(known.name, self.roles[line as usize]);
            matches!(known.meaning, Meaning::Sample(_)).then(|| Sample { line, role: role(), value })
        })
    }

    /// One more than the largest line id.
    pub(super) fn known_lines(&self) -> usize {
        self.memory.lines.len()
    }

    /// Lends a sample's name and labels to `look`.
    pub(super) fn with_series<T>(&self, sample: Sample, look: impl FnOnce(Series<'_>) -> T) -> T {
        look(Series::parse(&self.memory.text(sample.line)).expect("only what has been read once is remembered"))
    }

    /// A sample's series as the target wrote it.
    pub(super) fn written(&self, sample: Sample) -> impl fmt::Display {
        fmt::from_fn(move |f| f.write_str(&String::from_utf8_lossy(&self.memory.text(sample.line))))
    }

    /// The `# HELP` of a sample's metric, or nothing.
    pub(super) fn help(&self, sample: Sample) -> String {
        let line = self.memory.names.help(self.memory.lines[sample.line as usize].name, sample.role);
        match text::parse(&line.map(|line| self.memory.text(line)).unwrap_or_default()) {
            Ok(Line::Help { text, .. }) => text::help(text),
            _ => String::new(),
        }
    }

    /// The lines that could not be read.
    pub(super) fn bad(&self) -> Option<Skipped> {
        self.progress.bad
    }

    /// The samples that there was no memory for.
    pub(super) fn over_budget(&self) -> Option<Skipped> {
        self.progress.over_budget
    }

    /// Keeps one byte more than a line may have, which is enough to refuse it.
    fn keep_partial(&mut self, bytes: &[u8]) {
        let partial = &mut self.progress.partial;
        partial.extend_from_slice(&bytes[..bytes.len().min(MAX_LINE + 1 - partial.len())]);
    }

    fn read_partial(&mut self, wanted: &impl Wanted) {
        let mut line = std::mem::take(&mut self.progress.partial);
        self.line(&line, wanted);
        line.clear();
        self.progress.partial = line;
    }

    /// Reads the line that `chunk` starts with, if it is whole and is the one that came here last time. Returns the rest.
    #[inline]
    fn expected_line<'a>(&mut self, chunk: &'a [u8]) -> Option<&'a [u8]> {
        let id = self.progress.previous.map_or(0, |previous| self.memory.lines[previous as usize].next);
        let (value, rest) = self.value_if(self.memory.lines.get(id as usize)?, chunk)?;
        let rest = rest.strip_prefix(b"\n")?;
        self.progress.number = self.progress.number.saturating_add(1);
        self.stage(id, value);
        Some(rest)
    }

    /// Reads any line.
    fn line(&mut self, line: &[u8], wanted: &impl Wanted) {
        self.progress.number = self.progress.number.saturating_add(1);
        if let Some((id, value)) = self.unexpected(line, wanted) {
            if let Some(previous) = self.progress.previous {
                self.memory.lines[previous as usize].next = id;
            }
            self.stage(id, value);
        }
    }

    /// If `text` starts with the known line: its value, and the rest from its line feed on.
    #[inline(always)]
    fn value_if<'a>(&self, known: &Known, text: &'a [u8]) -> Option<(f64, &'a [u8])> {
        let after = self.memory.texts.strip(known.text, text)?;
        let (value, rest) = match known.meaning {
            Meaning::Sample(_) => text::plain_value(after).or_else(|| {
                let (own, rest) = after.split_at(memchr::memchr(b'\n', after).unwrap_or(after.len()));
                Some((text::value_after(&text[..text.len() - after.len()], own).ok()?, rest))
            })?,
            Meaning::Type(_) | Meaning::Help => matches!(after, [] | [b'\n', ..]).then_some((0.0, after))?,
        };
        (text.len() - rest.len() <= MAX_LINE).then_some((value, rest))
    }

    /// Finds a line by hash, or else reads it in full.
    fn unexpected(&mut self, line: &[u8], wanted: &impl Wanted) -> Option<(LineId, f64)> {
        // Only a guess at where the series ends. A wrong one finds nothing, or fails the comparison.
        let guess = match line.first() {
            Some(b'#') => None,
            _ => memchr::memrchr(b'}', line).map(|brace| brace + 1).or_else(|| memchr::memchr(b' ', line)),
        };
        if let Some(id) = self.memory.find(&line[..guess.unwrap_or(line.len())])
            && let Some((value, _)) = self.value_if(&self.memory.lines[id as usize], line)
        {
            return Some((id, value));
        }
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        match if line.len() > MAX_LINE { Err(Fault::Length) } else { text::parse(line) } {
            Ok(Line::Nothing) => None,
            Ok(Line::Help { name, .. }) => Some((self.remember(line, &name, Meaning::Help, true)?, 0.0)),
            Ok(Line::Type { name, declared }) => {
                Some((self.remember(line, &name, Meaning::Type(declared), true)?, 0.0))
            }
            Ok(Line::Sample { series, written, value }) => {
                Some((self.remember_sample(written, &series, wanted)?, value))
            }
            Err(fault) => {
                Skipped::note(&mut self.progress.bad, self.progress.number, Some(fault));
                None
            }
        }
    }

    fn remember_sample(&mut self, written: &[u8], series: &Series<'_>, wanted: &impl Wanted) -> Option<LineId> {
        if let Some(id) = self.memory.find(written) {
            return Some(id);
        }
        let (suggested, names) = (Spread::suggested_by(series), &self.memory.names);
        let name = names.find(&series.name);
        let is_wanted = match name {
            Some(name) => wanted(series, names.role(name, suggested)),
            None => {
                wanted(series, Role::Untyped)
                    || suggested.is_some_and(|spread| wanted(series, Role::Member(spread, Member::Point, true)))
            }
        };
        let is_large = is_wanted && name.is_some_and(|name| names.samples(name) >= LARGE_METRIC);
        let id = match is_large && self.memory.cost(true) > self.budget / 2 {
            true => None,
            false => self.remember(written, &series.name, Meaning::Sample(suggested), is_wanted),
        };
        if id.is_none() && is_wanted {
            Skipped::note(&mut self.progress.over_budget, self.progress.number, None);
        }
        id
    }

    fn remember(&mut self, text: &[u8], name: &str, meaning: Meaning, is_wanted: bool) -> Option<LineId> {
        let budget = if is_wanted { self.budget } else { self.budget / 2 };
        self.memory.find(text).or_else(|| {
            (self.memory.cost(is_wanted) + text.len() <= budget).then(|| {
                self.roles.push(Role::Untyped);
                self.memory.add(text, name, meaning, is_wanted)
            })
        })
    }

    #[inline(always)]
    fn stage(&mut self, id: LineId, value: f64) {
        let Memory { lines, names, .. } = &mut self.memory;
        let known = &mut lines[id as usize];
        match known.meaning {
            Meaning::Sample(suggested) => {
                self.roles[id as usize] = names.sample(known.name, suggested, known.is_wanted);
            }
            Meaning::Type(declared) => names.declare(known.name, declared),
            Meaning::Help => names.describe(known.name, id),
        }
        let staged = Staged { value, line: id, number: self.progress.number };
        match self.staged.get_mut(known.staged_at as usize) {
            Some(earlier) if earlier.line == id => (*earlier, self.progress.has_repeats) = (staged, true),
            _ => {
                known.staged_at = self.staged.len() as u32;
                self.staged.push(staged);
            }
        }
        self.progress.previous = Some(id);
    }
}
