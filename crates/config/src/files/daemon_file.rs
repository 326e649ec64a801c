//! What `netdata.conf` says about plugins.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// The daemon's own file: `key = value` lines under `[section]` lines. The default is what a missing one means.
///
/// The daemon reads it only when it starts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DaemonFile(BTreeMap<(String, String), String>);

impl DaemonFile {
    /// Lines that make no sense are skipped, and of two equal keys the last counts.
    pub fn parse(bytes: &[u8]) -> Self {
        let (text, mut section, mut file) = (String::from_utf8_lossy(bytes), "", Self::default());
        for line in text.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
            if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                section = name;
            } else if let Some((key, value)) = line.split_once('=') {
                file.0.insert((section.into(), key.trim().into()), value.trim().into());
            }
        }
        file
    }

    /// Whether the daemon starts the plugin of this name if it finds it. Doubt counts as yes.
    pub fn starts(&self, plugin: &str) -> bool {
        let switch = self.get("plugins", plugin).or_else(|| self.get("plugins", "enable running new plugins"));
        !switch.is_some_and(|word| ["no", "false", "off"].iter().any(|no| word.eq_ignore_ascii_case(no)))
    }

    /// The one module to which the plugin's `command options` confine it, whatever its main file says.
    pub fn only_module(&self, plugin: &str) -> Option<&str> {
        self.arguments(plugin, "-m", "--modules").next().filter(|&module| module != "all")
    }

    /// The directories that the plugin's `command options` have it search first.
    pub fn config_dirs(&self, plugin: &str) -> Vec<PathBuf> {
        self.arguments(plugin, "-c", "--config-dir").map(PathBuf::from).collect()
    }

    /// The patterns of further job files in the plugin's `command options`.
    pub fn watch_paths(&self, plugin: &str) -> Vec<PathBuf> {
        self.arguments(plugin, "-w", "--watch-path").map(PathBuf::from).collect()
    }

    /// The directories in which the daemon looks for plugins, or none if the file does not say.
    pub fn plugin_dirs(&self) -> Vec<PathBuf> {
        let list = self.get("directories", "plugins").or_else(|| self.get("global", "plugins directory"));
        list.into_iter().flat_map(words).map(PathBuf::from).collect()
    }

    /// The user that the daemon and its plugins run as, if the file says.
    pub fn user(&self) -> Option<&str> {
        self.get("global", "run as user")
    }

    /// Each value of one of the plugin's `command options`.
    fn arguments<'f>(&'f self, plugin: &str, short: &str, long: &str) -> impl Iterator<Item = &'f str> {
        let mut words = words(self.get(&format!("plugin:{plugin}"), "command options").unwrap_or_default());
        std::iter::from_fn(move || {
            let rest = words.find_map(|word| word.strip_prefix(long).or_else(|| word.strip_prefix(short)))?;
            Some(rest.trim_start_matches('=')).filter(|value| !value.is_empty()).or_else(|| words.next())
        })
    }

    fn get(&self, section: &str, key: &str) -> Option<&str> {
        self.0.get(&(section.into(), key.into())).map(String::as_str)
    }
}

/// Splits at white space that is outside quotes.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split(['"', '\'']).enumerate();
    let words = pieces.flat_map(|(place, piece)| piece.split(move |c: char| place % 2 == 0 && c.is_whitespace()));
    words.filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plugin_starts_unless_it_is_plainly_off() {
        #[rustfmt::skip]
        let cases = [
            ("",                                                       true),
            ("[plugins]\r\n\tgo.d = No\r\n",                           false),
            ("[plugins]\n# go.d = no",                                 true),
            ("[plugins]\n[web]\ngo.d = no",                            true),
            ("[plugins]\nenable running new plugins = no",             false),
            ("[plugins]\nenable running new plugins = no\ngo.d = yes", true),
            ("[plugins]\ngo.d = perhaps",                              true),
        ];
        for (text, want) in cases {
            assert_eq!(DaemonFile::parse(text.as_bytes()).starts("go.d"), want, "{text}");
        }
    }

    #[test]
    fn options_can_name_one_module() {
        let cases = [("-d", None), ("-m all", None), ("-d -m ping", Some("ping")), ("--modules=ping", Some("ping"))];
        for (options, want) in cases {
            let file = DaemonFile::parse(format!("[plugin:go.d]\ncommand options = {options}").as_bytes());
            assert_eq!(file.only_module("go.d"), want, "{options}");
        }
    }

    #[test]
    fn options_can_name_more_places() {
        let file = DaemonFile::parse(b"[plugin:p]\ncommand options = -c /a -w '/w x/*' -c/b --config-dir='/c d' -c");
        assert_eq!(file.config_dirs("p"), ["/a", "/b", "/c d"].map(PathBuf::from));
        assert_eq!((file.watch_paths("p"), file.watch_paths("q")), (vec!["/w x/*".into()], Vec::new()));
    }

    #[test]
    fn directories_may_be_quoted() {
        let file = DaemonFile::parse(b"[directories]\nplugins = \"/a b\" /c '/d'");
        assert_eq!(file.plugin_dirs(), ["/a b", "/c", "/d"].map(PathBuf::from));
    }
}
