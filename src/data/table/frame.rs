//! Tables held as typed columns in memory: what data frames, arrays and Parquet files become.

use std::ops::Range;
use std::sync::Arc;

use super::{Block, Blocks, Cell, Header};
use crate::error::{Error, Result};

/// The rows in a block of so many columns.
pub(super) fn block_rows(columns: usize) -> usize {
    ((1 << 17) / columns.max(1)).max(16)
}

/// Columns of equal length.
///
/// ```
/// use ioanet::data::{Column, Frame, TableOptions, Values};
///
/// let gauge = Column { name: "gauge".into(), values: Values::Numbers(vec![0.0, 2.5, f64::NAN]) };
/// let frame = Frame { name: "rain".into(), columns: vec![gauge] };
/// let options = TableOptions { bins: Some("dry <= 0 < rain".parse()?), ..Default::default() };
/// let observations = ioanet::Observations::read(&frame.into(), &options, &Default::default())?;
/// assert_eq!(observations.column(0), [0, 1, ioanet::data::MISSING]);
/// # Ok::<(), ioanet::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    /// What errors call it.
    pub name: String,
    /// The columns.
    pub columns: Vec<Column>,
}

/// A column of a [`Frame`].
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// Its header.
    pub name: String,
    /// Its cells.
    pub values: Values,
}

/// The cells of a column.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// NaN is missing.
    Numbers(Vec<f64>),
    /// `i64::MIN` is missing.
    Integers(Vec<i64>),
    /// Microseconds since 1970; `i64::MIN` is missing.
    Instants(Vec<i64>),
    /// Text, as `pandas.factorize` gives it.
    Labels {
        /// For each row, a position in `labels`. Any other number is missing.
        codes: Vec<i32>,
        /// The texts, which are read as the cells of a file are.
        labels: Vec<String>,
    },
}

impl Values {
    fn len(&self) -> usize {
        match self {
            Self::Numbers(values) => values.len(),
            Self::Integers(values) | Self::Instants(values) => values.len(),
            Self::Labels { codes, .. } => codes.len(),
        }
    }

    #[inline]
    pub(super) fn cell(&self, row: usize) -> Cell<'_> {
        match self {
            Self::Numbers(values) if !values[row].is_nan() => Cell::Number(values[row]),
            Self::Integers(values) if values[row] != i64::MIN => Cell::Whole(values[row]),
            Self::Instants(values) if values[row] != i64::MIN => Cell::Instant(values[row]),
            Self::Labels { codes, labels } => {
                Cell::Text(labels.get(codes[row] as usize).map_or(&[], |label| label.as_bytes().trim_ascii()))
            }
            _ => Cell::Text(&[]),
        }
    }
}

/// Some rows of a frame.
pub(in crate::data) struct Slice {
    pub(super) frame: Arc<Frame>,
    pub(super) rows: Range<usize>,
    /// The rows of the table that come before the frame.
    pub(super) before: u64,
}

pub(super) fn open(frame: &Arc<Frame>) -> Result<(Header, Blocks)> {
    let rows = frame.columns.first().map_or(0, |column| column.values.len());
    if let Some(odd) = frame.columns.iter().find(|column| column.values.len() != rows) {
        let message = format!("the column {:?} has {} rows, and the first has {rows}", odd.name, odd.values.len());
        return Err(Error::input(message).at(&frame.name).help("give all columns one length"));
    }
    let first = frame.columns.first().filter(|_| rows > 0).map(|column| column.values.cell(0));
    let header = Header::new(&frame.name, 0, frame.columns.iter().map(|column| column.name.as_bytes()), first)?;
    let (frame, step) = (frame.clone(), block_rows(frame.columns.len()));
    let blocks = (0..rows).step_by(step).map(move |start| {
        let end = rows.min(start + step);
        Ok((Block::Frame(Slice { frame: frame.clone(), rows: start..end, before: 0 }), Some(end as f64 / rows as f64)))
    });
    Ok((header, Box::new(blocks)))
}
