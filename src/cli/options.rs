//! Options that several commands share.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;

use crate::data::{Case, Decimal, Table, TableOptions, Wiring};
use crate::{Bins, Context, Error, Model, Observations, Picture, Property, Result, Start, Sweep};

/// A model file, and how to rewire it.
#[derive(Args)]
pub struct ModelOptions {
    /// The model file
    pub model: PathBuf,
    #[command(flatten)]
    wiring: WiringOptions,
    #[command(flatten)]
    reading: ReadingOptions,
}

impl ModelOptions {
    pub fn load(&self, context: &Context) -> Result<Model> {
        Model::load_with(&self.model, context)?.rewire(&self.wiring.wiring(), &self.reading.options(), context)
    }

    /// The observations of `model` in the table at `path`.
    pub fn observations(&self, model: &Model, path: &Path, context: &Context) -> Result<Observations> {
        Observations::read_for(model, &path.into(), &self.reading.options(), context)
    }
}

const NETWORK: &str = "Network";
const TABLES: &str = "Reading tables";

/// Tables that describe a network.
#[derive(Args)]
pub struct WiringOptions {
    /// A table with the columns source and target: the source's output is an input of the target
    #[arg(long, value_name = "TABLE", help_heading = NETWORK)]
    edges: Option<PathBuf>,
    /// A table with the column node, and optionally template
    #[arg(long, value_name = "TABLE", help_heading = NETWORK)]
    nodes: Option<PathBuf>,
    /// Let each edge run both ways
    #[arg(long, requires = "edges", help_heading = NETWORK)]
    undirected: bool,
}

impl WiringOptions {
    pub fn wiring(&self) -> Wiring {
        let [edges, nodes] = [&self.edges, &self.nodes].map(|path| path.as_ref().map(Table::from));
        Wiring { edges, nodes, undirected: self.undirected }
    }
}

/// How tables are read. Those that only settle an ambiguity are left out of the short help.
#[derive(Args)]
pub struct ReadingOptions {
    /// How numbers become outputs, such as 'dry <= 0 < rain'
    #[arg(long, value_name = "CHAIN", help_heading = TABLES)]
    bins: Option<Bins>,
    /// The header of the runs [default: run]
    #[arg(long, value_name = "NAME", help_heading = TABLES)]
    run_column: Option<String>,
    /// The header of the times [default: time]
    #[arg(long, value_name = "NAME", help_heading = TABLES)]
    time_column: Option<String>,
    /// The header of the nodes in a long table [default: node]
    #[arg(long, value_name = "NAME", help_heading = TABLES)]
    node_column: Option<String>,
    /// The header of the outputs in a long table [default: output]
    #[arg(long, value_name = "NAME", help_heading = TABLES)]
    output_column: Option<String>,
    /// Take numbers as the names of outputs, however many there are
    #[arg(long, conflicts_with = "bins", hide_short_help = true, help_heading = TABLES)]
    categories: bool,
    /// How times are spelled, such as '%d/%m/%Y'
    #[arg(long, value_name = "FORMAT", hide_short_help = true, help_heading = TABLES)]
    time_format: Option<String>,
    /// The time between steps, such as 1 or '15 minutes' [default: the commonest difference]
    #[arg(long, value_name = "STEP", hide_short_help = true, help_heading = TABLES)]
    time_step: Option<String>,
    /// The zone of times without an offset, such as Europe/Berlin
    #[arg(long, value_name = "ZONE", hide_short_help = true, help_heading = TABLES)]
    time_zone: Option<String>,
    /// The decimal mark
    #[arg(long, value_name = "point|comma", hide_short_help = true, help_heading = TABLES)]
    decimal: Option<Decimal>,
    /// Whether names that differ only in case are one, or several
    #[arg(long, value_name = "ignore|keep", hide_short_help = true, help_heading = TABLES)]
    case: Option<Case>,
    /// The encoding of text that is not UTF-8, such as windows-1252
    #[arg(long, value_name = "NAME", hide_short_help = true, help_heading = TABLES)]
    encoding: Option<String>,
    /// The sheet with the observations, in a workbook that has several
    #[arg(long, value_name = "NAME", hide_short_help = true, help_heading = TABLES)]
    sheet: Option<String>,
}

