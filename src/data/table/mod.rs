//! The one reader of tables, for observations, edges and nodes alike.
//!
//! Every format arrives as a header and a stream of blocks of rows. Blocks are read in parallel and merged in order,
//! so the result does not depend on the number of threads, and only a few blocks are in memory at a time.

mod cache;
mod cell;
mod dictionary;
mod fields;
mod frame;
mod gzip;
mod header;
mod number;
#[cfg(feature = "parquet")]
mod parquet;
mod rows;
mod text;
mod workbook;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) use cell::{Cell, is_missing, loosely, name_in};
pub use cell::{escaped, escaped_header};
pub(super) use dictionary::{Coder, Dictionary, Fresh, Renumbering};
pub use frame::{Column, Frame, Values};
pub(super) use header::Header;
use itertools::Itertools;
pub use number::Decimal;
pub(super) use number::{Numbers, canonical};
use rayon::prelude::*;
use rows::Block;
pub(super) use rows::Rows;

use super::TableOptions;
use crate::context::Context;
use crate::error::{Error, Result};

/// Where a table comes from.
#[derive(Clone, Debug)]
pub enum Table {
    /// A file, whose content tells its format. `-` is standard input.
    File(PathBuf),
    /// Columns in memory.
    Frame(Arc<Frame>),
}

impl<P: AsRef<Path>> From<P> for Table {
    fn from(path: P) -> Self {
        Self::File(path.as_ref().into())
    }
}

impl From<Frame> for Table {
    fn from(frame: Frame) -> Self {
        Self::Frame(frame.into())
    }
}

/// The blocks of a table, each with the share of the whole that is read with it, if that is known.
type Blocks = Box<dyn Iterator<Item = Result<(Block, Option<f64>)>> + Send>;

/// The rows below a header, still to be read.
pub(super) struct Body {
    blocks: Blocks,
    keep_blank: bool,
}

impl Table {
    /// Reads up to the header. A row with a cell named `anchor` is the header, whatever stands above it.
    pub(super) fn open(&self, anchor: &str, options: &TableOptions, context: &Context) -> Result<(Header, Body)> {
        let (header, blocks) = match self {
            Self::Frame(frame) => frame::open(frame)?,
            Self::File(path) => open_file(path, anchor, options, context)?,
        };
        if header.titles > 0 {
            context.note(format!(
                "{}: the header is on line {}; what is above it is left out",
                header.origin, header.line
            ));
        }
        Ok((header, Body { blocks, keep_blank: false }))
    }
}

fn open_file(path: &Path, anchor: &str, options: &TableOptions, context: &Context) -> Result<(Header, Blocks)> {
    let origin = if path == Path::new("-") { Path::new("standard input") } else { path };
    let failed = |cause| Error::io("read", origin, cause);
    let file = (origin == path).then(|| File::open(path)).transpose().map_err(failed)?;
    let size = file.as_ref().and_then(|file| file.metadata().ok()).map(|found| found.len()).filter(|&size| size > 0);
    let mut input: Box<dyn Read + Send> = file.map_or_else(|| Box::new(io::stdin()) as _, |file| Box::new(file) as _);
    let mut magic = Vec::new();
    input.by_ref().take(4).read_to_end(&mut magic).map_err(failed)?;
    let input = io::Cursor::new(magic.clone()).chain(input);
    // These formats have their index at the end, so they cannot be streamed.
    let whole = |input: &mut dyn Read| {
        context.afford(size.unwrap_or(0) as f64, "the file")?;
        let mut bytes = Vec::with_capacity(size.unwrap_or(0) as usize);
        input.read_to_end(&mut bytes).map_err(failed)?;
        Ok::<_, Error>(bytes)
    };
    match magic[..] {
        [0x1f, 0x8b, ..] => text::open(origin, Box::new(gzip::Unpacker::new(input)), None, anchor, options, context),
        [b'P', b'K', 3, 4] => {
            let text = workbook::to_text(origin, &whole(&mut { input })?, anchor, options, context)?;
            text::open_cells(origin, text, anchor, context)
        }
        [0xd0, 0xcf, 0x11, 0xe0] => Err(Error::input("this is an old or password-protected Excel workbook")
            .at(origin.display().to_string())
            .help("save it as .xlsx without a password, or as CSV")),
        #[cfg(feature = "parquet")]
        [b'P', b'A', b'R', b'1'] => parquet::open(origin, whole(&mut { input })?),
        _ => text::open(origin, Box::new(input), size, anchor, options, context),
    }
}

/// The least memory that a table will take, if a `share` of it took so many `bytes`: its rest may be half as dense.
pub(super) fn foreseen(bytes: usize, share: Option<f64>) -> f64 {
    const SAMPLE_BYTES: usize = 100_000_000;
    bytes as f64 / share.filter(|_| bytes > SAMPLE_BYTES).map_or(1.0, |share| (2.0 * share).min(1.0))
}

impl Body {
    /// Whether a row whose cells are all empty is read as any other; by default it is left out.
    pub fn keeping_blank_rows(self, keep_blank: bool) -> Self {
        Self { keep_blank, ..self }
    }

    /// Reads all rows: `read` turns blocks into parts in parallel, and `merge` takes the parts in order,
    /// each with the share of the table that is read by then, if that is known.
    pub fn scan<S: Sync, P: Send>(
        self,
        header: &Header,
        state: &mut S,
        context: &Context,
        read: impl Fn(&S, &Rows) -> Result<P> + Sync,
        mut merge: impl FnMut(&mut S, P, Option<f64>) -> Result<()>,
    ) -> Result<()> {
        let mut blocks = self.blocks.take_while_inclusive(Result::is_ok).enumerate();
        // Small at first: a table of one block starts no thread, and later blocks find their names known.
        let mut round = 1;
        loop {
            // The thread that takes a block from the file also parses it, while it is in that thread's cache.
            let part = |(at, block): (usize, Result<(Block, Option<f64>)>)| {
                let part = |(block, share)| Ok((read(state, &Rows::new(block, header, self.keep_blank)?)?, share));
                (at, block.and_then(part))
            };
            let taken = blocks.by_ref().take(round);
            let mut parts: Vec<_> =
                if round == 1 { taken.map(part).collect() } else { taken.par_bridge().map(part).collect() };
            parts.sort_unstable_by_key(|part| part.0);
            let (is_last, mut share) = (parts.len() < round, None);
            for (_, part) in parts {
                let (part, so_far) = part?;
                merge(state, part, so_far)?;
                share = so_far;
            }
            if is_last {
                return Ok(());
            }
            context.progress("reading", share.map_or(0, |share| (share * 1e3) as u64), share.map_or(0, |_| 1000))?;
            if share != Some(1.0) {
                // Threads wait for each other after a round, so rounds go on growing, but slowly.
                let threads = rayon::current_num_threads();
                round = if round < 4 * threads { 2 * round } else { (round + round / 4).min(32 * threads) };
            }
        }
    }
}
