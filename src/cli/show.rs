//! `ioanet show`.

use clap::Args;

use super::options::ModelOptions;
use super::{Invocation, Status};
use crate::Result;

/// Summarise a model
#[derive(Args)]
#[command(after_help = "\
Examples:
  ioanet show rain.toml")]
pub struct Show {
    #[command(flatten)]
    model: ModelOptions,
}

impl Show {
    pub fn run(self, invocation: &Invocation) -> Result<Status> {
        let summary = crate::show(&self.model.load(&invocation.context)?);
        invocation.print(&summary, || &summary)?;
        Ok(Status::Done)
    }
}
