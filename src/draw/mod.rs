//! Pictures of models and results, and the report that gathers them. None needs another program.
//!
//! Each picture has a cap on what it shows, and says so when it leaves something out; its cost is bounded by that cap.

mod answers;
mod canvas;
mod chart;
mod diagram;
mod dot;
mod matrix;
mod network;
mod picture;
mod report;
mod stress;
mod studies;
mod terminal;

use std::path::Path;

pub use dot::dot;
pub use picture::Picture;
pub use report::Report;
pub use terminal::sketch;

use crate::error::{Error, Result};
use crate::files;

/// What a drawing of a model is saved as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A picture, as SVG.
    Svg,
    /// A picture, as PNG.
    Png,
    /// Source for Graphviz.
    Dot,
    /// The report.
    Html,
}

impl Format {
    /// The format that the extension of `path` names.
    pub fn of(path: &Path) -> Result<Self> {
        match files::extension(path).as_str() {
            "svg" => Ok(Self::Svg),
            "png" => Ok(Self::Png),
            "dot" | "gv" => Ok(Self::Dot),
            "html" | "htm" => Ok(Self::Html),
            _ => Err(Error::input(format!("the name {} does not tell what to draw", path.display()))
                .help("end it in .svg or .png; a model can also be .dot, or .html for the report")),
        }
    }
}

/// Writes the report, or just the model's templates and network, as the extension of `path` says.
pub fn draw(report: &Report, path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    match Format::of(path)? {
        Format::Svg | Format::Png => Picture::of_model(report.model).save(path),
        Format::Dot => files::replace(path, |out| Ok(write!(out, "{}", dot(report.model))?)),
        Format::Html => files::replace(path, |out| Ok(out.write_all(report.html().as_bytes())?)),
    }
}
