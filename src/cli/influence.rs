//! `ioanet influence`.

use clap::Args;

use super::engine::EngineOptions;
use super::options::{ModelOptions, PlotOptions, StartOptions};
use super::{Invocation, Status};
use crate::{InfluenceOptions, Picture, Result, Sweep};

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
    model: ModelOptions,
    #[command(flatten)]
    start: StartOptions,
    #[command(flatten)]
    engine: EngineOptions,
    #[command(flatten)]
    plot: PlotOptions,
}

impl Influence {
    pub fn run(self, invocation: &Invocation) -> Result<Status> {
        let context = &invocation.context;
        let steps = Sweep::range(&self.steps).map_err(|error| error.at("--steps"))?;
        let model = self.model.load(context)?;
        let options = InfluenceOptions {
            output: self.output,
            steps,
            sources: self.source,
            targets: self.target,
            start: self.start.resolve(&model, &self.model, context)?,
            engine: self.engine.engine()?,
            precision: self.engine.precision(),
            seed: invocation.seed,
        };
        let influence = crate::influence(&model, &options, context)?;
        invocation.print(&influence, || &influence)?;
        self.plot.save(|| Picture::of_influence(&influence))?;
        Ok(Status::Done)
    }
}
