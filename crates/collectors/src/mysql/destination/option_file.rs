//! An option file such as `my.cnf`, read as the servers' own client programs read it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use gleaner_sdk::net::{TlsOptions, read_small_file};
use gleaner_sdk::{Env, Error, Result, log};

use super::{Destination, PORT, Place, SslMode};

const OPTION: &str = "my.cnf";
const GROUPS: [&str; 3] = ["client", "client-server", "client-mariadb"];
/// Ends a circle of files that include each other.
const MAX_FILES: usize = 100;
/// Of all the files together.
const MAX_BYTES: usize = 1 << 20;

/// A line that counts.
pub(super) enum Line {
    Option(String, String),
    Include(PathBuf),
    IncludeDir(PathBuf),
}

/// The last value of each option. One that has none has the empty text.
#[derive(Default)]
struct Options(HashMap<String, String>);

pub(super) async fn read(path: &Path, tls: &TlsOptions, env: &Env) -> Result<Destination> {
    let first = read_small_file(OPTION, path, &env.isolated, Duration::ZERO).await?;
    let (mut options, mut files, mut bytes) = (Options::default(), 1, first.len());
    let mut pending = Vec::from_iter(lines_of(&first, path).into_iter().rev());
    while let Some(line) = pending.pop() {
        let included = match line {
            Line::Option(name, value) => {
                options.0.insert(name, value);
                continue;
            }
            Line::Include(_) if files == MAX_FILES => {
                return Err(invalid(&format!("includes {MAX_FILES} files or more; check that none includes itself")));
            }
            Line::Include(path) => {
                files += 1;
                let content = read_small_file(OPTION, &path, &env.isolated, Duration::ZERO).await;
                bytes += content.as_ref().map_or(0, |content| content.len());
                if bytes > MAX_BYTES {
                    return Err(invalid("and its includes come to more than 1 MiB; check that none includes itself"));
                }
                content.map(|content| lines_of(&content, &path)).map_err(Error::from)
            }
            Line::IncludeDir(path) => env.isolated.run(move || files_in(&path)).await?.map_err(Error::from),
        };
        match included {
            Ok(lines) => pending.extend(lines.into_iter().rev()),
            // A shared file often includes some that only the server may read.
            Err(error) => log::debug!("passing over what `{OPTION}` includes: {error}"),
        }
    }
    if options.0.is_empty() {
        return Err(Error::new(format!("`{OPTION}` has no option in a `[client]` group; add `user` and `password`")));
    }
    options.destination(tls, env)
}

fn lines_of(content: &[u8], path: &Path) -> Vec<Line> {
    parse(&String::from_utf8_lossy(content), path.parent().unwrap_or(path))
}

fn files_in(directory: &Path) -> io::Result<Vec<Line>> {
    let mut paths = fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "cnf"));
    paths.sort();
    Ok(paths.into_iter().map(Line::Include).collect())
}

