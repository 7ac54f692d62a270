//! Fits a hidden driver by EM, with the templates' structure fixed.
//!
//! Regimes are added one at a time, each count from several starts, while the score improves. The score is the
//! log-likelihood less the Occam factors of the expected counts (the approximation of Cheeseman and Stutz).
//!
//! Cost: the choice is made on a bounded sample; a few passes over all the data then polish the winner.

mod em;
mod events;

use em::{Detail, Em};
pub use events::Chain;
use events::Record;
use rayon::prelude::*;

use super::shrink::Stage;
use super::tally::Tally;
use crate::context::Context;
use crate::data::Run;
use crate::error::Result;
use crate::simulate::Stream;

/// The regimes that the score may choose. More would slow every later check for little gain.
const MOST_REGIMES: usize = 8;
/// The sample: at most this many moves, and steps of nodes.
const SAMPLE_MOVES: usize = 20_000;
const SAMPLE_STEPS: usize = 2_000_000;
/// With more probabilities than this, the regimes are found on broad groups of rows.
const FINE_ENTRIES: usize = 4000;
/// The rounds of EM that each start gets, and the winner on all the data.
const TRIAL_ROUNDS: usize = 6;
/// What a further regime must add to the score.
const MARGIN: f64 = 3.0;

/// How many regimes to fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Regimes {
    /// By score, and none if the nodes are independent.
    IfAny,
    /// By score, but at least two.
    AtLeastTwo,
    Exactly(usize),
}

/// A template that reads the driver, with its rows so far.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub tally: &'a Tally,
    pub rows: &'a [f64],
}

/// A fitted driver.
#[derive(Clone)]
pub struct Fit {
    pub chain: Chain,
    pub chain_counts: Chain,
    /// For each reader, its probabilities and expected counts by row, regime and output.
    pub rows: Vec<Vec<f64>>,
    pub counts: Vec<Vec<f64>>,
    /// What it adds to the log-likelihood of each step.
    pub gain: f64,
    stages: Vec<Vec<Stage>>,
    /// Each move's distribution over the regimes.
    weights: Vec<f64>,
    log: f64,
    score: f64,
}

/// The driver for `readers`, if they get one.
pub fn fit(
    readers: &[Reader],
    runs: &[Run],
    regimes: Regimes,
    stream: Stream,
    context: &Context,
) -> Result<Option<Fit>> {
    let mut all_rows = vec![0; runs.last().map_or(0, |run| run.rows.end)];
    readers.iter().for_each(|it| it.tally.each_step(|_, _, row| row.into_iter().for_each(|row| all_rows[row] += 1)));
    let (mut moves, mut steps) = (0, 0);
    let sample_end = all_rows.iter().position(|&count: &usize| {
        (moves, steps) = (moves + count.min(1), steps + count);
        moves > SAMPLE_MOVES || (steps > SAMPLE_STEPS && moves > 500)
    });
    let records = records(readers, sample_end.unwrap_or(usize::MAX));
    let entries: usize = readers.iter().map(|reader| reader.rows.len()).sum();
    let most = if let Regimes::Exactly(count) = regimes { count } else { MOST_REGIMES };
    context.afford(((entries * 300 + all_rows.len() * 24) * most) as f64, "the driver")?;
    let detail = if entries > FINE_ENTRIES { Detail::Coarse } else { Detail::Fine };
    let sample = Em::new(readers, &records, runs, detail, context);
    let mut latest = sample.start(1, vec![1.0; sample.events.moves().len()])?;
    let (plain, mut best) = (latest.log, latest.clone());
    // Past what the score may choose, regimes are doubled: each count costs its square for each move.
    let next =
        |&count: &usize| (count < most).then(|| if count < MOST_REGIMES { count + 1 } else { most.min(2 * count) });
    for count in std::iter::successors(Some(1), next).skip(1) {
        context.progress("fitting the driver's regimes", count as u64 - 2, most as u64 - 1)?;
        latest = sample.grow(&latest, count, stream.child(count as u64))?;
        let is_owed = matches!(regimes, Regimes::Exactly(_)) || (regimes == Regimes::AtLeastTwo && count == 2);
        if is_owed || latest.score > best.score + MARGIN {
            best = latest.clone();
        } else if best.regimes() == 1 || best.regimes() + 1 < count {
            break;
        }
    }
    if best.regimes() == 1 || (regimes == Regimes::IfAny && !sample.moves_together(&best, plain, &records, runs)) {
        return Ok(None);
    }
    let gain = (best.log - plain) / records.len().max(1) as f64;
    if sample_end.is_some() || detail == Detail::Coarse {
        let whole = Em::new(readers, &self::records(readers, usize::MAX), runs, Detail::Fine, context);
        whole.expect(&mut best);
        best.stages = whole.stages(best.regimes());
        whole.iterate(&mut best, TRIAL_ROUNDS)?;
    }
    Ok(Some(Fit { gain, ..best }))
}

/// The steps of all readers before the row `end`, sorted. Events are numbered through the readers' tables in turn.
fn records(readers: &[Reader], end: usize) -> Vec<Record> {
    let (mut records, mut first_event, mut first_node) = (Vec::new(), 0, 0);
    for Reader { tally, rows } in readers {
        let mut nodes = 0;
        tally.each_step(|entry, member, row| {
            let (event, node) = ((first_event + entry) as u32, (first_node + member) as u32);
            records.extend(row.filter(|&row| row < end).map(|row| Record { row: row as u32, event, node }));
            nodes = nodes.max(member + 1);
        });
        (first_event, first_node) = (first_event + rows.len(), first_node + nodes);
    }
    records.par_sort_unstable();
    records
}

impl Fit {
    pub fn regimes(&self) -> usize {
        self.chain.initial.len()
    }
}
