//! Learns networks of probabilistic I/O automata from observations, and checks temporal-logic questions about them.
//!
//! Each task is one call: [`learn()`], [`check()`], [`forecast()`], [`influence()`], [`score()`], [`simulate()`],
//! [`show()`], [`export()`] and [`demo()`]. Here two gauges read each other; their template is learned back from
//! simulated days, and then asked a question.
//!
//! ```
//! use ioanet::{CheckOptions, Context, LearnOptions, Length, Model, SimulateOptions};
//!
//! let truth: Model = r#"
//!     format = 1
//!
//!     [templates.gauge]
//!     initial = { dry = 0.5, wet = 0.5 }
//!     states = { dry = "dry", wet = "rain" }
//!     transitions = [
//!       { from = "dry", on = "dry", to = { dry = 0.8, wet = 0.2 } },
//!       { from = "dry", on = "rain", to = { dry = 0.5, wet = 0.5 } },
//!       { from = "wet", to = { dry = 0.3, wet = 0.7 } },
//!     ]
//!
//!     [nodes]
//!     here = { template = "gauge", inputs = ["there"] }
//!     there = { template = "gauge", inputs = ["here"] }
//! "#.parse()?;
//!
//! let context = Context::default();
//! let seasons = SimulateOptions { runs: 1000, length: Length::Fixed(30), ..Default::default() };
//! let observed = ioanet::simulate(&truth, &seasons, &context)?;
//! let learned = ioanet::learn(&observed, &truth, &LearnOptions::default(), &context)?.model;
//!
//! let question = ["P=? [ X there=rain || here=rain ]".parse()?];
//! let answer = |model| ioanet::check(model, &question, &CheckOptions::default(), &context);
//! assert!((answer(&truth)?.results[0].value - 0.6).abs() < 1e-12);
//! assert!((answer(&learned)?.results[0].value - 0.6).abs() < 0.02);
//! # Ok::<(), ioanet::Error>(())
//! ```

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
