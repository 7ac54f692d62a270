//! Temporal logic: resolved formulas, their progression, and the automata built on it.
//!
//! A [`Path`] is a formula with its names resolved. A [`Monitor`] turns it into a [`Residual`]: what the rest of a run
//! must still satisfy. Reading a step gives the next residual, so residuals are the states of a deterministic
//! automaton that is built only as far as it is used. That decides every bounded formula; [`limit`] adds what is needed
//! for runs that never reach a verdict.

mod countdown;
mod diagram;
pub mod limit;
mod monitor;
mod path;
mod spell;

pub use countdown::Countdown;
pub use diagram::Residual;
pub use monitor::{Letter, Monitor};
pub use path::{Path, Window};

/// The step bound of an operator that has none.
pub const FOREVER: u32 = u32::MAX;
