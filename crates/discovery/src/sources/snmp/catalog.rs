//! Who has made a device, by the data files that Netdata installs. All of it blocks.

use std::fs;
use std::path::{Path, PathBuf};

use gleaner_config::{Node, read_file};
use tracing::warn;

use super::device::{Make, plain};

const FOLDER: &str = "snmp.profiles/metadata";
const REGISTRY: &str = "iana-enterprise-numbers.txt";
const ENTERPRISES: &str = "1.3.6.1.4.1.";

/// It takes megabytes, so it is kept only while a scan finds devices.
#[derive(Default)]
pub(super) struct Catalog {
    /// IANA's list: each number on a line of its own, and its organisation on the next.
    registry: String,
    /// In the order of their names. Later ones win.
    tables: Vec<Node>,
}

impl Catalog {
    /// Reads the first of `data_dirs` that has the files. One that is damaged is left out.
    pub(super) fn read(data_dirs: &[PathBuf]) -> Self {
        let entries = data_dirs.iter().find_map(|dir| fs::read_dir(dir.join(FOLDER)).ok());
        let mut paths: Vec<_> = entries.into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        paths.sort();
        let mut catalog = Self::default();
        for path in paths {
            if let Err(error) = catalog.add(&path) {
                warn!(line = error.line(), "{}: {error}; devices are described without it", path.display());
            }
        }
        catalog
    }

    fn add(&mut self, path: &Path) -> Result<(), gleaner_config::Error> {
        if path.ends_with(REGISTRY) {
            self.registry = String::from_utf8_lossy(&read_file(path)?).into_owned();
        } else if path.extension().is_some_and(|extension| extension == "yaml" || extension == "yml") {
            self.tables.push(Node::from_file(path)?.0);
        }
        Ok(())
    }

    pub(super) fn make(&self, sys_object_id: &str) -> Make {
        let number = sys_object_id.strip_prefix(ENTERPRISES).and_then(|rest| rest.split('.').next());
        let organization = number.and_then(|number| self.organization(number));
        let vendor = |table, key: Option<&str>| self.find(&["enterprisenumbers", table, key?]);
        let product = |field| self.find(&["sysobjectids", "oid_overrides", sys_object_id, field]).unwrap_or_default();
        let category = product("category");
        Make {
            organization: organization.map_or_else(|| "Unknown".into(), plain),
            vendor: vendor("pen_to_vendor", number)
                .or(vendor("org_to_vendor", organization))
                .unwrap_or_default()
                .into(),
            category: self.find(&["sysobjectids", "category_map", category]).unwrap_or(category).into(),
            model: product("model").into(),
        }
    }

    fn organization(&self, number: &str) -> Option<&str> {
        let name = self.registry.lines().skip_while(|line| line.trim_end() != number).nth(1)?.trim();
        Some(name).filter(|name| !matches!(*name, "" | "---none---" | "Reserved" | "Unassigned"))
    }

    fn find(&self, path: &[&str]) -> Option<&str> {
        let texts =
            self.tables.iter().filter_map(|table| path.iter().try_fold(table, |node, key| node.get(key))?.as_str());
        texts.rev().find(|text| !text.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_make_comes_from_the_registry_and_the_last_table_that_has_it() {
        let dir = tempfile::tempdir().unwrap();
        let folder = dir.path().join(FOLDER);
        fs::create_dir_all(&folder).unwrap();
        let product = |fields| format!("sysobjectids: {{oid_overrides: {{1.3.6.1.4.1.32473.7: {{{fields}}}}}}}");
        for (name, text) in [
            (
                REGISTRY,
                "Decimal\n| Organization\n0\n  Reserved\n    32473\n324\r\n  Mill Ltd\r\n32473\n  \"Kiln\" Co\n",
            ),
            ("a.yaml", &product("category: Oven, model: Mark I")),
            ("b.yml", &product("category: '', model: Mark II")),
            ("c.yaml", "sysobjectids: {category_map: {Oven: Furnace}}"),
            ("d.yaml", "enterprisenumbers: {pen_to_vendor: {'32473': Kiln}, org_to_vendor: {Mill Ltd: Mill}}"),
            ("e.yaml", "damaged: ["),
        ] {
            fs::write(folder.join(name), text).unwrap();
        }
        let catalog = Catalog::read(&[dir.path().join("absent"), dir.path().into()]);
        for (id, want) in [
            ("1.3.6.1.4.1.32473.7", ["Kiln Co", "Kiln", "Furnace", "Mark II"]),
            ("1.3.6.1.4.1.324", ["Mill Ltd", "Mill", "", ""]),
            ("1.3.6.1.4.1.0.1", ["Unknown", "", "", ""]),
            ("", ["Unknown", "", "", ""]),
        ] {
            let Make { organization, vendor, category, model } = catalog.make(id);
            assert_eq!([organization, vendor, category, model], want, "{id}");
        }
    }
}
