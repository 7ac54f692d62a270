//! Dates in other spellings than ISO 8601.
//!
//! They are collected, and read with the one format that fits them all: `03/04/2020` means nothing until `13/04/2020`
//! is seen. Once only one format is left, the rest are read on the spot.

use itertools::Itertools;
use jiff::civil::{Date, Time, Weekday};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;

use super::clock::{Stamp, Unit, on_calendar};
use crate::data::table::{Dictionary, Header};
use crate::error::{Error, Result};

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
const OFFSETS: &[&str] = &["%:z", "%z", "%:::z"];

/// Whether `text` is a date in one of the usual spellings.
pub(super) fn fits_any(text: &[u8]) -> bool {
    DATES.iter().any(|format| with_format(format, text).is_some())
}

/// What `text` says when it starts in `format`. A time of day and an offset may follow, if the format has none.
pub(super) fn with_format(format: &str, text: &[u8]) -> Option<Stamp> {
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
    let has_seconds = text.iter().position(|&byte| byte == b':').is_some_and(|at| text.get(at + 3) == Some(&b':'));
    let has_half = text.array_windows().any(|pair| matches!(pair, [b'A' | b'P' | b'a' | b'p', b'M' | b'm']));
    let format = match (has_half, has_seconds) {
        (false, true) => "%H:%M:%S%.f",
        (false, false) => "%H:%M",
        (true, true) => "%I:%M:%S %p",
        (true, false) => "%I:%M %p",
    };
    let (fields, read) = BrokenDownTime::parse_prefix(format, text).ok()?;
    let offset = match text[read..].trim_ascii() {
        [] => None,
        b"Z" | b"UTC" | b"GMT" => Some(Offset::UTC),
        rest => Some(OFFSETS.iter().find_map(|format| BrokenDownTime::parse(format, rest).ok()?.offset())?),
    };
    Some((fields.to_time().ok()?, offset))
}

/// The spellings in a column of times, and the formats that fit them.
#[derive(Default)]
pub struct Spellings {
    pub dictionary: Dictionary,
    /// Each format, with what it makes of the spellings up to the first that it does not fit.
    readings: Vec<(String, Vec<Stamp>)>,
    /// The spellings that the formats were tried on.
    tried: usize,
}

impl Spellings {
    /// With a format `given`, no other is tried.
    pub fn new(given: Option<&str>) -> Self {
        let formats = given.as_ref().map_or(DATES, std::slice::from_ref);
        Self { readings: formats.iter().map(|&format| (format.into(), Vec::new())).collect(), ..Self::default() }
    }

    /// Tries the formats that are left on the spellings that are new.
    pub fn narrow(&mut self) {
        let Self { dictionary, readings, tried } = self;
        for (format, stamps) in readings.iter_mut().filter(|(_, stamps)| stamps.len() == *tried) {
            stamps.extend((*tried..dictionary.len()).map_while(|code| with_format(format, dictionary.spelling(code))));
        }
        *tried = dictionary.len();
    }

    fn fitting(&self) -> impl Iterator<Item = &(String, Vec<Stamp>)> {
        self.readings.iter().filter(|(_, stamps)| stamps.len() == self.tried)
    }

    /// What reads further spellings, if only one format is left.
    pub fn reader(&self) -> Option<impl Fn(&[u8]) -> Option<Stamp>> {
        let (format, _) = self.fitting().exactly_one().ok()?;
        Some(|text: &[u8]| with_format(format, text))
    }

    /// The format of the column, if it needs one, and the time that each spelling stands for.
    pub(super) fn settle(&self, header: &Header, column: usize) -> Result<(Option<String>, &[Stamp])> {
        let fault = |code: usize, message: &str| {
            let text = String::from_utf8_lossy(self.dictionary.spelling(code));
            Error::input(format!("{text:?} {message}")).at(header.at_cell(self.dictionary.line(code), column))
        };
        let Some((one, stamps)) = self.fitting().next() else {
            let furthest = self.readings.iter().map(|(_, stamps)| stamps.len()).max().unwrap_or(0);
            return Err(fault(
                furthest,
                if furthest == 0 { "is not a time" } else { "is not a time like those above it" },
            )
            .help("correct or remove the row, or give the spelling, such as --time-format '%d/%m/%Y %H:%M'"));
        };
        for (other, theirs) in self.fitting() {
            if let Some(code) = stamps.iter().zip(theirs).position(|(a, b)| a != b) {
                return Err(fault(code, "could have its day or its month first, and no other row tells which")
                    .help(format!("add --time-format '{one}' or --time-format '{other}'")));
            }
        }
        Ok(((self.tried > 0 || self.readings.len() == 1).then(|| one.clone()), stamps))
    }
}
