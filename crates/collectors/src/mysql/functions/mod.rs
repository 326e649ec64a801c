//! The Functions of a job.

mod deadlock;
mod errors;
mod top_queries;

use std::sync::Arc;

use gleaner_sdk::function::{Functions, Method, Refusal, Request, Table, Value};
use gleaner_sdk::within;
use tokio::sync::Mutex;

use super::Job;
use super::client::{Cell, Connection, Reply, Rows};
use super::server::Server;
use crate::function_options::FunctionOptions;
use crate::masking::{Dialect, Mask};

/// The seconds after which the dashboard asks again.
const REFRESH: u32 = 10;

const DIALECT: Dialect = Dialect { name_quote: '`', line_comments: &["#", "-- ", "--\t"], has_dollar_quotes: false };

/// Each call logs in anew, so that it never holds up a collection. Calls take turns, so a job has two connections at
/// most.
struct Calls {
    job: Arc<Job>,
    turn: Mutex<()>,
}

pub(super) fn of(job: &Arc<Job>, server: &Server) -> Functions {
    let methods = [
        Method::table("top-queries", "The statements that cost most, by their normalised text.", top_queries)
            .parameter(top_queries::orders(server)),
        Method::table("deadlock-info", "The transactions in InnoDB's latest deadlock.", deadlock_info),
        Method::table("error-info", "The latest error of each statement that has failed.", error_info),
    ];
    let calls = Arc::new(Calls { job: job.clone(), turn: Mutex::default() });
    Functions::new(calls, methods.map(|method| method.update_every(REFRESH)))
}

async fn top_queries(calls: Arc<Calls>, request: Request) -> Result<Table, Refusal> {
    let options = &calls.job.config.functions.top_queries;
    let answer = |connection, mask| top_queries::answer(connection, mask, &request, options.limit());
    calls.answer(&options.function, "top_queries", answer).await
}

async fn deadlock_info(calls: Arc<Calls>, _: Request) -> Result<Table, Refusal> {
    calls.answer(&calls.job.config.functions.deadlock_info, "deadlock_info", deadlock::answer).await
}

async fn error_info(calls: Arc<Calls>, _: Request) -> Result<Table, Refusal> {
    calls.answer(&calls.job.config.functions.error_info, "error_info", errors::answer).await
}

impl Calls {
    async fn answer<F: Future<Output = Result<Table, Refusal>>>(
        &self,
        options: &FunctionOptions,
        key: &str,
        answer: impl FnOnce(Connection, Mask) -> F,
    ) -> Result<Table, Refusal> {
        let timeout = options.admit(key, self.job.config.timeout.0)?;
        let _turn = self.turn.lock().await;
        let mask = Mask { dialect: &DIALECT, show_values: self.job.config.functions.show_values };
        let work = async { answer(self.job.connect().await.map_err(|error| Refusal::new(503, error))?, mask).await };
        within(timeout, async { Ok(work.await) }).await.map_err(|_| {
            Refusal::new(504, format!("the server took longer than {timeout:?}; raise `functions.{key}.timeout`"))
        })?
    }
}

/// The rows, or else a refusal that names the privilege which the statement needs.
fn granted<'a>(reply: Reply<'a>, privilege: &str) -> Result<Rows<'a>, Refusal> {
    reply.map_err(|error| match error.is_denial() {
        true => Refusal::new(403, format!("run `GRANT {privilege} TO` the job's account")),
        false => Refusal::new(500, format!("the server refused the statement ({error})")),
    })
}

/// Reads from the Performance Schema.
async fn instrumented<'a>(connection: &'a mut Connection, statement: &str) -> Result<Rows<'a>, Refusal> {
    granted(connection.query(statement).await?, "SELECT ON performance_schema.*")
}

/// How the Performance Schema is set up.
struct Setup {
    server: Server,
    /// Those that are on.
    consumers: Vec<String>,
}

impl Setup {
    async fn read(connection: &mut Connection) -> Result<Self, Refusal> {
        let server = Server::read(connection).await?;
        if !server.has_performance_schema {
            return Err(Refusal::new(503, "the Performance Schema is off; start the server with `performance_schema`"));
        }
        let statement = "SELECT NAME FROM performance_schema.setup_consumers WHERE ENABLED = 'YES'";
        let names = instrumented(connection, statement).await?.pick(["NAME"]);
        Ok(Self { server, consumers: names.map(|[name]| name.text().into()).collect() })
    }

    fn has(&self, consumers: &[&str]) -> bool {
        consumers.iter().all(|&wanted| self.consumers.iter().any(|name| name == wanted))
    }
}

/// Tells a kind of statement from all others. The server counts a digest apart in each schema.
fn statement_key(digest: &str, schema: Cell<'_>) -> String {
    if schema.is_null() { digest.to_owned() } else { format!("{digest}/{}", schema.text()) }
}

fn text(cell: Cell<'_>) -> Value {
    text_by(cell, str::to_owned)
}

fn text_by(cell: Cell<'_>, change: impl FnOnce(&str) -> String) -> Value {
    if cell.is_null() { Value::Null } else { change(&cell.text()).into() }
}
