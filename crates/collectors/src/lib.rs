//! The collectors that ship with Gleaner. `nginx` is the one to copy.

mod dimensions;
mod dns_query;
mod docker;
mod filecheck;
mod function_options;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod httpcheck;
#[cfg(any(feature = "mysql", feature = "postgres"))]
mod masking;
#[cfg(feature = "mysql")]
mod mysql;
mod nagios;
mod nginx;
mod ping;
mod portcheck;
#[cfg(feature = "postgres")]
mod postgres;
mod probing;
mod profile_files;
mod prometheus;
#[cfg(test)]
mod puppet;
mod redis;
mod snmp;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod x509check;

use gleaner_sdk::Module;

/// Every module of this crate.
pub fn all() -> Vec<Module> {
    vec![
        // In the order of their names.
        Module::of::<dns_query::DnsQuery>(),
        Module::of::<docker::Docker>(),
        Module::of::<filecheck::Filecheck>(),
        Module::of::<httpcheck::HttpCheck>(),
        #[cfg(feature = "mysql")]
        Module::of::<mysql::Mysql>(),
        Module::of::<nagios::Nagios>(),
        Module::of::<nginx::Nginx>(),
        Module::of::<ping::Ping>(),
        Module::of::<portcheck::Portcheck>(),
        #[cfg(feature = "postgres")]
        Module::of::<postgres::Postgres>(),
        Module::of::<prometheus::Prometheus>(),
        Module::of::<redis::Redis>(),
        Module::of::<snmp::Snmp>(),
        Module::of::<x509check::X509Check>(),
    ]
}
