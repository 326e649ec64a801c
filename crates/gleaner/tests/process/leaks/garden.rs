//! Puts markers into options, as they are or behind references.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use serde_json::{Value, json};

use super::marker::{holds, marker};
use super::schema::{Kind, Opening};
use crate::daemon::Home;

/// How a marker gets into an option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Way {
    Literal,
    Env,
    File,
}

impl Way {
    pub(super) const ALL: [Self; 3] = [Self::Literal, Self::Env, Self::File];
}

/// What can be wrong with one option.
#[derive(Clone, Copy, Debug)]
pub(super) enum Flaw {
    Newline,
    /// It ends the login of an address early, and what is left has no valid port.
    Slash,
    List,
    Misspelt,
    Unresolved,
    Malformed,
}

impl Flaw {
    pub(super) const ALL: [Self; 6] =
        [Self::Newline, Self::Slash, Self::List, Self::Misspelt, Self::Unresolved, Self::Malformed];
}

/// Whose options are planted, how, and where their addresses lead.
#[derive(Clone, Copy)]
pub(super) struct Plot<'a> {
    pub(super) owner: &'a str,
    pub(super) way: Way,
    pub(super) scheme: &'a str,
    pub(super) target: SocketAddr,
}

pub(super) struct Garden {
    pub(super) home: Home,
    /// The marker of each place, such as `nginx url password Env`.
    markers: BTreeMap<String, String>,
}

impl Garden {
    pub(super) fn new() -> Self {
        Self { home: Home::new(), markers: BTreeMap::new() }
    }

    /// Adds markers to `options`, in each of the openings.
    pub(super) fn plant<'o>(
        &mut self,
        plot: Plot<'_>,
        openings: impl Iterator<Item = &'o Opening>,
        options: &mut Value,
    ) {
        for opening in openings {
            *opening.place(options) = self.text(plot, opening, |written| written).into();
        }
    }

    /// Spoils one opening. An address still leads to the target, if anywhere.
    pub(super) fn spoil(&mut self, plot: Plot<'_>, opening: &Opening, flaw: Flaw, options: &mut Value) {
        let text = self.text(plot, opening, |written| match flaw {
            Flaw::Newline => format!("{written}\n{written}"),
            Flaw::Slash => format!("{written}/{written}"),
            Flaw::Unresolved => format!("{written}${{env:UNSET}}"),
            Flaw::Malformed => format!("${{WORD:-{written}}}"),
            Flaw::List | Flaw::Misspelt => written,
        });
        match flaw {
            Flaw::List => *opening.place(options) = json!([text]),
            Flaw::Misspelt => *opening.misspelt().place(options) = text.into(),
            _ => *opening.place(options) = text.into(),
        }
    }

    /// What [`Way::Env`] refers to.
    pub(super) fn variables(&self) -> impl Iterator<Item = (String, &str)> {
        self.markers.iter().map(|(place, marker)| (key(place), &**marker))
    }

    /// The places whose marker is nowhere in `text`.
    pub(super) fn missing_from(&self, text: &str) -> Vec<&str> {
        self.markers.iter().filter(|(_, marker)| !holds(text, marker)).map(|(place, _)| &**place).collect()
    }

    fn text(&mut self, plot: Plot<'_>, opening: &Opening, spoil: impl Fn(String) -> String) -> String {
        let Plot { owner, way, scheme, target } = plot;
        let mut seed = |part| self.written(format!("{owner} {} {part} {way:?}", opening.name()), way);
        match opening.kind {
            Kind::Whole => spoil(seed("whole")),
            Kind::Address => {
                format!("{scheme}://{}:{}@{target}/?v={}", seed("user"), spoil(seed("password")), seed("query"))
            }
        }
    }

    fn written(&mut self, place: String, way: Way) -> String {
        let (key, number) = (key(&place), self.markers.len());
        let marker = self.markers.entry(place).or_insert_with(|| {
            self.home.write(&format!("etc/markers/{key}"), &marker(number));
            marker(number)
        });
        let file = self.home.path().join("etc/markers").join(&key);
        match way {
            Way::Literal => marker.clone(),
            Way::Env => format!("${{env:{key}}}"),
            Way::File => format!("${{file:{}}}", file.display()),
        }
    }
}

fn key(place: &str) -> String {
    place.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}
