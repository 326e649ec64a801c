//! What the tests of all collectors share.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use gleaner_sdk::bench::{Bench, Server};
use gleaner_sdk::config::Node;
use gleaner_sdk::runtime::Owner;
use gleaner_sdk::{Collector, Env, Module, Result};

/// An HTTP target whose page the test sets.
pub(crate) struct Target {
    pub(crate) env: Env,
    server: Server,
    page: Arc<Mutex<String>>,
    _owner: Owner,
}

impl Target {
    pub(crate) async fn showing(page: &str) -> Self {
        let (owner, page) = (Owner::attach("test").unwrap(), Arc::new(Mutex::new(page.to_owned())));
        let shown = page.clone();
        let server = Server::start(&owner.context(), move || shown.lock().unwrap().clone()).await.unwrap();
        Self { env: Bench::env(&owner.context()), server, page, _owner: owner }
    }

    pub(crate) fn show(&self, page: &str) {
        page.clone_into(&mut self.page.lock().unwrap());
    }

    /// The target's `url`, and more options in YAML.
    pub(crate) fn options(&self, more: &str) -> Node {
        Node::from_yaml(format!("url: {}\n{more}", self.server.url("/")).as_bytes()).unwrap()
    }

    pub(crate) async fn job<C: Collector>(&self, options: &str) -> Result<Bench> {
        Bench::start(&Module::of::<C>(), &self.options(options), &self.env).await
    }
}

/// Moves the clock on. It runs again afterwards, or it would skip the waits for real sockets too.
pub(crate) async fn skip(seconds: u64) {
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(seconds)).await;
    tokio::time::resume();
}

/// Somewhere to run jobs whose targets the test provides.
pub(crate) struct Place {
    pub(crate) env: Env,
    _owner: Owner,
}

impl Place {
    pub(crate) fn new() -> Self {
        let owner = Owner::attach("test").unwrap();
        Self { env: Bench::env(&owner.context()), _owner: owner }
    }

    /// A job with these options in YAML.
    pub(crate) async fn job<C: Collector>(&self, options: &str) -> Result<Bench> {
        Bench::start(&Module::of::<C>(), &Node::from_yaml(options.as_bytes())?, &self.env).await
    }
}
