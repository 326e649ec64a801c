//! The daemon: what it lists, what it saves, the calls that it makes by itself, and the frames that it refuses.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use gleaner_manager::{Event, Source};
use gleaner_wire::Features;
use gleaner_wire::control::Command::{self, Add, Disable, Enable, Remove, Restart, Update, Userconfig};
use gleaner_wire::control::{Call, ConfigFrame, FunctionFrame, Object, ObjectKind, Payload, SourceType, Status, Uid};

use crate::cast::{Config, JOBS, PIPELINES, STORES, Thing, VNODES};
use crate::fate::{Arrival, Fate, Time};
use crate::invariants::ensure;

/// The seconds that the daemon waits for a call of its own.
const ECHO_TIMEOUT: u64 = 10;
/// The configuration of a store or a pipeline can come twice, so its source tells by which call.
const TRACED: &str = "user=tester,call=";

/// A call, and what it means.
#[derive(Debug, Clone)]
pub(crate) struct Request {
    /// Grows in order of arrival.
    pub(crate) number: u32,
    pub(crate) call: Call,
    /// What it asks, if it is a well-formed command.
    pub(crate) order: Option<Order>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Order {
    pub(crate) thing: Thing,
    pub(crate) command: Command,
    pub(crate) config: Option<Config>,
    pub(crate) is_echo: bool,
}

impl Order {
    pub(crate) fn is_change(self) -> bool {
        matches!(self.command, Add | Update | Enable | Disable | Restart | Remove)
    }

    /// Whether its configuration has become the job's own, or will.
    pub(crate) fn is_adopted(self, code: u16, has_been_probed: bool) -> bool {
        match (self.command, code) {
            (Add | Update, 200..300) => true,
            // The daemon has it saved already, and does not ask twice.
            (Add, 504) => self.is_echo,
            // A probe that is cut off, or that finds its predecessor stuck, has failed like any other.
            (Update, 503) => has_been_probed,
            _ => false,
        }
    }
}

/// What the daemon keeps on disk for an object.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Saved {
    pub(crate) config: Option<Config>,
    pub(crate) is_disabled: bool,
}

pub(crate) struct Daemon {
    pub(crate) features: Features,
    /// On a terminal, frames are written and nothing comes back.
    pub(crate) is_terminal: bool,
    pub(crate) objects: BTreeMap<String, Object>,
    pub(crate) functions: BTreeSet<String>,
    pub(crate) saved: BTreeMap<Thing, Saved>,
    /// When the last line that it wrote will have been read. Lines never overtake each other.
    pipe: Time,
}

impl Daemon {
    pub(crate) fn new(fate: &mut Fate) -> Self {
        let version = fate.chance(15).then(|| fate.pick(&["v1.44.0", "v1.45.0", "v2.10.0"]));
        let (objects, functions, saved) = Default::default();
        Self { features: Features::of(version), is_terminal: fate.chance(5), objects, functions, saved, pipe: 0 }
    }

    pub(crate) fn configures(&self) -> bool {
        self.features.dyncfg && !self.is_terminal
    }

    pub(crate) fn status(&self, thing: Thing) -> Option<Status> {
        self.objects.get(thing.id).map(|object| object.status)
    }

    /// The plugin's process has ended.
    pub(crate) fn disconnect(&mut self) {
        self.objects.clear();
        self.functions.clear();
    }

    pub(crate) fn order(&mut self, fate: &mut Fate, order: Order, timeout: u64) {
        let Order { thing, command, config, .. } = order;
        let line = match command {
            Command::Test if thing.is_store() => format!("config {} test", thing.id),
            Add | Command::Test | Userconfig => {
                format!("config {} {} {}", thing.template(), command.word(), thing.name)
            }
            _ => format!("config {} {}", thing.id, command.word()),
        };
        self.call(fate, &line, config.map(|config| config.document(thing).to_string()), timeout, Some(order));
    }

    pub(crate) fn call(
        &mut self,
        fate: &mut Fate,
        line: &str,
        body: Option<String>,
        timeout: u64,
        order: Option<Order>,
    ) {
        let (number, mut words) = (fate.fresh(), line.split(' ').map(str::to_owned));
        let is_traced = order.is_some_and(|order| order.thing.is_store() || order.thing.is_pipeline());
        let call = Call {
            uid: Uid::new(&format!("u{number}")).expect("it is a plain word"),
            timeout: Duration::from_secs(timeout),
            function: words.next().unwrap_or_default(),
            args: words.collect(),
            source: if is_traced { format!("{TRACED}{number}") } else { "user=tester".to_owned() },
            payload: body.map(|body| Payload { content_type: "application/json".to_owned(), body: body.into() }),
        };
        self.write(fate, Arrival::Request(Request { number, call, order }));
    }

