//! `ioanet forecast`.

use clap::Args;

use super::engine::EngineOptions;
use super::options::{ModelOptions, PlotOptions, StartOptions};
use super::{Invocation, Status};
use crate::{ForecastOptions, Picture, Result, Sweep};

/// Give each node's output probabilities some steps ahead, and the expected count of each output
#[derive(Args)]
#[command(after_help = "\
Examples:
  ioanet forecast flu.toml --from cases.csv --steps 1:4 --plot month.svg
  ioanet forecast flu.toml --start 'Munich=ill,*=well' --steps 0:2:12 --json")]
pub struct Forecast {
    /// How many steps ahead: 7, 1:7, or 0:7:28 (start, step, end)
    #[arg(long, value_name = "RANGE", default_value = "1:7", allow_hyphen_values = true)]
    steps: String,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    start: StartOptions,
    #[command(flatten)]
    engine: EngineOptions,
    #[command(flatten)]
    plot: PlotOptions,
}

impl Forecast {
    pub fn run(self, invocation: &Invocation) -> Result<Status> {
        let context = &invocation.context;
        let steps = Sweep::range(&self.steps).map_err(|error| error.at("--steps"))?;
        let model = self.model.load(context)?;
        let options = ForecastOptions {
            steps,
            start: self.start.resolve(&model, &self.model, context)?,
            engine: self.engine.engine()?,
            precision: self.engine.precision(),
            seed: invocation.seed,
        };
        let forecast = crate::forecast(&model, &options, context)?;
        invocation.print(&forecast, || &forecast)?;
        self.plot.save(|| Picture::of_forecast(&forecast))?;
        Ok(Status::Done)
    }
}
