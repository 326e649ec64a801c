//! Files as targets.

use std::path::Path;
use std::time::Duration;

use gleaner_net::{Error, read_small_file, stream_file};
use tempfile::NamedTempFile;

use crate::{LIMIT, Process, fails};

async fn read(process: &Process, path: &Path, timeout: Duration, limit: u64) -> Result<Vec<u8>, Error> {
    let mut content = Vec::new();
    let sink = |chunk: &[u8]| {
        assert!(chunk.len() <= 256 << 10);
        content.extend(chunk);
    };
    stream_file("url", path, &process.isolated, timeout, limit, sink).await.map(|()| content)
}

#[tokio::test]
async fn a_file_arrives_whole_up_to_the_limit() {
    let (process, file) = (Process::new(), NamedTempFile::new().unwrap());
    for size in [0, 1, 256 << 10, 700_001] {
        let content = Vec::from_iter((0..size).map(|index| (index % 251) as u8));
        std::fs::write(&file, &content).unwrap();
        assert!(read(&process, file.path(), Duration::ZERO, size).await.unwrap() == content);
    }
    assert!(fails(read(&process, file.path(), Duration::ZERO, 700_000).await, "limit").is_too_large());
}

#[tokio::test]
async fn a_token_or_key_file_may_start_with_a_byte_order_mark() {
    let (process, file) = (Process::new(), NamedTempFile::new().unwrap());
    std::fs::write(&file, "\u{feff}token").unwrap();
    assert_eq!(read_small_file("key", file.path(), &process.isolated, Duration::ZERO).await.unwrap(), b"token");
}

#[tokio::test]
async fn only_a_regular_file_is_read() {
    let (process, folder) = (Process::new(), tempfile::tempdir().unwrap());
    fails(read(&process, folder.path(), Duration::ZERO, LIMIT).await, "not a regular file");
    fails(read(&process, &folder.path().join("absent"), Duration::ZERO, LIMIT).await, "absent (`url`): No such file");
}

#[tokio::test(start_paused = true)]
async fn the_timeout_covers_a_call_that_hangs() {
    let (process, file) = (Process::new(), NamedTempFile::new().unwrap());
    let (_release, released) = std::sync::mpsc::channel::<()>();
    tokio::select! {
        biased;
        _ = process.isolated.run(move || released.recv()) => unreachable!(),
        outcome = read(&process, file.path(), Duration::from_secs(5), LIMIT) => fails(outcome, "timed out after 5s"),
    };
}
