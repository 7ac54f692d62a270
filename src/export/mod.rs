//! A model in the files of other tools: PRISM's language, Storm's explicit DRN, and AALpy's DOT.

mod aalpy;
mod drn;
mod names;
mod prism;
mod properties;

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::Serialize;

use crate::compiled::Explicit;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::files;
use crate::model::{Model, Start};
use crate::syntax::{Constants, Property, Sweep};

/// Whose file to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// The PRISM language, which Storm reads too: a module for each node.
    Prism,
    /// Storm's explicit format: the product, state by state.
    Drn,
    /// AALpy's DOT: one template as an MDP.
    Aalpy,
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        match word {
            "prism" => Ok(Self::Prism),
            "drn" => Ok(Self::Drn),
            "aalpy" => Ok(Self::Aalpy),
            _ => Err(Error::input(format!("{word:?} is no format")).suggest(word, ["prism", "drn", "aalpy"])),
        }
    }
}

impl Format {
    fn of_path(path: &Path) -> Result<Self> {
        match files::extension(path).as_str() {
            "prism" | "pm" | "nm" => Ok(Self::Prism),
            "drn" => Ok(Self::Drn),
            "dot" => Ok(Self::Aalpy),
            _ => Err(Error::input(format!("the name {} does not tell the format", path.display()))
                .help("add --to prism, --to drn or --to aalpy")),
        }
    }
}

/// The options of [`export`].
#[derive(Clone, Debug, Default)]
pub struct ExportOptions {
    /// The format, if the file's extension does not tell it.
    pub format: Option<Format>,
    /// Properties to translate.
    pub properties: Vec<Property>,
    /// The values of their constants.
    pub constants: Sweep,
    /// Where the network stands at step 0.
    pub start: Start,
    /// For AALpy, the one template to write.
    pub template: Option<String>,
}

/// The result of [`export`].
#[derive(Clone, Debug, Default, Serialize)]
pub struct Exported {
    /// The files that were written.
    pub files: Vec<PathBuf>,
    /// For AALpy, the template in each file.
    pub templates: Vec<String>,
    /// Whether the file has an extra first step, which draws the initial states.
    pub shifted: bool,
    /// The properties, one for each value of their constants.
    pub properties: Vec<Translation>,
}

/// A property in the other tool's words.
#[derive(Clone, Debug, Serialize)]
pub struct Translation {
    /// The property as it was written.
    pub property: String,
    /// The constants that it uses.
    pub constants: Constants,
    /// The query that gives its value, with any extra first step allowed for.
    pub translation: String,
    /// For a conditional probability: the query by whose value that of `translation` is to be divided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub divisor: Option<String>,
}

/// Writes `model` to `path`, and the translated properties to the same name with `.props` added.
///
/// An AALpy file holds one template: the first goes to `path`, and each other one beside it.
pub fn export(model: &Model, path: impl AsRef<Path>, options: &ExportOptions, context: &Context) -> Result<Exported> {
    let path = path.as_ref();
    model.require_learned()?;
    let format = options.format.map_or_else(|| Format::of_path(path), Ok)?;
    if format == Format::Aalpy {
        return aalpy::write(model, path, options, context);
    }
    if options.template.is_some() || model.network.is_empty() {
        return Err(Error::input("this format holds a network of nodes, not a template alone")
            .help("use --to aalpy for a template, or give the model nodes with --nodes or --edges"));
    }
    let shifted = model.network.ids().any(|node| options.start.of(model, node).len() > 1);
    let mut labels = names::Labels::new(model, context)?;
    let questions = properties::resolve(model, options, &mut labels, context)?;
    let product = (format == Format::Drn).then(|| Explicit::new(model, &options.start, context)).transpose()?;
    product.iter().for_each(|product| drn::drop_unmet(model, product, &mut labels));
    let properties = properties::translate(model, &questions, &labels, shifted)?;
    files::replace(path, |out| match &product {
        Some(product) => drn::write(out, model, product, &labels, context),
        None => prism::write(out, model, &options.start, &labels, shifted, context),
    })?;
    let mut exported = Exported { files: vec![path.into()], templates: Vec::new(), shifted, properties };
    if !exported.properties.is_empty() {
        let beside = path.with_added_extension("props");
        files::replace(&beside, |out| Ok(exported.properties.iter().try_for_each(|it| writeln!(out, "{it}"))?))?;
        exported.files.push(beside);
    }
    Ok(exported)
}

/// The lines of a properties file.
impl fmt::Display for Translation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "// {}", self.property.replace(char::is_control, " "))?;
        self.constants.iter().try_for_each(|(name, value)| write!(f, "  {name}={value}"))?;
        match &self.divisor {
            Some(divisor) => writeln!(f, "\n// is the first value over the second\n{};\n{divisor};", self.translation),
            None => writeln!(f, "\n{};", self.translation),
        }
    }
}

impl fmt::Display for Exported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, file) in self.files.iter().enumerate() {
            let template =
                self.templates.get(position).map_or(String::new(), |name| format!("the template {name} to "));
            writeln!(f, "wrote {template}{}", file.display())?;
        }
        if self.shifted {
            writeln!(f, "an extra first step draws the initial states, so step k of the model is step k+1 there")?;
        }
        self.properties.iter().try_for_each(|property| write!(f, "\n{property}"))
    }
}
