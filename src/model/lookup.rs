//! A template's rows as a flat table, for loops that take a row at every step.
//!
//! An input is numbered by adding one offset for each of its positions. Symbols that no row names at a position share
//! one offset, so the table grows with what the template tells apart, and not with what its sources can say.

use super::{Row, StateId, Symbol, Template};
use crate::error::{Error, Result};
use crate::limits;

/// The row for each state and input of one template, for inputs of one length.
#[derive(Clone, Debug)]
pub struct Lookup<'a> {
    /// For each position: the symbols that rows name there, sorted, and the distance between two of their offsets.
    positions: Vec<(Vec<Symbol>, u32)>,
    inputs: usize,
    /// Indices into `rows`, by state and then input.
    table: Vec<u32>,
    rows: Vec<&'a Row>,
}

impl<'a> Lookup<'a> {
    /// The entry for an input that the state has no row for. In a valid model the wiring never delivers one.
    pub const NO_ROW: u32 = u32::MAX;

    /// The table for inputs with `arity` positions.
    ///
    /// `is_closed(position, named)` tells whether only the sorted symbols `named` can come at that position. Answering
    /// `false` is always right, and costs room for one more symbol there.
    pub fn new(template: &'a Template, arity: usize, is_closed: impl Fn(usize, &[Symbol]) -> bool) -> Result<Self> {
        let rows: Vec<&Row> = template.rows().collect();
        let mut positions = Vec::with_capacity(arity);
        let mut inputs = 1usize;
        for position in 0..arity {
            let mut named: Vec<Symbol> =
                rows.iter().filter(|row| row.on.len() == arity).map(|row| row.on[position]).collect();
            named.sort_unstable();
            named.dedup();
            let stride = inputs as u32;
            inputs *= (named.len() + usize::from(!is_closed(position, &named))).max(1);
            if inputs.saturating_mul(template.states.len()) > limits::LOOKUP_ENTRIES {
                let (name, limit) = (&template.name, limits::LOOKUP_ENTRIES);
                let message =
                    format!("the template {name:?} has more than the limit of {limit} pairs of state and input");
                return Err(Error::limit(message).help("give it an aggregate, which makes many sources one input"));
            }
            positions.push((named, stride));
        }
        let mut lookup = Self { positions, inputs, table: Vec::with_capacity(inputs * template.states.len()), rows };
        let mut first = 0;
        for state in &template.states {
            let start = lookup.table.len();
            let fallback = state.rows.iter().position(|row| row.on.is_empty());
            lookup.table.resize(start + inputs, fallback.map_or(Self::NO_ROW, |at| first + at as u32));
            for (row, index) in state.rows.iter().zip(first..).filter(|(row, _)| row.on.len() == arity) {
                let input = lookup.input(&row.on);
                lookup.table[start + input as usize] = index;
            }
            first += state.rows.len() as u32;
        }
        Ok(lookup)
    }

    /// The number of inputs that the table tells apart.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// What `symbol` at `position` adds to the number of an input.
    pub fn offset(&self, position: usize, symbol: Symbol) -> u32 {
        let (named, stride) = &self.positions[position];
        named.binary_search(&symbol).unwrap_or(named.len()) as u32 * stride
    }

    /// The number of an input.
    pub fn input(&self, symbols: &[Symbol]) -> u32 {
        symbols.iter().enumerate().map(|(position, &symbol)| self.offset(position, symbol)).sum()
    }

    /// All rows of the template, in the order of [`Template::rows`].
    pub fn rows(&self) -> &[&'a Row] {
        &self.rows
    }

    /// The position in [`Self::rows`] of the row for this state and input, or [`Self::NO_ROW`].
    #[inline]
    pub fn index(&self, state: StateId, input: u32) -> u32 {
        self.table[state.index() * self.inputs + input as usize]
    }

    /// The row for this state and input.
    #[inline]
    pub fn row(&self, state: StateId, input: u32) -> Option<&'a Row> {
        self.rows.get(self.index(state, input) as usize).copied()
    }
}