pub(super) fn parse(text: &str, directory: &Path) -> Vec<Line> {
    let (mut lines, mut is_for_clients) = (Vec::new(), false);
    for line in text.trim_start_matches('\u{feff}').lines().map(str::trim) {
        if let Some(path) = line.strip_prefix("!includedir") {
            lines.push(Line::IncludeDir(directory.join(path.trim())));
        } else if let Some(path) = line.strip_prefix("!include") {
            lines.push(Line::Include(directory.join(path.trim())));
        } else if let Some((group, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            is_for_clients = GROUPS.iter().any(|known| known.eq_ignore_ascii_case(group.trim()));
        } else if is_for_clients && !line.is_empty() && !line.starts_with(['#', ';']) {
            lines.push(option(without_comment(line)));
        }
    }
    lines
}

fn option(line: &str) -> Line {
    let (name, value) = line.split_once('=').unwrap_or((line, ""));
    let name = name.trim().to_ascii_lowercase().replace('_', "-");
    match name.strip_prefix("loose-").unwrap_or(&name) {
        "skip-ssl" | "disable-ssl" => Line::Option("ssl".to_owned(), "0".to_owned()),
        name => Line::Option(name.to_owned(), unescape(unquote(value.trim()))),
    }
}

/// A `#` starts a comment anywhere but between quotes.
fn without_comment(line: &str) -> &str {
    let (mut open, mut is_escaped) = (None, false);
    for (at, character) in line.char_indices() {
        match (character, open) {
            ('#', None) => return &line[..at],
            ('\'' | '"', None) => open = Some(character),
            (_, Some(quote)) if character == quote && !is_escaped => open = None,
            _ => {}
        }
        is_escaped = open.is_some() && character == '\\' && !is_escaped;
    }
    line
}

fn unquote(value: &str) -> &str {
    ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(value)
}

/// A backslash that starts no known escape stays.
fn unescape(value: &str) -> String {
    let (mut text, mut characters) = (String::new(), value.chars());
    while let Some(character) = characters.next() {
        match (character == '\\').then(|| characters.next()).flatten() {
            None => text.push(character),
            Some('b') => text.push('\u{8}'),
            Some('n') => text.push('\n'),
            Some('r') => text.push('\r'),
            Some('s') => text.push(' '),
            Some('t') => text.push('\t'),
            Some(escaped @ ('\\' | '"' | '\'')) => text.push(escaped),
            Some(other) => text.extend(['\\', other]),
        }
    }
    text
}

impl Options {
    fn destination(&self, tls: &TlsOptions, env: &Env) -> Result<Destination> {
        let mut destination = Destination::new(OPTION, self.place()?, tls);
        let own_name = || ["LOGNAME", "USER"].into_iter().find_map(|name| env.variable(name));
        destination.user = self.text("user").map(str::to_owned).or_else(own_name).unwrap_or_default().into();
        destination.password = self.text("password").unwrap_or_default().into();
        destination.database = self.text("database").unwrap_or_default().to_owned();
        destination.allows_cleartext = self.flag("enable-cleartext-plugin") == Some(true);

        let mode = self.ssl_mode()?;
        let TlsOptions { tls_ca, tls_cert, tls_key, .. } = &mut destination.tls;
        for (path, name) in [(tls_ca, "ssl-ca"), (tls_cert, "ssl-cert"), (tls_key, "ssl-key")] {
            if path.is_empty() && mode != Some(SslMode::Disabled) {
                self.text(name).unwrap_or_default().clone_into(path);
            }
        }
        destination.secure(mode)?;
        Ok(destination)
    }

    fn place(&self) -> Result<Place> {
        let host = self.text("host").unwrap_or("localhost");
        let is_tcp = self.text("protocol").map_or(host != "localhost", |it| it.eq_ignore_ascii_case("tcp"));
        if let Some(socket) = self.text("socket").filter(|_| !is_tcp) {
            return Ok(Place::Unix(socket.into()));
        }
        let port = self.text("port").map_or(Ok(PORT), str::parse);
        Ok(Place::Tcp(host.to_owned(), port.map_err(|_| invalid("has a `port` that is not valid"))?))
    }

    fn ssl_mode(&self) -> Result<Option<SslMode>> {
        Ok(Some(match self.text("ssl-mode").map(str::to_ascii_uppercase).as_deref() {
            Some("DISABLED") => SslMode::Disabled,
            Some("PREFERRED") => SslMode::Preferred,
            Some("REQUIRED") => SslMode::Required,
            Some("VERIFY_CA") => SslMode::VerifyCa,
            Some("VERIFY_IDENTITY") => SslMode::VerifyIdentity,
            Some(_) => return Err(invalid("has an `ssl-mode` that is not known; try REQUIRED or VERIFY_IDENTITY")),
            None if self.flag("ssl") == Some(false) => SslMode::Disabled,
            None if self.flag("ssl-verify-server-cert") == Some(true) => SslMode::VerifyIdentity,
            None if self.text("ssl-ca").or(self.text("ssl-cert")).is_some() => SslMode::Required,
            None if self.flag("ssl") == Some(true) => SslMode::Required,
            None => return Ok(None),
        }))
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn flag(&self, name: &str) -> Option<bool> {
        self.0.get(name).map(|value| !["0", "off", "false"].iter().any(|no| no.eq_ignore_ascii_case(value)))
    }
}

fn invalid(fault: &str) -> Error {
    // The file may be mended while the job's options stay as they are, so trying again is of use.
    Error::new(format!("`{OPTION}` {fault}"))
}
