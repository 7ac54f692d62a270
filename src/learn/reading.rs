//! Reads the training sequences of a template out of a corpus.
//!
//! Cost: one pass over the cells that the nodes read, and four bytes for each step.

use std::ops::Range;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::corpus::{Corpus, keep_likely};
use super::sequences::{Gap, Segment, Sequences, Step};
use crate::context::Context;
use crate::data::MISSING;
use crate::data::hearing::{Amounts, Ear, merge};
use crate::error::{Error, Result};
use crate::limits;
use crate::model::{Aggregate, AggregateKind, NodeId, Symbol};

/// Of a long gap in a node's own outputs, this many steps are kept at each end. More would only stir the state further.
const GAP_MARGIN: usize = 8;

impl Corpus<'_> {
    /// The sequences of `members`, which share a template whose aggregates are to be `aggregates`.
    ///
    /// With `None` they hear nothing, not even their sources' outputs.
    pub fn sequences(
        &self,
        members: &[NodeId],
        aggregates: Option<&[Aggregate]>,
        context: &Context,
    ) -> Result<Sequences> {
        let name = &self.model.template_of(members[0]).name;
        let outputs = self.outputs(members.iter().copied());
        if members.iter().all(|&node| self.columns.cells(node).iter().all(|&code| code == MISSING)) {
            return Err(Error::input(format!(
                "node {:?} has no observed cell, nor has any that it is learned with",
                self.model.network.name(members[0])
            ))
            .help("leave it out, or let it share a template with nodes that have data"));
        }
        let steps = members.len() * self.columns.observations.rows();
        if steps > limits::TRAINING_STEPS {
            let limit = limits::TRAINING_STEPS;
            return Err(Error::limit(format!(
                "the template {name:?} has more than the limit of {limit} steps to learn from"
            ))
            .help("learn from a part of the runs or nodes"));
        }
        context.afford(steps as f64 * 24.0, "learning")?;
        let too_wide = || {
            Error::limit(format!("the template {name:?} has too many inputs and outputs to learn a row for each"))
                .help("use an aggregate for many sources (--aggregate auto), and --bins for many outputs")
        };
        let mut output_of = vec![0; self.columns.symbols().len()];
        for (output, code) in outputs.iter().enumerate().filter_map(|(at, &it)| Some((at, self.code(it)?))) {
            output_of[usize::from(code)] = output as u16;
        }
        let radix = self.model.symbols.names().len() as u64 + 1;
        let mut reader = Reader {
            corpus: self,
            places: std::iter::successors(Some(1u64), |place| place.checked_mul(radix)).collect(),
            output_of,
            inputs: IndexSet::default(),
            sequences: Sequences { outputs, steps: Vec::with_capacity(steps), ..Sequences::default() },
        };
        for run in &self.columns.observations.runs {
            for (member, &node) in members.iter().enumerate() {
                let ear = match aggregates {
                    None => Ear { aggregates: &[], sources: &[], shared: &[] },
                    Some(_) if self.model.network.node(node).direct => Ear::of(self.model, node),
                    Some(aggregates) => Ear { aggregates, ..Ear::of(self.model, node) },
                };
                let own = if ear.aggregates.is_empty() { ear.sources.len() } else { ear.aggregates.len() };
                if own + ear.shared.len() >= reader.places.len() {
                    return Err(too_wide());
                }
                reader.read(member, node, ear, run.rows.clone());
                let outputs = reader.sequences.outputs.len();
                if reader.inputs.len().max(1) * outputs * (outputs + 1) > limits::LEARNED_EDGES / 2 {
                    return Err(too_wide());
                }
            }
            context.proceed()?;
        }
        let digits = |number: u64| std::iter::successors(Some(number), move |rest| Some(rest / radix));
        let spell = |number| digits(number).take_while(|&rest| rest > 0).map(|rest| Symbol((rest % radix - 1) as u32));
        let inputs = reader.inputs.into_iter().pad_using(1, |_| 0).map(|number| spell(number).collect()).collect();
        Ok(Sequences { inputs, ..reader.sequences })
    }
}

