//! What all charts of one job have in common.

use gleaner_config::full_name;
use gleaner_wire::Features;

/// The priority of a chart that nobody has ranked.
pub(crate) const DEFAULT_PRIORITY: u32 = 70_000;

/// Who sends the charts, and to what kind of daemon.
#[derive(Clone, Debug)]
pub struct Origin {
    /// What stands before the dot in every chart id: the job's full name.
    pub chart_type: String,
    /// The plugin's name.
    pub plugin: String,
    /// The collector's name.
    pub module: String,
    /// The job's name, which every chart gets as the label `_collect_job`.
    pub job: String,
    /// Seconds between collections.
    pub update_every: u32,
    /// The priority of the first declared chart that has none of its own. Each further one gets the next number.
    pub priority: u32,
    /// The job's configured labels. A chart's own label wins over one of these.
    pub labels: Vec<(String, String)>,
    /// What the daemon understands.
    pub features: Features,
}

impl Origin {
    /// A job with default settings, for running a collector with no daemon.
    pub fn new(module: &str, job: &str) -> Self {
        Self {
            chart_type: full_name(module, job),
            plugin: "gleaner".to_owned(),
            module: module.to_owned(),
            job: job.to_owned(),
            update_every: 1,
            priority: DEFAULT_PRIORITY,
            labels: Vec::new(),
            features: Features::NEWEST,
        }
    }
}