    pub(crate) fn cancel(&mut self, fate: &mut Fate, uid: Uid) {
        self.write(fate, Arrival::Event(Event::Cancel(uid)));
    }

    fn write(&mut self, fate: &mut Fate, arrival: Arrival) {
        let lag = if fate.goes_wrong() { fate.below(300) } else { fate.below(2) };
        self.pipe = self.pipe.max(fate.now + lag);
        fate.plan(self.pipe, arrival);
    }

    /// Takes in the answer to a command. A success changes the status, and what a user asked for is saved.
    pub(crate) fn answered(&mut self, Order { thing, command, config, is_echo }: Order, code: u16) {
        if !(200..300).contains(&code) {
            return;
        }
        let sets_status = matches!(command, Add | Update) || (is_echo && command == Enable);
        // An update of a virtual node that changes nothing is followed by no frame, so its status means little.
        if let Some(object) = self.objects.get_mut(thing.id).filter(|_| sets_status && !thing.is_vnode()) {
            object.status = if code == 200 { Status::Running } else { Status::Accepted };
        }
        match command {
            _ if is_echo => {}
            Add => drop(self.saved.insert(thing, Saved { config, is_disabled: false })),
            Update => self.saved.entry(thing).or_default().config = config,
            Enable | Disable => self.saved.entry(thing).or_default().is_disabled = command == Disable,
            Remove => drop(self.saved.remove(&thing)),
            _ => {}
        }
    }

    pub(crate) fn read_config(&mut self, fate: &mut Fate, frame: &ConfigFrame) {
        ensure!(Acceptable, self.features.dyncfg, "this daemon does not know CONFIG");
        match frame {
            ConfigFrame::Create(id, object) => {
                self.check(id, object);
                self.objects.insert(id.clone(), object.clone());
                if self.configures() {
                    self.echo(fate, id, object);
                }
            }
            ConfigFrame::Status(id, status) => {
                self.objects.get_mut(id).into_iter().for_each(|object| object.status = *status);
            }
            ConfigFrame::Delete(id) => drop(self.objects.remove(id)),
        }
    }

    pub(crate) fn read_function(&mut self, frame: &FunctionFrame) {
        match frame {
            FunctionFrame::Register(function) => drop(self.functions.insert(function.name.clone())),
            FunctionFrame::Withdraw(name) => {
                ensure!(Acceptable, self.features.function_del, "this daemon does not know FUNCTION_DEL");
                self.functions.remove(name);
            }
        }
    }

    fn check(&self, id: &str, object: &Object) {
        let offers = |command| object.commands.contains(&command);
        ensure!(Acceptable, !id.contains(|c: char| c.is_whitespace() || c == '\''), "{id:?} is no id");
        ensure!(Acceptable, self.features.userconfig || !offers(Userconfig), "this daemon knows no userconfig");
        let is_job = object.kind == ObjectKind::Job;
        let has_template = id.rsplit_once(':').is_some_and(|(template, _)| self.objects.contains_key(template));
        ensure!(Acceptable, !is_job || has_template, "{id} comes before its template");
        let is_removable = is_job && object.source_type == SourceType::Dyncfg;
        ensure!(Acceptable, offers(Remove) == is_removable, "{id} offers {:?}", object.commands);
    }

    /// Every creation is followed by what the daemon has saved about the object.
    fn echo(&mut self, fate: &mut Fate, id: &str, object: &Object) {
        let mut echoes = Vec::new();
        for thing in STORES.into_iter().chain(JOBS).chain(VNODES).chain(PIPELINES) {
            let Saved { config, is_disabled } = self.saved.get(&thing).copied().unwrap_or_default();
            if object.kind == ObjectKind::Template {
                echoes.extend((thing.template() == id && config.is_some()).then_some((thing, Add, config)));
            } else if thing.id == id {
                let switch = if is_disabled || object.status == Status::Disabled { Disable } else { Enable };
                echoes.extend(object.commands.contains(&Enable).then_some((thing, switch, None)));
                let is_behind = object.source_type != SourceType::Dyncfg || object.kind == ObjectKind::Single;
                echoes.extend((is_behind && config.is_some()).then_some((thing, Update, config)));
            }
        }
        for (thing, command, config) in echoes {
            self.order(fate, Order { thing, command, config, is_echo: true }, ECHO_TIMEOUT);
        }
    }
}

/// The number of the call that has brought a configuration, unless a file has.
pub(crate) fn call_of(source: &Source) -> Option<u32> {
    source.text.strip_prefix(TRACED)?.parse().ok()
}
