//! What a caller can say about how properties are checked.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Sampling;
use super::Strategy;
use crate::data::Observations;
use crate::error::{Error, Result};
use crate::model::Start;
use crate::syntax::Sweep;

/// How a value is found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    /// Exact where that fits in memory and is predicted to take under about ten seconds, else by simulation.
    #[default]
    Auto,
    /// By calculation, with bounds that surely hold.
    Exact,
    /// From random runs, with bounds that hold at a stated confidence.
    Simulate,
}

impl Engine {
    const ALL: [(&str, Self); 3] = [("auto", Self::Auto), ("exact", Self::Exact), ("simulate", Self::Simulate)];
}

impl FromStr for Engine {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        let found = Self::ALL.iter().find(|(name, _)| *name == word).map(|&(_, engine)| engine);
        found.ok_or_else(|| Error::input(format!("{word:?} is no engine")).suggest(word, Self::ALL.map(|pair| pair.0)))
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::ALL[*self as usize].0)
    }
}

/// The options of [`check`](super::check).
#[derive(Clone, Debug, Default)]
pub struct CheckOptions {
    /// The values of the properties' constants.
    pub constants: Sweep,
    /// The engine.
    pub engine: Engine,
    /// Where the network stands at step 0.
    pub start: Start,
    /// How runs are drawn, if the answer is simulated.
    pub sampling: Sampling,
    /// Also find a strategy that reaches the value. There must be one result, on an MDP.
    pub strategy: bool,
    /// Check the chain that this strategy makes of an MDP.
    pub follow: Option<Strategy>,
    /// Also give the range of each value that is due to finite training data.
    pub uncertainty: bool,
    /// Also test the model on these observations.
    pub against: Option<Arc<Observations>>,
}
