//! `ioanet simulate`.

use std::path::PathBuf;

use clap::Args;

use super::options::{ModelOptions, StartOptions};
use super::{Invocation, Status};
use crate::{Length, Result, SimulateOptions};

/// Draw runs of a model, and write them as a wide table
#[derive(Args)]
#[command(after_help = "\
Examples:
  ioanet simulate social.toml --runs 500 --mean-steps 20 -o runs.csv
  ioanet simulate flu.toml --edges city.csv --start 'p1=ill,*=well' --steps 365 -o year.csv")]
pub struct Simulate {
    #[command(flatten)]
    model: ModelOptions,
    /// The table to write
    #[arg(short, long, value_name = "OBS", help_heading = None)]
    output: PathBuf,
    /// The number of runs
    #[arg(long, value_name = "N", default_value_t = 1, help_heading = None)]
    runs: u64,
    /// The rows of each run
    #[arg(long, value_name = "N", default_value_t = 100, help_heading = None)]
    steps: u32,
    /// Give the runs geometric lengths with this mean
    #[arg(long, value_name = "N", conflicts_with = "steps", help_heading = None)]
    mean_steps: Option<f64>,
    #[command(flatten)]
    start: StartOptions,
}

impl Simulate {
    pub fn run(self, invocation: &Invocation) -> Result<Status> {
        let context = &invocation.context;
        let model = self.model.load(context)?;
        let options = SimulateOptions {
            runs: self.runs,
            length: self.mean_steps.map_or(Length::Fixed(self.steps), Length::Geometric),
            start: self.start.resolve(&model, &self.model, context)?,
            seed: invocation.seed,
        };
        let made = crate::simulate_to(&model, &self.output, &options, context)?;
        invocation.print(&made, || format!("wrote {made} to {}", self.output.display()))?;
        Ok(Status::Done)
    }
}