impl ReadingOptions {
    pub fn options(&self) -> TableOptions {
        TableOptions {
            bins: self.bins.clone(),
            categories: self.categories,
            run_column: self.run_column.clone(),
            time_column: self.time_column.clone(),
            node_column: self.node_column.clone(),
            output_column: self.output_column.clone(),
            time_format: self.time_format.clone(),
            time_step: self.time_step.clone(),
            time_zone: self.time_zone.clone(),
            decimal: self.decimal,
            case: self.case,
            encoding: self.encoding.clone(),
            sheet: self.sheet.clone(),
        }
    }
}

/// Properties, and the values of their constants.
#[derive(Args)]
pub struct PropertyOptions {
    /// Properties, such as 'P=? [ F<=20 a=rain ]'
    #[arg(value_name = "PROPERTY", help_heading = "Arguments")]
    properties: Vec<String>,
    /// A file of properties
    #[arg(long, value_name = "FILE", help_heading = "Question")]
    props: Vec<PathBuf>,
    /// Values of a constant: L=20, L=0:50, or L=0:5:50 (start, step, end)
    #[arg(long = "const", value_name = "NAME=VALUES", help_heading = "Question")]
    constants: Vec<String>,
}

impl PropertyOptions {
    pub fn properties(&self) -> Result<Vec<Property>> {
        let hint = |text: &str, error: Error| match Path::new(text).is_file() {
            true => error.help(format!("to read the properties in this file, write --props {text}")),
            false => error,
        };
        let parsed = self.properties.iter().map(|text| text.parse().map_err(|error| hint(text, error)));
        let mut properties = parsed.collect::<Result<Vec<Property>>>()?;
        for path in &self.props {
            properties.extend(Property::load(path)?);
        }
        Ok(properties)
    }

    pub fn constants(&self) -> Result<Sweep> {
        self.constants.join(",").parse().map_err(|error: Error| error.at("--const"))
    }
}

/// Where the network stands at step 0.
#[derive(Args)]
#[command(next_help_heading = "Start")]
pub struct StartOptions {
    /// Start from the states after the last run of these observations
    #[arg(long, value_name = "OBS")]
    from: Option<PathBuf>,
    /// Replay them only up to this time
    #[arg(long, value_name = "TIME", requires = "from", allow_hyphen_values = true)]
    at: Option<String>,
    /// Start nodes in these states, such as 'a=ill,*=well'
    #[arg(long, value_name = "NODE=STATE,…")]
    start: Vec<String>,
}

impl StartOptions {
    pub fn resolve(&self, model: &Model, tables: &ModelOptions, context: &Context) -> Result<Start> {
        let mut start = Start::default();
        if let Some(path) = &self.from {
            let observations = tables.observations(model, path, context)?;
            let row = self.at.as_ref().map(|time| observations.row_at(time).map_err(|error| error.at("--at")));
            start = crate::replay(model, &observations, row.transpose()?, context)?;
        }
        if !self.start.is_empty() {
            start.amend(model, &self.start.join(","))?;
        }
        Ok(start)
    }
}

/// How far answers can be trusted.
#[derive(Args)]
pub struct TrustOptions {
    /// Add the range of each value that is due to finite training data
    #[arg(long, help_heading = "Trust")]
    pub uncertainty: bool,
    /// Set each prediction beside what happened in these observations
    #[arg(long, value_name = "OBS", help_heading = "Trust")]
    pub against: Option<PathBuf>,
}

impl TrustOptions {
    pub fn against(
        &self,
        model: &Model,
        tables: &ModelOptions,
        context: &Context,
    ) -> Result<Option<Arc<Observations>>> {
        self.against.as_ref().map(|path| tables.observations(model, path, context).map(Arc::new)).transpose()
    }
}

/// Where to draw a result.
#[derive(Args)]
pub struct PlotOptions {
    /// Draw the result to an .svg or .png file
    #[arg(long, value_name = "FILE", value_parser = picture_name, help_heading = None)]
    plot: Option<PathBuf>,
}

impl PlotOptions {
    pub fn save(&self, draw: impl FnOnce() -> Picture) -> Result<()> {
        self.plot.as_ref().map_or(Ok(()), |path| draw().save(path))
    }
}

fn picture_name(name: &str) -> Result<PathBuf> {
    Picture::check_name(name.as_ref()).map(|()| name.into())
}

/// Parses a size such as `500MB`, `2G` or `1.5GiB`. A plain number is bytes.
pub fn memory(text: &str) -> Result<u64, String> {
    parse_size::parse_size(text).map_err(|_| "write a size such as 500MB or 8GB".into())
}
