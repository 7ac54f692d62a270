//! One sheet of an Excel workbook as delimited text, so that titles, blank rows and headers are handled in one place.
//!
//! Invariant: line n of the text is row n of the sheet, until a cell holds a line break.

use std::io::{Cursor, Write};
use std::path::Path;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use itertools::Itertools;

use super::text;
use crate::context::{Context, byte_size};
use crate::data::TableOptions;
use crate::error::{Error, Result};
use crate::limits;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// The rows that tell whether a sheet holds the table.
const PREVIEW: u32 = 100;

/// The text of the only sheet whose header has `anchor`, or else of the only sheet that looks like a table.
pub(super) fn to_text(
    origin: &Path,
    bytes: &[u8],
    anchor: &str,
    options: &TableOptions,
    context: &Context,
) -> Result<Vec<u8>> {
    let place = origin.display().to_string();
    let broken = |cause: &dyn std::fmt::Display| {
        Error::input(format!("this is no readable Excel workbook: {cause}")).at(&place).help("save it as .xlsx or CSV")
    };
    let unpacked = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|cause| broken(&cause))?.decompressed_size();
    let too_large = || {
        let limit = byte_size(limits::WORKBOOK_BYTES as f64);
        Error::limit(format!("{place} unpacks to more than the limit of {limit}")).help("save it as CSV")
    };
    if unpacked.is_some_and(|size| size > limits::WORKBOOK_BYTES.into()) {
        return Err(too_large());
    }
    context.afford(unpacked.unwrap_or(0) as f64, "the workbook")?;
    let mut workbook = Workbook::new(Cursor::new(bytes)).map_err(|cause| broken(&cause))?;
    let sheets =
        workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).cloned().collect_vec();
    let mut read =
        |name: &str, rows| sheet_text(&mut workbook, name, rows).map_err(|cause| broken(&cause))?.ok_or_else(too_large);
    if let Some(name) = &options.sheet {
        if sheets.iter().all(|sheet| sheet.name != *name) {
            let names = sheets.iter().map(|sheet| &sheet.name);
            return Err(Error::input(format!("the workbook has no sheet {name:?}")).at(&place).suggest(name, names));
        }
        return read(name, u32::MAX);
    }
    let mut ranked = Vec::new();
    for sheet in sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
        let Ok((header, _)) = text::open_cells(origin, read(&sheet.name, PREVIEW)?, anchor, context) else { continue };
        let has = |key| header.find(key).is_ok_and(|found| found.is_some());
        // A long table of observations has a column `node` too.
        let rank = (has(anchor), anchor == "time" || !has("time"), header.names.iter().flatten().count() > 1);
        ranked.push((rank, &sheet.name));
    }
    match ranked.into_iter().max_set_by_key(|&(rank, _)| rank)[..] {
        [] => read(sheets.first().map_or("", |sheet| &sheet.name), u32::MAX),
        [(_, name)] => {
            if sheets.len() > 1 {
                context.note(format!("{place}: reading the sheet {name:?}"));
            }
            read(name, u32::MAX)
        }
        ref several => {
            let names = several.iter().map(|(_, name)| name).format(", ");
            Err(Error::input(format!("several sheets could hold the table: {names:?}"))
                .at(&place)
                .help("name that of the observations with --sheet; save edges or nodes in a file of their own"))
        }
    }
}

/// The first `rows` of a sheet, unless they are past the limit.
fn sheet_text(workbook: &mut Workbook, name: &str, rows: u32) -> Result<Option<Vec<u8>>, XlsxError> {
    let mut cells = workbook.worksheet_cells_reader(name)?;
    let (mut text, mut row, mut column, mut width) = (Vec::new(), 0, 0, 0);
    // A sheet leaves out its empty cells, and the text must not.
    let commas =
        |text: &mut Vec<u8>, from: u32, to: u32| text.resize(text.len() + to.saturating_sub(from) as usize, b',');
    while let Some(cell) = cells.next_cell()?.filter(|cell| cell.get_position().0 < rows) {
        let (at_row, at_column) = cell.get_position();
        if *cell.get_value() == DataRef::Empty {
            continue;
        }
        while row < at_row && text.len() as u64 <= limits::WORKBOOK_BYTES {
            commas(&mut text, column, width);
            text.push(b'\n');
            (row, column) = (row + 1, 0);
        }
        if text.len() as u64 + u64::from(at_column) > limits::WORKBOOK_BYTES {
            return Ok(None);
        }
        commas(&mut text, column, at_column);
        (column, width) = (at_column, width.max(at_column));
        write_cell(&mut text, cell.get_value())?;
    }
    commas(&mut text, column, width);
    Ok(Some(text))
}

fn write_cell(text: &mut Vec<u8>, value: &DataRef) -> std::io::Result<()> {
    let mut quoted = |cell: &str| write!(text, "\"{}\"", cell.replace('"', "\"\""));
    match value {
        DataRef::String(cell) | DataRef::DateTimeIso(cell) | DataRef::DurationIso(cell) => quoted(cell),
        DataRef::SharedString(cell) => quoted(cell),
        DataRef::Int(number) => write!(text, "{number}"),
        DataRef::Float(number) => write!(text, "{number}"),
        DataRef::Bool(truth) => write!(text, "{}", if *truth { "TRUE" } else { "FALSE" }),
        DataRef::DateTime(time) if time.is_duration() => write!(text, "{}", (time.as_f64() * 86_400.0).round()),
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            write!(text, "{year:04}-{month:02}-{day:02}")?;
            match (hour, minute, second, milli) {
                (0, 0, 0, 0) => Ok(()),
                _ => write!(text, "T{hour:02}:{minute:02}:{second:02}.{milli:03}"),
            }
        }
        DataRef::Error(error) => write!(text, "{error}"),
        DataRef::Empty => Ok(()),
    }
}
