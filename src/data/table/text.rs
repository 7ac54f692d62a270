//! Delimited text, cut into chunks of whole rows that threads can parse on their own.
//!
//! Invariant: a chunk starts and ends outside quotes.

use std::io::Read;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use memchr::{memchr, memchr_iter, memrchr, memrchr_iter};

use super::fields::{Fields, Record};
use super::header::Outline;
use super::{Block, Blocks, Cell, Header};
use crate::context::{Context, byte_size};
use crate::data::TableOptions;
use crate::error::{Error, Result};
use crate::limits;

const CHUNK_BYTES: usize = 1 << 18;
/// The memory that the name of a column comes to take.
const COLUMN_BYTES: f64 = 300.0;
/// The rows that the separator and the header are judged by.
const SAMPLE_ROWS: usize = 60;
/// The separators that are tried. Of two that fit equally well the later wins: a comma may be a decimal mark.
const SEPARATORS: [u8; 4] = *b"|,;\t";

/// Whole rows of text.
pub(in crate::data) struct Chunk {
    pub(super) bytes: Vec<u8>,
    pub(super) separator: u8,
    pub(super) first_line: u64,
}

/// The first rows that are not blank, fewer if they are long, each with the bytes up to its end.
fn sample(text: &[u8], separator: u8) -> (Fields, Vec<(Record, usize)>) {
    let mut rows: Vec<(Record, usize)> = Vec::new();
    let fields = Fields::parse(text, separator, |fields, record, end| {
        rows.extend(fields.of(record).any(|cell| !cell.is_empty()).then_some((record, end)));
        rows.len() < SAMPLE_ROWS && rows.iter().nth_back(3).is_none_or(|row| row.1 < CHUNK_BYTES)
    });
    (fields, rows)
}

/// The separator under which most of the first rows have one width, of more than one cell.
fn separator(text: &[u8]) -> u8 {
    let agreeing = |separator: u8| {
        let widths = sample(text, separator).1.into_iter().map(|(record, _)| record.width).collect_vec();
        let most = widths.iter().filter(|&&width| width > 1).counts().into_values().max().unwrap_or(0);
        (separator == b',' || 2 * most >= widths.len()).then_some(most)
    };
    let present = SEPARATORS.into_iter().filter(|&separator| memchr(separator, text).is_some()).collect_vec();
    if present.iter().all(|&separator| separator == b',') {
        return b',';
    }
    present.into_iter().filter_map(|it| Some((it, agreeing(it)?))).max_by_key(|it| it.1).map_or(b',', |it| it.0)
}

/// The end of the last whole row of `text`, and where a quote opens that is not closed within it.
fn last_row_end(text: &[u8], separator: u8) -> (Option<usize>, Option<usize>) {
    let follows_field = |quote: usize| quote == 0 || [separator, b'\n', b'\r'].contains(&text[quote - 1]);
    let scan = |start: usize| {
        let (mut end, mut outside, mut open) = (None, start, None);
        let mut pass = |from: usize, to: usize| end = memrchr(b'\n', &text[from..to]).map(|at| from + at + 1).or(end);
        for quote in memchr_iter(b'"', &text[start..]).map(|at| start + at) {
            if open.take().is_some() {
                outside = quote + 1;
            } else if quote == outside || follows_field(quote) {
                pass(outside, quote);
                open = Some(quote);
            }
        }
        if open.is_none() {
            pass(outside, text.len());
        }
        (end, open)
    };
    // A lone quote within a field either closes it or is an ordinary character, so what follows is outside quotes.
    let is_last = |&quote: &usize| !follows_field(quote) && text[quote - 1] != b'"' && text[quote + 1] != b'"';
    let known = memrchr(b'\n', text).and_then(|feed| memrchr_iter(b'"', &text[..feed]).find(is_last));
    known.map(|quote| scan(quote + 1)).filter(|found| found.0.is_some()).unwrap_or_else(|| scan(0))
}

fn count_lines(text: &[u8]) -> u64 {
    memchr_iter(b'\n', text).count() as u64
}

/// Reads a stream of text, and yields its chunks.
struct Chunker {
    origin: PathBuf,
    input: Box<dyn Read + Send>,
    size: Option<u64>,
    /// Read, but not yet in a chunk.
    pending: Vec<u8>,
    read: u64,
    ended: bool,
    /// Lines end in a lone carriage return, as on old Macs.
    returns_only: bool,
    separator: u8,
    line: u64,
}

impl Chunker {
    fn new(origin: &Path, input: Box<dyn Read + Send>, size: Option<u64>) -> Self {
        let (origin, pending) = (origin.into(), Vec::new());
        Self { origin, input, size, pending, read: 0, ended: false, returns_only: false, separator: b',', line: 1 }
    }

    fn place(&self, line: u64) -> String {
        format!("{}:{line}", self.origin.display())
    }

