//! Codes the rows of each block on any thread, and merges the blocks in order.
//!
//! A block numbers for itself the spellings and moments that it meets first. Merging touches only those, and not each cell.

use super::cells::Piece;
use super::packed::Packed;
use super::{Reader, outputs};
use crate::data::table::{Cell, Coder, Dictionary, Fresh, Numbers, Renumbering, Rows, foreseen};
use crate::data::time::clock::{self, Stamp, Unit};
use crate::data::time::{Moment, Moments, Numbered, SPELLED, Sequence, Spellings, numbered_run};
use crate::data::{Code, MISSING, TableOptions};
use crate::error::{Error, Result};
use crate::limits;

/// All that the blocks so far have held.
#[derive(Default)]
pub struct Found {
    pub moments: Moments,
    pub spellings: Dictionary,
    pub numbers: Numbers,
    pub pieces: Vec<Piece>,
    /// The memory that the pieces take, and that their cells will.
    bytes: usize,
    /// In a wide table, the rows up to the last that is not blank.
    pub filled: usize,
    /// In a long table, the nodes, and the number of each moment.
    pub nodes: Dictionary,
    numbered: Numbered,
}

impl Found {
    pub fn new(options: &TableOptions) -> Self {
        let mut moments = Moments::default();
        moments.spellings = Spellings::new(options.time_format.as_deref());
        Self { moments, numbers: Numbers::new(options.decimal), ..Self::default() }
    }
}

/// One block, with codes of its own for what it met first.
pub struct Part {
    piece: Piece,
    /// The rows of a wide table; of a long one, the moments that are new.
    moments: Sequence,
    first_moment: u32,
    filled: usize,
    numbers: Numbers,
    /// New outputs, runs, times and nodes.
    fresh: [Fresh; 4],
}

