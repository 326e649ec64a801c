//! The times at which a check may run.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use jiff::civil::{Date, DateTime};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The period that every job has, unless it defines one of this name.
pub(super) const ALWAYS: &str = "24x7";
const DAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const WHOLE_DAY: Range<u16> = 0..24 * 60;
/// How many periods a job may have, and how many one may draw on, counting each as often as it is excluded.
const MOST_PARTS: usize = 256;

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct TimePeriod {
    /// What `check_period` and `exclude` call it.
    name: String,
    /// A longer name, for those who read the job.
    alias: String,
    /// The period covers what any of these does, in this machine's time zone.
    rules: Vec<TimeRule>,
    /// The names of periods to take out of it.
    exclude: Vec<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct TimeRule {
    /// `weekly`, `nth_weekday` or `date`. Empty is `weekly`.
    r#type: String,
    /// Times of day such as `09:00-17:30`, each up to but without its end, which is `24:00` at the latest.
    ranges: Vec<String>,
    /// For `weekly`: days such as `monday`. Empty is every day.
    days: Vec<String>,
    /// For `nth_weekday`: the day of the week.
    weekday: String,
    /// For `nth_weekday`: which such day of the month, from 1 to 5.
    nth: u8,
    /// For `date`: days such as `2027-12-24`.
    dates: Vec<String>,
}

/// A period, with those that it excludes.
pub(super) struct Period {
    rules: Arc<[Rule]>,
    excluded: Vec<Period>,
}

/// By the name of each period, its rules and the names that it excludes.
type Known<'a> = HashMap<&'a str, (Arc<[Rule]>, &'a [String])>;

struct Rule {
    days: Days,
    minutes: Vec<Range<u16>>,
}

/// Days of the week count from Monday, which is 0.
enum Days {
    All,
    Weekly(Vec<i8>),
    Nth { weekday: i8, nth: u8 },
    Dates(Vec<Date>),
}

impl Period {
    /// The period of this name. A mistake in any of `periods` is an error.
    pub(super) fn named(name: &str, periods: &[TimePeriod]) -> Result<Self, String> {
        if periods.len() > MOST_PARTS {
            return Err(format!("`time_periods` may have at most {MOST_PARTS} periods"));
        }
        let mut known = Known::new();
        for TimePeriod { name, rules, exclude, .. } in periods {
            if name.is_empty() || known.contains_key(name.as_str()) {
                return Err("each of `time_periods` needs a `name` of its own".to_owned());
            }
            let rules = if rules.is_empty() { Err("has no `rules`") } else { rules.iter().map(Rule::read).collect() };
            known.insert(name, (rules.map_err(|problem| format!("the time period `{name}` {problem}"))?, exclude));
        }
        known.entry(ALWAYS).or_insert_with(|| ([Rule { days: Days::All, minutes: vec![WHOLE_DAY] }].into(), &[]));
        let build = |name| Self::build(name, &known, &mut Vec::new(), &mut (MOST_PARTS - 1));
        periods.iter().try_for_each(|period| build(&period.name).map(drop))?;
        build(name)
    }

    /// `outer` are the periods that exclude this one. Excluding one of those in turn has no effect.
    fn build<'a>(name: &'a str, known: &Known<'a>, outer: &mut Vec<&'a str>, room: &mut usize) -> Result<Self, String> {
        let (rules, exclude) = known.get(name).ok_or_else(|| format!("`time_periods` has none called `{name}`"))?;
        outer.push(name);
        *room = room.checked_sub(exclude.len()).ok_or_else(|| {
            format!("the time period `{}` draws on more than {MOST_PARTS} periods; simplify the exclusions", outer[0])
        })?;
        let mut excluded = Vec::new();
        for name in *exclude {
            if !outer.contains(&name.as_str()) {
                excluded.push(Self::build(name, known, outer, room)?);
            }
        }
        outer.pop();
        Ok(Self { rules: rules.clone(), excluded })
    }

    pub(super) fn covers(&self, time: DateTime) -> bool {
        self.rules.iter().any(|rule| rule.covers(time)) && !self.excluded.iter().any(|period| period.covers(time))
    }
}

impl Rule {
    fn read(rule: &TimeRule) -> Result<Self, &'static str> {
        let days = match &*rule.r#type.to_ascii_lowercase() {
            "" | "weekly" if rule.days.is_empty() => Days::All,
            "" | "weekly" => Days::Weekly(all(&rule.days, weekday).ok_or("needs `days` such as `monday`")?),
            "nth_weekday" => Days::Nth {
                weekday: weekday(&rule.weekday).ok_or("needs a `weekday` such as `monday`")?,
                nth: Some(rule.nth).filter(|nth| (1..=5).contains(nth)).ok_or("needs an `nth` from 1 to 5")?,
            },
            "date" => Days::Dates(all(&rule.dates, date).ok_or("needs `dates` such as `2027-12-24`")?),
            _ => return Err("has a rule whose `type` is not `weekly`, `nth_weekday` or `date`"),
        };
        let minutes = all(&rule.ranges, range).ok_or("needs `ranges` such as `09:00-17:30`, none across midnight")?;
        Ok(Self { days, minutes })
    }

    fn covers(&self, time: DateTime) -> bool {
        let today = time.weekday().to_monday_zero_offset();
        let is_the_day = match &self.days {
            Days::All => true,
            Days::Weekly(days) => days.contains(&today),
            Days::Nth { weekday, nth } => *weekday == today && time.day().unsigned_abs().div_ceil(7) == *nth,
            Days::Dates(dates) => dates.contains(&time.date()),
        };
        let minute = u16::from(time.hour().unsigned_abs()) * 60 + u16::from(time.minute().unsigned_abs());
        is_the_day && self.minutes.iter().any(|range| range.contains(&minute))
    }
}

/// Reads a list that must not be empty.
fn all<T>(texts: &[String], read: fn(&str) -> Option<T>) -> Option<Vec<T>> {
    texts.iter().map(|text| read(text)).collect::<Option<_>>().filter(|_| !texts.is_empty())
}

fn weekday(text: &str) -> Option<i8> {
    DAYS.iter().zip(0..).find_map(|(name, number)| name.eq_ignore_ascii_case(text).then_some(number))
}

fn date(text: &str) -> Option<Date> {
    let (year, rest) = text.split_once('-').filter(|(year, _)| year.len() == 4)?;
    let (month, day) = rest.split_once('-')?;
    Date::new(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?).ok()
}

fn range(text: &str) -> Option<Range<u16>> {
    let minute = |text: &str| {
        let (hour, minute) = text.trim().split_once(':')?;
        let (hour, minute): (u8, u8) = (hour.parse().ok()?, minute.parse().ok()?);
        (minute < 60).then(|| u16::from(hour) * 60 + u16::from(minute))
    };
    let (start, end) = text.split_once('-')?;
    Some(minute(start)?..minute(end)?).filter(|range| range.start <= range.end && range.end <= WHOLE_DAY.end)
}
