//! `CONFIG` frames, which keep the daemon's list of configurable objects up to date.

use crate::field;

/// Defines an enum whose variants each stand for one word of the protocol.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $name {
            /// The protocol's word for this.
            pub fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }

            /// Reads the protocol's word, in any case.
            pub fn from_word(word: &str) -> Option<Self> {
                [$(Self::$variant),*].into_iter().find(|known| known.word().eq_ignore_ascii_case(word))
            }
        }
    };
}

words! {
    /// The state of an object, as the dashboard shows it.
    Status {
        /// Known, and not started yet.
        Accepted = "accepted",
        /// Collecting.
        Running = "running",
        /// It could not be started.
        Failed = "failed",
        /// The user has turned it off.
        Disabled = "disabled",
    }
}

words! {
    /// What an object is.
    ObjectKind {
        /// A module, which must be created before its jobs.
        Template = "template",
        /// One job. Its id is its template's, a colon, and its name.
        Job = "job",
        /// A module that has one job and no template.
        Single = "single",
    }
}

words! {
    /// Where an object comes from. When two offer the same name, the greater wins.
    SourceType {
        /// The plugin itself.
        Internal = "internal",
        /// A file that came with Netdata.
        Stock = "stock",
        /// Service discovery.
        Discovered = "discovered",
        /// A file that the operator wrote.
        User = "user",
        /// The dashboard.
        Dyncfg = "dyncfg",
    }
}

words! {
    /// What the daemon can ask of an object.
    Command {
        /// Create a job from a template.
        Add = "add",
        /// Describe the options, for the dashboard's form.
        Schema = "schema",
        /// Show the configuration.
        Get = "get",
        /// Start it.
        Enable = "enable",
        /// Stop it.
        Disable = "disable",
        /// Change the configuration.
        Update = "update",
        /// Replace it with a fresh instance.
        Restart = "restart",
        /// Try a configuration without keeping it.
        Test = "test",
        /// Turn a configuration into the text of a file.
        Userconfig = "userconfig",
        /// Delete it.
        Remove = "remove",
    }
}

/// All that the daemon is told about a new object.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Object {
    /// Its state.
    pub status: Status,
    /// What it is.
    pub kind: ObjectKind,
    /// Its folder in the dashboard's tree.
    pub path: String,
    /// The kind of its origin.
    pub source_type: SourceType,
    /// Its origin, such as a file name.
    pub source: String,
    /// What the dashboard may offer.
    pub commands: Vec<Command>,
}

/// A change to the object with the given id. The daemon stops a plugin whose ids hold white space or `'`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ConfigFrame {
    /// Creates or replaces the object. The daemon follows every creation of a job with `enable` or `disable`.
    Create(String, Object),
    /// Changes its state, and provokes nothing.
    Status(String, Status),
    /// Removes it.
    Delete(String),
}

impl ConfigFrame {
    /// Appends the frame.
    pub fn encode(&self, out: &mut Vec<u8>) {
        match self {
            Self::Create(id, object) => {
                bare(out, &["CONFIG", id, "create", object.status.word(), object.kind.word()]);
                bare(out, &[&object.path, object.source_type.word()]);
                field::quoted(out, &object.source);
                out.push(b' ');
                let commands: Vec<_> = object.commands.iter().map(|command| command.word()).collect();
                field::quoted(out, &commands.join(" "));
                // Zero selects the daemon's own permissions for viewing and for editing.
                bare(out, &[" 0x0000", "0x0000"]);
            }
            Self::Status(id, status) => bare(out, &["CONFIG", id, "status", status.word()]),
            Self::Delete(id) => bare(out, &["CONFIG", id, "delete"]),
        }
        out.pop();
        out.push(b'\n');
    }
}

/// Appends each word and a space.
fn bare(out: &mut Vec<u8>, words: &[&str]) {
    for word in words {
        out.extend_from_slice(word.as_bytes());
        out.push(b' ');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_frame_is_one_line() {
        let id = || "p:collector:kiln:east".to_owned();
        let object = Object {
            status: Status::Accepted,
            kind: ObjectKind::Job,
            path: "/collectors/p/Jobs".to_owned(),
            source_type: SourceType::User,
            source: "file=/a b".to_owned(),
            commands: vec![Command::Get, Command::Enable],
        };
        let cases = [
            (
                ConfigFrame::Create(id(), object),
                "create accepted job /collectors/p/Jobs user 'file=/a b' 'get enable' 0x0000 0x0000",
            ),
            (ConfigFrame::Status(id(), Status::Failed), "status failed"),
            (ConfigFrame::Delete(id()), "delete"),
        ];
        for (frame, want) in cases {
            let mut out = Vec::new();
            frame.encode(&mut out);
            assert_eq!(String::from_utf8(out).unwrap(), format!("CONFIG {} {want}\n", id()));
        }
    }

    #[test]
    fn a_command_is_read_in_any_case() {
        assert_eq!(["Restart", "polish"].map(Command::from_word), [Some(Command::Restart), None]);
    }
}
