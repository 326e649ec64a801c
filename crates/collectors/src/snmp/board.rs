//! The charts that a device has from its profiles.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use gleaner_sdk::charts::{Algorithm, Chart, ChartKey, Dimension, Kind, Samples};
use sha1::{Digest, Sha1};

use super::draft::Draft;
use super::profile::Tags;
use super::series::{Feeds, Term};

/// As in go.d, all have one place on the dashboard. The charts of a metric then share all but their ids and labels.
const PRIORITY: u32 = 70_000;

/// Charts are [shown](Self::show) anew whenever the rows change, but only those that differ are declared again.
#[derive(Default)]
pub(super) struct Board {
    charts: HashMap<Box<str>, Shown>,
    /// Counts those times.
    turn: u32,
}

struct Shown {
    key: ChartKey,
    turn: u32,
    /// Hashes of the words of its id, and of all else that the daemon is told.
    identity: u64,
    look: u64,
    lines: Box<[Line]>,
}

struct Line {
    terms: Box<[Term]>,
    tally: Tally,
}

/// A sum of counters would jump when a row comes or goes, so it goes on by their growth.
#[derive(Clone, Copy)]
enum Tally {
    Unneeded,
    Unstarted,
    At(i64),
}

impl Board {
    pub(super) fn begin(&mut self) {
        self.turn = self.turn.wrapping_add(1);
    }

    /// Gives `false` if an earlier draft has these words. `common` are the labels of all of its profile's charts.
    pub(super) fn show(&mut self, words: &[String], draft: &Draft<'_>, common: &Tags, out: &mut Samples) -> bool {
        let identity = FixedState::default().hash_one(words);
        let owner = |id: &str| self.charts.get(id).filter(|it| it.turn == self.turn).map(|it| it.identity);
        let mut id =
            [if is_bgp(draft.name) { "snmp_" } else { "snmp_device_prof_" }, &underscored(&words.join("_"))].concat();
        // `a.b` and `a b` give one id. The first keeps it, and the other gets a suffix.
        if owner(&id).is_some_and(|owner| owner != identity) {
            let [a, b, c, d, ..] = <[u8; 20]>::from(Sha1::digest(words.join("\n")));
            id = format!("{id}_{:08x}", u32::from_be_bytes([a, b, c, d]));
        }
        if owner(&id).is_some() {
            return false;
        }
        let (labels, names) =
            (labels(common, &draft.tags), Vec::from_iter(draft.dimensions.iter().map(|(name, _)| name)));
        let look = FixedState::default().hash_one((identity, draft.name, draft.meta, draft.is_rate, &labels, names));
        let known = self.charts.get(&*id).filter(|known| known.look == look);
        let lines = draft.dimensions.iter().enumerate().map(|(at, (_, terms))| {
            let tally = match known.map(|known| known.lines[at].tally) {
                Some(running @ Tally::At(_)) => running,
                _ if draft.is_rate && (draft.is_total || terms.len() > 1) => Tally::Unstarted,
                _ => Tally::Unneeded,
            };
            Line { terms: terms[..].into(), tally }
        });
        let key = known.map_or_else(|| out.declare(chart(id.clone(), draft, &labels)), |known| known.key);
        let shown = Shown { key, turn: self.turn, identity, look, lines: lines.collect() };
        self.charts.insert(id.into(), shown);
        true
    }

    /// Removes the charts that have not been shown since [`begin`](Self::begin).
    pub(super) fn end(&mut self, out: &mut Samples) {
        self.charts.extract_if(|_, chart| chart.turn != self.turn).for_each(|(_, chart)| out.remove(chart.key));
    }

    /// Gives whether there was any value.
    pub(super) fn stage(&mut self, feeds: &Feeds, out: &mut Samples) -> bool {
        let mut has_values = false;
        for Shown { key, lines, .. } in self.charts.values_mut() {
            for (at, Line { terms, tally }) in lines.iter_mut().enumerate() {
                let sum = feeds.sum(terms);
                *tally = match (*tally, sum) {
                    (Tally::Unstarted, Some(sum)) => Tally::At(sum),
                    (Tally::At(total), _) => Tally::At(total.wrapping_add(feeds.growth(terms))),
                    (other, _) => other,
                };
                if let Some(sum) = sum {
                    out.set_at(*key, at, if let Tally::At(total) = *tally { total } else { sum });
                    has_values = true;
                }
            }
        }
        has_values
    }
}

/// A row's tags yield to the common labels, and one with `_` before its key to one without.
fn labels<'a>(common: &'a Tags, own: &'a Tags) -> Vec<(&'a str, &'a str)> {
    let mut labels = Vec::from_iter(common.all());
    let describing = own.shown().filter_map(|(key, value)| Some((key.strip_prefix('_')?, value)));
    for (key, value) in own.naming().chain(describing).filter(|(key, _)| !key.is_empty()) {
        match labels.iter_mut().find(|(known, _)| *known == key) {
            Some((_, known @ "")) => *known = value,
            Some(_) => {}
            None => labels.push((key, value)),
        }
    }
    labels
}

fn is_bgp(name: &str) -> bool {
    name.starts_with("bgp.")
}

fn underscored(text: &str) -> String {
    text.replace(['.', ' '], "_")
}

fn chart(
    id: String,
    &Draft { name, meta, is_row, is_rate, ref dimensions, .. }: &Draft<'_>,
    labels: &[(&str, &str)],
) -> Chart {
    let or = |given: &str, default: &str| if given.is_empty() { default } else { given }.to_owned();
    let context = if is_bgp(name) { format!("snmp.{name}") } else { format!("snmp.device_prof_{}", underscored(name)) };
    let kind = match (&*meta.unit, &*if is_row { String::new() } else { meta.kind.to_ascii_lowercase() }) {
        ("bit/s", _) | (_, "area") => Kind::Area,
        (_, "stacked") => Kind::Stacked,
        (_, "heatmap") => Kind::Heatmap,
        _ => Kind::Line,
    };
    let chart = Chart::new(id, context, or(&meta.unit, "1")).title(or(&meta.description, name));
    let chart = labels.iter().fold(chart, |chart, &(key, value)| chart.label(key.to_owned(), value.to_owned()));
    let algorithm = if is_rate { Algorithm::Incremental } else { Algorithm::Absolute };
    let dimensions = dimensions.iter().map(|&(name, _)| Dimension::new(name.to_owned(), algorithm));
    dimensions.fold(chart.family(or(&meta.family, name)).kind(kind).priority(PRIORITY), Chart::dimension)
}
