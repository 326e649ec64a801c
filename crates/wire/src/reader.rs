//! Reads chart frames as the daemon does, to show them without one and to test what writes them.
//!
//! It is stricter than the daemon: a line that the daemon would misread in silence is an error too.

use std::collections::BTreeMap;

use crate::Features;
use crate::host::Guid;

/// A chart as the lines so far have left it.
#[derive(Clone, Debug, Default, PartialEq)]
#[expect(missing_docs, reason = "the fields are the protocol's own")]
pub struct Chart {
    pub title: String,
    pub units: String,
    pub family: String,
    pub context: String,
    pub kind: String,
    pub priority: u32,
    pub update_every: u32,
    pub options: String,
    pub labels: BTreeMap<String, String>,
    /// In the order of their first definition.
    pub dimensions: Vec<Dimension>,
    pub variables: BTreeMap<String, f64>,
    /// Whether the last frame held a sample of this chart.
    pub sampled: bool,
    /// The time between the last two samples, if the plugin gave it.
    pub elapsed_microseconds: Option<u64>,
}

/// A dimension as the lines so far have left it.
#[derive(Clone, Debug, Default, PartialEq)]
#[expect(missing_docs, reason = "the fields are the protocol's own")]
pub struct Dimension {
    pub id: String,
    pub algorithm: String,
    pub multiplier: i32,
    pub divisor: i32,
    pub options: String,
    /// As sent in the chart's last sample. `None` is a gap.
    pub text: Option<String>,
}

impl Chart {
    /// Whether the plugin has withdrawn it.
    pub fn is_obsolete(&self) -> bool {
        self.options.contains("obsolete")
    }
}

impl Dimension {
    /// Whether the plugin has withdrawn it.
    pub fn is_obsolete(&self) -> bool {
        self.options.contains("obsolete")
    }

    /// The last value, times the multiplier and over the divisor.
    pub fn value(&self) -> Option<f64> {
        let sent: f64 = self.text.as_ref()?.parse().ok()?;
        Some(sent * f64::from(self.multiplier) / f64::from(self.divisor))
    }
}

/// A line for which the daemon would stop the plugin, or store a wrong value.
#[derive(Debug, thiserror::Error)]
#[error("{reason}: {line}")]
pub struct Violation {
    reason: &'static str,
    line: String,
}

/// A host as the lines so far have left it.
#[derive(Debug, Default)]
pub struct Host {
    /// Empty for the local host.
    pub hostname: String,
    /// Those of its last definition.
    pub labels: BTreeMap<String, String>,
    charts: BTreeMap<String, Chart>,
    current: Option<String>,
    /// Those of the current chart that wait for their commit.
    chart_labels: BTreeMap<String, String>,
}

/// The hosts of one daemon, and their charts.
#[derive(Debug, Default)]
pub struct Reader {
    local: Host,
    hosts: BTreeMap<Guid, Host>,
    selected: Option<Guid>,
    /// The definition that has begun and not ended.
    defining: Option<(Guid, Host)>,
}

impl Reader {
    /// Applies one frame. It must end on the local host, since the next one may be another job's.
    pub fn read(&mut self, frame: &[u8]) -> Result<(), Violation> {
        let text = str::from_utf8(frame).map_err(|error| Violation { reason: "not UTF-8", line: error.to_string() })?;
        self.all_charts().flat_map(BTreeMap::values_mut).for_each(|chart| chart.sampled = false);
        for line in text.split('\n') {
            self.apply(&split(line)).map_err(|reason| Violation { reason, line: line.to_owned() })?;
        }
        match self.selected.or(self.defining.as_ref().map(|&(guid, _)| guid)) {
            Some(guid) => Err(Violation { reason: "the frame ends on a virtual host", line: guid.to_string() }),
            None => Ok(()),
        }
    }

    /// The charts of the local host that are not obsolete, by `type.id`.
    pub fn live(&self) -> impl Iterator<Item = (&str, &Chart)> {
        self.local.live()
    }

    /// One chart of the local host by its `type.id`, obsolete or not.
    pub fn chart(&self, id: &str) -> Option<&Chart> {
        self.local.chart(id)
    }

    /// The virtual hosts, in the order of their GUIDs.
    pub fn hosts(&self) -> impl Iterator<Item = (Guid, &Host)> {
        self.hosts.iter().map(|(&guid, host)| (guid, host))
    }

    /// One virtual host by its GUID.
    pub fn host(&self, guid: &str) -> Option<&Host> {
        self.hosts.get(&guid.parse().ok()?)
    }

    /// Frees what is obsolete, as the daemon does after a while.
    pub fn forget_obsolete(&mut self) {
        for charts in self.all_charts() {
            charts.retain(|_, chart| !chart.is_obsolete());
            charts.values_mut().for_each(|chart| chart.dimensions.retain(|dimension| !dimension.is_obsolete()));
        }
    }

    fn all_charts(&mut self) -> impl Iterator<Item = &mut BTreeMap<String, Chart>> {
        self.hosts.values_mut().chain([&mut self.local]).map(|host| &mut host.charts)
    }

