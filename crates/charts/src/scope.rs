//! One job's staged values and charts on one host.

use crate::declared::{Chart, Declared};
use crate::loss::Losses;
use crate::mask::Mask;
use crate::origin::Origin;
use crate::set::{ChartSet, Charts, Instances};
use crate::store::{Limits, Store};
use crate::table::{ChartKey, Slot, Table};

/// Where a collector puts what it has read about one of [many hosts](crate::Samples::host).
///
/// Its methods are those of [`Samples`](crate::Samples). The keys that it gives out hold in this scope alone, and only
/// while it [has charts](Self::has_charts).
#[derive(Debug)]
pub struct Scope {
    pub(crate) table: Table,
    declared: Declared,
    instances: Option<Box<Instances>>,
    store: Option<Box<Store>>,
    mask: Option<Mask>,
}

impl Scope {
    /// Whether it has any chart. A scope that has none is new, and the time to declare them has come.
    pub fn has_charts(&self) -> bool {
        self.table.has_charts()
    }

    /// See [`Samples::charts`](crate::Samples::charts).
    pub fn charts<'a>(&'a mut self, set: &'static ChartSet, values: &'a [&'a str]) -> Charts<'a> {
        self.instances.get_or_insert_default().charts(set, values, &mut self.table, self.mask.as_ref())
    }

    /// See [`Samples::keep`](crate::Samples::keep).
    pub fn keep(&mut self, set: &ChartSet, first_values: &[&str]) {
        if let Some(instances) = &mut self.instances {
            instances.keep(set, first_values);
        }
    }

    /// See [`Samples::declare`](crate::Samples::declare).
    pub fn declare(&mut self, mut chart: Chart) -> ChartKey {
        if let Some(mask) = &self.mask {
            chart.conceal(mask);
        }
        self.declared.declare(chart, &mut self.table)
    }

    /// See [`Samples::remove`](crate::Samples::remove).
    pub fn remove(&mut self, chart: ChartKey) {
        self.table.withdraw(chart);
    }

    /// See [`Samples::set`](crate::Samples::set).
    pub fn set(&mut self, key: &str, value: i64) {
        for &slot in self.declared.slots(key) {
            self.table.set(slot, value);
        }
    }

    /// See [`Samples::set_at`](crate::Samples::set_at).
    pub fn set_at(&mut self, chart: ChartKey, dimension: usize, value: i64) {
        self.table.set(Slot::new(chart, dimension), value);
    }

    /// The host's metric store. It starts with the layout that the job's own has, and is under the job's limits.
    #[inline]
    pub fn metrics(&mut self) -> &mut Store {
        self.store.get_or_insert_with(|| Box::new(Store::masked(self.mask.clone())))
    }

    pub(crate) fn new(origin: Origin) -> Self {
        Self {
            declared: Declared::new(origin.priority),
            table: Table::new(origin),
            instances: None,
            store: None,
            mask: None,
        }
    }

    pub(crate) fn conceal(&mut self, mask: Mask) {
        if let Some(store) = &mut self.store {
            store.mask = Some(mask.clone());
        }
        self.mask = Some(mask);
    }

    /// An empty scope of the same job.
    pub(crate) fn sibling(&self) -> Self {
        let store = self.store.as_ref().map(|store| Box::new(store.sibling()));
        Self { store, mask: self.mask.clone(), ..Self::new(self.table.origin().clone()) }
    }

    pub(crate) fn limits(&self) -> Limits {
        self.store.as_deref().map(Store::limits).unwrap_or_default()
    }

    /// How many series have a place.
    pub(crate) fn admitted(&self) -> usize {
        self.store.as_deref().map_or(0, Store::admitted)
    }

    /// Frees the charts that left in the last frame.
    pub(crate) fn tidy(&mut self) {
        let has_freed = self.table.tidy();
        self.declared.tidy(&self.table, has_freed);
        if let Some(instances) = self.instances.as_mut().filter(|_| has_freed) {
            instances.tidy(&self.table);
        }
    }

    /// Stages the series of this collection in the table.
    pub(crate) fn publish(&mut self, limits: Limits, losses: &mut Losses) {
        if let Some(instances) = &mut self.instances {
            instances.sweep(&mut self.table);
        }
        if let Some(store) = &mut self.store {
            store.publish(&mut self.table, limits, losses);
        }
    }

    /// Drops the staged values.
    pub(crate) fn discard(&mut self) {
        if let Some(store) = &mut self.store {
            store.discard();
        }
        if let Some(instances) = &mut self.instances {
            instances.discard();
        }
        self.table.discard();
        self.tidy();
    }
}
