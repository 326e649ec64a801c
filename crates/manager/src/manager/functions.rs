//! Calls of Functions. They take no lane and no claim, so any number run side by side.

use gleaner_kernel::{AttemptId, OpId, Parting};
use gleaner_wire::control::Call;

use super::Manager;
use crate::containment::{Ended, Work};
use crate::desk::Task;
use crate::route::refusal;
use crate::{Bundle, Effect, Returned, Trouble};

impl Manager {
    pub(super) fn invoke(&mut self, op: OpId, call: Call) {
        let desk = &mut self.desk;
        let invocation = match desk.catalog.resolve(call) {
            Ok(invocation) => invocation,
            Err(reply) => return desk.refuse(op, reply),
        };
        let bundle = &invocation.bundle;
        let label = format!("{} to {bundle}", invocation.call.function);
        let attempt = desk.containment.invoke(op, bundle, &label);
        desk.catalog.entered(bundle, op);
        desk.tasks.insert(op, Task::Invocation(attempt, bundle.clone()));
        desk.emit(Effect::Invoke(attempt, invocation));
    }

    pub(super) fn returned(&mut self, attempt: AttemptId, returned: Returned) {
        let ended = self.desk.containment.release(attempt, Parting::Clean, &mut self.desk.effects);
        let Some(Ended { work: Work::Invocation(op, bundle), was_cut, .. }) = ended else { return };
        self.desk.catalog.returned(&bundle, op);
        self.desk.totals.disposed += u64::from(was_cut);
        let reply = match returned {
            Returned::Answer(reply) => reply,
            Returned::Dropped => refusal(503, format_args!("{bundle} has stopped")),
            Returned::Panicked => {
                self.troubled(&bundle, Trouble::Panicked);
                refusal(500, "the Function has panicked")
            }
        };
        self.desk.finish(op, reply);
    }

    pub(super) fn troubled(&mut self, bundle: &Bundle, trouble: Trouble) {
        self.desk.totals.panics += u64::from(trouble == Trouble::Panicked);
        self.desk.catalog.trouble(bundle, trouble, &mut self.desk.effects);
    }
}
