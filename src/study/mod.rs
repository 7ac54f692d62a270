//! Studies that ask many questions at once: forecasts, the influence between nodes, and the demonstration.

mod bounded;
mod demo;
mod forecast;
mod influence;
mod marginals;
mod paired;

pub use bounded::Bounded;
pub use demo::{Demo, DemoOptions, demo};
pub use forecast::{ExpectedCount, Forecast, ForecastEntry, ForecastOptions, forecast};
pub use influence::{Influence, InfluenceEntry, InfluenceOptions, influence};
