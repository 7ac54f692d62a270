//! Reads a wide or long table into [`Observations`].
//!
//! Cost: one pass over the table. A cell takes two bytes from the moment it is read; no text is kept but the distinct
//! spellings.

mod cells;
mod layout;
mod outputs;

use cells::Piece;
use indexmap::IndexSet;
use itertools::Itertools;
use layout::Layout;
use outputs::Outputs;
use rustc_hash::FxHashMap;

use super::names::{self, Speller};
use super::table::{Block, Cell, Coder, Dictionary, Fresh, Header, Numbers};
use super::time::clock::{self, Stamp, Unit};
use super::time::{Moments, Setting, Timeline};
use super::{Code, MISSING, Observations, Table, TableOptions};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::limits;
use crate::model::Model;
use crate::syntax::Bins;

impl Observations {
    /// Reads a wide or a long table.
    pub fn read(table: &Table, options: &TableOptions, context: &Context) -> Result<Self> {
        context.install(|| read(table, None, options, context))
    }

    /// Reads the observations of `model`, with its bins: a column for each of its observed nodes, in their order.
    pub fn read_for(model: &Model, table: &Table, options: &TableOptions, context: &Context) -> Result<Self> {
        context.install(|| read(table, Some(model), options, context))
    }
}

fn read(table: &Table, model: Option<&Model>, options: &TableOptions, context: &Context) -> Result<Observations> {
    let (header, body) = table.open(options.time_column.as_deref().unwrap_or("time"), options, context)?;
    let network = model.map(|model| &model.network).filter(|network| !network.is_empty());
    let wanted = network.map(|network| network.observed().map(|node| network.name(node)).collect_vec());
    let reader = Reader {
        layout: Layout::new(&header, wanted.as_deref(), options, context)?,
        header,
        bins: options.bins.as_ref().or(model.and_then(|model| model.bins.as_ref())),
        known: model.map_or(Vec::new(), |model| model.symbols.names().collect()),
        wanted,
        options,
        context,
    };
    let mut found = Found { numbers: Numbers::new(options.decimal), ..Found::default() };
    body.scan(&mut found, context, |found, block| reader.part(found, block), |found, part| reader.merge(found, part))?;
    reader.finish(found)
}

struct Reader<'a> {
    header: Header,
    layout: Layout,
    bins: Option<&'a Bins>,
    /// The model's observed nodes and its outputs.
    wanted: Option<Vec<&'a str>>,
    known: Vec<&'a str>,
    options: &'a TableOptions,
    context: &'a Context,
}

/// All that the blocks so far have held.
#[derive(Default)]
struct Found {
    moments: Moments,
    spellings: Dictionary,
    numbers: Numbers,
    pieces: Vec<Piece>,
    cells: usize,
    /// In a wide table, the rows up to the last that is not blank.
    filled: usize,
    /// In a long table, the nodes, and the number of each moment.
    nodes: Dictionary,
    numbered: FxHashMap<(u32, Stamp), u32>,
}

/// One block, with codes of its own for what it met first.
struct Part {
    codes: Vec<Code>,
    /// For each row: its run, time and line.
    rows: Vec<(u32, Stamp, u64)>,
    filled: usize,
    nodes: Vec<u32>,
    numbers: Numbers,
    /// New outputs, runs, times and nodes.
    fresh: [Fresh; 4],
}

