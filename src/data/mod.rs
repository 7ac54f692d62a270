//! Observations: tables read into compact codes, and what a model makes of them.

mod columns;
mod filter;
mod folds;
pub(crate) mod hearing;
mod names;
mod observations;
mod options;
mod read;
mod replay;
mod score;
mod table;
mod time;
mod traces;
mod wiring;

pub use columns::Columns;
pub use filter::FLOOR;
pub use folds::{Fold, folds};
pub use observations::{Code, MISSING, Observations, Run};
pub use options::{Case, TableOptions};
pub use replay::replay;
pub use score::{ImpossibleStep, NodeScore, Score, score};
pub use table::{Column, Decimal, Frame, Table, Values, escaped, escaped_header};
pub use time::Times;
pub use traces::read_traces;
pub use wiring::{Wiring, training_set};
