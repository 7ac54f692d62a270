//! Moves the cells of a table from the blocks in which they were read to their places, column after column.

use indexmap::IndexSet;
use itertools::izip;
use rayon::prelude::*;

use super::packed::Packed;
use crate::data::table::Renumbering;
use crate::data::time::Timeline;
use crate::data::{Code, MISSING};
use crate::error::{Error, Result};

/// The cells of one block.
#[derive(Default)]
pub struct Piece {
    pub rows: usize,
    /// Column after column. A code is a bin, or else the number of bins plus the code of a spelling.
    pub codes: Packed,
    /// In a long table, the moment and the node of each cell, as the block numbers them.
    pub moments: (Packed, Renumbering),
    pub nodes: (Packed, Renumbering),
    /// The first and the last line.
    pub lines: (u64, u64),
}

impl Piece {
    /// The memory that it takes.
    pub fn size(&self) -> usize {
        self.codes.size() + [&self.moments, &self.nodes].map(|it| it.0.size() + it.1.size()).iter().sum::<usize>()
    }

    /// The line of the cell at `offset`; where blank lines or line breaks in cells hide that, the lines of the piece.
    fn line(&self, offset: usize) -> String {
        let (first, last) = self.lines;
        if last - first + 1 == self.rows as u64 {
            (first + offset as u64).to_string()
        } else {
            format!("{first}-{last}")
        }
    }
}

/// The cells of the first `count` rows of a wide table.
pub fn wide(pieces: Vec<Piece>, timeline: &Timeline, count: usize, width: usize) -> Vec<Code> {
    let rows = timeline.len();
    // Zeroed pages are first touched by the thread that fills them.
    let mut cells = vec![0; rows * width];
    cells.par_chunks_exact_mut(rows).enumerate().for_each_init(Vec::new, |codes, (column, cells)| {
        if rows != count {
            cells.fill(MISSING);
        }
        let mut start = 0;
        for piece in &pieces {
            let moments = start..count.min(start + piece.rows);
            start = moments.end;
            let Some(rows) = &timeline.rows else {
                piece.codes.unpack(column * piece.rows, &mut cells[moments], |code| code as Code);
                continue;
            };
            codes.resize(moments.len(), 0);
            piece.codes.unpack(column * piece.rows, codes, |code| code as Code);
            rows[moments].iter().zip(&*codes).for_each(|(&row, &code)| cells[row as usize] = code);
        }
    });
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
    let [mut codes, mut moments, mut named] = [const { Vec::new() }; 3];
    for piece in pieces {
        [&mut codes, &mut moments, &mut named].into_iter().for_each(|numbers| numbers.resize(piece.rows, 0));
        piece.codes.unpack(0, &mut codes, u32::from);
        piece.moments.0.unpack(0, &mut moments, u32::from);
        piece.nodes.0.unpack(0, &mut named, u32::from);
        piece.moments.1.apply(&mut moments);
        piece.nodes.1.apply(&mut named);
        if let Some(rows) = &timeline.rows {
            moments.iter_mut().for_each(|moment| *moment = rows[*moment as usize]);
        }
        for (offset, &code, &row, &node) in izip!(0.., &codes, &moments, &named) {
            let Some(column) = columns[node as usize] else { continue };
            if std::mem::replace(&mut cells[column * rows + row as usize], code as Code) != MISSING {
                let message = format!("node {:?} has two rows for {}", nodes[column], timeline.describe(row as usize));
                return Err(Error::input(message)
                    .at(format!("{origin}:{}", piece.line(offset)))
                    .help("remove one, or tell them apart with --run-column; where clocks go back, write offsets"));
            }
        }
    }
    Ok(cells)
}
