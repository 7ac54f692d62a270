//! The rows of one block, whatever the format, to be read a column at a time.

use super::cache::{Cache, LongCache};
use super::fields::{Fields, Record};
use super::frame::Slice;
use super::text::Chunk;
use super::{Cell, Header, Values};
use crate::error::{Error, Result};

/// Some consecutive rows, as a format delivers them.
pub(in crate::data) enum Block {
    Text(Chunk),
    Frame(Slice),
}

/// The same rows, split into cells. Each has a cell for each column of the header.
pub(in crate::data) struct Rows<'a> {
    header: &'a Header,
    source: Source,
    records: Vec<Record>,
    first_line: u64,
}

enum Source {
    Text(Fields),
    /// A record's `first` is its row in the slice.
    Frame(Slice),
}

/// One cell of some [`Rows`].
#[derive(Clone, Copy)]
pub(in crate::data) struct Spot<'a> {
    pub cell: Cell<'a>,
    /// Its line in a file, or its row in a frame, from 1.
    pub line: u64,
    header: &'a Header,
    column: usize,
}

impl<'a> Spot<'a> {
    /// Where it is, for a message.
    pub fn place(self) -> String {
        self.header.at_cell(self.line, self.column)
    }

    /// The bytes of a cell that names its row's `role`, such as the run, and so must not be empty.
    #[inline(always)]
    pub fn key(self, role: &str, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        match self.cell.spelled(buffer) {
            [] => Err(Error::input(format!("this row has no {role}"))
                .at(self.place())
                .help("fill in the cell, or remove the row")),
            bytes => Ok(bytes),
        }
    }
}

impl<'a> Rows<'a> {
    /// The rows of `block`. Those whose cells are all empty are left out, unless `keep_blank`.
    pub(super) fn new(block: Block, header: &'a Header, keep_blank: bool) -> Result<Self> {
        let (mut fields, mut records, first_line) = match block {
            Block::Text(Chunk { bytes, separator, first_line }) => {
                let (fields, records) = Fields::split(bytes, separator);
                (fields, records, first_line)
            }
            Block::Frame(slice) => {
                let records = (0..slice.rows.len() as u32).map(|row| Record { first: row, width: 0, line: row });
                let first_line = slice.before + slice.rows.start as u64 + 1;
                let mut rows = Self { header, records: records.collect(), source: Source::Frame(slice), first_line };
                if !keep_blank {
                    rows.records =
                        (0..rows.len()).filter(|&row| !rows.is_blank(row)).map(|row| rows.records[row]).collect();
                }
                return Ok(rows);
            }
        };
        let is_usual = |fields: &Fields, record: &Record| {
            record.width as usize == header.reach && fields.is_filled(record.first as usize)
        };
        let usual = records.iter().take_while(|record| is_usual(&fields, record)).count();
        let (mut kept, mut empty) = (usual, None);
        for at in usual..records.len() {
            let mut record = records[at];
            if !fields.of(record).all(<[u8]>::is_empty) {
                header.check_width(first_line + u64::from(record.line), fields.of(record))?;
            } else if keep_blank && !fields.is_empty_line(record) {
                record.first = *empty.get_or_insert_with(|| fields.add_empty(header.reach));
            } else {
                continue;
            }
            records[kept] = record;
            kept += 1;
        }
        records.truncate(kept);
        Ok(Self { header, source: Source::Text(fields), records, first_line })
    }

    pub fn len(&self) -> usize {
        self.records.len()
    }

    #[inline(always)]
    pub fn line(&self, row: usize) -> u64 {
        self.first_line + u64::from(self.records[row].line)
    }

    #[inline(always)]
    pub fn at(&self, row: usize, column: usize) -> Spot<'_> {
        let first = self.records[row].first as usize;
        let cell = match &self.source {
            Source::Text(fields) if column < self.header.reach => Cell::Text(fields.get(first + column)),
            Source::Text(_) => Cell::Text(&[]),
            Source::Frame(slice) => slice.frame.columns[column].values.cell(slice.rows.start + first),
        };
        Spot { cell, line: self.line(row), header: self.header, column }
    }

    /// Whether all cells of `row` are empty.
    #[inline]
    pub fn is_blank(&self, row: usize) -> bool {
        (0..self.header.names.len()).all(|column| self.at(row, column).cell.is_empty())
    }

    /// What `convert` makes of the cells in `columns`, column after column.
    ///
    /// It is called in the order of the table, with the first of equal cells and perhaps with others.
    pub fn convert<T: Copy + Default>(
        &self,
        columns: &[usize],
        mut convert: impl FnMut(Spot) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut convert = |row, column| convert(self.at(row, column));
        match &self.source {
            _ if columns.is_empty() => Ok(Vec::new()),
            Source::Text(fields) => {
                let (short_key, mut long) = (fields.short_keys(), LongCache::default());
                let key = move |first, column| short_key(first + column).map(|key| (key, key));
                self.cached(columns, 0, key, &mut |row, column| {
                    long.get(fields.raw(self.records[row].first as usize + column), || convert(row, column))
                })
            }
            Source::Frame(Slice { frame, rows, .. }) => {
                let key = |first: usize, column: usize| {
                    let (kind, bits) = match &frame.columns[column].values {
                        Values::Numbers(values) => (0, values[rows.start + first].to_bits()),
                        Values::Integers(values) => (1, values[rows.start + first] as u64),
                        Values::Instants(values) => (2, values[rows.start + first] as u64),
                        Values::Labels { codes, .. } => (3 + column, codes[rows.start + first] as u64),
                    };
                    Some(((kind, bits), bits ^ bits >> 32 ^ (kind as u64) << 20))
                };
                self.cached(columns, (usize::MAX, 0), key, &mut convert)
            }
        }
    }

    /// The value that `make` gives for each row and each of `columns`: made row by row, and stored column by column.
    ///
    /// Cells have one value if they have one `key`, which is asked of a record's `first`, and comes with its hash.
    #[inline(never)]
    fn cached<K: Copy + PartialEq, T: Copy + Default>(
        &self,
        columns: &[usize],
        vacant: K,
        key: impl Fn(usize, usize) -> Option<(K, u64)>,
        make: &mut dyn FnMut(usize, usize) -> Result<T>,
    ) -> Result<Vec<T>> {
        let (length, records) = (self.len(), self.records.iter().map(|record| record.first as usize).enumerate());
        let (mut values, mut cache) = (vec![T::default(); length * columns.len()], Cache::new(vacant));
        if let &[column] = columns {
            for (place, (row, first)) in values.iter_mut().zip(records) {
                *place = cache.get(key(first, column), row, column, make)?;
            }
            return Ok(values);
        }
        for (row, first) in records {
            let mut place = row;
            for &column in columns {
                values[place] = cache.get(key(first, column), row, column, make)?;
                place += length;
            }
        }
        Ok(values)
    }
}
