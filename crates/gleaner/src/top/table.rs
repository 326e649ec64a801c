//! A board as lines of plain text. Every text passes through [`inert`] here.

use gleaner_sdk::charts::Lost;

use super::board::{Board, HISTORY, Row};
use super::text::{inert, number, shortened, sparkline, start, width};

const GAP: &str = "  ";
/// Fixed, so that the columns stand still while values change.
const VALUE: usize = 9;
const MAX_UNITS: usize = 14;
const MIN_HISTORY: usize = 8;
/// With less room for names than this, the history goes.
const MIN_NAME: usize = 24;
/// In a table that is not fitted, one endless name does not push all values out of sight.
const MAX_PADDING: usize = 100;

/// A window, in characters.
#[derive(Clone, Copy, Debug)]
pub(super) struct Size {
    pub(super) columns: usize,
    pub(super) lines: usize,
}

/// Every row, with nothing cut and no history.
pub(super) fn whole(board: &Board) -> Vec<String> {
    let widths = Widths { name: widest(&board.rows, |row| &row.name).min(MAX_PADDING), units: 0, history: 0 };
    let mut lines = vec![summary(board), widths.heading()];
    lines.extend(board.rows.iter().map(|row| widths.line(&inert(&row.name), &value(row), &inert(&row.units), "")));
    lines.extend(board.losses.iter().map(loss));
    lines
}

/// As much as fits in a window.
pub(super) fn fitted(board: &Board, size: Size) -> Vec<String> {
    let mut lines = vec![shortened(&format!("{}{GAP}Ctrl-C quits", summary(board)), size.columns)];
    if let Some(reason) = &board.failure {
        lines.extend(wrapped(&format!("scrape failed: {}", inert(reason)), size.columns).take(3));
    }
    let mut notes: Vec<_> = board.losses.iter().map(loss).collect();
    let mut room = size.lines.saturating_sub(lines.len() + 1 + notes.len());
    if board.rows.len() > room {
        room = room.saturating_sub(1);
        let (hidden, all) = (board.rows.len() - room, board.rows.len());
        notes.insert(0, format!("{hidden} of {all} rows do not fit; pipe the output to see them all"));
    }
    let rows = &board.rows[..room.min(board.rows.len())];
    if !rows.is_empty() {
        let widths = Widths::fitted(rows, size.columns);
        lines.push(widths.heading());
        lines.extend(rows.iter().map(|row| widths.fitted_line(row)));
    }
    lines.extend(notes);
    lines.iter().take(size.lines).map(|line| start(line, size.columns).to_owned()).collect()
}

struct Widths {
    name: usize,
    units: usize,
    history: usize,
}

impl Widths {
    fn fitted(rows: &[Row], columns: usize) -> Self {
        let units = widest(rows, |row| &row.units).min(MAX_UNITS);
        let room = columns.saturating_sub(VALUE + units + 2 * GAP.len());
        let least_history = if room >= MIN_NAME + GAP.len() + MIN_HISTORY { GAP.len() + MIN_HISTORY } else { 0 };
        let name = widest(rows, |row| &row.name).min(room - least_history).max("SERIES".len());
        let history = room.saturating_sub(name + GAP.len()).min(HISTORY);
        Self { name, units, history: if history < MIN_HISTORY { 0 } else { history } }
    }

    fn heading(&self) -> String {
        self.line("SERIES", "VALUE", "UNITS", if self.history == 0 { "" } else { "HISTORY" })
    }

    fn fitted_line(&self, row: &Row) -> String {
        let recent = row.history.iter().copied().skip(row.history.len().saturating_sub(self.history));
        // Aligned to the right, so that one column is one scrape in every row.
        let history = format!("{:>1$}", sparkline(recent), self.history);
        let (name, units) = (shortened(&inert(&row.name), self.name), shortened(&inert(&row.units), self.units));
        self.line(&name, &value(row), &units, &history)
    }

