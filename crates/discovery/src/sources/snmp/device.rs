//! What a device says of itself.

use std::net::SocketAddr;
use std::time::Duration;

use gleaner_net::snmp::{self, Keys, Session};
use serde::{Deserialize, Serialize};

use crate::value::Value;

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
/// The `system` group of RFC 3418, and how many of its first objects matter.
const SYSTEM: [u32; 7] = [1, 3, 6, 1, 2, 1, 1];
const OBJECTS: usize = 6;
/// The standard allows 255 bytes, which some descriptions overrun.
const MOST_CHARACTERS: usize = 1024;

/// The names of these fields are part of the cache's format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Device {
    pub(super) sys_object_id: String,
    description: String,
    contact: String,
    name: String,
    location: String,
    #[serde(flatten)]
    pub(super) make: Make,
}

/// What a `sysObjectID` tells.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Make {
    pub(super) organization: String,
    pub(super) vendor: String,
    pub(super) category: String,
    pub(super) model: String,
}

impl Device {
    /// Its `make` is left empty.
    pub(super) async fn probe(address: SocketAddr, keys: &Keys, timeout: Duration) -> Result<Self, snmp::Error> {
        let mut device = Self { name: "unknown".into(), ..Self::default() };
        for object in Session::open(address, keys, timeout).await?.walk(&SYSTEM, OBJECTS).await? {
            let field = match object.oid.arcs().strip_prefix(&SYSTEM) {
                Some([1, 0]) => &mut device.description,
                Some([2, 0]) => &mut device.sys_object_id,
                Some([4, 0]) => &mut device.contact,
                Some([5, 0]) => &mut device.name,
                Some([6, 0]) => &mut device.location,
                _ => continue,
            };
            match object.value {
                snmp::Value::OctetString(bytes) => *field = plain(&String::from_utf8_lossy(&bytes)),
                snmp::Value::ObjectIdentifier(oid) => *field = oid.to_string(),
                _ => {}
            }
        }
        Ok(device)
    }

    /// What templates know as `.SysInfo`.
    pub(super) fn fields(&self) -> Value {
        Value::record([
            ("SysObjectID", self.sys_object_id.as_str().into()),
            ("Descr", self.description.as_str().into()),
            ("Contact", self.contact.as_str().into()),
            ("Name", self.name.as_str().into()),
            ("Location", self.location.as_str().into()),
            ("Organization", self.make.organization.as_str().into()),
            ("Vendor", self.make.vendor.as_str().into()),
            ("Category", self.make.category.as_str().into()),
            ("Model", self.make.model.as_str().into()),
        ])
    }
}

/// One line without quotes. It ends up in the names of jobs, so it is what go.d makes of it.
pub(super) fn plain(text: &str) -> String {
    let kept = text.chars().filter(|c| !matches!(c, '\'' | '"' | '`' | '\\' | '\0')).take(MOST_CHARACTERS);
    kept.map(|c| if matches!(c, '\r' | '\n') { ' ' } else { c }).collect()
}
