//! What must be true of pipelines, and of the jobs that they propose, after every step.

use std::collections::{BTreeMap, BTreeSet};

use gleaner_manager::{AttemptId, Effect, Event, Finding};
use gleaner_wire::control::{ConfigFrame, SourceType};

use super::ensure;
use crate::builds::{Builds, Edition};
use crate::cast::{Config, JOBS, PIPELINES, Thing};
use crate::course::{Author, Course, Outcome};
use crate::daemon::{Daemon, Request};
use crate::files::{Entry, Files};
use crate::ranking::{Taken, gives_way};
use crate::world::World;

/// What these invariants remember of one run.
#[derive(Default)]
pub(crate) struct PipelineWatch {
    pub(crate) courses: BTreeMap<Thing, Course>,
    /// For each pipeline, the search that has neither ended nor been abandoned, and its revision.
    live: BTreeMap<Thing, (AttemptId, u32)>,
    /// The pipelines whose search this step has started or abandoned.
    touched: BTreeSet<Thing>,
    /// What a search has said in this step, or with no finding that it has ended. What was due before may void it.
    news: Option<(AttemptId, Option<Finding>)>,
    /// Whether a rotation has ended the run.
    is_sealed: bool,
}

/// Each job that is proposed, with the pipeline, the group and the author that make it the job that it is.
pub(crate) type Proposed = Vec<(Thing, String, Author, Entry)>;

impl PipelineWatch {
    pub(crate) fn new(files: &Files, daemon: &Daemon) -> Self {
        let courses = PIPELINES.map(|pipeline| (pipeline, Course::new(daemon.configures()))).into();
        let mut watch = Self { courses, ..Self::default() };
        watch.files_changed(files);
        watch
    }

    /// Takes over what the run before a rotation has left.
    pub(crate) fn inherit(&mut self, former: Self) {
        former.courses.into_iter().for_each(|(pipeline, it)| self.course(pipeline).reserves = it.reserves);
    }

    pub(crate) fn files_changed(&mut self, files: &Files) {
        self.courses.iter_mut().for_each(|(pipeline, it)| it.file_says(files.best(pipeline.full_name).first()));
    }

    pub(crate) fn called(&mut self, &Request { number, order, .. }: &Request) {
        if let Some(order) = order.filter(|order| order.thing.is_pipeline() && order.is_change()) {
            self.course(order.thing).called(number, order);
        }
    }

    pub(crate) fn answered(&mut self, number: u32, pipeline: Thing, code: u16) {
        self.course(pipeline).answered(number, code);
    }

    /// The pipeline whose live search this is.
    pub(crate) fn searching(&self, search: AttemptId) -> Option<Thing> {
        self.live.iter().find_map(|(pipeline, (live, _))| (*live == search).then_some(*pipeline))
    }

    /// What each group proposes.
    pub(crate) fn groups(&self) -> impl Iterator<Item = &[Entry]> {
        self.courses.values().flat_map(|course| course.groups.values()).map(|group| &group.entries[..])
    }

    pub(crate) fn proposed(&self) -> Proposed {
        let mut proposed = Vec::new();
        for (pipeline, course) in &self.courses {
            for (key, group) in &course.groups {
                proposed.extend(group.entries.iter().map(|entry| (*pipeline, key.clone(), group.author, *entry)));
            }
        }
        proposed
    }

    /// Notes what the manager is about to be told.
    pub(crate) fn event(&mut self, event: &Event) {
        match event {
            Event::Built(attempt, Ok(_)) => self.built(*attempt, Outcome::Built),
            Event::Built(attempt, Err(_)) => self.built(*attempt, Outcome::Invalid),
            Event::Found(search, finding) => self.news = Some((*search, Some(finding.clone()))),
            Event::Searched(search) => self.news = Some((*search, None)),
            Event::Rotate(_) => {
                self.is_sealed = true;
                self.courses.values_mut().for_each(Course::seal);
            }
            _ => {}
        }
    }

    /// Checks an effect that has just been carried out.
    pub(crate) fn effect(&mut self, effect: &Effect, builds: &Builds) {
        match effect {
            Effect::Compile(attempt, spec) => {
                let edition = builds[attempt].edition;
                self.course(edition.thing).building(edition, spec.source.kind);
            }
            Effect::Search(search, spec, built) => {
                let Edition { thing, revision, .. } = Edition::of(built);
                let is_its_own = Config::read(&spec.pipeline.options).revision == revision;
                ensure!(Heeded, is_its_own, "{} searches with the build of r{revision}", thing.id);
                let rival = self.live.insert(thing, (*search, revision));
                ensure!(OneSearch, rival.is_none(), "{} still has {rival:?}", thing.id);
                self.touched.insert(thing);
            }
            Effect::Abandon(attempt) => {
                self.built(*attempt, Outcome::HeldUp);
                self.touched.extend(self.searching(*attempt));
                self.live.retain(|_, (search, _)| search != attempt);
            }
            _ => {}
        }
    }

