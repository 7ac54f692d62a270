//! The options that `forecast` and `influence` share.

use clap::Args;

use super::Invocation;
use super::engine::EngineOptions;
use super::options::{ModelOptions, PlotOptions, StartOptions};
use crate::{ForecastOptions, Model, Result, Sweep};

#[derive(Args)]
pub struct EstimateOptions {
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    start: StartOptions,
    #[command(flatten)]
    engine: EngineOptions,
    #[command(flatten)]
    pub plot: PlotOptions,
}

impl EstimateOptions {
    /// The model, and how to look so many `steps` ahead in it.
    pub fn resolve(&self, steps: &str, invocation: &Invocation) -> Result<(Model, ForecastOptions)> {
        let steps = Sweep::range(steps).map_err(|error| error.at("--steps"))?;
        let model = self.model.load(&invocation.context)?;
        let start = self.start.resolve(&model, &self.model, &invocation.context)?;
        let (engine, precision) = (self.engine.engine()?, self.engine.precision());
        Ok((model, ForecastOptions { steps, start, engine, precision, seed: invocation.seed }))
    }
}
