//! `ioanet forecast`.

use clap::Args;

use super::estimate::EstimateOptions;
use super::{Invocation, Status};
use crate::{Picture, Result};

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
    estimate: EstimateOptions,
}

impl Forecast {
    pub fn run(self, invocation: &Invocation) -> Result<Status> {
        let (model, options) = self.estimate.resolve(&self.steps, invocation)?;
        let forecast = crate::forecast(&model, &options, &invocation.context)?;
        invocation.print(&forecast, || &forecast)?;
        self.estimate.plot.save(|| Picture::of_forecast(&forecast))?;
        Ok(Status::Done)
    }
}
