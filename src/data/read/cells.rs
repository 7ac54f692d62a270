//! Moves the cells of a table from the blocks in which they were read to their places, column after column.

use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use indexmap::IndexSet;
use itertools::izip;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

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

/// A cell's offset in its piece, its column and row, and its code.
type Target = (usize, usize, usize, Code);

impl Piece {
    /// The memory that it takes.
    pub fn size(&self) -> usize {
        self.codes.size() + [&self.moments, &self.nodes].map(|it| it.0.size() + it.1.size()).iter().sum::<usize>()
    }

    /// The cells of a long table, but for those of nodes that have none of the `columns`.
    fn targets<'a>(&self, timeline: &Timeline, columns: &'a [Option<usize>]) -> impl Iterator<Item = Target> + use<'a> {
        let [codes, mut moments, mut nodes] = [&self.codes, &self.moments.0, &self.nodes.0].map(|packed| {
            let mut numbers = vec![0; self.rows];
            packed.unpack(0, &mut numbers, u32::from);
            numbers
        });
        self.moments.1.apply(&mut moments);
        self.nodes.1.apply(&mut nodes);
        if let Some(rows) = &timeline.rows {
            moments.iter_mut().for_each(|moment| *moment = rows[*moment as usize]);
        }
        izip!(0.., nodes, moments, codes)
            .filter_map(|(offset, node, row, code)| Some((offset, columns[node as usize]?, row as usize, code as Code)))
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
    let of_piece = |at: usize| pieces[at].targets(timeline, columns).map(move |it| ((at, it.0), it.1, it.2));
    let moved: &FxHashMap<_, _> = &timeline.second_pass((0..pieces.len()).flat_map(of_piece)).collect();
    let targets = |at: usize| {
        let true_row = move |offset, row| moved.get(&(at, offset)).copied().unwrap_or(row);
        pieces[at].targets(timeline, columns).map(move |it| (it.0, it.1, true_row(it.0, it.2), it.3))
    };
    let places = AtomicU16::from_mut_slice(&mut cells);
    let place = |piece| {
        let put = |(_, column, row, code): Target| places[column * rows + row].store(code, Relaxed);
        targets(piece).map(put).count()
    };
    let placed: usize = (0..pieces.len()).into_par_iter().map(place).sum();
    let filled = |cells: &[Code]| cells.iter().map(|&cell| u32::from(cell != MISSING)).sum::<u32>() as usize;
    if placed == cells.par_chunks(1 << 16).map(filled).sum::<usize>() {
        return Ok(cells);
    }
    let mut all = pieces.iter().enumerate().flat_map(|(at, piece)| targets(at).map(move |target| (piece, target)));
    let (piece, (offset, column, row, _)) = all
        .find(|(_, (_, column, row, _))| std::mem::replace(&mut cells[column * rows + row], MISSING) == MISSING)
        .expect("some cell was filled twice");
    Err(Error::input(format!("node {:?} has two rows for {}", nodes[column], timeline.describe(row)))
        .at(format!("{origin}:{}", piece.line(offset)))
        .help(
            "remove one, or tell them apart with --run-column; where clocks go back, sort by time and add --time-zone",
        ))
}
