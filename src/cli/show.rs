//! `ioanet show`.

use std::path::PathBuf;

use clap::Args;

use super::engine::EngineOptions;
use super::options::{ModelOptions, PropertyOptions, StartOptions, TrustOptions};
use super::{Invocation, Status};
use crate::draw::Format;
use crate::{CheckOptions, Error, Report, Result, Sampling};

/// Summarise a model, draw it, or write a report of it
#[derive(Args)]
#[command(after_help = "\
Examples:
  ioanet show rain.toml
  ioanet show rain.toml -o rain.svg
  ioanet show rain.toml -o report.html --props rain.props --against rain.csv")]
pub struct Show {
    #[command(flatten)]
    model: ModelOptions,
    /// Draw the network and templates to an .svg, .png or .dot file, or write the report to an .html file
    #[arg(short, long, value_name = "FILE", help_heading = None)]
    output: Option<PathBuf>,
    #[command(flatten)]
    properties: PropertyOptions,
    #[command(flatten)]
    engine: EngineOptions,
    #[command(flatten)]
    trust: TrustOptions,
    #[command(flatten)]
    start: StartOptions,
}

impl Show {
    pub fn run(self, invocation: &Invocation) -> Result<Status> {
        let context = &invocation.context;
        let properties = self.properties.properties()?;
        let format = self.output.as_deref().map(Format::of).transpose()?;
        if format != Some(Format::Html) && (!properties.is_empty() || self.trust.against.is_some()) {
            return Err(Error::input("only the report shows answers").help("add -o report.html, or use `ioanet check`"));
        }
        let model = self.model.load(context)?;
        let Some(path) = &self.output else {
            let summary = crate::show(&model);
            invocation.print(&summary, || &summary)?;
            return Ok(Status::Done);
        };
        let mut report = Report::new(&self.model.model.file_name().unwrap_or_default().to_string_lossy(), &model);
        let against = self.trust.against(&model, &self.model, context)?;
        report.fit = against.as_ref().map(|observations| crate::score(&model, observations, context)).transpose()?;
        if !properties.is_empty() {
            let options = CheckOptions {
                constants: self.properties.constants()?,
                engine: self.engine.engine()?,
                sampling: Sampling { precision: self.engine.precision(), seed: invocation.seed, ..Sampling::default() },
                start: self.start.resolve(&model, &self.model, context)?,
                uncertainty: self.trust.uncertainty,
                against,
                ..CheckOptions::default()
            };
            report.answers = crate::check(&model, &properties, &options, context)?;
        }
        crate::draw(&report, path)?;
        invocation.print(&crate::show(&model), || format!("wrote {}", path.display()))?;
        Ok(Status::Done)
    }
}
