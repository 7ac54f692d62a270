//! The row that names the columns: where it is, and which column has which name.

use super::{Cell, name_in};
use crate::data::time::clock;
use crate::error::{Error, Result, suggestion};
use crate::model::summary::counted;

/// The names of a table's columns.
pub(in crate::data) struct Header {
    /// What errors call the table.
    pub origin: String,
    /// The header's line; 0 in a table without lines.
    pub line: u64,
    /// The names. An index column, or one without a header, has none.
    pub names: Vec<Option<String>>,
    /// The first column has no name and holds dates, as the index of a data frame may.
    pub dated_index: bool,
    /// The columns whose instants are in UTC, and not on a local clock.
    pub in_utc: Vec<usize>,
    /// The rows with content above it.
    pub(super) titles: usize,
    /// The columns whose header is marked as a plain name, and so is no key such as `time`.
    marked: Vec<usize>,
    /// The columns up to the last with a name.
    pub(super) reach: usize,
}

/// Whether `name` is what R or pandas puts above row numbers.
pub(super) fn is_index(name: &str) -> bool {
    let number = name.strip_prefix("Unnamed: ").or_else(|| name.strip_prefix("..."));
    name.is_empty() || name == "__index_level_0__" || number.is_some_and(|number| number.parse::<u32>().is_ok())
}

fn is_key(cell: &[u8], key: &str) -> bool {
    // NumPy writes a header as a comment.
    let cell = cell.strip_prefix(b"#").unwrap_or(cell).trim_ascii();
    cell.eq_ignore_ascii_case(key.as_bytes())
}

/// What tells a header from the rows above it.
pub(super) struct Outline {
    filled: usize,
    reach: usize,
    indented: bool,
    comment: bool,
    anchored: bool,
}

impl Outline {
    pub fn of<'a>(cells: impl DoubleEndedIterator<Item = &'a [u8]> + ExactSizeIterator + Clone, anchor: &str) -> Self {
        let first = cells.clone().next().unwrap_or_default();
        Self {
            filled: cells.clone().filter(|cell| !cell.is_empty()).count(),
            reach: cells.clone().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1),
            indented: first.is_empty(),
            comment: first.starts_with(b"# ") || first == b"#",
            anchored: { cells }.any(|cell| is_key(cell, anchor)),
        }
    }

    /// The position of the header among the first rows of a table, none of them blank.
    pub fn header(rows: &[Self]) -> Option<usize> {
        let widest = rows.iter().filter(|row| !row.comment).map(|row| row.filled).max().unwrap_or(0);
        let is_full = |row: &Self| 2 * row.filled > widest || (row.indented && row.reach == widest);
        let anchored = rows.iter().position(|row| row.anchored && is_full(row));
        anchored.or_else(|| rows.iter().position(|row| row.anchored || (is_full(row) && !row.comment)))
    }
}

impl Header {
    /// The header with these cells, above a row that starts with `first`.
    pub(super) fn new<'a>(
        origin: &str,
        line: u64,
        cells: impl Iterator<Item = &'a [u8]>,
        first: Option<Cell>,
    ) -> Result<Self> {
        let (names, marked) = (Vec::new(), Vec::new());
        let (origin, in_utc) = (origin.to_owned(), Vec::new());
        let mut header = Self { origin, line, names, dated_index: false, in_utc, titles: 0, marked, reach: 0 };
        for (column, cell) in cells.enumerate() {
            let name = name_in(cell).map_err(|error| error.at(header.place()))?;
            let is_marked = cell.starts_with(b"'");
            header.marked.extend(is_marked.then_some(column));
            header.names.push((is_marked || !is_index(&name)).then(|| name.into()));
        }
        header.reach = header.names.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        header.dated_index = header.names.first() == Some(&None) && first.is_some_and(clock::is_date);
        Ok(header)
    }

    /// Where the header is.
    pub fn place(&self) -> String {
        if self.line == 0 { self.origin.clone() } else { self.at_line(self.line) }
    }

    /// Where a row is.
    pub fn at_line(&self, line: u64) -> String {
        format!("{}:{line}", self.origin)
    }

    /// Where a cell is.
    pub fn at_cell(&self, line: u64, column: usize) -> String {
        match &self.names[column] {
            Some(name) => format!("{}:{line}, column {name:?}", self.origin),
            None => format!("{}:{line}, column {}", self.origin, column + 1),
        }
    }

    /// The column named `key`, in any case if none has it exactly.
    pub fn find(&self, key: &str) -> Result<Option<usize>> {
        let key = crate::syntax::normalised(key.trim());
        let lower = key.to_lowercase();
        let named = || self.names.iter().enumerate().filter_map(|(column, name)| Some((column, name.as_deref()?)));
        let alike = |name: &str| is_key(name.as_bytes(), &key) || (!key.is_ascii() && name.to_lowercase() == lower);
        let mut found: Vec<_> =
            named().filter(|&(column, name)| alike(name) && self.marked.binary_search(&column).is_err()).collect();
        if found.iter().any(|&(_, name)| name == key) {
            found.retain(|&(_, name)| name == key);
        }
        match found[..] {
            [(first, _), (second, _), ..] => Err(self.twice(&key, first, second)),
            _ => Ok(found.first().map(|&(column, _)| column)),
        }
    }

    /// The column named `key`, which must be there.
    pub fn require(&self, key: &str, remedy: &str) -> Result<usize> {
        self.find(key)?.ok_or_else(|| {
            Error::input(format!("the table has no column {key:?}"))
                .at(self.place())
                .help(format!("{remedy}; {}", suggestion(key, self.names.iter().flatten())))
        })
    }

    /// The error for two columns with one name.
    pub fn twice(&self, name: &str, first: usize, second: usize) -> Error {
        Error::input(format!("the columns {} and {} are both named {name:?}", first + 1, second + 1))
            .at(self.place())
            .help("rename or remove one")
    }

    /// Fails unless `row` has a cell for each named column, and nothing beyond.
    pub(super) fn check_width<'a>(&self, line: u64, row: impl ExactSizeIterator<Item = &'a [u8]>) -> Result<()> {
        let (cells, reach) = (row.len(), self.reach);
        let remedy = if cells < reach {
            "complete or remove the row; a missing value is an empty cell"
        } else if cells > reach && row.skip(reach).any(|cell| !cell.is_empty()) {
            "give each column a header, and put a cell that holds the separator in double quotes"
        } else {
            return Ok(());
        };
        let message =
            format!("this row has {}, and the header names {}", counted(cells, "cell"), counted(reach, "column"));
        Err(Error::input(message).at(self.at_line(line)).help(remedy))
    }
}