    fn apply(&mut self, words: &[&str]) -> Result<(), &'static str> {
        let parse = |guid: &str| guid.parse::<Guid>().map_err(|_| "not a GUID");
        match (words, &mut self.defining) {
            (["HOST_DEFINE", guid, hostname], None) if !hostname.is_empty() => {
                self.defining = Some((parse(guid)?, Host { hostname: (*hostname).to_owned(), ..Host::default() }));
            }
            (&["HOST_LABEL", key, value], Some((_, host))) if !key.is_empty() => {
                host.labels.insert(key.to_owned(), value.to_owned());
            }
            (["HOST_DEFINE_END"], defining) => {
                let (guid, Host { hostname, labels, .. }) = defining.take().ok_or("no host is being defined")?;
                let host = self.hosts.entry(guid).or_default();
                (host.hostname, host.labels) = (hostname, labels);
                self.select(Some(guid));
            }
            ([_, ..], Some(_)) => return Err("not a part of a host's definition"),
            (["HOST"] | ["HOST", "" | "localhost"], None) => self.select(None),
            (["HOST", guid], None) => {
                let guid = Some(parse(guid)?).filter(|guid| self.hosts.contains_key(guid)).ok_or("no such host")?;
                self.select(Some(guid));
            }
            _ => self.current().apply(words)?,
        }
        Ok(())
    }

    fn select(&mut self, host: Option<Guid>) {
        self.selected = host;
        self.current().current = None;
    }

    fn current(&mut self) -> &mut Host {
        self.selected.and_then(|guid| self.hosts.get_mut(&guid)).unwrap_or(&mut self.local)
    }
}

impl Host {
    /// Its charts that are not obsolete, by `type.id`.
    pub fn live(&self) -> impl Iterator<Item = (&str, &Chart)> {
        self.charts.iter().filter(|(_, chart)| !chart.is_obsolete()).map(|(id, chart)| (id.as_str(), chart))
    }

    /// One chart by its `type.id`, obsolete or not.
    pub fn chart(&self, id: &str) -> Option<&Chart> {
        self.charts.get(id)
    }

    fn apply(&mut self, words: &[&str]) -> Result<(), &'static str> {
        match *words {
            [] => {}
            ["CHART", id, _, title, units, family, context, kind, priority, every, options, _, _] => {
                let is_whole = id.split_once('.').is_some_and(|(kind, rest)| !kind.is_empty() && !rest.is_empty());
                if !is_whole || id.len() > Features::NEWEST.max_id {
                    return Err("not a `type.id` that the daemon keeps");
                }
                let chart = self.charts.entry(id.to_owned()).or_default();
                [chart.title, chart.units, chart.family, chart.context, chart.kind, chart.options] =
                    [title, units, family, context, kind, options].map(str::to_owned);
                (chart.priority, chart.update_every) = (number(priority)?, number(every)?);
                self.current = Some(id.to_owned());
            }
            ["CLABEL", key, value, _] => {
                self.current()?;
                self.chart_labels.insert(key.to_owned(), value.to_owned());
            }
            ["CLABEL_COMMIT"] if !self.chart_labels.is_empty() => {
                self.current()?.labels = std::mem::take(&mut self.chart_labels);
            }
            ["DIMENSION", id, _, algorithm, multiplier, divisor, options] if !id.starts_with("SLOT:") => {
                let [id, algorithm, options] = [id, algorithm, options].map(str::to_owned);
                let (multiplier, divisor) = (number(multiplier)?, number(divisor)?);
                let defined = Dimension { id, algorithm, multiplier, divisor, options, text: None };
                let dimensions = &mut self.current()?.dimensions;
                match dimensions.iter_mut().find(|known| known.id == defined.id) {
                    Some(known) => *known = defined,
                    None => dimensions.push(defined),
                }
            }
            ["BEGIN", id, ref elapsed @ ..] => {
                let chart = self.charts.get_mut(id).filter(|chart| !chart.is_obsolete()).ok_or("no such chart")?;
                if std::mem::replace(&mut chart.sampled, true) {
                    return Err("two samples in one frame");
                }
                chart.elapsed_microseconds = elapsed.first().copied().map(number).transpose()?;
                chart.dimensions.iter_mut().for_each(|dimension| dimension.text = None);
                self.current = Some(id.to_owned());
            }
            ["SET", id, ref value @ ..] => {
                let mut dimensions = self.current()?.dimensions.iter_mut();
                let dimension = dimensions.find(|d| d.id == id && !d.is_obsolete()).ok_or("no such dimension")?;
                if let Some(&text) = value.first() {
                    let is_float = dimension.options.contains("type=float");
                    if is_float { finite(text).map(drop) } else { number::<i64>(text).map(drop) }?;
                    if dimension.text.replace(text.to_owned()).is_some() {
                        return Err("two values in one sample");
                    }
                }
            }
            ["VARIABLE", "CHART", name, value] => {
                self.current()?.variables.insert(name.to_owned(), finite(value)?);
            }
            ["END"] => {
                self.current()?;
                self.current = None;
            }
            _ => return Err("an unknown keyword, or the wrong fields"),
        }
        Ok(())
    }

    fn current(&mut self) -> Result<&mut Chart, &'static str> {
        self.current.as_ref().and_then(|id| self.charts.get_mut(id)).ok_or("no current chart")
    }
}

