//! Studies that ask many questions at once: forecasts, the influence between nodes, and the demonstration.

mod demo;
mod forecast;
mod influence;
mod paired;
mod shared;

pub use demo::{Demo, DemoOptions, demo};
pub use forecast::{ExpectedCount, Forecast, ForecastEntry, ForecastOptions, forecast};
pub use influence::{Influence, InfluenceEntry, InfluenceOptions, influence};
pub use shared::Bounded;
