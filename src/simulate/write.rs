//! Streams simulated runs to a wide table. Each output is spelled once, and rows are put together on all threads.

use std::path::Path;

use super::runs::{Block, Plan, SimulateOptions, Simulated};
use crate::data::{escaped, escaped_header};
use crate::error::Result;
use crate::model::Model;
use crate::{Context, files};

/// Draws the runs that [`simulate`](super::simulate()) would, and writes them to `path` as they come.
pub fn simulate_to(
    model: &Model,
    path: impl AsRef<Path>,
    options: &SimulateOptions,
    context: &Context,
) -> Result<Simulated> {
    let path = path.as_ref();
    context.install(|| {
        let plan = Plan::new(model, options, context)?;
        let spellings: Vec<Vec<u8>> = plan.outputs.iter().map(|output| field(&escaped(output))).collect();
        files::replace(path, |out| {
            out.write_all(b"run,time")?;
            plan.columns
                .iter()
                .try_for_each(|&node| out.write_all(&field(&escaped_header(model.network.name(node)))))?;
            out.write_all(b"\n")?;
            plan.generate(|blocks| rows(&blocks, plan.columns.len(), &spellings), |text| Ok(out.write_all(&text)?))
        })
    })
}

/// A comma, and then `text` as a cell.
fn field(text: &str) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().buffer_capacity(64).from_writer(Vec::new());
    writer.write_record(["", text]).expect("memory takes every write");
    let mut line = writer.into_inner().expect("memory takes every write");
    line.pop();
    line
}

fn rows(blocks: &[Block], width: usize, spellings: &[Vec<u8>]) -> Vec<u8> {
    let mut text = Vec::with_capacity(8 * blocks.iter().map(|block| block.cells.len()).sum::<usize>());
    for block in blocks {
        let run = format!("{},", block.run);
        for (time, row) in block.times.clone().zip(block.cells.chunks_exact(width)) {
            text.extend_from_slice(run.as_bytes());
            text.extend_from_slice(time.format_into(&mut core::fmt::NumBuffer::new()).as_bytes());
            row.iter().for_each(|&code| text.extend_from_slice(&spellings[usize::from(code)]));
            text.push(b'\n');
        }
    }
    text
}
