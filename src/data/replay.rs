//! Where a network stands after some observations, as the start of a question about what comes next.

use super::filter::Filter;
use super::{Columns, MISSING, Observations};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::model::{Model, Start, StateId};

/// The states and totals at `row` of `observations`, given the rows of its run up to there; by default at the last row.
///
/// A node with gaps gets a distribution, and so does the driver.
pub fn replay(model: &Model, observations: &Observations, row: Option<usize>, context: &Context) -> Result<Start> {
    model.require_learned()?;
    let last = row.unwrap_or(observations.rows().saturating_sub(1));
    let run = observations.runs.iter().find(|run| run.rows.contains(&last)).ok_or_else(|| {
        Error::input(format!("the observations have {} rows, and so no row {last} to replay to", observations.rows()))
            .help("give a table with rows, and a row within it, counted from 0")
    })?;
    let columns = Columns::bind(model, observations, context)?;
    let is_unseen = |node| columns.cells(node).get(run.rows.start + 1..=last).is_none_or(|it| it.contains(&MISSING));
    if let Some(node) = model.network.ids().find(|&node| is_unseen(node) && model.template_of(node).has_choices()) {
        return Err(Error::input(format!(
            "node {:?} makes choices that the table does not show",
            model.network.name(node)
        ))
        .help("fill in its cells, or give the start with --start"));
    }
    let filter = Filter::new(model, &columns)?;
    let (mut pass, rows, mut impossible, mut done) = (filter.pass(), run.rows.start..last + 1, 0, 0);
    let progress = |more| {
        done += more as u64;
        context.progress("replaying", done, rows.len() as u64)
    };
    pass.follow(rows.clone(), |_, _| impossible += 1, progress)?;
    if impossible > 0 {
        context.note(format!(
            "the model calls {impossible} of the replayed cells impossible, and went on from a state with that output; \
             `score` lists them"
        ));
    }
    let mut start = Start::default();
    model.network.observed().zip(pass.beliefs).for_each(|(node, belief)| start.set(node, belief));
    if let Some(driver) = model.network.driver() {
        let regimes = pass.regimes.into_iter().enumerate().filter(|&(_, p)| p > 0.0);
        start.set(driver, regimes.map(|(regime, p)| (StateId::new(regime).into(), p)));
    }
    Ok(start)
}
