//! From a series to its slots. This runs once for each part of a series, on first sight.

mod generated;
mod layout;
mod naming;
mod promotion;
mod templated;

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};

pub(crate) use self::generated::GeneratedShapes;
pub use self::layout::Layout;
pub use self::naming::{rate, unit_in_name};
use self::promotion::Promotion;
use crate::labels::Labels;
use crate::store::{Metric, Part, Piece};
use crate::table::{ChartKey, Slot, Table};

/// Where one part of a series goes.
#[derive(Debug)]
pub(crate) enum Route {
    Unknown,
    Nowhere,
    Generated(Slot),
    /// Boxed twice so that the common cases, of which a job has thousands, stay small.
    Templated(Box<Box<[Slot]>>),
}

impl Route {
    /// Stages `value` in every slot. Returns false, and stages nothing, if the route must be found (again).
    #[inline(always)]
    pub(crate) fn feed(&self, table: &mut Table, value: f64) -> bool {
        match self {
            Self::Unknown => false,
            Self::Nowhere => true,
            Self::Generated(slot) => table.add(*slot, value),
            Self::Templated(slots) => {
                slots.iter().all(|&slot| table.has(slot)) && slots.iter().all(|&slot| table.add(slot, value))
            }
        }
    }

    fn templated(&self) -> impl Iterator<Item = ChartKey> {
        let slots = if let Self::Templated(slots) = self { &slots[..] } else { &[] };
        slots.iter().map(|slot| slot.chart)
    }
}

/// One part of a series, as selectors and templates see it.
pub(crate) struct Source<'a> {
    metric: &'a Metric<'a>,
    piece: Piece,
    /// With the part's suffix.
    name: Cow<'a, str>,
    /// The series' own.
    own_labels: &'a Labels,
    /// With the one that names the part, in key order.
    labels: Vec<(&'a str, Cow<'a, str>)>,
    /// The key of that one.
    part_key: Option<&'a str>,
}

impl<'a> Source<'a> {
    pub(crate) fn new(metric: &'a Metric<'a>, own_labels: &'a Labels, part: Part) -> Self {
        let piece = metric.piece(part);
        let mut labels: Vec<_> = own_labels.iter().map(|(key, value)| (key, Cow::Borrowed(value))).collect();
        let part_key = piece.label(&metric.name).map(|(key, value)| {
            labels.retain(|&(other, _)| other != key);
            labels.insert(labels.partition_point(|&(other, _)| other < key), (key, value));
            key
        });
        Self { metric, piece, name: piece.name(&metric.name), own_labels, labels, part_key }
    }

    fn label(&self, key: &str) -> Option<&str> {
        self.labels.iter().find(|&&(other, _)| other == key).map(|(_, value)| value.as_ref())
    }

    /// Its bucket, quantile, state or field.
    fn part_name(&self) -> Option<&str> {
        self.label(self.part_key?)
    }
}

/// Applies a [`Layout`].
#[derive(Debug)]
pub(crate) struct Router {
    layout: Layout,
    /// By position in the layout, for the template charts that have had a series.
    prepared: HashMap<usize, templated::Prepared>,
    /// The template charts that have gained or lost a series since their labels were worked out.
    touched: HashSet<ChartKey>,
}

impl Router {
    pub(crate) fn new(layout: Layout) -> Self {
        Self { layout, prepared: HashMap::default(), touched: HashSet::default() }
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.layout
    }

    #[cold]
    pub(crate) fn route(&mut self, source: &Source<'_>, shapes: &mut GeneratedShapes, table: &mut Table) -> Route {
        if !self.layout.selector.matches(&source.name, &source.labels) {
            return Route::Nowhere;
        }
        let slots = self.templated_slots(source, table);
        if !slots.is_empty() {
            let route = Route::Templated(Box::new(slots.into()));
            self.touch(&route);
            return route;
        }
        let (autogen, name) = (&self.layout.autogen, &source.metric.name);
        let mut rules = autogen.rules.iter().filter(|rule| rule.scope.matches(name));
        if autogen.enabled && rules.all(|rule| rule.selector.matches(name, &source.labels)) {
            Route::Generated(shapes.slot(source, &self.layout, table))
        } else {
            Route::Nowhere
        }
    }

    /// Notes that a series has started or stopped feeding this route.
    pub(crate) fn touch(&mut self, route: &Route) {
        self.touched.extend(route.templated());
    }

    /// Starts to work out the labels of the touched charts, if there are any.
    pub(crate) fn promotion(&mut self, table: &Table) -> Option<Promotion<'_>> {
        (!self.touched.is_empty()).then(|| Promotion::new(self.touched.drain(), &self.layout, table))
    }
}
