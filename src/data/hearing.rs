//! What a node hears when some of its sources are missing: a distribution over its inputs.
//!
//! Each missing source says one of its predicted outputs, independently of the others. Inputs are numbered by adding
//! one offset for each position, and equal cases merge after every source, so the cost is polynomial in their number.

use smallvec::SmallVec;

use crate::model::{Aggregate, AggregateKind, Model, NodeId, Part, Symbol};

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

/// All that `node` may hear, with probabilities.
///
/// `says` gives the distribution of a source's output, and `offset` what a symbol at a position adds to an input.
pub fn hear<'a>(
    model: &Model,
    node: NodeId,
    says: impl Fn(NodeId) -> &'a [(Symbol, f64)],
    offset: impl Fn(usize, Symbol) -> u64,
) -> Vec<(Heard, f64)> {
    let (aggregates, sources) = (model.aggregates_of(node), model.network.sources(node));
    let mut cases = vec![(Heard { input: 0, added: aggregates.iter().map(|_| 0).collect() }, 1.0)];
    for &source in sources.iter().filter(|_| !aggregates.is_empty()) {
        branch(&mut cases, says(source), |heard, output| {
            heard.added.iter_mut().zip(aggregates).for_each(|(count, it)| *count += u32::from(it.of.contains(&output)));
        });
    }
    for (heard, _) in &mut cases {
        for (position, aggregate) in aggregates.iter().enumerate().filter(|(_, it)| it.kind != AggregateKind::Total) {
            let count = std::mem::take(&mut heard.added[position]);
            heard.input += offset(position, aggregate.names[aggregate.bin(count, sources.len())]);
        }
    }
    merge(&mut cases);
    for (position, part) in model.parts(node).enumerate() {
        if let Part::Output(source) = part
            && !model.network.node(source).hidden
        {
            branch(&mut cases, says(source), |heard, output| heard.input += offset(position, output));
        }
    }
    cases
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
