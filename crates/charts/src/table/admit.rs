//! Which new charts and dimensions get in, and under which id.
//!
//! The same two rules serve the charts of a job and the dimensions of a chart:
//!
//! - **Caps.** Over a cap, the idle give way, longest idle first. Then newcomers are refused from the end of the id
//!   order. Nothing that is being fed loses its place.
//! - **Collisions.** Of those that want one id, the one with the best rank keeps it, if there is just one. All others
//!   get a suffix made from their identity. The outcome depends only on who is there, not on who came first, and no
//!   series takes over the history of an equal.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use gleaner_wire::{chart, id};
use slotmap::SlotMap;
use smallvec::SmallVec;

use super::encode::Encoder;
use super::{ChartEntry, ChartKey, DimensionEntry, Number, State, shape};
use crate::loss::{Loss, Losses};
use crate::share::share;

/// Settles all charts that are new or withdrawn. Returns whether any was refused, and so must be looked at again.
pub(super) fn charts(
    charts: &mut SlotMap<ChartKey, ChartEntry>,
    encoder: &mut Encoder<'_>,
    losses: &mut Losses,
) -> bool {
    let mut capped: HashMap<(u32, u32), Vec<ChartKey>> = HashMap::default();
    let mut leaving = Vec::new();
    for (key, chart) in charts.iter_mut() {
        chart.state = reconsidered(chart.state, chart.is_fed || chart.is_declared());
        let lifetime = chart.shape.lifetime;
        if chart.state == State::Withdrawn {
            leaving.push(key);
        } else if is_in(chart.state) && lifetime.charts().cap != 0 {
            capped.entry((lifetime.rank(), lifetime.charts().cap)).or_default().push(key);
        }
    }

    let mut any_refused = false;
    for ((_, cap), keys) in capped {
        let members = keys.iter().map(|&key| {
            let chart = &charts[key];
            let place = (chart.id(encoder.lines), chart.name.identity);
            (key, Standing::of(chart.state, chart.is_fed, chart.idle, place))
        });
        for key in over_cap(cap, members) {
            let chart = &mut charts[key];
            if chart.state == State::New {
                losses.add(Loss::ChartLimit, 1, chart.id(encoder.lines));
                (chart.state, any_refused) = (State::Refused, true);
            } else {
                chart.state = State::Withdrawn;
                leaving.push(key);
            }
        }
    }
    evict(charts, &leaving, encoder);

    let claims = charts.iter().filter(|(_, chart)| is_in(chart.state));
    let claims = claims.map(|(key, c)| Claim { key, wanted: c.name.wanted, is_new: c.state == State::New });
    for key in outbid(claims, |key| charts[key].shape.lifetime.rank()) {
        let chart = &mut charts[key];
        if chart.name.is_plain(&encoder.lines.get(chart.begin)) {
            encoder.vacate(chart);
            let id = id::suffixed(&chart.id(encoder.lines), chart.name.identity, encoder.origin.features.max_id);
            chart.begin = encoder.lines.add(&shape::piece(chart::begin, &id));
            chart.state = reconsidered(State::New, chart.is_fed || chart.is_declared());
        }
    }
    any_refused
}

/// Settles the new dimensions of one chart. Returns whether all got in.
pub(super) fn dimensions(chart: &mut ChartEntry, encoder: &mut Encoder<'_>, losses: &mut Losses) -> bool {
    let is_declared = chart.is_declared();
    for dimension in &mut chart.dimensions {
        dimension.state = reconsidered(dimension.state, dimension.fed > 0 || is_declared);
    }
    if chart.dimensions.len() < 2 {
        return true;
    }

    let mut all_in = true;
    let members = present(chart).map(|(at, d)| {
        (at, Standing::of(d.state, d.fed > 0, d.idle, (d.shape.order, d.shape.id(), d.shape.name.identity)))
    });
    for at in over_cap(chart.shape.lifetime.dimensions().cap, members) {
        if chart.dimensions[at].state == State::New {
            let (dimension, chart_id) = (chart.dimensions[at].shape.id(), chart.id(encoder.lines));
            losses.add(Loss::ChartLimit, 1, format_args!("{dimension} of {chart_id}"));
            (chart.dimensions[at].state, all_in) = (State::Refused, false);
        } else {
            chart.dimensions[at].state = State::Withdrawn;
        }
    }

    let claims =
        present(chart).map(|(key, d)| Claim { key, wanted: d.shape.name.wanted, is_new: d.state == State::New });
    let mut renamed = outbid(claims, |_| 0);
    renamed.retain(|&at| chart.dimensions[at].shape.name.is_plain(&chart.dimensions[at].shape.line));
    for &at in &renamed {
        let dimension = &mut chart.dimensions[at];
        dimension.state = dimension.state.withdrawn();
    }
    if renamed.iter().any(|&at| chart.dimensions[at].state == State::Withdrawn) {
        encoder.define(chart);
    }
    for at in renamed {
        let dimension = &mut chart.dimensions[at];
        dimension.shape = share(dimension.shape.suffixed(encoder.origin.features.max_id));
        dimension.state = reconsidered(State::New, dimension.fed > 0 || is_declared);
    }
    all_in
}

