//! Splits observations for cross-validation: into blocks of runs, or of time when there are too few runs.

use std::ops::Range;

use super::score::score_rows;
use super::{MISSING, Observations, Run, Score};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::model::Model;

/// One block of observations to hold out, and the rest to train on.
#[derive(Clone, Debug)]
pub struct Fold<'a> {
    observations: &'a Observations,
    /// For each run, its rows that are held out.
    held: Vec<Range<usize>>,
}

/// Cuts `observations` into `count` folds.
///
/// Block i of n runs starts at run ⌊i·n/count⌋. With fewer runs than folds, each run's rows are cut that way instead.
pub fn folds(observations: &Observations, count: usize) -> Result<impl ExactSizeIterator<Item = Fold<'_>>> {
    let runs = &observations.runs;
    let most = runs.iter().map(|run| run.rows.len()).fold(runs.len(), usize::max);
    if count < 2 || count > most {
        return Err(Error::input(format!("these observations cannot be cut into {count} folds"))
            .help(format!("ask for at least 2, and no more than there are runs or steps in a run ({most})")));
    }
    let block = move |fold: usize, length: usize| fold * length / count..(fold + 1) * length / count;
    Ok((0..count).map(move |fold| {
        let held = runs.iter().enumerate().map(|(index, Run { rows, .. })| {
            let within = match runs.len() < count {
                true => block(fold, rows.len()),
                false if block(fold, runs.len()).contains(&index) => 0..rows.len(),
                false => 0..0,
            };
            rows.start + within.start..rows.start + within.end
        });
        Fold { observations, held: held.collect() }
    }))
}

impl Fold<'_> {
    /// The observations with the held-out block missing, so that the steps around it are neither joined nor a restart.
    pub fn training(&self) -> Observations {
        let mut training = self.observations.clone();
        for column in training.cells.chunks_exact_mut(self.observations.rows()) {
            self.held.iter().for_each(|rows| column[rows.clone()].fill(MISSING));
        }
        training
    }

    /// The score of the held-out block, from the state that the rows before it lead to.
    pub fn score(&self, model: &Model, context: &Context) -> Result<Score> {
        score_rows(model, self.observations, &self.held, context)?
            .ok_or_else(|| Error::input("a held-out block has no observed cell").help("ask for fewer folds"))
    }
}
