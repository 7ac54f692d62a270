//! `ioanet demo`.

use clap::Args;

use super::{Invocation, Status};
use crate::{DemoOptions, Result};

/// Run a whole study on built-in data: simulate, learn, move to a new network, and check
#[derive(Args)]
#[command(after_help = "\
Examples:
  ioanet demo
  ioanet demo --runs 100 --seed 3")]
pub struct Demo {
    /// The simulated runs to learn from
    #[arg(long, value_name = "N", default_value_t = DemoOptions::default().runs)]
    runs: u64,
}

impl Demo {
    pub fn run(self, invocation: &Invocation) -> Result<Status> {
        let demo = crate::demo(&DemoOptions { runs: self.runs, seed: invocation.seed }, &invocation.context)?;
        invocation.print(&demo, || &demo)?;
        Ok(Status::Done)
    }
}
