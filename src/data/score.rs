//! How well a model predicts observations: their log-likelihood, overall and by node.

use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::filter::{Filter, Sum};
use super::{Columns, Observations};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::model::Model;

/// Impossible steps that a result lists. It counts all.
const LISTED: usize = 100;

/// The log-likelihood of observations, in natural logs. No cell costs more than ln 0.00001.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Score {
    /// The mean over observed cells, first rows included.
    pub log_likelihood_per_step: f64,
    /// The sum over observed cells.
    pub log_likelihood: f64,
    /// The observed cells.
    pub cells: u64,
    /// The cells whose output the model calls impossible.
    pub impossible: u64,
    /// Each observed node's share.
    pub nodes: Vec<NodeScore>,
    /// The first hundred impossible cells.
    pub impossible_steps: Vec<ImpossibleStep>,
}

/// One node's share of a [`Score`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NodeScore {
    /// Its name.
    pub node: String,
    /// The mean over its observed cells, if it has any.
    pub log_likelihood_per_step: Option<f64>,
    /// Its observed cells.
    pub cells: u64,
    /// Its cells that the model calls impossible.
    pub impossible: u64,
}

/// A cell whose output the model gives probability 0.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ImpossibleStep {
    /// The name of the run.
    pub run: String,
    /// The step within the run, from 0.
    pub step: usize,
    /// The node.
    pub node: String,
    /// What it showed.
    pub output: String,
}

/// The log-likelihood of `observations` under `model`, summed over the paths of a driver and over missing cells.
pub fn score(model: &Model, observations: &Observations, context: &Context) -> Result<Score> {
    let all: Vec<_> = observations.runs.iter().map(|run| run.rows.clone()).collect();
    context.install(|| score_rows(model, observations, &all, context))?.ok_or_else(|| {
        Error::input("there is nothing to score: no node of the model has an observed cell")
            .help("check that the table has rows, and that they are not all empty or NA")
    })
}

/// The score of one range of rows in each run, given the rows before it; `None` if those hold no observed cell.
pub(super) fn score_rows(
    model: &Model,
    observations: &Observations,
    scored: &[Range<usize>],
    context: &Context,
) -> Result<Option<Score>> {
    model.require_learned()?;
    model.require_chain("a score")?;
    let columns = Columns::bind(model, observations, context)?;
    let filter = Filter::new(model, &columns)?;
    let nodes: Vec<_> = model.network.observed().collect();
    let done = AtomicU64::new(0);
    let progress = |rows: usize| {
        let done = done.fetch_add(rows as u64, Ordering::Relaxed) + rows as u64;
        context.progress("scoring", done, observations.rows() as u64)
    };
    // Batches depend on the data alone, so sums come out the same on any number of threads.
    let batch = observations.runs.len().div_ceil((observations.rows() / 256).clamp(1, 64)).max(1);
    let batches = observations.runs.par_chunks(batch).zip(scored.par_chunks(batch)).map(|(runs, scored)| {
        let (mut pass, mut sums, mut listed) = (filter.pass(), vec![Sum::default(); nodes.len()], Vec::new());
        // Each is the first row to follow, and the rows to score. Neighbours that are scored whole become one.
        let parts = runs
            .iter()
            .zip(scored)
            .filter(|(_, rows)| !rows.is_empty())
            .map(|(run, rows)| (run.rows.start, rows.clone()));
        let parts =
            parts.coalesce(|a, b| if a.1.end == b.1.start { Ok((a.0, a.1.start..b.1.end)) } else { Err((a, b)) });
        for (first, rows) in parts {
            pass.follow(first..rows.start, |_, _| {}, progress)?;
            let list = |row, node| {
                if listed.len() < LISTED {
                    let run = &runs[runs.partition_point(|run| run.rows.end <= row)];
                    listed.push(ImpossibleStep {
                        run: run.name.clone(),
                        step: row - run.rows.start,
                        node: model.network.name(node).into(),
                        output: observations.outputs[usize::from(columns.cells(node)[row])].clone(),
                    });
                }
            };
            sums.iter_mut().zip(pass.follow(rows, list, progress)?).for_each(|(sum, part)| sum.add(part));
        }
        Ok((sums, listed))
    });
    let (mut sums, mut total, mut impossible_steps) = (vec![Sum::default(); nodes.len()], Sum::default(), Vec::new());
    for (part, listed) in batches.collect::<Result<Vec<_>>>()? {
        sums.iter_mut().zip(part).for_each(|(sum, part)| sum.add(part));
        impossible_steps.extend(listed);
    }
    impossible_steps.truncate(LISTED);
    sums.iter().for_each(|&sum| total.add(sum));
    let by_node = nodes.iter().zip(sums).map(|(&node, Sum { log, cells, impossible })| NodeScore {
        node: model.network.name(node).into(),
        log_likelihood_per_step: (cells > 0).then(|| log / cells as f64),
        cells,
        impossible,
    });
    Ok((total.cells > 0).then(|| Score {
        log_likelihood_per_step: total.log / total.cells as f64,
        log_likelihood: total.log,
        cells: total.cells,
        impossible: total.impossible,
        nodes: by_node.collect(),
        impossible_steps,
    }))
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NODES: usize = 30;
        const STEPS: usize = 10;
        writeln!(f, "log-likelihood per step: {:.6} over {} cells\n", self.log_likelihood_per_step, self.cells)?;
        let mut nodes: Vec<_> = self.nodes.iter().collect();
        if nodes.len() > NODES {
            writeln!(f, "The {NODES} of {} nodes that the model predicts worst (--json has all):", nodes.len())?;
            let loss = |node: &NodeScore| node.log_likelihood_per_step.unwrap_or(0.0);
            nodes.sort_by(|a, b| loss(a).total_cmp(&loss(b)));
        }
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_header(["node", "per step", "cells", "impossible"]);
        for node in nodes.into_iter().take(NODES) {
            let per_step = node.log_likelihood_per_step.map_or("-".into(), |it| format!("{it:.6}"));
            table.add_row([node.node.clone(), per_step, node.cells.to_string(), node.impossible.to_string()]);
        }
        table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
        writeln!(f, "{}", table.trim_fmt())?;
        if self.impossible > 0 {
            writeln!(f, "\nImpossible by the model, and charged ln 0.00001 each: {} of the cells", self.impossible)?;
        }
        for ImpossibleStep { run, step, node, output } in self.impossible_steps.iter().take(STEPS) {
            writeln!(f, "  run {run:?}, step {step}: {node}={output}")?;
        }
        Ok(())
    }
}
