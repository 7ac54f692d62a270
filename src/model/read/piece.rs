//! Reads one piece of a model file, and checks all that needs no other. Names of nodes and templates stay unresolved.

use toml::de::DeTable;

use super::cuts::Cut;
use super::template::{self, Draft};
use super::values::{File, Value};
use super::{FORMAT, Mentions};
use crate::context::Context;
use crate::error::Result;
use crate::model::{Label, Node, Symbols};
use crate::syntax::{Bins, Source, Span};

/// What a piece holds. Its spans are in the whole file.
#[derive(Default)]
pub struct Piece {
    pub bins: Option<Bins>,
    /// The symbols of these templates.
    pub symbols: Symbols,
    pub templates: Vec<Draft>,
    pub labels: Vec<(String, Label, Span)>,
    pub nodes: Nodes,
}

/// Nodes as they are written.
#[derive(Default)]
pub struct Nodes {
    pub names: Mentions,
    pub templates: Mentions,
    /// Each node, but for its template, and the number of its sources.
    pub settings: Vec<(Node, u32)>,
    pub sources: Mentions,
}

impl Piece {
    pub fn read(whole: File, cut: &Cut, context: &Context) -> Result<Self> {
        let (file, root) = whole.tree(cut.span.clone(), context)?;
        let mut piece = Self::default();
        if cut.in_nodes {
            piece.nodes.read(file, Some(&root))?;
            return Ok(piece);
        }
        if cut.span.start == 0 {
            check_format(file, &root)?;
        }
        let [_, bins, templates, labels, nodes] =
            file.fields(&root, ["format", "bins", "templates", "labels", "nodes"])?;
        let table = |value| Option::map(value, |value| file.table(value)).transpose();
        piece.bins = bins.map(|bins| file.bins(bins)).transpose()?;
        for (name, span, value) in file.entries(table(templates)?) {
            piece.templates.push(template::read(file, &name, span, value, &mut piece.symbols)?);
        }
        for (name, _, value) in file.entries(table(labels)?) {
            let source = Source::new(&format!("label {name:?}"), &file.name(value)?);
            let formula = source.condition().map_err(|error| file.relocate(&error, value.span()))?;
            piece.labels.push((name.into(), Label { source, formula }, file.in_whole(value.span())));
        }
        piece.nodes.read(file, table(nodes)?)?;
        Ok(piece)
    }
}

fn check_format(file: File, root: &DeTable) -> Result<()> {
    let version = root.get("format").ok_or_else(|| {
        file.fault("this is no model file: it has no `format`", 0..0).help("start the file with `format = 1`")
    })?;
    if file.amount(version)? != FORMAT as f64 {
        return Err(file
            .fault("unknown version of the model file", version.span())
            .help("this ioanet reads `format = 1`"));
    }
    Ok(())
}

impl Nodes {
    fn read(&mut self, file: File, table: Option<&DeTable>) -> Result<()> {
        let mention = |mentions: &mut Mentions, value: &Value| {
            file.name(value).map(|name| mentions.push(&name, file.in_whole(value.span())))
        };
        for (name, span, value) in file.entries(table) {
            let [template, sources, direct, hidden] =
                file.fields(file.table(value)?, ["template", "inputs", "direct", "hidden"])?;
            self.names.push(&name, file.in_whole(span));
            mention(&mut self.templates, file.required(template, "template", value)?)?;
            let node = Node { direct: file.flag(direct)?, hidden: file.flag(hidden)?, ..Node::default() };
            self.settings.push((node, File::list(sources).len() as u32));
            File::list(sources).iter().try_for_each(|source| mention(&mut self.sources, source))?;
        }
        Ok(())
    }
}
