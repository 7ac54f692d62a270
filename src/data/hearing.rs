//! What a node hears at one row of a table: its input or, when some of its sources are missing, a distribution of them.
//!
//! Each missing source says one of its predicted outputs, independently of the others. Inputs are numbered by adding
//! one offset for each position, and equal cases merge after every source, so the cost is polynomial in their number.

use smallvec::SmallVec;

use super::{Columns, MISSING};
use crate::model::{Aggregate, AggregateKind, Model, NodeId, Symbol};

/// One number for each aggregate of a node.
pub type Amounts = SmallVec<u32, 2>;

/// One thing that a node may hear at a step.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Heard {
    /// The number of the input, less the parts that depend on more than this step's row: totals and the driver.
    pub input: u64,
    /// For each aggregate, what this step adds to its total; 0 for the other kinds.
    pub added: Amounts,
}

/// What makes one node's input. The methods take `offset`: what a symbol at a position adds to the input's number.
#[derive(Clone, Copy, Debug)]
pub struct Ear<'a> {
    pub aggregates: &'a [Aggregate],
    pub sources: &'a [NodeId],
    pub shared: &'a [NodeId],
}

impl<'a> Ear<'a> {
    pub fn of(model: &'a Model, node: NodeId) -> Self {
        let (aggregates, shared) = (model.aggregates_of(node), &model.template_of(node).shared);
        Self { aggregates, sources: model.network.sources(node), shared }
    }

    /// The nodes whose outputs are parts of the input, each after its position.
    #[inline]
    pub fn spoken(self) -> impl Iterator<Item = (usize, NodeId)> {
        let sources = if self.aggregates.is_empty() { self.sources } else { &[] };
        (self.aggregates.len()..).zip(sources.iter().chain(self.shared).copied())
    }

    /// Totals of 0.
    pub fn fresh_totals(self) -> Amounts {
        self.aggregates.iter().map(|_| 0).collect()
    }

    /// Whether none of the cells that the node reads at `row` is missing.
    #[inline]
    pub fn hears_all(self, columns: &Columns, row: usize) -> bool {
        self.sources.iter().chain(self.shared).all(|&node| columns.cells(node).get(row) != Some(&MISSING))
    }

    /// The input at a row of which the node hears all, but for the driver's part. Adds the row to `totals`.
    #[inline]
    pub fn hear_surely(
        self,
        columns: &Columns,
        row: usize,
        totals: &mut [u32],
        offset: impl Fn(usize, Symbol) -> u64,
    ) -> u64 {
        let said = |node| columns.cells(node).get(row).map(|&code| columns.symbols()[usize::from(code)]);
        let mut input = 0;
        for (position, (aggregate, total)) in self.aggregates.iter().zip(totals).enumerate() {
            let count = |&output| self.sources.iter().filter(|&&source| said(source) == Some(output)).count() as u32;
            let mut amount = aggregate.of.iter().map(count).sum();
            if aggregate.kind == AggregateKind::Total {
                amount = std::mem::replace(total, total.saturating_add(amount).min(aggregate.bins.saturation()));
            }
            input += offset(position, aggregate.names[aggregate.bin(amount, self.sources.len())]);
        }
        input + self.spoken().filter_map(|(position, node)| Some(offset(position, said(node)?))).sum::<u64>()
    }

    /// All that the node may hear, given the distribution of each node's output, which for the driver is empty.
    pub fn hear<'s>(
        self,
        says: impl Fn(NodeId) -> &'s [(Symbol, f64)],
        offset: impl Fn(usize, Symbol) -> u64,
    ) -> Vec<(Heard, f64)> {
        let Self { aggregates, sources, .. } = self;
        let mut cases = vec![(Heard { input: 0, added: self.fresh_totals() }, 1.0)];
        for &source in sources.iter().filter(|_| !aggregates.is_empty()) {
            branch(&mut cases, says(source), |heard, output| {
                heard.added.iter_mut().zip(aggregates).for_each(|(sum, it)| *sum += u32::from(it.of.contains(&output)));
            });
        }
        for (heard, _) in &mut cases {
            for (at, aggregate) in aggregates.iter().enumerate().filter(|(_, it)| it.kind != AggregateKind::Total) {
                let count = std::mem::take(&mut heard.added[at]);
                heard.input += offset(at, aggregate.names[aggregate.bin(count, sources.len())]);
            }
        }
        merge(&mut cases);
        for (position, node) in self.spoken().filter(|&(_, node)| !says(node).is_empty()) {
            branch(&mut cases, says(node), |heard, output| heard.input += offset(position, output));
        }
        cases
    }
}

impl Heard {
    /// The input, but for the driver's part, of a node whose totals are `totals`; and its totals after the step.
    pub fn with_totals(
        &self,
        aggregates: &[Aggregate],
        totals: &[u32],
        offset: impl Fn(usize, Symbol) -> u64,
    ) -> (u64, Amounts) {
        let (mut input, mut after) = (self.input, Amounts::from(totals));
        for (position, aggregate) in aggregates.iter().enumerate().filter(|(_, it)| it.kind == AggregateKind::Total) {
            input += offset(position, aggregate.names[aggregate.bin(totals[position], 0)]);
            after[position] = totals[position].saturating_add(self.added[position]).min(aggregate.bins.saturation());
        }
        (input, after)
    }
}

fn branch(cases: &mut Vec<(Heard, f64)>, outputs: &[(Symbol, f64)], apply: impl Fn(&mut Heard, Symbol)) {
    let before = cases.len();
    for &(output, p) in &outputs[1..] {
        for case in 0..before {
            let (mut heard, q) = cases[case].clone();
            apply(&mut heard, output);
            cases.push((heard, p * q));
        }
    }
    for (heard, q) in &mut cases[..before] {
        apply(heard, outputs[0].0);
        *q *= outputs[0].1;
    }
    if outputs.len() > 1 {
        merge(cases);
    }
}

/// Sorts a distribution, and adds up the weights of equal values.
pub fn merge<T: Ord>(distribution: &mut Vec<(T, f64)>) {
    distribution.sort_by(|a, b| a.0.cmp(&b.0));
    distribution.dedup_by(|later, kept| {
        let same = later.0 == kept.0;
        if same {
            kept.1 += later.1;
        }
        same
    });
}
