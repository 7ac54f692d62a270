//! Templates: deterministic probabilistic I/O automata, with the aggregates that make their input.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{NodeId, StateId, Symbol, Symbols};
use crate::error::{Error, Result};
use crate::syntax::Bins;

/// One kind of node.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Template {
    /// Its name.
    pub name: String,
    /// With any, the input is one bin of each in place of the sources' outputs.
    pub aggregates: Vec<Aggregate>,
    /// The nodes that every instance also reads.
    pub shared: Vec<NodeId>,
    /// Its states; none while it is still to be learned.
    pub states: Vec<State>,
    /// The distribution at step 0, over states with distinct outputs.
    pub initial: Vec<(StateId, f64)>,
    /// The first rows behind a learned `initial`.
    pub initial_seen: Option<f64>,
}

/// A state of a template.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// Its name.
    pub name: String,
    /// What a node in this state shows.
    pub output: Symbol,
    /// Its rows, no two with the same `on`.
    pub rows: Vec<Row>,
}

/// What a state does on one input, or on every other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// The input. Empty for the row that takes every input that no other row names.
    pub on: Vec<Symbol>,
    /// Where it leads.
    pub next: Next,
    /// The observations behind a learned row.
    pub seen: Option<f64>,
}

/// The targets of a row. No two have the same output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Next {
    /// Positive probabilities that sum to 1.
    Random(Vec<(StateId, f64)>),
    /// The scheduler picks one.
    Choice(Vec<StateId>),
}

impl Template {
    /// The outputs of its states, each once, in the order of the states.
    pub fn outputs(&self) -> Vec<Symbol> {
        self.states.iter().map(|state| state.output).unique().collect()
    }

    /// The first state with this output.
    pub fn first_with(&self, output: Symbol) -> Option<StateId> {
        self.states.iter().position(|state| state.output == output).map(StateId::new)
    }

    /// The rows of all states.
    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.states.iter().flat_map(|state| &state.rows)
    }

    /// Whether it has a `choose` row.
    pub fn has_choices(&self) -> bool {
        self.rows().any(|row| matches!(row.next, Next::Choice(_)))
    }
}

impl State {
    /// The row taken on `input`. This searches; hot loops use a [`Lookup`](super::Lookup).
    pub fn row(&self, input: &[Symbol]) -> Option<&Row> {
        self.rows.iter().find(|row| row.on == input).or_else(|| self.rows.iter().find(|row| row.on.is_empty()))
    }
}

impl Row {
    /// Whether the learner made it up, having no data for it.
    pub fn is_guessed(&self) -> bool {
        self.seen == Some(0.0)
    }
}

impl Next {
    /// Each target with its probability, or with 1 in a choice.
    pub fn targets(&self) -> impl Iterator<Item = (StateId, f64)> {
        match self {
            Self::Random(targets) => itertools::Either::Left(targets.iter().copied()),
            Self::Choice(targets) => itertools::Either::Right(targets.iter().map(|&state| (state, 1.0))),
        }
    }
}

/// How an aggregate gets its amount from the number of sources whose output it counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AggregateKind {
    /// That number.
    Count,
    /// That number over the number of sources; 0 with none.
    Fraction,
    /// That number summed over all earlier steps.
    Total,
}

impl AggregateKind {
    const ALL: [(&str, Self); 3] = [("count", Self::Count), ("fraction", Self::Fraction), ("total", Self::Total)];
}

impl FromStr for AggregateKind {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        Self::ALL.iter().find(|(name, _)| *name == word).map(|&(_, kind)| kind).ok_or_else(|| {
            Error::input(format!("{word:?} is no kind of aggregate")).suggest(word, Self::ALL.map(|(name, _)| name))
        })
    }
}

impl fmt::Display for AggregateKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::ALL[*self as usize].0)
    }
}

/// Turns any number of sources into one input: the name of a bin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Aggregate {
    /// How the amount is made.
    pub kind: AggregateKind,
    /// The outputs that count.
    pub of: Vec<Symbol>,
    /// The bins of the amount.
    pub bins: Bins,
    /// The symbol of each bin.
    pub names: Vec<Symbol>,
}

impl Aggregate {
    /// An aggregate whose bins are added to `symbols`.
    pub fn new(kind: AggregateKind, of: Vec<Symbol>, bins: Bins, symbols: &mut Symbols) -> Self {
        let names = bins.names().iter().map(|name| symbols.intern(name)).collect();
        Self { kind, of, bins, names }
    }

    /// The position of the bin for `counted` of `sources` sources. For a total, `counted` is the total so far.
    #[inline]
    pub fn bin(&self, counted: u32, sources: usize) -> usize {
        match self.kind {
            AggregateKind::Fraction => self.bins.index(f64::from(counted) / sources.max(1) as f64),
            AggregateKind::Count | AggregateKind::Total => self.bins.index(f64::from(counted)),
        }
    }
}
