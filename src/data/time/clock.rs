//! Times that can be read only one way: step numbers, decimals and ISO 8601.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::formats;
use crate::data::table::Cell;

pub const SECOND: i64 = 1_000_000;
pub const DAY: i64 = 86_400 * SECOND;
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// What the number in a [`Stamp`] counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unit {
    #[default]
    Whole,
    Millionths,
    /// Microseconds since 1970 on a clock of unknown zone.
    Local,
    /// Microseconds since 1970 in UTC.
    Instant,
    /// The code of a spelling that is still to be read.
    Spelling,
}

impl Unit {
    pub fn is_calendar(self) -> bool {
        matches!(self, Self::Local | Self::Instant)
    }

    /// A time in this unit, for a message.
    pub fn spell(self, value: i64) -> String {
        match self {
            Self::Whole | Self::Spelling => value.to_string(),
            Self::Millionths => (value as f64 / 1e6).to_string(),
            Self::Local | Self::Instant => spell_instant(value),
        }
    }
}

/// A time.
pub type Stamp = (Unit, i64);

/// Microseconds since 1970 in ISO 8601; at midnight, only the date.
pub fn spell_instant(micros: i64) -> String {
    match EPOCH.checked_add(SignedDuration::from_micros(micros)) {
        Ok(time) if micros % DAY == 0 => time.date().to_string(),
        Ok(time) => time.to_string(),
        Err(_) => micros.to_string(),
    }
}

pub(super) fn on_calendar(time: DateTime, offset: Option<Offset>) -> Stamp {
    let local = time.duration_since(EPOCH).as_micros() as i64;
    offset.map_or((Unit::Local, local), |offset| (Unit::Instant, local - i64::from(offset.seconds()) * SECOND))
}

fn of_number(number: f64) -> Option<Stamp> {
    match number.fract() {
        0.0 if number.abs() < 9e18 => Some((Unit::Whole, number as i64)),
        _ => (number.abs() < 9e12).then(|| (Unit::Millionths, (number * 1e6).round() as i64)),
    }
}

/// The time in a cell that can be read only one way.
#[inline]
pub fn plain(cell: Cell) -> Option<Stamp> {
    match cell {
        Cell::Whole(number) => Some((Unit::Whole, number)),
        Cell::Number(number) => of_number(number),
        Cell::Instant(micros) => Some((Unit::Local, micros)),
        Cell::Text(bytes) if (1..19).contains(&bytes.len()) && bytes.iter().all(u8::is_ascii_digit) => {
            Some((Unit::Whole, bytes.iter().fold(0, |number, digit| 10 * number + i64::from(digit - b'0'))))
        }
        Cell::Text(bytes) => plain_text(bytes),
    }
}

fn plain_text(bytes: &[u8]) -> Option<Stamp> {
    let is_iso = matches!(bytes, [_, _, _, _, b'-', _, _, b'-', ..]);
    if !is_iso && let Ok(number) = fast_float2::parse::<f64, _>(bytes) {
        let exact = str::from_utf8(bytes).ok()?.parse().ok();
        return exact.map(|whole| (Unit::Whole, whole)).or_else(|| of_number(number));
    }
    // A parser's error costs more than this look at the text.
    let may_be_iso = bytes.get(1..4).is_some_and(|year| year.iter().all(u8::is_ascii_digit));
    let Some(pieces) = may_be_iso.then(|| Pieces::parse(bytes).ok()).flatten() else { return decimal(bytes) };
    Some(on_calendar(pieces.date().to_datetime(pieces.time().unwrap_or(Time::MIN)), pieces.to_numeric_offset()))
}

/// Whether a cell holds a date, in any spelling.
pub fn is_date(cell: Cell) -> bool {
    match (plain(cell), cell) {
        (Some((unit, _)), _) => unit.is_calendar(),
        (None, Cell::Text(bytes)) => formats::fits_any(bytes),
        (None, _) => false,
    }
}

/// A number with a decimal comma.
fn decimal(text: &[u8]) -> Option<Stamp> {
    of_number(str::from_utf8(text).ok().filter(|text| text.contains(','))?.replace(',', ".").parse().ok()?)
}

/// The date that a number such as 20200131 spells, or the first day of a month such as 202001.
pub fn packed_date(number: i64) -> Option<i64> {
    let number = if (0..1_000_000).contains(&number) { 100 * number + 1 } else { number };
    let year = i16::try_from(number / 10_000).ok().filter(|year| (1700..2300).contains(year))?;
    Some(on_calendar(Date::new(year, (number / 100 % 100) as i8, (number % 100) as i8).ok()?.into(), None).1)
}

/// The instants at which clocks in `zone` show `local`: the same twice, but in the hour that autumn repeats.
pub fn in_zone(zone: &jiff::tz::TimeZone, local: i64) -> Option<[i64; 2]> {
    let times = zone.to_ambiguous_timestamp(EPOCH.checked_add(SignedDuration::from_micros(local)).ok()?);
    let first = times.compatible().ok()?;
    Some([first, times.later().ok()?].map(Timestamp::as_microsecond))
}
