//! Observations: tables read into compact codes, and what a model makes of them.

mod observations;

pub use observations::{Code, MISSING, Observations, Run};
