//! `ioanet influence`.

use clap::Args;

use super::estimate::EstimateOptions;
use super::{Invocation, Status};
use crate::{ForecastOptions, InfluenceOptions, Picture, Result};

/// Measure how much each node's output now changes the chance that another shows it later
#[derive(Args)]
#[command(after_help = "\
Examples:
  ioanet influence rain.toml --output rain --steps 1:5 --plot matrix.svg
  ioanet influence flu.toml --output ill --source Munich --start '*=well'")]
pub struct Influence {
    /// The output whose spread is measured
    #[arg(long, value_name = "OUTPUT")]
    output: String,
    /// How many steps ahead: 3, 1:5, or 0:2:10 (start, step, end)
    #[arg(long, value_name = "RANGE", default_value = "1:5", allow_hyphen_values = true)]
    steps: String,
    /// Only the influence of this node; may be repeated
    #[arg(long, value_name = "NODE")]
    source: Vec<String>,
    /// Only the influence on this node; may be repeated
    #[arg(long, value_name = "NODE")]
    target: Vec<String>,
    #[command(flatten)]
    estimate: EstimateOptions,
}

impl Influence {
    pub fn run(self, invocation: &Invocation) -> Result<Status> {
        let (model, ForecastOptions { steps, start, engine, precision, seed }) =
            self.estimate.resolve(&self.steps, invocation)?;
        let Self { output, source: sources, target: targets, .. } = self;
        let options = InfluenceOptions { output, steps, sources, targets, start, engine, precision, seed };
        let influence = crate::influence(&model, &options, &invocation.context)?;
        invocation.print(&influence, || &influence)?;
        self.estimate.plot.save(|| Picture::of_influence(&influence))?;
        Ok(Status::Done)
    }
}
