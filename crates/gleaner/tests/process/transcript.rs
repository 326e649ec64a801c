//! What the daemon knows from the plugin's output so far. A line that it would refuse fails the test.

use std::collections::{BTreeMap, BTreeSet};

use gleaner_sdk::charts::reader::{Reader, split};
use serde_json::Value;

#[derive(Default)]
pub(crate) struct Transcript {
    pub(crate) output: String,
    pub(crate) log: String,
    pub(crate) charts: Reader,
    pub(crate) functions: BTreeSet<String>,
    /// By id, less any `<plugin>:collector:` at its start.
    pub(crate) statuses: BTreeMap<String, String>,
    /// The code and the body, by uid.
    pub(crate) answers: BTreeMap<String, (u16, Value)>,
    /// How many each chart has had, on whichever host.
    samples: BTreeMap<String, usize>,
    /// The lines of an answer, or of a virtual host, that has not ended yet.
    block: String,
}

impl Transcript {
    /// Takes in a line of standard output. Gives the full id of a job that now waits to be enabled.
    pub(crate) fn read(&mut self, line: &str) -> Option<String> {
        self.output.extend([line, "\n"]);
        let short = |id: &str| id.split_once(":collector:").map_or(id, |(_, rest)| rest).to_owned();
        match split(line)[..] {
            ["FUNCTION_RESULT_END"] => {
                let block = std::mem::take(&mut self.block);
                let (head, body) = block.split_once('\n').unwrap();
                let ["FUNCTION_RESULT_BEGIN", uid, code, ..] = split(head)[..] else { panic!("no answer: {block}") };
                let answer = (code.parse().unwrap(), serde_json::from_str(body).unwrap());
                assert!(self.answers.insert(uid.to_owned(), answer).is_none(), "a second answer: {block}");
            }
            ["HOST"] | ["HOST", "" | "localhost"] => {
                let block = std::mem::take(&mut self.block);
                self.read_charts(&(block + line));
            }
            _ if !self.block.is_empty() => self.block.extend([line, "\n"]),
            ["FUNCTION_RESULT_BEGIN" | "HOST_DEFINE" | "HOST", ..] => self.block.extend([line, "\n"]),
            ["FUNCTION", "GLOBAL", name, ..] => _ = self.functions.insert(name.to_owned()),
            ["FUNCTION_DEL", "GLOBAL", name] => assert!(self.functions.remove(name), "not registered: {line}"),
            ["CONFIG", id, "delete"] => _ = self.statuses.remove(&short(id)),
            ["CONFIG", id, "status" | "create", status, ref rest @ ..] => {
                self.statuses.insert(short(id), status.to_owned());
                return (status == "accepted" && matches!(rest, ["job" | "single", ..])).then(|| id.to_owned());
            }
            _ => self.read_charts(line),
        }
        None
    }

    fn read_charts(&mut self, lines: &str) {
        self.charts.read(lines.as_bytes()).unwrap();
        for line in lines.lines() {
            if let ["BEGIN", id, ..] = split(line)[..] {
                *self.samples.entry(id.to_owned()).or_default() += 1;
            }
        }
    }

    pub(crate) fn samples(&self, chart: &str) -> usize {
        self.samples.get(chart).copied().unwrap_or_default()
    }

    /// The latest value of a local chart's first dimension.
    pub(crate) fn value(&self, chart: &str) -> Option<f64> {
        self.charts.chart(chart)?.dimensions.first()?.value()
    }

    /// Whether one line of the log has all of these.
    pub(crate) fn has_logged(&self, parts: &[&str]) -> bool {
        self.log.lines().any(|line| parts.iter().all(|part| line.contains(part)))
    }
}
