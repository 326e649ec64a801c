//! The objects that one feed follows, and the requests for them.

use std::time::Duration;

use super::api::{Api, Failure, LIMIT, Request, Verb};
use super::events::Events;
use super::objects::{Page, is_name, parse};
use super::{Entry, Role, Selector};
use crate::{Error, Process};

/// The most objects in a page. Parsing one holds the thread, for a few milliseconds at this size.
const LARGEST_PAGE: usize = 250;

/// One role in one namespace, or in all.
#[derive(Clone)]
pub(super) struct Scope {
    pub(super) role: Role,
    namespace: Option<String>,
    selector: Selector,
}

/// How far a list has come.
pub(super) struct Cursor {
    /// What the last page gave as `continue`.
    pub(super) token: String,
    size: usize,
}

impl Cursor {
    pub(super) fn start() -> Self {
        Self { token: String::new(), size: LARGEST_PAGE }
    }
}

impl Scope {
    pub(super) fn all_of(entry: Entry, process: &dyn Process) -> Result<Vec<Self>, Error> {
        let Entry { role, mut namespaces, mut selector, pod, api_server: _ } = entry;
        if role == Role::Pod && pod.local_mode {
            let node = process.variable("MY_NODE_NAME").filter(|node| is_name(node)).ok_or_else(|| {
                Error::new("`pod.local_mode` needs a node's name in `MY_NODE_NAME`; set it from `spec.nodeName`")
            })?;
            let comma = if selector.field.is_empty() { "" } else { "," };
            selector.field += &format!("{comma}spec.nodeName={node}");
        }
        if !namespaces.iter().all(|namespace| namespace.is_empty() || is_name(namespace)) {
            return Err(Error::new("`namespaces` takes plain names, of lower-case letters, digits and `-`"));
        }
        let scope = |namespace| Self { role, namespace, selector: selector.clone() };
        // To the API, the empty name stands for all.
        if namespaces.is_empty() || namespaces.iter().any(String::is_empty) {
            return Ok(vec![scope(None)]);
        }
        namespaces.sort_unstable();
        namespaces.dedup();
        Ok(namespaces.into_iter().map(Some).map(scope).collect())
    }

    /// The page at `cursor`, with as many objects as fit the limit.
    pub(super) async fn page(&self, api: &Api, cursor: &mut Cursor) -> Result<Vec<u8>, Failure> {
        loop {
            let request = self.selected(Verb::List).with("limit", cursor.size).with("continue", &cursor.token);
            match api.get(&request).await {
                Err(Failure::TooLarge) if cursor.size > 1 => cursor.size = cursor.size.div_ceil(4),
                Ok(page) if page.len() < LIMIT / 4 => {
                    cursor.size = LARGEST_PAGE.min(cursor.size * 2);
                    return Ok(page);
                }
                outcome => return outcome,
            }
        }
    }

    /// The changes since `version`. The server is asked to end them after `term`.
    pub(super) async fn watch(&self, api: &Api, version: &str, term: Duration) -> Result<Events, Failure> {
        let request = self.selected(Verb::Watch).with("watch", true).with("allowWatchBookmarks", true);
        let request = request.with("resourceVersion", version).with("timeoutSeconds", term.as_secs().max(1));
        Ok(Events::new(api.open(&request).await?, term))
    }

    /// Whether the server has yet to reach `version`, as after its store was restored. It would accept a watch from
    /// there, and say nothing until it had caught up.
    pub(super) async fn is_behind(&self, api: &Api, version: &str) -> Result<bool, Failure> {
        // Without selectors, the server need not search for the one object.
        let now = version_of(api, self.request(Verb::List)).await?;
        Ok(matches!((now.parse::<u128>(), version.parse()), (Ok(now), Ok(ours)) if now < ours))
    }

    /// Lists one object and opens a watch, which between them need all that following does.
    pub(super) async fn try_out(&self, api: &Api) -> Result<(), Failure> {
        let version = version_of(api, self.selected(Verb::List)).await?;
        self.watch(api, &version, Duration::ZERO).await.map(drop)
    }

    fn selected(&self, verb: Verb) -> Request<'_> {
        self.request(verb).with("labelSelector", &self.selector.label).with("fieldSelector", &self.selector.field)
    }

    fn request(&self, verb: Verb) -> Request<'_> {
        let resource = match self.role {
            Role::Pod => "pods",
            Role::Service => "services",
        };
        Request::new(verb, resource, self.namespace.as_deref())
    }
}

async fn version_of(api: &Api, list: Request<'_>) -> Result<String, Failure> {
    let page = api.get(&list.with("limit", 1)).await?;
    Ok(parse::<Page>(&page)?.metadata.resource_version)
}
