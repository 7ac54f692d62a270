//! Answers properties of a model.
//!
//! The front resolves each property and each value of its constants into a [`Question`], hands the questions to an
//! engine, and turns the engine's bounds into results and verdicts.

mod front;
mod options;
mod question;
mod result;
pub mod statistical;

pub use front::{answer, check};
pub use options::{CheckOptions, Engine};
pub use question::{Answer, Measure, Question};
pub use result::{CheckResult, Checked};
pub use statistical::{Precision, Sampling};
