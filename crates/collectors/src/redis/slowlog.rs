//! The server's list of slow commands.

use gleaner_sdk::config::Quote;
use gleaner_sdk::{Error, Result};

use super::connection::Connection;
use super::rejection::Rejection;
use super::resp::{self, Item, NotResp};

/// How many of the newest entries are asked for. A server keeps 128 unless it is told otherwise.
const MOST_ENTRIES: usize = 10_000;

/// The server shortens an entry to 32 words of 128 bytes, so this is room for them all.
const MAX_REPLY: usize = 64 << 20;
const MAX_COMMAND: usize = 4096;

/// The commands that can carry a password, and parts of the words after which it comes. Older servers log it.
const WITH_PASSWORDS: [&str; 6] = ["acl", "auth", "config", "hello", "migrate", "sentinel"];
const BEFORE_PASSWORDS: [&str; 3] = ["auth", "pass", "setuser"];

#[derive(Default)]
pub(super) struct Entry {
    pub(super) id: i64,
    pub(super) unix_time: i64,
    pub(super) micros: i64,
    pub(super) name: String,
    /// The name and the arguments.
    pub(super) command: String,
    pub(super) client_address: String,
    pub(super) client_name: String,
}

pub(super) async fn read(connection: &mut Connection, show_values: bool) -> Result<Result<Vec<Entry>, Rejection>> {
    connection.send(&resp::command(&["SLOWLOG", "GET", &MOST_ENTRIES.to_string()]), MAX_REPLY).await?;
    let count = match connection.item().await? {
        Item::Array(count) => count.min(MOST_ENTRIES),
        Item::Error(text) => return Ok(Err(Rejection::of(text))),
        Item::Text(_) | Item::Integer(_) => return Err(Error::new(NotResp)),
    };
    let mut entries = Vec::new();
    for _ in 0..count {
        entries.push(entry(connection, show_values).await?);
    }
    Ok(Ok(entries))
}

/// Goes by position. Old servers leave the client out, and others have more to say after it.
async fn entry(connection: &mut Connection, show_values: bool) -> Result<Entry> {
    let Item::Array(fields) = connection.item().await? else { return Err(Error::new(NotResp)) };
    let mut entry = Entry::default();
    for position in 0..fields {
        match (position, connection.item().await?) {
            (0, Item::Integer(id)) => entry.id = id,
            (1, Item::Integer(time)) => entry.unix_time = time,
            (2, Item::Integer(micros)) => entry.micros = micros,
            (3, Item::Array(words)) => (entry.name, entry.command) = command(connection, words, show_values).await?,
            (4, Item::Text(address)) => entry.client_address = String::from_utf8_lossy(address).into(),
            (5, Item::Text(name)) => entry.client_name = String::from_utf8_lossy(name).into(),
            (0..4, _) => return Err(Error::new(NotResp)),
            (_, Item::Array(items)) => skip(connection, items).await?,
            _ => {}
        }
    }
    Ok(entry)
}

async fn command(connection: &mut Connection, words: usize, show_values: bool) -> Result<(String, String)> {
    let (mut name, mut command, mut is_secret) = (String::new(), String::new(), false);
    for position in 0..words {
        let Item::Text(word) = connection.item().await? else { return Err(Error::new(NotResp)) };
        let word = String::from_utf8_lossy(word);
        if position == 0 {
            (name, command) = (word.to_string(), word.to_string());
        } else if position == 1 || show_values {
            command.extend([" ", if is_secret { "(redacted)" } else { &word }]);
        } else {
            command.push_str(" ?");
        }
        is_secret |= precedes_a_password(&name, &word);
    }
    Ok((name, Quote::shorten(&command, MAX_COMMAND)))
}

fn precedes_a_password(command: &str, word: &str) -> bool {
    WITH_PASSWORDS.iter().any(|name| name.eq_ignore_ascii_case(command))
        && BEFORE_PASSWORDS.iter().any(|part| word.to_ascii_lowercase().contains(part))
}

async fn skip(connection: &mut Connection, mut items: usize) -> Result<()> {
    while items > 0 {
        items -= 1;
        if let Item::Array(more) = connection.item().await? {
            items = items.saturating_add(more);
        }
    }
    Ok(())
}
