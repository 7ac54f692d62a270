//! Observations: tables read into compact codes, and what a model makes of them.

mod columns;
mod filter;
mod folds;
pub(crate) mod hearing;
mod observations;
mod replay;
mod score;

pub use columns::Columns;
pub use filter::FLOOR;
pub use folds::{Fold, folds};
pub use observations::{Code, MISSING, Observations, Run};
pub use replay::replay;
pub use score::{ImpossibleStep, NodeScore, Score, score};
