//! A device that has answered.

use std::net::SocketAddr;
use std::time::Duration;

use gleaner_net::snmp::{self, Keys, Limits, Make, Session, System};
use gleaner_template::Value;
use serde::{Deserialize, Serialize};

pub(super) const FIELDS: [&str; 9] = [
    "SysInfo.SysObjectID",
    "SysInfo.Descr",
    "SysInfo.Contact",
    "SysInfo.Name",
    "SysInfo.Location",
    "SysInfo.Organization",
    "SysInfo.Vendor",
    "SysInfo.Category",
    "SysInfo.Model",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Device {
    #[serde(flatten)]
    pub(super) system: System,
    #[serde(flatten)]
    pub(super) make: Make,
}

impl Device {
    /// Its `make` is left empty.
    pub(super) async fn probe(
        address: SocketAddr,
        keys: &Keys,
        timeout: Duration,
        retries: u32,
    ) -> Result<Self, snmp::Error> {
        let mut session = Session::open(address, keys, Limits { timeout, retries, oids: 5, repetitions: 0 }).await?;
        Ok(Self { system: System::read(&mut session).await?, make: Make::default() })
    }

    /// What templates know as `.SysInfo`.
    pub(super) fn fields(&self) -> Value {
        Value::record([
            ("SysObjectID", self.system.sys_object_id.as_str().into()),
            ("Descr", self.system.description.as_str().into()),
            ("Contact", self.system.contact.as_str().into()),
            ("Name", self.system.name.as_str().into()),
            ("Location", self.system.location.as_str().into()),
            ("Organization", self.make.organization.as_str().into()),
            ("Vendor", self.make.vendor.as_str().into()),
            ("Category", self.make.category.as_str().into()),
            ("Model", self.make.model.as_str().into()),
        ])
    }
}
