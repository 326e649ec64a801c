//! A device on loopback.

use std::convert::Infallible;
use std::sync::Arc;

use async_snmp::{
    Agent, AgentBuilder, AuthoritativeEngine, BoxFuture, DesSaltState, GetNextResult, GetResult, HandlerResult,
    MibHandler, Oid, OidTable, RequestContext, Value, VarBind, oid,
};

struct System(OidTable<Value>);

impl MibHandler for System {
    fn get<'a>(&'a self, _: &'a RequestContext, oid: &'a Oid) -> BoxFuture<'a, HandlerResult<GetResult>> {
        Box::pin(async { Ok(self.0.get(oid).cloned().map_or(GetResult::NoSuchObject, Into::into)) })
    }

    fn get_next<'a>(&'a self, _: &'a RequestContext, oid: &'a Oid) -> BoxFuture<'a, HandlerResult<GetNextResult>> {
        let next = self.0.get_next(oid).map(|(oid, value)| VarBind::new(oid.clone(), value.clone()));
        Box::pin(async { Ok(next.map_or(GetNextResult::EndOfMibView, Into::into)) })
    }
}

/// One with the community `pottery`, and no contact.
pub(super) fn kiln(name: Option<&str>) -> AgentBuilder {
    let (root, mut table) = (oid!(1, 3, 6, 1, 2, 1, 1), OidTable::new());
    let texts = [(1, Some("Kiln \"Mark\"\n`II`\0")), (5, name), (6, Some("Shed 4")), (9, Some("more"))];
    let texts = texts.into_iter().filter_map(|(arc, text)| Some((arc, Value::OctetString(text?.to_owned().into()))));
    for (arc, value) in texts.chain([(2, Value::ObjectIdentifier(oid!(1, 3, 6, 1, 4, 1, 32473, 7)))]) {
        table.insert(root.child(arc).child(0), value);
    }
    let agent = Agent::builder().bind("127.0.0.1:0").community("pottery").allow_all_access();
    agent.handler(root, Arc::new(System(table)))
}

/// The same, ready for users of version 3.
pub(super) fn engine() -> AgentBuilder {
    let engine = AuthoritativeEngine::install(&b"kiln-engine"[..], |_| Ok::<_, Infallible>(())).unwrap();
    kiln(Some("kiln"))
        .authoritative_engine(engine)
        .des_salt_state(DesSaltState::install(|_| Ok::<_, Infallible>(())).unwrap())
}

/// Answers while `script` runs, which is given the port.
pub(super) async fn serving<T>(agent: AgentBuilder, script: impl AsyncFnOnce(u16) -> T) -> T {
    let agent = agent.build().await.unwrap();
    tokio::select! {
        ended = agent.run() => panic!("{ended:?}"),
        outcome = script(agent.local_addr().port()) => outcome,
    }
}
