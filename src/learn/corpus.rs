//! The table that templates are learned from, with what each node shows, and what it is likely to have shown in a gap.
//!
//! A missing source is predicted by a first-order chain on its own column. That is only a prior: what follows the gap
//! has its say when the gap is filled.

use std::sync::OnceLock;

use itertools::Itertools;

use crate::data::hearing::merge;
use crate::data::{Code, Columns, MISSING};
use crate::model::{Model, NodeId, Symbol};

/// A missing output is predicted from the last known one, if that is at most this many rows back.
const RECENT: usize = 4;
/// A node with more outputs than this is predicted by their shares alone.
const CHAIN_OUTPUTS: usize = 1000;

type Distribution = Vec<(Symbol, f64)>;

/// The network and the table that sequences are read from.
pub struct Corpus<'a> {
    pub model: &'a Model,
    pub columns: Columns<'a>,
    /// For each node, the outputs that it shows, with their shares.
    pub shares: Vec<Distribution>,
    /// For each node that was missed as a source, the distribution of its output after each output in `shares`.
    successors: Vec<OnceLock<Vec<Distribution>>>,
    /// For each symbol: its code, and itself with probability 1.
    codes: Vec<Code>,
    certain: Distribution,
}

impl<'a> Corpus<'a> {
    /// The model has a symbol for every output of the table, and no driver.
    pub fn new(model: &'a Model, columns: Columns<'a>) -> Self {
        let mut counts = vec![0; columns.symbols().len()];
        let mut shares = model.network.ids().map(|node| output_shares(&columns, node, &mut counts)).collect_vec();
        // A node that is never seen is still a source. It is taken to be like the others with its template.
        let mut typical = vec![Vec::new(); model.templates.len()];
        for (node, shares) in model.network.ids().zip(&shares) {
            typical[model.network.node(node).template.index()].extend_from_slice(shares);
        }
        for (typical, template) in typical.iter_mut().zip(&model.templates) {
            typical.extend(template.states.iter().map(|state| (state.output, 0.01)));
            merge(typical);
            keep_likely(typical);
        }
        for (node, shares) in model.network.ids().zip(&mut shares).filter(|(_, shares)| shares.is_empty()) {
            shares.clone_from(&typical[model.network.node(node).template.index()]);
        }
        let mut codes = vec![MISSING; model.symbols.names().len()];
        columns.symbols().iter().zip(0..).for_each(|(symbol, code)| codes[symbol.index()] = code);
        let certain = (0..codes.len() as u32).map(|symbol| (Symbol(symbol), 1.0)).collect();
        Self { model, columns, successors: vec![OnceLock::new(); shares.len()], shares, codes, certain }
    }

    /// The code of the cells that show `output`, if the table has it.
    pub fn code(&self, output: Symbol) -> Option<Code> {
        Some(self.codes[output.index()]).filter(|&code| code != MISSING)
    }

    /// The outputs that these nodes show, sorted.
    pub fn outputs(&self, nodes: impl IntoIterator<Item = NodeId>) -> Vec<Symbol> {
        nodes.into_iter().flat_map(|node| &self.shares[node.index()]).map(|pair| pair.0).unique().sorted().collect()
    }

    /// What `node` showed at `row`, or is likely to have, in a run that begins at `first`.
    #[inline]
    pub fn says(&self, node: NodeId, first: usize, row: usize) -> &[(Symbol, f64)] {
        if let Some(output) = self.columns.output(node, row) {
            return std::slice::from_ref(&self.certain[output.index()]);
        }
        let shares = &self.shares[node.index()];
        let recent = (first..row).rev().take(RECENT).find_map(|row| self.columns.output(node, row));
        let known = recent.and_then(|output| shares.binary_search_by_key(&output, |pair| pair.0).ok());
        let chain = || self.successors[node.index()].get_or_init(|| first_order_chain(&self.columns, node, shares));
        known.filter(|_| shares.len() <= CHAIN_OUTPUTS).map_or(shares, |at| &chain()[at])
    }
}

/// `counts` has a zero for each code, before and after: a node need not pay for the outputs that only others show.
fn output_shares(columns: &Columns, node: NodeId, counts: &mut [usize]) -> Distribution {
    let mut shown = Vec::new();
    for code in columns.cells(node).iter().filter(|&&code| code != MISSING).map(|&code| usize::from(code)) {
        if counts[code] == 0 {
            shown.push(code);
        }
        counts[code] += 1;
    }
    let observed = shown.iter().map(|&code| counts[code]).sum::<usize>() as f64;
    let share = |code: usize| (columns.symbols()[code], std::mem::take(&mut counts[code]) as f64 / observed);
    shown.into_iter().map(share).sorted_by_key(|pair| pair.0).collect()
}

fn first_order_chain(columns: &Columns, node: NodeId, shares: &[(Symbol, f64)]) -> Vec<Distribution> {
    let position = |row| shares.binary_search_by_key(&columns.output(node, row)?, |pair| pair.0).ok();
    let mut chain = vec![shares.to_vec(); shares.len()];
    for run in &columns.observations.runs {
        for (from, to) in run.rows.clone().map(position).tuple_windows().filter_map(|(a, b)| a.zip(b)) {
            chain[from][to].1 += 1.0;
        }
    }
    chain.iter_mut().for_each(keep_likely);
    chain
}

/// Normalises a distribution, without the cases that are too unlikely to be worth carrying.
pub fn keep_likely<T>(distribution: &mut Vec<(T, f64)>) {
    let top = distribution.iter().map(|pair| pair.1).fold(0.0, f64::max);
    distribution.retain(|pair| pair.1 > top * 1e-3);
    let sum: f64 = distribution.iter().map(|pair| pair.1).sum();
    distribution.iter_mut().for_each(|pair| pair.1 /= sum);
}
