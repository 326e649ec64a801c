//! A collector that writes to virtual nodes of its own.

use gleaner::sdk::charts::{Chart, Host, Samples};
use gleaner::sdk::{Collector, Env, Result};

#[derive(Default, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
pub(crate) struct Config {
    /// The GUID of the host for the job's own chart.
    flagship: String,
    /// The GUIDs of further hosts, each of which gets a chart with its place in this list.
    ships: Vec<String>,
}

pub(crate) struct Fleet(Config);

impl Collector for Fleet {
    const NAME: &str = "fleet";
    type Config = Config;

    async fn new(config: Config, _: &Env, out: &mut Samples) -> Result<Self> {
        if !config.flagship.is_empty() {
            out.set_host(Host::new(&config.flagship, "flagship")?);
        }
        out.declare(Chart::new("size", "fleet.size", "ships").gauge("ships"));
        Ok(Self(config))
    }

    async fn collect(&mut self, out: &mut Samples) -> Result<()> {
        out.set("ships", self.0.ships.len().try_into()?);
        for (place, guid) in (0..).zip(&self.0.ships) {
            let Some(scope) = out.host(guid, &Host::new(guid, &format!("ship{place}"))?) else { continue };
            if !scope.has_charts() {
                scope.declare(Chart::new("place", "fleet.place", "place").gauge("place"));
            }
            scope.set("place", place);
        }
        Ok(())
    }
}