    /// Brings each course up to date, and checks the state in which a step has left the searches.
    pub(crate) fn after_step(&mut self) {
        let (news, touched) = (self.news.take(), std::mem::take(&mut self.touched));
        if self.is_sealed {
            self.courses.values_mut().for_each(|course| course.groups.clear());
            return ensure!(ZeroCensus, self.live.is_empty(), "{:?} outlasts its run", self.live);
        }
        for (pipeline, course) in &mut self.courses {
            let has_cause = course.advance();
            ensure!(
                Untouched,
                has_cause || !touched.contains(pipeline),
                "{} loses its search for nothing",
                pipeline.id
            );
        }
        if let Some((search, news)) = news
            && let Some(pipeline) = self.searching(search)
        {
            self.live.retain(|it, _| *it != pipeline || news.is_some());
            self.course(pipeline).hear(search, news);
        }
        for (pipeline, &Course { standing, .. }) in &self.courses {
            let (live, due) = (self.live.get(pipeline).map(|it| it.1), standing.filter(|it| it.searches()));
            ensure!(OneSearch, live.is_some() == due.is_some(), "{} searches r{live:?}: {standing:?}", pipeline.id);
            ensure!(Heeded, live == due.map(|it| it.version.revision), "{} searches r{live:?}: {due:?}", pipeline.id);
        }
    }

    fn built(&mut self, attempt: AttemptId, outcome: Outcome) {
        self.courses.values_mut().for_each(|course| course.built(attempt, outcome));
    }

    fn course(&mut self, pipeline: Thing) -> &mut Course {
        self.courses.get_mut(&pipeline).expect("a pipeline of the cast")
    }
}

/// For a step that nothing but a pipeline's command, build or search has caused.
pub(crate) fn check_steadiness(effects: &[Effect], before: &Proposed, after: &Proposed) {
    for name in effects.iter().filter_map(concerned_job) {
        let [before, after] = [before, after]
            .map(|all| all.iter().filter(|(.., it)| it.thing.full_name == name).map(|it| (it, gives_way(it.3, all))));
        ensure!(Steady, before.ne(after), "{name} is disturbed, and the same is proposed for it as before");
    }
}

/// For a job that ran, as configured, until such a step of the pipeline `cause` stopped it.
pub(crate) fn check_ownership(stopped: Entry, cause: Thing, proposed: &Proposed) {
    let has_given_way = |(pipeline, key, ..): &&(Thing, String, Author, Entry)| {
        let mut group = proposed.iter().filter(|it| (&it.0, &it.1) == (pipeline, key));
        group.any(|(.., it)| it.thing.full_name == stopped.thing.full_name && gives_way(*it, proposed))
    };
    let mut owners = proposed.iter().filter(|(pipeline, .., entry)| *pipeline != cause && *entry == stopped);
    let owner = owners.find(|it| !has_given_way(it));
    ensure!(Owned, owner.is_none(), "{} stops a job of another pipeline: {owner:?}", cause.id);
}

/// For a job that runs and has caught up with its sources, whatever is in doubt and however broken the next best is.
pub(crate) fn check_warrant(job: Entry, world: &World<'_>) {
    if job.rank == SourceType::Discovered {
        let is_proposed = world.pipeline_watch.groups().any(|group| group.contains(&job));
        ensure!(Withdrawn, is_proposed, "{} runs r{}, which nothing proposes", job.thing.id, job.config.revision);
        ensure!(OneReader, world.taken(job) != Taken::Surely, "{} reads {:?} too", job.thing.id, job.config.url);
    }
}

/// The full name of the job that an effect probes, stops, lists or unlists.
fn concerned_job(effect: &Effect) -> Option<&str> {
    match effect {
        Effect::Probe(generation, ..) | Effect::Retire(generation) => Some(&generation.job),
        Effect::Publish(ConfigFrame::Create(id, _) | ConfigFrame::Status(id, _) | ConfigFrame::Delete(id)) => {
            JOBS.iter().find(|job| job.id == id).map(|job| job.full_name)
        }
        _ => None,
    }
}
