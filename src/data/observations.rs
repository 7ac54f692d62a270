//! Observed outputs, as one small code per cell.

use std::ops::Range;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::Times;
use crate::error::Result;

/// An output's position in [`Observations::outputs`], or [`MISSING`].
pub type Code = u16;

/// The code of a cell that was not observed.
pub const MISSING: Code = Code::MAX;

/// Consecutive steps that start from the initial state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    /// Its name in the table.
    pub name: String,
    /// Its rows. A skipped time is a row of missing cells.
    pub rows: Range<usize>,
}

/// The outputs of some nodes over some runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Observations {
    /// The nodes, one for each column.
    pub nodes: IndexSet<String>,
    /// The outputs that codes stand for.
    pub outputs: Vec<String>,
    /// The runs, which cover the rows in order.
    pub runs: Vec<Run>,
    /// The cells, column after column.
    pub cells: Vec<Code>,
    /// The times of the rows. Workers have no use for them, and are not sent them.
    #[serde(skip)]
    pub times: Times,
}

impl Observations {
    /// The rows of all runs together.
    pub fn rows(&self) -> usize {
        self.runs.last().map_or(0, |run| run.rows.end)
    }

    /// All rows of the node at `column`.
    pub fn column(&self, column: usize) -> &[Code] {
        &self.cells[column * self.rows()..][..self.rows()]
    }

    /// The row at `time`, in the last run that has one. In a table without times, a run's steps count from 0.
    pub fn row_at(&self, time: &str) -> Result<usize> {
        self.times.row_at(time, &self.runs)
    }
}
