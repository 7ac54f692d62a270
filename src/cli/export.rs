//! `ioanet export`.

use std::path::PathBuf;

use clap::Args;

use super::options::{ModelOptions, PropertyOptions, StartOptions};
use super::{Invocation, Status};
use crate::{ExportOptions, Result};

/// Write a model for PRISM, Storm or AALpy, with its properties translated
#[derive(Args)]
#[command(after_help = "\
Examples:
  ioanet export social.toml -o social.prism 'P=? [ F<=20 u1=share ]'
  ioanet export rain.toml --props rain.props --to drn -o rain.drn
  ioanet export social.toml --to aalpy --template sharer -o sharer.dot")]
pub struct Export {
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    properties: PropertyOptions,
    /// The file to write; translated properties go to FILE.props
    #[arg(short, long, value_name = "FILE", help_heading = None)]
    output: PathBuf,
    /// The format [default: by the extension .prism, .drn or .dot]
    #[arg(long, value_name = "FORMAT", value_parser = ["prism", "drn", "aalpy"], help_heading = None)]
    to: Option<String>,
    /// For AALpy, the one template to write [default: each, to a file of its own]
    #[arg(long, value_name = "NAME", help_heading = None)]
    template: Option<String>,
    #[command(flatten)]
    start: StartOptions,
}

impl Export {
    pub fn run(self, invocation: &Invocation) -> Result<Status> {
        let context = &invocation.context;
        let model = self.model.load(context)?;
        let options = ExportOptions {
            format: self.to.map(|word| word.parse()).transpose()?,
            properties: self.properties.properties()?,
            constants: self.properties.constants()?,
            start: self.start.resolve(&model, &self.model, context)?,
            template: self.template,
        };
        let exported = crate::export(&model, &self.output, &options, context)?;
        invocation.print(&exported, || &exported)?;
        Ok(Status::Done)
    }
}
