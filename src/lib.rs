//! Learns networks of probabilistic I/O automata from observations, and checks temporal-logic questions about them.

pub mod check;
#[cfg(feature = "cli")]
pub mod cli;
pub mod compiled;
mod context;
pub mod data;
pub mod draw;
mod error;
mod executor;
pub mod export;
pub mod files;
pub mod learn;
pub mod limits;
pub mod logic;
pub mod model;
pub mod simulate;
pub mod study;
pub mod syntax;
mod worker;

pub use check::{CheckOptions, CheckResult, Checked, Engine, Precision, Sampling, Strategy, check};
pub use context::{Context, Observer};
pub use data::{Observations, Score, replay, score};
pub use draw::{Picture, Report, draw};
pub use error::{Error, ErrorKind, Place, Result};
pub use executor::Executor;
pub use export::{ExportOptions, Exported, export};
pub use learn::{LearnOptions, Learned, learn, learn_table};
pub use model::{Model, Start, Summary, show};
pub use simulate::{Length, SimulateOptions, Simulated, simulate, simulate_to};
pub use study::{Demo, DemoOptions, Forecast, ForecastOptions, Influence, InfluenceOptions, demo, forecast, influence};
pub use syntax::{Bins, Property, Sweep};
pub use worker::work;
