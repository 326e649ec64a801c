//! Listeners from Linux's `/proc`, for a machine without Netdata's helper. All of it blocks.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::net::{IpAddr, Ipv4Addr};
use std::path::Path;

use super::listener::Family::{V4, V6};
use super::listener::Transport::{Tcp, Udp};
use super::listener::{Listener, Protocol, Socket};
use crate::Error;

const TABLES: [(&str, Protocol); 3] = [("net/tcp", (Tcp, V4)), ("net/tcp6", (Tcp, V6)), ("net/udp", (Udp, V4))];
const TCP_LISTEN: &str = "0A";
const LOOPBACK_6: &str = "00000000000000000000000000000001";
/// Room for a Java class path, after which comes the main class that a rule may look for.
const MOST_COMMAND_BYTES: u64 = 128 << 10;

pub(super) fn listeners(proc: &Path) -> Result<Vec<Listener>, Error> {
    let mut sockets = HashMap::new();
    let lacks_loopback_6 = fs::read_to_string(proc.join("net/if_inet6")).is_ok_and(|it| !it.contains(LOOPBACK_6));
    for (table, protocol) in TABLES {
        let path = proc.join(table);
        match read_table(&path, protocol, lacks_loopback_6, &mut sockets) {
            Err(error) if error.kind() == ErrorKind::NotFound && protocol.1 == V6 => {}
            read => read.map_err(|error| {
                Error::new(format_args!(
                    "`local-listeners` is not installed, and {} cannot be read: {error}",
                    path.display()
                ))
            })?,
        }
    }
    let mut listeners = Vec::new();
    for pid in processes(proc) {
        if sockets.is_empty() {
            break;
        }
        let process = proc.join(pid.to_string());
        let own: Vec<_> = socket_inodes(&process).filter_map(|inode| sockets.remove(&inode)).collect();
        if !own.is_empty() {
            let command_line = command_line(&process).unwrap_or_default();
            listeners.extend(own.into_iter().map(|socket| Listener { socket, command_line: command_line.clone() }));
        }
    }
    listeners.extend(sockets.into_values().map(|socket| Listener { socket, command_line: String::new() }));
    Ok(listeners)
}

/// Adds the sockets that listen, by inode. A busy server's table is long, so it is never held whole.
fn read_table(
    path: &Path,
    protocol: Protocol,
    lacks_loopback_6: bool,
    sockets: &mut HashMap<u64, Socket>,
) -> io::Result<()> {
    for row in BufReader::new(File::open(path)?).lines().skip(1) {
        let Some((inode, ip, port)) = listening(&row?, protocol) else { continue };
        // Without `::1`, as in most containers, a socket on all addresses can be reached only by IPv4.
        let socket = if lacks_loopback_6 && ip.is_unspecified() {
            Socket::new((protocol.0, V4), Ipv4Addr::LOCALHOST.into(), port)
        } else {
            Socket::new(protocol, ip, port)
        };
        sockets.insert(inode, socket);
    }
    Ok(())
}

fn listening(row: &str, protocol: Protocol) -> Option<(u64, IpAddr, u16)> {
    let mut columns = row.split_ascii_whitespace();
    let (local, remote, state) = (columns.nth(1)?, columns.next()?, columns.next()?);
    let listens = match protocol.0 {
        Tcp => state == TCP_LISTEN,
        Udp => endpoint(remote)?.0.is_unspecified(),
    };
    let (ip, port) = listens.then(|| endpoint(local))??;
    Some((columns.nth(5)?.parse().ok()?, ip, port))
}

/// An address is written in hexadecimal as words of 32 bits, each in the machine's byte order.
fn endpoint(text: &str) -> Option<(IpAddr, u16)> {
    let (ip, port) = text.split_once(':')?;
    let word = |index: usize| Some(u32::from_str_radix(ip.get(index * 8..)?.get(..8)?, 16).ok()?.to_ne_bytes());
    let ip = match ip.len() {
        8 => word(0)?.into(),
        _ => <[u8; 16]>::try_from([word(0)?, word(1)?, word(2)?, word(3)?].as_flattened()).ok()?.into(),
    };
    Some((ip, u16::from_str_radix(port, 16).ok()?))
}

/// The lowest id first, so that a server comes before its workers. Init is last: it holds the sockets of the services
/// that it starts on demand.
fn processes(proc: &Path) -> Vec<u32> {
    let entries = fs::read_dir(proc).into_iter().flatten().flatten();
    let mut pids: Vec<u32> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    pids.sort_unstable_by_key(|&pid| (pid == 1, pid));
    pids
}

/// There are none for a process that has ended, or that we may not look into.
fn socket_inodes(process: &Path) -> impl Iterator<Item = u64> {
    fs::read_dir(process.join("fd")).into_iter().flatten().map_while(Result::ok).filter_map(|descriptor| {
        let link = fs::read_link(descriptor.path()).ok()?;
        link.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
    })
}

/// As the helper prints it.
fn command_line(process: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(process.join("cmdline"))?.take(MOST_COMMAND_BYTES).read_to_end(&mut bytes)?;
    let line = String::from_utf8_lossy(&bytes).replace('\0', " ");
    Ok(line.replace(|c: char| c == '|' || c.is_ascii_control(), "_").trim().to_owned())
}
