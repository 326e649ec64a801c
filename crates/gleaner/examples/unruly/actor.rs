//! Collectors that take a cue in each phase, and serve every kind of Function.

use std::sync::Arc;

use gleaner::sdk::charts::{Chart, Samples};
use gleaner::sdk::config::Secret;
use gleaner::sdk::function::{Column, Functions, Method, Refusal, Request, Table};
use gleaner::sdk::{Collector, Env, Result};

use crate::cue::{self, Cleanup, Cue};

#[derive(Default, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
pub(crate) struct Config {
    /// Names the files that say how to misbehave.
    #[serde(deserialize_with = "cue::read_name")]
    cue: String,
    /// Only its length is charted.
    password: Secret,
}

pub(crate) struct Actor {
    job: String,
    cue: Cue,
    _cleanup: Cleanup,
}

/// Who answers a call, and on what cue.
type Speaker = (String, Cue);

impl Collector for Actor {
    const NAME: &str = "actor";
    const JOB_FUNCTIONS: Option<fn(&Self) -> Functions> = Some(|actor| {
        let own = Method::table(&format!("only-{}", actor.job), "Names this job.", answer).exclusive();
        let own = own.available_if(|(_, cue)| cue.act("availability").is_ok());
        Functions::new(actor.speaker(), [Method::table("who", "Names the chosen job.", answer), own])
    });
    const MODULE_FUNCTIONS: Option<fn() -> Functions> = Some(|| {
        let about =
            |state: Arc<Cleanup>, request| async move { answer(("module".to_owned(), state.0.clone()), request).await };
        Functions::new(Arc::new(Cleanup(Cue::named("module"))), [Method::table("about", "Needs no job.", about)])
    });
    type Config = Config;

    async fn new(config: Config, env: &Env, out: &mut Samples) -> Result<Self> {
        let cue = Cue { name: config.cue, password: config.password.expose().to_owned() };
        cue.act("new")?;
        if !cue.password.is_empty() {
            let cue = cue.clone();
            env.isolated.run(move || cue.act("isolated")).await??;
        }
        out.declare(Chart::new("password", "actor.password", "bytes").gauge("length"));
        Ok(Self { job: env.job.clone(), _cleanup: Cleanup(cue.clone()), cue })
    }

    async fn check(&mut self, out: &mut Samples) -> Result<()> {
        self.read("check", out)
    }

    async fn collect(&mut self, out: &mut Samples) -> Result<()> {
        self.read("collection", out)
    }
}

impl Actor {
    fn read(&self, phase: &str, out: &mut Samples) -> Result<()> {
        out.set("length", self.cue.password.len().try_into()?);
        Ok(self.cue.act(phase)?)
    }

    fn speaker(&self) -> Speaker {
        (self.job.clone(), self.cue.clone())
    }
}

async fn answer((name, cue): Speaker, _: Request) -> Result<Table, Refusal> {
    cue.act_or_wait("function").await?;
    Ok(Table::new([Column::text("name").unique_key()], [[name.into()]]))
}

/// An actor of which there is only one.
pub(crate) struct Soloist(Actor);

impl Collector for Soloist {
    const NAME: &str = "soloist";
    const SINGLE_INSTANCE: bool = true;
    const JOB_FUNCTIONS: Option<fn(&Self) -> Functions> =
        Some(|soloist| Functions::new(soloist.0.speaker(), [Method::table("who", "Names the job.", answer)]));
    type Config = Config;

    async fn new(config: Config, env: &Env, out: &mut Samples) -> Result<Self> {
        Actor::new(config, env, out).await.map(Self)
    }

    async fn collect(&mut self, out: &mut Samples) -> Result<()> {
        self.0.collect(out).await
    }
}
