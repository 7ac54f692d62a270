//! Answers properties of a model.
//!
//! The front resolves each property and each value of its constants into a [`Question`], hands the questions to an
//! engine, and turns the engine's bounds into results and verdicts.

mod against;
mod auto;
pub mod exact;
mod front;
mod options;
mod question;
mod result;
pub mod statistical;
mod strategy;
mod summary;
pub(crate) mod uncertainty;

pub use against::Against;
pub use auto::{answer, choose};
pub use front::check;
pub use options::{CheckOptions, Engine};
pub use question::{Answer, Measure, Question};
pub use result::{CheckResult, Checked};
pub use statistical::{Precision, Sampling};
pub use strategy::{Rule, Strategy};
