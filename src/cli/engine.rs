//! The options that choose an engine, and say how precise it must be.

use clap::Args;

use crate::{Engine, Precision, Result};

#[derive(Args)]
#[command(next_help_heading = "Engine")]
pub struct EngineOptions {
    /// How values are found; auto is exact where that takes under about ten seconds
    #[arg(long, default_value = "auto", value_parser = ["auto", "exact", "simulate"])]
    engine: String,
    /// The greatest distance from a simulated value to its bounds
    #[arg(long, value_name = "E", default_value_t = Precision::default().error)]
    error: f64,
    /// The probability with which simulated bounds hold
    #[arg(long, value_name = "C", default_value_t = Precision::default().confidence)]
    confidence: f64,
}

impl EngineOptions {
    pub fn engine(&self) -> Result<Engine> {
        self.engine.parse()
    }

    pub fn precision(&self) -> Precision {
        Precision { error: self.error, confidence: self.confidence }
    }
}
