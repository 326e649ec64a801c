//! Files that list secret stores.

use super::common_keys::text;
use super::job_file::listed;
use crate::diagnostic::{Error, Path, Warning};
use crate::node::Node;
use crate::store::{Store, StoreId, StoreKind};

/// What a file under `<plugin>/ss/` holds: a list of stores, under the key `jobs`.
#[derive(Clone, Debug, Default)]
pub struct StoreFile {
    /// The stores that have a kind and a name, in written order and each with its line. Identities may repeat.
    pub stores: Vec<(Store, Option<u32>)>,
    /// Why each of the others was left out.
    pub rejected: Vec<Error>,
    /// What else was passed over.
    pub warnings: Vec<Warning>,
}

impl StoreFile {
    /// Whether a file under `ss/` is meant to be read.
    pub fn is_named_like_one(path: &std::path::Path) -> bool {
        path.extension().is_some_and(|it| ["conf", "yaml", "yml"].iter().any(|known| it.eq_ignore_ascii_case(known)))
    }

    /// Reads the bytes of the file at `path`, whose name is the kind of those stores that give none. An error means
    /// that it gives no stores at all.
    pub fn parse(path: &std::path::Path, bytes: &[u8]) -> Result<Self, Error> {
        let (document, warnings) = Node::from_contents(bytes)?;
        let mut file = Self { warnings, ..Self::default() };
        let (stem, list) = (path.file_stem().unwrap_or_default().to_string_lossy(), Path::Root.key("jobs"));
        for (index, item) in listed(&document, &["jobs"], &mut file.warnings)?.iter().enumerate() {
            match read(item, list.index(index), &stem) {
                _ if item.is_null() => file.warnings.push(Warning::empty_item(item, list.index(index))),
                Ok(store) => file.stores.push((store, item.line())),
                Err(error) => file.rejected.push(error),
            }
        }
        Ok(file)
    }
}

fn read(item: &Node, path: Path<'_>, usual_kind: &str) -> Result<Store, Error> {
    if item.as_map().is_none() {
        return Err(Error::new(item.line(), path, "a store must be a map of `key: value` pairs"));
    }
    let at = |key| item.get(key).unwrap_or(item);
    let kind = text(item, path, "kind")?.map(str::trim).filter(|kind| !kind.is_empty()).unwrap_or(usual_kind);
    let kind =
        StoreKind::named(kind).ok_or_else(|| Error::new(at("kind").line(), path.key("kind"), StoreKind::UNKNOWN))?;
    let id = StoreId::new(kind, text(item, path, "name")?.unwrap_or_default());
    Ok(Store::new(id.map_err(|error| error.or_at(at("name"), path.key("name")))?, item))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(name: &str, text: &str) -> Result<StoreFile, Error> {
        StoreFile::parse(name.as_ref(), text.as_bytes())
    }

    #[test]
    fn the_kind_is_given_or_is_the_name_of_the_file() {
        let file =
            parse("ss/vault.conf", "jobs: [{name: eu.prod, addr: a, kind: ' '}, {name: b, kind: gcp-sm}]").unwrap();
        let ids: Vec<_> = file.stores.iter().map(|(store, _)| store.id.to_string()).collect();
        assert_eq!(ids, ["vault:eu.prod", "gcp-sm:b"]);
        assert_eq!(file.stores[0].0.options, json!({ "addr": "a" }).into());
    }

    #[test]
    fn a_bad_store_costs_only_itself() {
        #[rustfmt::skip]
        let cases = [
            ("name: a",                  "`jobs[0].kind`: a store's kind must be"),
            ("kind: vault",              "`jobs[0].name`: a store needs a `name`"),
            ("{kind: vault, name: a b}", "`jobs[0].name`: a store's name cannot hold ' '"),
            ("just text",                "`jobs[0]`: a store must be a map"),
        ];
        for (store, start) in cases {
            let file = parse("mine.yml", &format!("jobs:\n- {store}\n-\n- {{kind: vault, name: b}}")).unwrap();
            assert_eq!((file.stores.len(), file.warnings.len(), file.rejected[0].line()), (1, 1, Some(2)), "{store}");
            assert!(file.rejected[0].to_string().starts_with(start), "{}", file.rejected[0]);
        }
    }

    #[test]
    fn a_file_of_the_wrong_shape_is_pointed_out() {
        assert!(parse("vault.conf", "- name: a").is_err() && parse("vault.conf", "jobs: {name: a}").is_err());
        assert_eq!(parse("vault.conf", "stores: [name: a]").unwrap().warnings.len(), 1);
        assert!(parse("vault.conf", "# nothing").unwrap().warnings.is_empty());
    }
}