impl Reader<'_> {
    fn bin_count(&self) -> u32 {
        self.bins.map_or(0, |bins| bins.names().len() as u32)
    }

    fn part(&self, found: &Found, block: &Block) -> Result<Part> {
        let Self { header, layout, options, .. } = self;
        let [mut outputs, mut runs, mut times, mut nodes] =
            [&found.spellings, &found.moments.run_names, &found.moments.spellings, &found.nodes].map(Coder::new);
        let (mut codes, mut rows, mut filled, mut buffer) = (Vec::new(), Vec::new(), 0, Vec::new());
        let (mut numbers, bin_count) = (Numbers::new(options.decimal), self.bin_count());
        block.each(header, |row| {
            let line = row.line;
            // With nothing else to say where a row belongs, a row of empty cells is a step that was not observed.
            if !row.is_blank() {
                filled = rows.len() + 1;
            } else if layout.run.is_some() || layout.time.is_some() {
                return Ok(());
            }
            let run = layout.run.map(|column| Ok(runs.code(row.key(header, column, "run", &mut buffer)?, line)));
            let time = match layout.time.map(|column| (column, row.cell(column))) {
                None => (Unit::Whole, 0),
                Some((_, cell))
                    if (options.time_format.is_none() || matches!(cell, Cell::Instant(_)))
                        && let Some(stamp) = clock::plain(cell) =>
                {
                    stamp
                }
                Some((column, _)) => {
                    (Unit::Spelling, times.code(row.key(header, column, "time", &mut buffer)?, line).into())
                }
            };
            rows.push((run.unwrap_or(Ok::<_, Error>(0))?, time, line));
            if let Some(column) = layout.node {
                nodes.queue(row.key(header, column, "node", &mut buffer)?, line);
            }
            if let Some(&column) = layout.nameless.iter().find(|&&column| !row.cell(column).is_empty()) {
                let error = Error::input("this cell is in a column without a name").at(header.at_cell(line, column));
                return Err(error.help("name the column after its node, or remove it"));
            }
            for &column in &layout.values {
                let cell = row.cell(column);
                let code = match self.bins {
                    Some(bins) if let Some(amount) = numbers.in_cell(cell, line) => bins.index(amount) as u32,
                    _ => bin_count + outputs.code(cell.spelled(&mut buffer), line),
                };
                codes.push(code.min(MISSING.into()) as Code);
            }
            Ok(())
        })?;
        let (nodes, new_nodes) = nodes.finish();
        let fresh = [outputs.finish().1, runs.finish().1, times.finish().1, new_nodes];
        codes.shrink_to_fit();
        Ok(Part { codes, rows, filled, nodes, numbers, fresh })
    }

    fn merge(&self, found: &mut Found, part: Part) -> Result<()> {
        let Part { mut codes, rows, filled, mut nodes, numbers, fresh } = part;
        let (output, bin_count) = (found.spellings.absorb(&fresh[0]), self.bin_count());
        let (run, spelling) = (found.moments.run_names.absorb(&fresh[1]), found.moments.spellings.absorb(&fresh[2]));
        let node = found.nodes.absorb(&fresh[3]);
        found.numbers.absorb(numbers);
        if found.spellings.len() + bin_count as usize > limits::OUTPUTS {
            return Err(outputs::too_many(&found.spellings, self.options, &self.header.origin));
        }
        if !fresh[0].is_empty() {
            let spelled = codes.iter_mut().filter(|code| u32::from(**code) >= bin_count);
            spelled.for_each(|code| *code = (bin_count + output(u32::from(*code) - bin_count)) as Code);
        }
        nodes.iter_mut().for_each(|code| *code = node(*code));
        if filled > 0 {
            found.filled = found.moments.len() + filled;
        }
        let lines = (rows.first().map_or(0, |row| row.2), rows.last().map_or(0, |row| row.2));
        let (mut moments, mut last) = (Vec::with_capacity(nodes.len()), None);
        for (own_run, (unit, value), line) in rows {
            let run = if self.layout.run.is_some() { run(own_run) } else { 0 };
            let time = (unit, if unit == Unit::Spelling { spelling(value as u32).into() } else { value });
            if self.layout.node.is_none() {
                found.moments.push(run, time, line);
                continue;
            }
            let moment = last.filter(|&(key, _)| key == (run, time)).map(|(_, moment)| moment).unwrap_or_else(|| {
                *found.numbered.entry((run, time)).or_insert_with(|| {
                    found.moments.push(run, time, line);
                    found.moments.len() as u32 - 1
                })
            });
            last = Some(((run, time), moment));
            moments.push(moment);
        }
        found.cells += codes.len();
        found.pieces.push(Piece { codes, moments, nodes, lines });
        if found.moments.len() > limits::TABLE_ROWS {
            let message = format!("the table has more than the limit of {} rows", limits::TABLE_ROWS);
            return Err(Error::limit(message).at(&self.header.origin).help("learn from a part of it"));
        }
        let cell_bytes = if self.layout.node.is_some() { 12.0 } else { 4.0 };
        self.context.afford(cell_bytes * found.cells as f64 + 8.0 * found.moments.len() as f64, "the table")
    }

    fn finish(self, mut found: Found) -> Result<Observations> {
        let Self { header, layout, options, context, .. } = &self;
        // Spreadsheets pad their text with blank rows; a frame has only the rows that it was given.
        if layout.node.is_none() && header.line > 0 && found.filled < found.moments.len() {
            let (origin, blank) = (&header.origin, found.moments.len() - found.filled);
            context.note(format!("{origin}: blank rows at the end ({blank}) are no steps; write NA in those that are"));
            found.moments.truncate(found.filled);
        }
        if found.moments.len() == 0 {
            return Err(Error::input("the table has no rows below its header")
                .at(header.place())
                .help("add observations"));
        }
        found.numbers.settle(&header.origin)?;
        let outputs = Outputs::new(&found.spellings, self.bins, &self.known, options, &header.origin)?;
        let (nodes, columns) = self.nodes(&found.nodes)?;
        let may_repeat = layout.node.is_some();
        let setting = Setting { header, time_column: layout.time, may_repeat, nodes: nodes.len(), options, context };
        let (count, timeline) = (found.moments.len(), Timeline::new(found.moments, &setting)?);
        context.afford(2.0 * timeline.len() as f64 * nodes.len() as f64, "a cell for each node and time")?;
        let mut cells = match layout.node {
            None => cells::wide(found.pieces, &timeline, count, nodes.len()),
            Some(_) => cells::long(found.pieces, &timeline, &columns, &nodes, &header.origin)?,
        };
        outputs.recode(&mut cells);
        for (node, column) in nodes.iter().zip(cells.chunks_exact(timeline.len())) {
            outputs.check(node, column, &cells)?;
        }
        Ok(Observations { nodes, outputs: outputs.names, runs: timeline.runs, cells, times: timeline.times })
    }

    /// The nodes; and for each spelling of a node in a long table, its column, unless it is left out.
    fn nodes(&self, spellings: &Dictionary) -> Result<(IndexSet<String>, Vec<Option<usize>>)> {
        if self.layout.node.is_none() {
            return Ok((self.layout.nodes.clone(), Vec::new()));
        }
        let mut nodes = IndexSet::with_capacity(spellings.len());
        let (origin, wanted) = (&self.header.origin, self.wanted.iter().flatten().copied());
        let mut speller = Speller::new(wanted, self.options.case);
        let column = |code| {
            let name = speller.spell(&spellings.name(code, origin)?, "nodes");
            Ok(nodes.insert_full(name.map_err(|error| error.at(self.header.at_line(spellings.line(code))))?).0)
        };
        let columns: Vec<usize> = (0..spellings.len()).map(column).collect::<Result<_>>()?;
        let Some(wanted) = &self.wanted else { return Ok((nodes, columns.into_iter().map(Some).collect())) };
        let mut kept = vec![None; nodes.len()];
        for (column, at) in names::select(&nodes, wanted, &self.header.origin, self.context)?.into_iter().enumerate() {
            kept[at] = Some(column);
        }
        Ok((wanted.iter().map(|&name| name.into()).collect(), columns.into_iter().map(|at| kept[at]).collect()))
    }
}
