//! Runs each row on this crate, on `rocketmq-runtime` and on bare Tokio. Arguments choose rows by part of their name.

mod blocking;
mod budget;
mod echo;
mod harness;
mod schedule;
mod tasks;

use self::harness::{Row, Unit};

const ROUNDS: usize = 7;

fn main() {
    let chosen: Vec<String> = std::env::args().skip(1).collect();
    let rows = [tasks::ROWS, budget::ROWS, blocking::ROWS, schedule::ROWS, echo::ROWS].concat();
    println!("| Row | Ours | Peer | Bare Tokio | Gain on the peer | Goal |\n| --- | --: | --: | --: | --: | --: |");
    let mut gains = Vec::new();
    for row in rows.iter().filter(|row| chosen.is_empty() || chosen.iter().any(|part| row.name.contains(part))) {
        let [ours, peer, tokio] = medians(row);
        let gain = peer / ours;
        let [ours, peer, tokio] = [ours, peer, tokio].map(|value| row.unit.show(value));
        let goal = row.goal.map(|goal| format!("{goal}x")).unwrap_or_default();
        println!("| {} | {ours} | {peer} | {tokio} | {gain:.1}x | {goal} |", row.name);
        if row.goal.is_some() && matches!(row.unit, Unit::Nanoseconds) {
            gains.push(gain.ln());
        }
    }
    println!(
        "\nGeometric mean of the timed rows with a goal: {:.1}x",
        (gains.iter().sum::<f64>() / gains.len() as f64).exp()
    );
}

/// The three take turns, so that a change in the machine's speed falls on all of them.
fn medians(row: &Row) -> [f64; 3] {
    let rounds = [(); ROUNDS].map(|()| [row.ours, row.peer, row.tokio].map(harness::apart));
    [0, 1, 2].map(|subject| {
        let mut values = rounds.map(|round| round[subject]);
        values.sort_unstable_by(f64::total_cmp);
        values[ROUNDS / 2]
    })
}