/// Builds sequences. An input is first numbered with one digit for each of its symbols, and then by its first use.
struct Reader<'a> {
    corpus: &'a Corpus<'a>,
    places: Vec<u64>,
    /// The template's output for each code.
    output_of: Vec<u16>,
    inputs: IndexSet<u64, FxBuildHasher>,
    sequences: Sequences,
}

impl Reader<'_> {
    fn read(&mut self, member: usize, node: NodeId, ear: Ear, rows: Range<usize>) {
        let cells = self.corpus.columns.cells(node);
        let has_totals = ear.aggregates.iter().any(|it| it.kind == AggregateKind::Total);
        let (mut totals, mut inputs) = (vec![(ear.fresh_totals(), 1.0)], vec![(0, 1.0)]);
        let (mut last_seen, mut next_seen, mut is_open) = (rows.start, rows.start, false);
        for row in rows.clone() {
            if cells[row] != MISSING {
                last_seen = row;
            } else if next_seen <= row {
                let Some(found) = (row..rows.end).find(|&row| cells[row] != MISSING) else { break };
                next_seen = found;
            }
            let is_kept = row <= last_seen + GAP_MARGIN || row + GAP_MARGIN >= next_seen;
            let is_full = |totals: &Amounts| {
                let mut pairs = ear.aggregates.iter().zip(totals);
                pairs.all(|(it, &total)| it.kind != AggregateKind::Total || total == it.bins.saturation())
            };
            if row > rows.start && (is_kept || (has_totals && !is_full(&totals[0].0))) {
                self.hear(ear, rows.start, row - 1, &mut totals, &mut inputs);
            }
            let Sequences { steps, segments, gaps, outputs, .. } = &mut self.sequences;
            let (at, was_open) = (steps.len(), std::mem::replace(&mut is_open, is_kept));
            match segments.last_mut() {
                _ if !is_kept => continue,
                Some(segment) if was_open => segment.steps.end += 1,
                _ => segments.push(Segment { steps: at..at + 1, row, member }),
            }
            let output = self.output_of.get(usize::from(cells[row])).map(|&it| usize::from(it));
            let is_known = output.is_some() && inputs.len() == 1;
            if !is_known {
                gaps.push(Gap { at, inputs: inputs.clone(), has_output: output.is_some() });
            }
            steps.push(Step::new(inputs[0].0 * outputs.len() + output.unwrap_or(0), row == rows.start, is_known));
        }
    }

    /// Sets `inputs` to what the node hears at `row`, and adds that row to its totals.
    fn hear(
        &mut self,
        ear: Ear,
        first: usize,
        row: usize,
        totals: &mut Vec<(Amounts, f64)>,
        inputs: &mut Vec<(usize, f64)>,
    ) {
        let columns = &self.corpus.columns;
        let offset = |position: usize, symbol: Symbol| self.places[position] * (u64::from(symbol.0) + 1);
        inputs.clear();
        if let [(sure, _)] = &mut totals[..]
            && ear.hears_all(columns, row)
        {
            return inputs.push((self.inputs.insert_full(ear.hear_surely(columns, row, sure, offset)).0, 1.0));
        }
        let cases = ear.hear(|node| self.corpus.says(node, first, row), offset);
        let (mut numbers, after) = (totals.iter().cartesian_product(&cases))
            .map(|((before, p), (heard, q))| {
                let (number, after) = heard.with_totals(ear.aggregates, before, offset);
                ((number, p * q), (after, p * q))
            })
            .unzip();
        *totals = after;
        merge(totals);
        keep_likely(totals);
        merge(&mut numbers);
        keep_likely(&mut numbers);
        inputs.extend(numbers.into_iter().map(|(number, p)| (self.inputs.insert_full(number).0, p)));
    }
}
