//! `ioanet demo`.

use std::path::PathBuf;

use clap::Args;

use super::{Invocation, Status};
use crate::draw::Format;
use crate::{DemoOptions, Result};

/// Run a whole study on built-in data: simulate, learn, move to a new network, check, and draw
#[derive(Args)]
#[command(after_help = "\
Examples:
  ioanet demo
  ioanet demo --runs 100 --seed 3")]
pub struct Demo {
    /// The simulated runs to learn from
    #[arg(long, value_name = "N", default_value_t = DemoOptions::default().runs)]
    runs: u64,
    /// Where to write the report
    #[arg(short, long, value_name = "FILE", default_value = "ioanet-demo.html")]
    output: PathBuf,
}

impl Demo {
    pub fn run(self, invocation: &Invocation) -> Result<Status> {
        Format::of(&self.output)?;
        let demo = crate::demo(&DemoOptions { runs: self.runs, seed: invocation.seed }, &invocation.context)?;
        invocation.print(&demo, || &demo)?;
        crate::draw(&demo.report(), &self.output)?;
        invocation.context.note(format!("the curves and the learned templates are drawn in {}", self.output.display()));
        Ok(Status::Done)
    }
}
