//! Charts for the series that no template wants: one for each set of labels.

use std::borrow::Cow;
use std::sync::Arc;

use gleaner_wire::chart::Kind;
use gleaner_wire::id::Fingerprint;

use super::{Layout, Source, naming};
use crate::origin::DEFAULT_PRIORITY;
use crate::share::share;
use crate::store::{Metric, Piece};
use crate::table::{ChartShape, Lifetime, Number, Order, Slot, Style, Table, Wish};

/// The shapes of one metric's generated charts: the main one, the count's and the sum's.
#[derive(Debug, Default)]
pub(crate) struct GeneratedShapes([Option<Arc<ChartShape>>; 3]);

impl GeneratedShapes {
    pub(super) fn slot(&mut self, source: &Source<'_>, layout: &Layout, table: &mut Table) -> Slot {
        let Source { metric, piece, own_labels, .. } = *source;
        let (shape, name) = match piece {
            Piece::Count => (&mut self.0[1], &*source.name),
            Piece::Sum => (&mut self.0[2], &*source.name),
            _ => (&mut self.0[0], &*metric.name),
        };
        let shape = shape.get_or_insert_with(|| share(chart_shape(metric, piece, name, layout)));
        table.set_namespace(&layout.namespace);
        let labels = own_labels.iter().flat_map(<[&str; 2]>::from);
        let identity = Fingerprint::of(["generated", &metric.name, name].into_iter().chain(labels));
        let key = table.chart(identity, shape, || naming::generated_id(name, own_labels));
        table.label(key, own_labels.clone());

        let part_name = source.part_name();
        let (name, order) = match piece {
            Piece::Bucket(bound) => (Cow::from(part_name.unwrap_or(name)), Order::At(bound)),
            Piece::Quantile(_) => (format!("quantile_{}", part_name.unwrap_or(name)).into(), Order::ByName),
            _ => (part_name.unwrap_or_else(|| naming::dimension(name)).into(), Order::ByName),
        };
        table.dimension(key, Wish::named(&name, order, Style::new(piece.algorithm(), Number::of_series(metric.float))))
    }
}

fn chart_shape(metric: &Metric<'_>, piece: Piece, name: &str, layout: &Layout) -> ChartShape {
    let [unit, description, family] = [&metric.unit, &metric.description, &metric.family]
        .map(|hint| Some(hint.trim()).filter(|hint| !hint.is_empty()));
    let unit = unit.or_else(|| naming::unit_in_name(&metric.name)).unwrap_or("events");
    let units = match piece {
        Piece::Bucket(_) => "observations/s".to_owned(),
        Piece::Count => "events/s".to_owned(),
        Piece::State(_) => "state".to_owned(),
        _ if piece.algorithm().is_incremental() => naming::rate(unit),
        _ => unit.to_owned(),
    };
    let kind = match piece {
        Piece::Bucket(_) => Kind::Heatmap,
        _ if units.ends_with("bytes") || units.ends_with("bytes/s") => Kind::Area,
        _ => Kind::Line,
    };
    let title = description.map_or_else(|| format!("Metric \"{}\"", metric.name), str::to_owned);
    let family = family.unwrap_or_else(|| naming::family(&metric.name));
    ChartShape {
        title: title.into(),
        units: units.into(),
        family: family.to_owned().into(),
        context: name.to_owned().into(),
        kind,
        priority: if metric.priority == 0 { DEFAULT_PRIORITY } else { metric.priority },
        ..ChartShape::new(Lifetime::Generated { expiry: layout.autogen.expire_after_success_cycles })
    }
}