    /// Reads a chunk's worth more, or as much again as is pending.
    fn fill(&mut self) -> Result<()> {
        let start = self.pending.len();
        if start > limits::ROW_BYTES {
            let limit = byte_size(limits::ROW_BYTES as f64);
            return Err(Error::limit(format!("a row is longer than the limit of {limit}"))
                .at(self.place(self.line))
                .help("look for a quote that is never closed, or use a long table"));
        }
        let wanted = CHUNK_BYTES.max(start).min(limits::ROW_BYTES + 1 - start);
        self.pending.reserve(wanted + 128);
        let read = (&mut self.input).take(wanted as u64).read_to_end(&mut self.pending);
        let read = read.map_err(|cause| match cause.downcast::<Error>() {
            Ok(error) => error.at(self.origin.display().to_string()),
            Err(cause) => Error::io("read", &self.origin, cause),
        })?;
        self.read += read as u64;
        self.ended = read < wanted;
        if start == 0 && self.read == read as u64 {
            self.returns_only = memchr(b'\n', &self.pending).is_none() && memchr(b'\r', &self.pending).is_some();
        }
        if self.returns_only {
            self.pending[start..].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
        Ok(())
    }

    /// Reads the header, and leaves what follows it pending.
    fn header(&mut self, anchor: &str, given: Option<u8>, context: &Context) -> Result<Header> {
        while !self.ended && (self.read == 0 || (count_lines(&self.pending) < 8 && self.read < 1 << 25)) {
            self.fill()?;
        }
        while !self.ended && memchr(b'\n', &self.pending).is_none() {
            self.fill()?;
        }
        let whole = if self.ended { self.pending.len() } else { memrchr(b'\n', &self.pending).map_or(0, |at| at + 1) };
        let (text, origin) = (&self.pending[..whole], self.origin.display().to_string());
        if let Some(at) = memchr(0, text) {
            return Err(Error::input("this file is not text: it has zero bytes")
                .at(self.place(1 + count_lines(&text[..at])))
                .help("save it as CSV, xlsx or Parquet; if it is UTF-16, add --encoding utf-16le"));
        }
        let widest = text
            .split(|&byte| byte == b'\n')
            .take(SAMPLE_ROWS)
            .map(|row| row.iter().filter(|byte| SEPARATORS.contains(byte)).count());
        context
            .afford(COLUMN_BYTES * widest.max().unwrap_or(0) as f64, "a table so wide")
            .map_err(|error| error.at(&origin))?;
        self.separator = given.unwrap_or_else(|| separator(text));
        let (fields, rows) = sample(text, self.separator);
        let outlines = rows.iter().map(|&(record, _)| Outline::of(fields.of(record), anchor)).collect_vec();
        let titles = Outline::header(&outlines).ok_or_else(|| {
            Error::input("the table is empty").at(&origin).help("it needs a row of column names, and rows below it")
        })?;
        let (record, end) = rows[titles];
        let mut below = rows[titles + 1..].iter().take(3).map(|&(record, _)| fields.of(record));
        let (width, corner) = below.clone().next().map_or((0, None), |mut cells| (cells.len(), cells.next()));
        // R's write.table numbers the rows from "1", and leaves out the header above those numbers.
        let is_numbered = width == record.width as usize + 1
            && corner == Some(b"1")
            && (self.separator == b'\t' || text[end..].trim_ascii_start().starts_with(b"\""))
            && below.any(|mut cells| cells.next_back().is_some_and(|cell| !cell.is_empty()));
        let cells = is_numbered.then_some(&[][..]).into_iter().chain(fields.of(record));
        let mut header = Header::new(&origin, 1 + u64::from(record.line), cells, corner.map(Cell::Text))?;
        header.titles = titles;
        self.line += count_lines(&text[..end]);
        self.pending.drain(..end);
        Ok(header)
    }

    fn chunk(&mut self) -> Result<Chunk> {
        if !self.ended && self.pending.len() < CHUNK_BYTES / 2 {
            self.fill()?;
        }
        let end = loop {
            match last_row_end(&self.pending, self.separator) {
                (_, Some(quote)) if self.ended => {
                    return Err(Error::input("a quote opens here and is never closed")
                        .at(self.place(self.line + count_lines(&self.pending[..quote])))
                        .help("close it; a quote within a quoted cell is written twice"));
                }
                _ if self.ended => break self.pending.len(),
                (Some(end), _) => break end,
                (None, _) => self.fill()?,
            }
        };
        let rest = self.pending.split_off(end);
        let (bytes, first_line) = (std::mem::replace(&mut self.pending, rest), self.line);
        self.line += count_lines(&bytes);
        Ok(Chunk { bytes, separator: self.separator, first_line })
    }
}

impl Iterator for Chunker {
    type Item = Result<(Block, Option<f64>)>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.ended || !self.pending.is_empty()).then(|| {
            let chunk = self.chunk()?;
            let share = self.size.map(|size| (self.read as f64 / size as f64).min(1.0));
            Ok((Block::Text(chunk), if self.ended { Some(1.0) } else { share }))
        })
    }
}

/// Opens text of any encoding and separator.
pub(super) fn open(
    origin: &Path,
    input: Box<dyn Read + Send>,
    size: Option<u64>,
    anchor: &str,
    options: &TableOptions,
    context: &Context,
) -> Result<(Header, Blocks)> {
    let encoding = options.encoding.as_ref().map(|label| {
        encoding_rs::Encoding::for_label(label.as_bytes()).ok_or_else(|| {
            Error::input(format!("{label:?} is no encoding"))
                .help("name one such as windows-1252, utf-16le or shift_jis")
        })
    });
    let decoder = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .encoding(encoding.transpose()?.filter(|&encoding| encoding != encoding_rs::UTF_8))
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input);
    let mut chunker = Chunker::new(origin, Box::new(decoder), size);
    Ok((chunker.header(anchor, None, context)?, Box::new(chunker)))
}

/// Opens the cells of a sheet, written as UTF-8 with commas between them.
pub(super) fn open_cells(origin: &Path, text: Vec<u8>, anchor: &str, context: &Context) -> Result<(Header, Blocks)> {
    let size = Some(text.len() as u64);
    let mut chunker = Chunker::new(origin, Box::new(std::io::Cursor::new(text)), size);
    Ok((chunker.header(anchor, Some(b','), context)?, Box::new(chunker)))
}