impl Reader<'_> {
    fn bin_count(&self) -> u32 {
        self.bins.map_or(0, |bins| bins.names().len() as u32)
    }

    pub(super) fn part(&self, found: &Found, rows: &Rows) -> Result<Part> {
        let Self { layout, options, .. } = self;
        let [mut outputs, mut runs, mut times, mut nodes] =
            [&found.spellings, &found.moments.run_names, &found.moments.spellings.dictionary, &found.nodes]
                .map(Coder::new);
        let (mut numbers, mut buffer) = (Numbers::new(options.decimal), Vec::new());
        let run_keys = rows.convert(layout.run.as_slice(), |spot| match numbered_run(spot.cell) {
            Some(number) => Ok(number),
            None => Ok(SPELLED + runs.code(spot.key("run", &mut buffer)?, spot.line)),
        })?;
        let formatted = found.moments.spellings.reader();
        let is_utc = layout.time.is_some_and(|column| self.header.in_utc.contains(&column));
        let stamps = rows.convert(layout.time.as_slice(), |spot| {
            let is_plain = options.time_format.is_none() || matches!(spot.cell, Cell::Instant(_));
            if let Some(stamp) = is_plain.then(|| clock::plain(spot.cell)).flatten() {
                return Ok(if is_utc { (Unit::Instant, stamp.1) } else { stamp });
            }
            let text = spot.key("time", &mut buffer)?;
            let stamp = formatted.as_ref().and_then(|read| read(text));
            Ok(stamp.unwrap_or_else(|| (Unit::Spelling, times.code(text, spot.line).into())))
        })?;
        let node_codes =
            rows.convert(layout.node.as_slice(), |spot| Ok(nodes.code(spot.key("node", &mut buffer)?, spot.line)))?;
        let mut nameless =
            layout.nameless.iter().flat_map(|&column| (0..rows.len()).map(move |row| rows.at(row, column)));
        if let Some(spot) = nameless.find(|spot| !spot.cell.is_empty()) {
            let error = Error::input("this cell is in a column without a name").at(spot.place());
            return Err(error.help("name the column after its node, or remove it"));
        }
        let codes = rows.convert(&layout.values, |spot| {
            let code = match self.bins {
                Some(bins) if let Some(amount) = numbers.in_cell(spot.cell, spot.line) => bins.index(amount) as u32,
                _ => self.bin_count() + outputs.code(spot.cell.spelled(&mut buffer), spot.line),
            };
            Ok(code.min(MISSING.into()) as Code)
        })?;
        let lines = rows.len().checked_sub(1).map_or((0, 0), |last| (rows.line(0), rows.line(last)));
        let mut piece = Piece { rows: rows.len(), codes: Packed::new(&codes), lines, ..Piece::default() };
        let moments = match layout.node {
            None => Sequence::new(rows.len(), &run_keys, &stamps, |row| rows.line(row)),
            Some(_) => {
                let (numbers, new) = number(&found.numbered, &run_keys, &stamps, rows);
                (piece.moments.0, piece.nodes.0) = (Packed::new(&numbers), Packed::new(&node_codes));
                new
            }
        };
        let filled = (0..rows.len()).rfind(|&row| !rows.is_blank(row)).map_or(0, |last| last + 1);
        let fresh = [outputs, runs, times, nodes].map(|coder| coder.finish().1);
        Ok(Part { piece, moments, first_moment: found.numbered.indexed() as u32, filled, numbers, fresh })
    }

    pub(super) fn merge(&self, found: &mut Found, part: Part, share: Option<f64>) -> Result<()> {
        let Part { mut piece, mut moments, first_moment, filled, numbers, fresh } = part;
        let (output, bin_count) = (found.spellings.absorb(&fresh[0]), self.bin_count());
        if found.spellings.len() + bin_count as usize > limits::OUTPUTS {
            return Err(outputs::too_many(&found.spellings, self.options, &self.header.origin));
        }
        let cells = piece.rows * self.layout.values.len();
        if output.changes_any() {
            let mut codes = vec![0; cells];
            let renumber = |code: u32| code.checked_sub(bin_count).map_or(code, |own| bin_count + output.of(own));
            piece.codes.unpack(0, &mut codes, renumber);
            piece.codes = Packed::new(&codes);
        }
        found.numbers.absorb(numbers);
        let (runs, times) =
            (found.moments.run_names.absorb(&fresh[1]), found.moments.spellings.dictionary.absorb(&fresh[2]));
        found.moments.spellings.narrow();
        moments.renumber(
            |key| key.checked_sub(SPELLED).map_or(key, |code| SPELLED + runs.of(code)),
            |code| times.of(code),
        );
        let all = &mut found.moments.sequence;
        if self.layout.node.is_none() {
            found.filled = if filled > 0 { all.len() + filled } else { found.filled };
            all.append(moments);
        } else {
            let numbers = moments.iter().map(|(moment, line)| found.numbered.add(all, moment, line) as u32);
            piece.moments.1 = Renumbering::new(first_moment, numbers.collect());
            piece.nodes.1 = found.nodes.absorb(&fresh[3]);
        }
        if all.len() > limits::TABLE_ROWS {
            let message = format!("the table has more than the limit of {} rows", limits::TABLE_ROWS);
            return Err(Error::limit(message).at(&self.header.origin).help("learn from a part of it"));
        }
        found.bytes += piece.size() + size_of::<Code>() * cells;
        found.pieces.push(piece);
        let names = found.moments.run_names.len() + found.moments.spellings.dictionary.len() + found.nodes.len();
        let tables = 2 * all.size() + 80 * (all.stretches() + found.numbered.indexed()) + 200 * names;
        self.context.afford(foreseen(found.bytes, share).max((found.bytes + tables) as f64), "the table")
    }
}

/// The number of each row's moment, and the moments that are not `known`, whose numbers follow theirs.
fn number(known: &Numbered, runs: &[u32], stamps: &[Stamp], rows: &Rows) -> (Vec<u32>, Sequence) {
    let (mut new, mut sequence) = (Numbered::default(), Sequence::default());
    let moment = |row: usize| -> Moment { (runs.get(row).copied().unwrap_or(0), stamps[row]) };
    let (mut numbers, mut number) = (vec![0; stamps.len()], 0);
    for (row, place) in numbers.iter_mut().enumerate() {
        // A table sorted by time repeats a moment, and one sorted by node goes on to the next.
        if row == 0 || moment(row) != moment(row - 1) {
            let found = known.find(moment(row), number + 1);
            number = found.unwrap_or_else(|| known.indexed() + new.add(&mut sequence, moment(row), rows.line(row)));
        }
        *place = number as u32;
    }
    (numbers, sequence)
}
