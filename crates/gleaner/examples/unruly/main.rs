//! A plugin of collectors that misbehave on [cue], for `tests/process` and `bench/containment.py`.

mod actor;
mod cue;
mod fleet;

use gleaner::sdk::Module;

fn main() -> std::process::ExitCode {
    gleaner::main(vec![Module::of::<actor::Actor>(), Module::of::<actor::Soloist>(), Module::of::<fleet::Fleet>()])
}
