//! The title, unit and rank of a metric's generated charts.

use std::borrow::Cow;

use gleaner_sdk::charts::{Metric, MetricKind, rate, unit_in_name};

/// The metrics of a client library's own runtime stand after the application's.
const RUNTIME_OFFSET: u32 = 10;

pub(super) fn metric<'a>(name: &'a str, kind: MetricKind, help: &str) -> Metric<'a> {
    let plain = Metric::new(name, kind);
    let is_runtime = name.starts_with("go_") || name.starts_with("process_");
    let unit = unit(name);
    Metric {
        description: title(help).into(),
        // Quantiles are no rates, but existing dashboards show them with the unit of the sum.
        unit: if kind == MetricKind::Summary { rate(&unit).into() } else { unit },
        priority: plain.priority + if is_runtime { RUNTIME_OFFSET } else { 0 },
        float: true,
        ..plain
    }
}

fn title(help: &str) -> String {
    let text =
        if help.contains('\n') { help.split_whitespace().collect::<Vec<_>>().join(" ") } else { help.to_owned() };
    let text = text.replace('\'', "");
    text.strip_suffix('.').unwrap_or(&text).to_owned()
}

/// A name of one word may be in the camel case of SNMP, as in `ifInOctets`.
fn unit(name: &str) -> Cow<'_, str> {
    if let Some(unit) = unit_in_name(name) {
        return unit.into();
    }
    let word = name.split('_').next().unwrap_or(name);
    match word.rfind(char::is_uppercase).map(|at| word[at..].to_lowercase()).as_deref() {
        None => "events".into(),
        Some("pkts") => "packets".into(),
        Some("octets") => "bytes".into(),
        Some("mtu") => "octets".into(),
        Some("speed") => "bits".into(),
        Some(other) => other.to_owned().into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_unit_is_the_last_word_in_either_case() {
        let cases = [
            ("up", "events"),
            ("hits_total", "events"),
            ("disk_bytes_total", "bytes"),
            ("ifInOctets", "bytes"),
            ("inPkts_total", "packets"),
            ("fanSpeed", "bits"),
            ("queueDepth", "depth"),
        ];
        for (name, want) in cases {
            assert_eq!(unit(name), want, "{name}");
        }
    }

    #[test]
    fn the_title_is_the_help_on_one_line() {
        assert_eq!(["The mill's  stone..", "One\n   two."].map(title), ["The mills  stone.", "One two"]);
    }
}
