//! Extended attributes, in which Linux keeps a file's capabilities, access list and security label.

use std::fs::File;
use std::io;
use std::path::Path;

use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fsetxattr, getxattr};
use rustix::io::Errno;

/// The kernel's limit, for a value and for the list of names.
const LONGEST: usize = 65536;

/// These vouch for the old content.
const SIGNATURES: [&[u8]; 2] = [b"security.ima", b"security.evm"];

/// Fails if the file system has no such attributes.
pub(super) fn get(path: &Path, name: &str) -> io::Result<Option<Vec<u8>>> {
    let mut value = vec![0; LONGEST];
    match getxattr(path, name, &mut value[..]) {
        Ok(length) => Ok(Some(value[..length].to_vec())),
        Err(Errno::NODATA) => Ok(None),
        Err(cause) => Err(cause.into()),
    }
}

pub(super) fn set(file: &File, name: &str, value: &[u8]) -> io::Result<()> {
    Ok(fsetxattr(file, name, value, XattrFlags::empty())?)
}

pub(super) fn copy(from: &File, to: &File) -> io::Result<()> {
    let (mut names, mut value, mut present) = (vec![0; LONGEST], vec![0; LONGEST], vec![0; LONGEST]);
    let length = match flistxattr(from, &mut names[..]) {
        Err(Errno::NOTSUP) => 0,
        listed => listed?,
    };
    for name in names[..length].split(|&byte| byte == 0).filter(|it| !it.is_empty() && !SIGNATURES.contains(it)) {
        let length = fgetxattr(from, name, &mut value[..])?;
        // To set a label takes a privilege even where it changes nothing.
        if !fgetxattr(to, name, &mut present[..]).is_ok_and(|had| present[..had] == value[..length]) {
            fsetxattr(to, name, &value[..length], XattrFlags::empty())?;
        }
    }
    Ok(())
}
