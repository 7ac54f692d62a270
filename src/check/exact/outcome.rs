//! The automata that the engine follows: where they start, and what a letter makes of their states.

use std::hash::Hash;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::prepare::Pin;
use crate::error::Result;
use crate::logic::limit::{Advice, Watch};
use crate::logic::{Letter, Monitor, Path, Residual};

/// What remains of a formula, and of its condition.
pub(super) type Memory = [Residual; 2];

/// A formula whose value is wanted from the start distribution.
#[derive(Clone, Copy)]
pub(super) struct Root {
    pub memory: Memory,
    pub pin: Pin,
    /// The step of the system at which its step 0 lies. A shorter formula starts later, so that all end together.
    pub entry: u32,
}

impl Root {
    /// Adds `path` and its condition to `monitor`.
    pub fn new(path: &Path, given: Option<&Path>, pin: Pin, monitor: &mut Monitor) -> Result<Self> {
        let memory = [monitor.add(path)?, given.map_or(Ok(Residual::TRUE), |given| monitor.add(given))?];
        Ok(Self { memory, pin, entry: 0 })
    }

    pub fn formula(&self) -> Residual {
        self.memory[0]
    }
}

/// What a state of an automaton becomes after a letter.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome<T = u32> {
    Verdict(bool),
    /// The condition has failed.
    Void,
    /// This state, or the one with this number.
    Open(T),
}

impl Outcome<Memory> {
    pub fn of_memory([formula, given]: Memory, letter: Letter, monitor: &mut Monitor) -> Result<Self> {
        let next = [monitor.step(formula, letter)?, monitor.step(given, letter)?];
        Ok(match next.map(Residual::verdict) {
            [_, Some(false)] => Self::Void,
            [Some(holds), Some(true)] => Self::Verdict(holds),
            _ => Self::Open(next),
        })
    }
}

impl Outcome<Watch> {
    pub fn of_watch(advice: &Advice, watch: Watch, letter: Letter, monitor: &mut Monitor) -> Result<Self> {
        Ok(advice.step(watch, letter, monitor)?.map_or(Self::Verdict(false), Self::Open))
    }
}

impl<T: Hash + Eq> Outcome<T> {
    /// The same, with a state numbered from `first` on by its place in `open`.
    pub fn numbered(self, open: &mut IndexSet<T, FxBuildHasher>, first: usize) -> Outcome {
        match self {
            Self::Verdict(holds) => Outcome::Verdict(holds),
            Self::Void => Outcome::Void,
            Self::Open(state) => Outcome::Open((first + open.insert_full(state).0) as u32),
        }
    }
}

impl Outcome {
    pub fn open(self) -> Option<usize> {
        if let Self::Open(number) = self { Some(number as usize) } else { None }
    }
}