fn number<T: std::str::FromStr>(text: &str) -> Result<T, &'static str> {
    text.parse().map_err(|_| "not a number of the right kind")
}

/// The daemon reads `NaN` as zero.
fn finite(text: &str) -> Result<f64, &'static str> {
    Some(number::<f64>(text)?).filter(|value| value.is_finite()).ok_or("not a finite number")
}

/// Splits a line into words as the daemon does.
pub fn split(line: &str) -> Vec<&str> {
    let is_separator = |c: char| matches!(c, ' ' | '\t' | '\r' | '\n' | '\x0b' | '\x0c' | '=');
    let mut words = Vec::new();
    let mut rest = line.trim_start_matches(is_separator);
    while let Some(first) = rest.chars().next() {
        let quote = matches!(first, '\'' | '"').then_some(first);
        let body = &rest[usize::from(quote.is_some())..];
        let mut hidden = false;
        let end = body.find(|c| {
            let ends = !hidden && quote.map_or(is_separator(c), |quote| c == quote);
            hidden = !hidden && c == '\\';
            ends
        });
        words.push(&body[..end.unwrap_or(body.len())]);
        rest = end.map_or("", |end| body[end + 1..].trim_start_matches(is_separator));
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    const GUID: &str = "a1d4e7f0-2b5c-4869-8ace-13579bdf0246";
    const DEFINITION: &str = "CHART a.b '' T u f c line 1 1 '' p m\nDIMENSION d d absolute 8 10 ''\n";

    #[test]
    fn words_are_split_as_the_daemon_does() {
        assert_eq!(split(r#"SET 'a b' = "it's" '' x'y"#), ["SET", "a b", "it's", "", "x'y"]);
        assert_eq!(split(r"'a\' b' c\ d"), [r"a\' b", r"c\ d"]);
    }

    #[test]
    fn a_sample_lasts_for_one_frame() {
        let mut reader = Reader::default();
        reader.read(format!("{DEFINITION}BEGIN a.b 5\nSET d 5\nEND\n").as_bytes()).unwrap();
        let chart = reader.chart("a.b").unwrap();
        assert_eq!(
            (chart.sampled, chart.elapsed_microseconds, chart.dimensions[0].value()),
            (true, Some(5), Some(4.0))
        );
        reader.read(b"").unwrap();
        assert!(!reader.chart("a.b").unwrap().sampled);
    }

    #[test]
    fn each_host_has_its_own_charts_and_keeps_them_when_it_is_defined_again() {
        let mut reader = Reader::default();
        let first = format!("HOST_DEFINE {GUID} kiln\nHOST_LABEL hall north\nHOST_DEFINE_END\n{DEFINITION}HOST ''");
        reader.read(first.as_bytes()).unwrap();
        reader.read(format!("HOST_DEFINE {GUID} oven\nHOST_DEFINE_END\nHOST").as_bytes()).unwrap();
        let host = reader.host(&GUID.to_uppercase()).unwrap();
        assert_eq!((host.hostname.as_str(), host.labels.len(), host.live().count()), ("oven", 0, 1));
        assert_eq!(reader.live().count(), 0);
    }

    #[test]
    fn what_the_daemon_would_refuse_or_misread_is_an_error() {
        let frames = [
            "stray text",
            "BEGIN a.other",
            "BEGIN a.b\nSET other 1",
            "BEGIN a.b\nSET d 1.5",
            "BEGIN a.b\nEND\nEND",
            "CLABEL_COMMIT",
            "END\nCLABEL k v 1",
            "DIMENSION f f absolute 1 1 'type=float'\nBEGIN a.b\nSET f NaN",
            "CHART a. '' T u f c line 1 1 '' p m",
            &format!("CHART a.{} '' T u f c line 1 1 '' p m", "b".repeat(1198)),
            "CHART a.b '' T u f c line 1 1 obsolete p m\nBEGIN a.b",
            "HOST_DEFINE 12 kiln\nHOST_DEFINE_END\nHOST",
            "HOST_LABEL k v",
            "HOST_DEFINE_END",
            &format!("HOST {GUID}\nHOST"),
            &format!("HOST_DEFINE {GUID} ''\nHOST_DEFINE_END\nHOST"),
            &format!("HOST_DEFINE {GUID} kiln"),
            &format!("HOST_DEFINE {GUID} kiln\nHOST_DEFINE_END"),
            &format!("HOST_DEFINE {GUID} kiln\nHOST_LABEL '' v\nHOST_DEFINE_END\nHOST"),
            &format!("HOST_DEFINE {GUID} kiln\nHOST_DEFINE_END\nBEGIN a.b\nEND\nHOST"),
        ];
        for frame in frames {
            assert!(Reader::default().read(format!("{DEFINITION}{frame}").as_bytes()).is_err(), "{frame}");
        }
    }
}
