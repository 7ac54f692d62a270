//! Times as tables spell them: step numbers, decimals, dates and times of day.
//!
//! Whole numbers and ISO 8601 are read on the spot. Other spellings are collected, and read with the one format that
//! fits them all: `03/04/2020` means nothing until `13/04/2020` is seen.

use jiff::civil::{Date, DateTime, Time, Weekday};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use crate::data::table::{Cell, Dictionary, Header};
use crate::error::{Error, Result};

pub const SECOND: i64 = 1_000_000;
pub const DAY: i64 = 86_400 * SECOND;
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// What the number in a [`Stamp`] counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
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

fn on_calendar(time: DateTime, offset: Option<Offset>) -> Stamp {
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
    if let Ok(number) = fast_float2::parse::<f64, _>(bytes) {
        let exact = str::from_utf8(bytes).ok()?.parse().ok();
        return exact.map(|whole| (Unit::Whole, whole)).or_else(|| of_number(number));
    }
    let Ok(pieces) = Pieces::parse(bytes) else { return decimal(bytes) };
    Some(on_calendar(pieces.date().to_datetime(pieces.time().unwrap_or(Time::MIN)), pieces.to_numeric_offset()))
}

/// Whether a cell holds a date, in any spelling.
pub fn is_date(cell: Cell) -> bool {
    match (plain(cell), cell) {
        (Some((unit, _)), _) => unit.is_calendar(),
        (None, Cell::Text(bytes)) => DATES.iter().any(|format| with_format(format, bytes).is_some()),
        (None, _) => false,
    }
}

/// The usual spellings of a date. A time of day may follow each; the last stands for a time of day alone.
const DATES: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d/%m/%y",
    "%m/%d/%y",
    "%d.%m.%y",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%d%b%Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%a, %d %b %Y",
    "%A, %B %d, %Y",
    "%Y年%m月%d日",
    "%Y-%m",
    "%Y/%m",
    "%m/%Y",
    "%b %Y",
    "%B %Y",
    "%b-%y",
    "%YM%m",
    "%G-W%V",
    "%GW%V",
    "",
];
const CLOCKS: &[&str] = &["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
const OFFSETS: &[&str] = &["%:z", "%z", "%:::z"];

/// What `text` says when it starts in `format`. A time of day and an offset may follow, if the format has none.
pub fn with_format(format: &str, text: &[u8]) -> Option<Stamp> {
    let (fields, read) = BrokenDownTime::parse_prefix(format, text).ok()?;
    if let Some(instant) = fields.timestamp() {
        return (read == text.len()).then(|| (Unit::Instant, instant.as_microsecond()));
    }
    let rest = text[read..].trim_ascii_start();
    let rest = rest.strip_prefix(b"T").or_else(|| rest.strip_prefix(b",")).unwrap_or(rest).trim_ascii_start();
    let (time, offset) = match rest {
        [] => (fields.to_time().unwrap_or(Time::MIN), fields.offset()),
        _ => time_of_day(rest)?,
    };
    (!text.is_empty()).then_some(on_calendar(date_of(fields)?.to_datetime(time), offset))
}

/// The date in `fields`: the first day of a week or month, and in 1970 if there is no year.
fn date_of(mut fields: BrokenDownTime) -> Option<Date> {
    if fields.iso_week().is_some() {
        fields.set_weekday(fields.weekday().or(Some(Weekday::Monday)));
    } else if fields.day_of_year().is_none() {
        fields.set_year(fields.year().or(Some(1970))).ok()?;
        fields.set_month(fields.month().or(Some(1))).ok()?;
        fields.set_day(fields.day().or(Some(1))).ok()?;
    }
    // `%Y` would take the 20 of 03/04/20 as well.
    fields.to_date().ok().filter(|date| date.year() >= 1000)
}

fn time_of_day(text: &[u8]) -> Option<(Time, Option<Offset>)> {
    CLOCKS.iter().find_map(|format| {
        let (fields, read) = BrokenDownTime::parse_prefix(format, text).ok()?;
        let offset = match text[read..].trim_ascii() {
            [] => None,
            b"Z" | b"UTC" | b"GMT" => Some(Offset::UTC),
            rest => Some(OFFSETS.iter().find_map(|format| BrokenDownTime::parse(format, rest).ok()?.offset())?),
        };
        Some((fields.to_time().ok()?, offset))
    })
}

/// Reads the collected spellings of the time column, and tells the format that they have.
pub fn read_spellings(
    spellings: &Dictionary,
    given: Option<&str>,
    (header, column): (&Header, usize),
) -> Result<(Vec<Stamp>, Option<String>)> {
    let mut readings = Vec::new();
    let mut furthest = 0;
    for &format in given.as_ref().map_or(DATES, std::slice::from_ref) {
        let read = |code| with_format(format, spellings.spelling(code));
        let stamps: Vec<Stamp> = (0..spellings.len()).map_while(read).collect();
        furthest = furthest.max(stamps.len());
        if stamps.len() == spellings.len() && readings.iter().all(|(known, _)| *known != stamps) {
            readings.push((stamps, format));
        }
    }
    let fault = |code: usize, message: &str| {
        let text = String::from_utf8_lossy(spellings.spelling(code));
        Error::input(format!("{text:?} {message}")).at(header.at_cell(spellings.line(code), column))
    };
    match &mut readings[..] {
        [] => Err(fault(furthest, if furthest == 0 { "is not a time" } else { "is not a time like those above it" })
            .help("correct or remove the row, or give the spelling, such as --time-format '%d/%m/%Y %H:%M'")),
        [(stamps, format)] => Ok((std::mem::take(stamps), Some((*format).into()))),
        [(first, one), (second, other), ..] => {
            let code = first.iter().zip(second).position(|(a, b)| a != b).unwrap_or(0);
            Err(fault(code, "could have its day or its month first, and no other row tells which")
                .help(format!("add --time-format '{one}' or --time-format '{other}'")))
        }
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