/// What is not yet defined stays only while it is wanted.
fn reconsidered(state: State, is_wanted: bool) -> State {
    match state {
        State::New | State::Refused if is_wanted => State::New,
        State::New | State::Refused => State::Gone,
        State::Live | State::Changed | State::Withdrawn | State::Gone => state,
    }
}

fn is_in(state: State) -> bool {
    matches!(state, State::New | State::Live | State::Changed)
}

fn present(chart: &ChartEntry) -> impl Iterator<Item = (usize, &DimensionEntry)> + Clone {
    chart.dimensions.iter().enumerate().filter(|(_, d)| is_in(d.state) && d.shape.style.number != Number::Variable)
}

fn evict(charts: &mut SlotMap<ChartKey, ChartEntry>, withdrawn: &[ChartKey], encoder: &mut Encoder<'_>) {
    if withdrawn.is_empty() {
        return;
    }
    let wanted: HashSet<_> = charts.values().filter(|c| c.state == State::New).map(|c| c.name.wanted).collect();
    for &key in withdrawn {
        let chart = &mut charts[key];
        if wanted.contains(&chart.name.wanted) { encoder.vacate(chart) } else { encoder.obsolete(chart) }
    }
}

/// The claim to a place under a cap, strongest first. `P` is the place in the id order, which no two may share.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Standing<P> {
    Active,
    New(P),
    Idle(u16, Reverse<P>),
}

impl<P> Standing<P> {
    fn of(state: State, is_fed: bool, idle: u16, place: P) -> Self {
        match (state, is_fed) {
            (State::New, _) => Self::New(place),
            (_, true) => Self::Active,
            (_, false) => Self::Idle(idle, Reverse(place)),
        }
    }
}

/// Those that must go or stay out.
fn over_cap<K, P: Ord>(cap: u32, members: impl Iterator<Item = (K, Standing<P>)>) -> Vec<K> {
    if cap == 0 {
        return Vec::new();
    }
    let mut members: Vec<_> = members.collect();
    members.sort_unstable_by(|(_, a), (_, b)| a.cmp(b));
    members
        .into_iter()
        .skip(cap as usize)
        .filter(|(_, standing)| *standing != Standing::Active)
        .map(|(key, _)| key)
        .collect()
}

#[derive(Clone, Copy)]
struct Claim<K> {
    key: K,
    wanted: u64,
    is_new: bool,
}

/// Those that cannot have the id that they want, among the ids that a newcomer wants.
fn outbid<K: Copy>(claims: impl Iterator<Item = Claim<K>> + Clone, rank: impl Fn(K) -> u32) -> Vec<K> {
    let mut rivals: HashMap<u64, u32> = claims.clone().filter(|claim| claim.is_new).map(|c| (c.wanted, 0)).collect();
    let mut any = false;
    for claim in claims.clone() {
        if let Some(count) = rivals.get_mut(&claim.wanted) {
            *count += 1;
            any |= *count > 1;
        }
    }
    if !any {
        return Vec::new();
    }
    let contested = claims.filter(|claim| rivals.get(&claim.wanted).is_some_and(|&count| count > 1));
    let mut contested: SmallVec<[_; 4]> = contested.map(|claim| (claim.wanted, rank(claim.key), claim.key)).collect();
    contested.sort_unstable_by_key(|&(wanted, rank, _)| (wanted, rank));
    let groups = contested.chunk_by(|a, b| a.0 == b.0);
    groups.flat_map(|group| &group[usize::from(group[0].1 < group[1].1)..]).map(|&(_, _, key)| key).collect()
}