    fn line(&self, name: &str, value: &str, units: &str, history: &str) -> String {
        let padded = |text: &str, columns: usize| text.to_owned() + &" ".repeat(columns.saturating_sub(width(text)));
        let (name, units) = (padded(name, self.name), padded(units, self.units));
        format!("{name}{GAP}{value:>VALUE$}{GAP}{units}{GAP}{history}").trim_end().to_owned()
    }
}

/// Never less than the headings need.
fn widest(rows: &[Row], text: fn(&Row) -> &String) -> usize {
    rows.iter().map(|row| width(&inert(text(row)))).fold("SERIES".len(), usize::max)
}

fn summary(board: &Board) -> String {
    let state = match board.charts {
        0 => "waiting for data".to_owned(),
        1 => "1 chart".to_owned(),
        charts => format!("{charts} charts"),
    };
    format!("{}{GAP}{state}", inert(&board.title))
}

fn value(row: &Row) -> String {
    row.value().map_or_else(|| "-".to_owned(), number)
}

fn loss(Lost { loss, count, example }: &Lost) -> String {
    format!("left out: {count} for {} (the first: {})", loss.name(), inert(example))
}

fn wrapped(mut rest: &str, columns: usize) -> impl Iterator<Item = String> {
    std::iter::from_fn(move || {
        let most = start(rest, columns);
        let line = most.rsplit_once(' ').filter(|_| most.len() < rest.len()).map_or(most, |(words, _)| words);
        rest = rest[line.len()..].trim_start();
        (!line.is_empty()).then(|| line.to_owned())
    })
}

#[cfg(test)]
mod tests {
    use gleaner_sdk::charts::Loss;

    use super::*;
    use crate::top::board::tests::{after, frame};

    fn board(names: &[&str]) -> Board {
        let [first, second] =
            [1, 25_000].map(|value| names.iter().map(|name| frame(name, "absolute", value)).collect::<String>());
        let mut board = after(&[(0, &first), (1, &second)]);
        board.losses.push(Lost { loss: Loss::BadLine, count: 2, example: "line 7".to_owned() });
        board
    }

    #[test]
    fn a_window_says_what_it_does_not_show() {
        let want = [
            "kiln  4 charts  Ctrl-C quits",
            "SERIES      VALUE  UNITS   HISTORY",
            "a             25k  pots                               ▁█",
            "b             25k  pots                               ▁█",
            "2 of 4 rows do not fit; pipe the output to see them all",
            "left out: 2 for bad_line (the first: line 7)",
        ];
        let board = board(&["a", "b", "c", "d"]);
        assert_eq!(fitted(&board, Size { columns: 56, lines: 6 }), want);
        assert!(!fitted(&board, Size { columns: 56, lines: 7 }).concat().contains("do not fit"));
    }

    #[test]
    fn a_failure_shows_its_reason_and_no_stale_value() {
        let board = after(&[(0, &frame("a", "absolute", 1)), (1, "")]);
        let lines = fitted(&board, Size { columns: 20, lines: 9 });
        assert_eq!(lines[1..3], ["scrape failed: it", "broke"]);
        assert!(lines[4].starts_with("a               -"), "{lines:?}");
    }

    #[test]
    fn any_text_fits_any_window_and_stays_text() {
        let mut board = board(&["a\x1b[2J", &"窯".repeat(60), "c"]);
        let noise = "\x1b]0;title\x07\n".to_owned();
        (board.title, board.failure) = (noise.clone(), Some(noise.clone()));
        (board.losses[0].example, board.rows[0].units) = (noise.clone(), noise);
        assert!(!whole(&board).concat().contains(char::is_control));
        for size in (0..130).flat_map(|columns| (0..12).map(move |lines| Size { columns, lines })) {
            let lines = fitted(&board, size);
            assert!(lines.len() <= size.lines, "{size:?}");
            assert!(
                lines.iter().all(|line| width(line) <= size.columns && !line.contains(char::is_control)),
                "{size:?}"
            );
        }
    }
}
