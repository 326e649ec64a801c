//! Fetching one value.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use gleaner_runtime::Isolated;

use crate::MAX_BYTES;
use crate::error::Cause;
use crate::syntax::{Scheme, Target};

pub(crate) async fn look_up(
    Target { scheme, operand }: &Target,
    env: &impl Fn(&str) -> Option<String>,
    isolated: &Isolated,
) -> Result<String, Cause> {
    match scheme {
        Scheme::Env => Ok(env(operand).ok_or(Cause::Unset)?.trim().to_owned()),
        Scheme::File => {
            let path = PathBuf::from(operand);
            isolated.run(move || read(&path)).await?
        }
        Scheme::Text => Ok(operand.clone()),
    }
}

fn read(path: &Path) -> Result<String, Cause> {
    if !path.is_absolute() {
        return Err(Cause::Relative);
    }
    // Asked first, because opening a pipe waits for a writer and opening a device can act on it.
    if !fs::metadata(path)?.is_file() {
        return Err(Cause::NotRegular);
    }
    let mut content = Vec::new();
    if File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut content)? > MAX_BYTES {
        return Err(Cause::TooLarge);
    }
    Ok(str::from_utf8(&content).map_err(|_| Cause::NotText)?.trim().to_owned())
}
