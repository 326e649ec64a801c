//! Files that list virtual nodes.

use crate::diagnostic::{Error, Path, Warning, nearest};
use crate::node::Node;
use crate::vnode::Vnode;

const KEYS: [&str; 4] = ["name", "hostname", "guid", "labels"];

/// What a file under `vnodes/` holds: a list of vnodes, each named after its hostname.
#[derive(Clone, Debug, Default)]
pub struct VnodeFile {
    /// The usable vnodes in written order, each with its line. They may clash with each other.
    pub vnodes: Vec<(Vnode, Option<u32>)>,
    /// Why each of the others was left out.
    pub rejected: Vec<Error>,
    /// What else was passed over.
    pub warnings: Vec<Warning>,
}

impl VnodeFile {
    /// Whether a file under `vnodes/` is meant to be read.
    pub fn is_named_like_one(path: &std::path::Path) -> bool {
        path.extension().is_some_and(|extension| ["conf", "yaml", "yml"].iter().any(|known| extension == *known))
    }

    /// Reads the bytes of a vnode file. An error means that it gives no vnodes at all.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let (document, warnings) = Node::from_contents(bytes)?;
        let items = document.as_list().or(document.is_null().then_some(&[])).ok_or_else(|| {
            Error::new(document.line(), Path::Root, "expected a list; start each vnode with `- hostname:`")
        })?;
        let mut file = Self { warnings, ..Self::default() };
        for (index, item) in items.iter().enumerate() {
            file.add(item, Path::Root.index(index));
        }
        Ok(file)
    }

    fn add(&mut self, item: &Node, path: Path<'_>) {
        if item.is_null() {
            return self.warnings.push(Warning::empty_item(item, path));
        }
        let unknown = item.entries().iter().filter(|entry| !KEYS.contains(&entry.key()));
        self.warnings.extend(unknown.map(|entry| Warning::unknown_key(entry, path, nearest(entry.key(), KEYS))));
        match Vnode::read(item, path, None) {
            Ok(vnode) => {
                if let Some(name) = item.get("name").filter(|name| name.as_str().is_some_and(|it| it != vnode.name)) {
                    let cause = "ignored; jobs refer to a vnode from a file by its `hostname`";
                    self.warnings.push(Warning(Error::new(name.line(), path.key("name"), cause)));
                }
                self.vnodes.push((vnode, item.line()));
            }
            Err(error) => self.rejected.push(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_entry_costs_only_itself() {
        let text = "\
- {hostname: b c, guid: &id 0b9c3d1e64f24a578b30c2d5e8f1a496}
- {guid: *id}
-
- {hostname: kiln.lan, name: kiln, guid: *id, lables: {}, labels: {rack: 012}}
";
        let file = VnodeFile::parse(text.as_bytes()).unwrap();
        let [(vnode, Some(4))] = &file.vnodes[..] else { panic!("{file:?}") };
        assert_eq!((&*vnode.name, &*vnode.labels["rack"]), ("kiln.lan", "012"));
        assert_eq!(file.rejected.iter().map(Error::line).collect::<Vec<_>>(), [Some(1), Some(2)]);
        let warnings: Vec<_> = file.warnings.iter().map(Warning::to_string).collect();
        assert!(matches!(&warnings[..], [_, key, name] if key.contains("`labels`?") && name.contains("ignored")));
    }

    #[test]
    fn a_file_is_a_list_or_empty() {
        assert!(VnodeFile::parse(b"# none yet\n").unwrap().vnodes.is_empty());
        assert!(VnodeFile::parse(b"hostname: kiln\n").is_err());
    }
}
