//! Options that several commands share.

use std::path::PathBuf;

use clap::Args;

use crate::{Context, Model, Result, Start};

/// A model file, and how to rewire it.
#[derive(Args)]
pub struct ModelOptions {
    /// The model file
    pub model: PathBuf,
}

impl ModelOptions {
    pub fn load(&self, _context: &Context) -> Result<Model> {
        Model::load(&self.model)
    }
}

/// Where the network stands at step 0.
#[derive(Args)]
#[command(next_help_heading = "Start")]
pub struct StartOptions {
    /// Start nodes in these states, such as 'a=ill,*=well'
    #[arg(long, value_name = "NODE=STATE,…")]
    start: Vec<String>,
}

impl StartOptions {
    pub fn resolve(&self, model: &Model, _context: &Context) -> Result<Start> {
        let mut start = Start::default();
        if !self.start.is_empty() {
            start.amend(model, &self.start.join(","))?;
        }
        Ok(start)
    }
}

/// Parses a size such as `500MB`, `2G` or `1.5GiB`. A plain number is bytes.
pub fn memory(text: &str) -> Result<u64, String> {
    parse_size::parse_size(text).map_err(|_| "write a size such as 500MB or 8GB".into())
}
