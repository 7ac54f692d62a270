//! `ioanet score`.

use std::path::PathBuf;

use clap::Args;

use super::options::ModelOptions;
use super::{Invocation, Status};
use crate::Result;

/// Measure how well a model predicts observations
#[derive(Args)]
#[command(after_help = "\
The score is the log-likelihood per observed cell, in natural logs: closer to 0 is better.

Examples:
  ioanet score rain.toml last_year.csv
  ioanet score flu.toml other_region.csv --edges other_edges.csv --json")]
pub struct Score {
    #[command(flatten)]
    model: ModelOptions,
    /// The table of observations
    #[arg(value_name = "OBS", help_heading = None)]
    observations: PathBuf,
}

impl Score {
    pub fn run(self, invocation: &Invocation) -> Result<Status> {
        let context = &invocation.context;
        let model = self.model.load(context)?;
        let score = crate::score(&model, &self.model.observations(&model, &self.observations, context)?, context)?;
        invocation.print(&score, || &score)?;
        Ok(Status::Done)
    }
}
