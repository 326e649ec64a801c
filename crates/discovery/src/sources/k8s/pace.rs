//! Keeps a feed from hammering a server that ends each watch at once.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

/// The gaps between the starts of short rounds double from the first to the longest.
const FIRST_GAP: Duration = Duration::from_millis(100);
const LONGEST_GAP: Duration = Duration::from_secs(30);
/// A round that outlasts its gap by this much was sound.
const SOUND: Duration = Duration::from_secs(5);

/// When the last round started, and how long after that the next may.
#[derive(Default)]
pub(super) struct Pace(Option<(Instant, Duration)>);

impl Pace {
    /// Waits until the next round may start.
    pub(super) async fn wait(&mut self) {
        let gap = match self.0 {
            Some((start, gap)) if start.elapsed() < gap + SOUND => {
                sleep_until(start + gap).await;
                LONGEST_GAP.min(gap * 2)
            }
            _ => FIRST_GAP,
        };
        self.0 = Some((Instant::now(), gap));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn short_rounds_are_spread_out_until_one_lasts() {
        let (mut pace, mut waits) = (Pace::default(), Vec::new());
        for seconds in [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 10, 35, 0] {
            tokio::time::sleep(Duration::from_secs(seconds)).await;
            let start = Instant::now();
            pace.wait().await;
            waits.push(start.elapsed().as_millis() / 100);
        }
        assert_eq!(waits, [0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 200, 0, 1]);
    }
}
