//! Moves the cells of a table from the blocks in which they were read to their places, column after column.

use indexmap::IndexSet;
use itertools::izip;

use crate::data::time::Timeline;
use crate::data::{Code, MISSING};
use crate::error::{Error, Result};

/// The cells of one block, row after row. A code is a bin, or else the number of bins plus the code of a spelling.
pub struct Piece {
    pub codes: Vec<Code>,
    /// In a long table, the moment and the node of each cell, and the first and last line.
    pub moments: Vec<u32>,
    pub nodes: Vec<u32>,
    pub lines: (u64, u64),
}

impl Piece {
    /// The line of the cell at `offset`; where blank lines or line breaks in cells hide that, the lines of the piece.
    fn line(&self, offset: usize) -> String {
        let (first, last) = self.lines;
        if last - first + 1 == self.codes.len() as u64 {
            (first + offset as u64).to_string()
        } else {
            format!("{first}-{last}")
        }
    }
}

/// The cells of the first `count` rows of a wide table.
pub fn wide(mut pieces: Vec<Piece>, timeline: &Timeline, count: usize, width: usize) -> Vec<Code> {
    let rows = timeline.len();
    // Zeroed pages cost nothing until they are written, and meanwhile the pieces are given back.
    let mut cells = vec![if rows == count { 0 } else { MISSING }; rows * width];
    let mut end = pieces.iter().map(|piece| piece.codes.len() / width).sum::<usize>();
    while let Some(Piece { codes, .. }) = pieces.pop() {
        let start = end - codes.len() / width;
        let moments = start.min(count)..end.min(count);
        for (column, cells) in cells.chunks_exact_mut(rows).enumerate() {
            for moment in moments.clone() {
                cells[timeline.row(moment)] = codes[(moment - start) * width + column];
            }
        }
        end = start;
    }
    cells
}

/// The cells of the long table `origin`. Each code of a node has one of the `columns`, unless the node is left out.
pub fn long(
    pieces: Vec<Piece>,
    timeline: &Timeline,
    columns: &[Option<usize>],
    nodes: &IndexSet<String>,
    origin: &str,
) -> Result<Vec<Code>> {
    let rows = timeline.len();
    let mut cells = vec![MISSING; rows * nodes.len()];
    for piece in pieces {
        for (offset, &code, &moment, &node) in izip!(0.., &piece.codes, &piece.moments, &piece.nodes) {
            let Some(column) = columns[node as usize] else { continue };
            let row = timeline.row(moment as usize);
            if std::mem::replace(&mut cells[column * rows + row], code) != MISSING {
                let message = format!("node {:?} has two rows for {}", nodes[column], timeline.describe(row));
                return Err(Error::input(message)
                    .at(format!("{origin}:{}", piece.line(offset)))
                    .help("remove one, or tell them apart with --run-column; where clocks go back, write offsets"));
            }
        }
    }
    Ok(cells)
}
