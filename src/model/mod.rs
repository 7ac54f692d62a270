//! Templates, the network that wires copies of them together, and the file that holds both.
//!
//! A [`Model`] is plain data. Whoever builds or changes one calls [`Model::validate`]; the engines rely on it.

mod condition;
mod ids;
mod inputs;
mod lookup;
mod network;
mod read;
mod start;
pub(crate) mod summary;
mod template;
mod validate;
mod write;

pub use condition::{Condition, Resolver};
pub use ids::{NodeId, StateId, Symbol, Symbols, TemplateId};
use indexmap::IndexMap;
pub use inputs::Part;
pub use lookup::Lookup;
pub use network::{Network, Node};
pub(crate) use start::split_outside_quotes;
pub use start::{Local, Start};
pub use summary::{RowSummary, Summary, TemplateSummary, show};
pub use template::{Aggregate, AggregateKind, Next, Row, State, Template};

use serde::{Deserialize, Serialize};

use crate::syntax::{Bins, Formula, Source};

/// A network of probabilistic I/O automata.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Model {
    /// How numeric observations become outputs.
    pub bins: Option<Bins>,
    /// The names of all outputs and bins.
    pub symbols: Symbols,
    /// The templates, indexed by [`TemplateId`].
    pub templates: Vec<Template>,
    /// Named conditions on one step.
    pub labels: IndexMap<String, Label>,
    /// The nodes and their wiring.
    pub network: Network,
}

/// A named condition on one step. Its names are resolved on use, so that it survives rewiring.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Label {
    /// The text.
    pub source: Source,
    /// The text, parsed.
    pub formula: Formula,
}

impl Model {
    /// The template that `node` is an instance of.
    pub fn template_of(&self, node: NodeId) -> &Template {
        &self.templates[self.network.node(node).template]
    }

    /// The aggregates that make the input of `node`: its template's, unless it is `direct`.
    pub fn aggregates_of(&self, node: NodeId) -> &[Aggregate] {
        if self.network.node(node).direct { &[] } else { &self.template_of(node).aggregates }
    }

    /// Every node whose output `node` reads: its sources, then the shared nodes.
    pub fn reads(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.network.sources(node).iter().chain(&self.template_of(node).shared).copied()
    }

    /// For each template, whether some node is an instance of it.
    pub fn templates_in_use(&self) -> Vec<bool> {
        let mut used = vec![false; self.templates.len()];
        self.network.ids().for_each(|node| used[self.network.node(node).template.index()] = true);
        used
    }

    fn uses_template(&self, test: impl Fn(&Template) -> bool) -> Option<&Template> {
        let first = self.templates.iter().position(&test)?;
        let used = self.templates_in_use();
        self.templates.iter().zip(used).skip(first).find(|&(template, used)| used && test(template)).map(|pair| pair.0)
    }

    /// Whether some node has a `choose` row, which makes the network an MDP.
    pub fn has_choices(&self) -> bool {
        self.uses_template(Template::has_choices).is_some()
    }

    /// Fails if some node's template has no states yet.
    pub fn require_learned(&self) -> crate::Result<()> {
        self.uses_template(|template| template.states.is_empty()).map_or(Ok(()), |template| {
            Err(crate::Error::input(format!("the template {:?} has no states yet", template.name))
                .help("learn it first: ioanet learn OBSERVATIONS --network THIS_FILE -o MODEL"))
        })
    }

    /// Fails if the network is an MDP, which `task` cannot take.
    pub fn require_chain(&self, task: &str) -> crate::Result<()> {
        self.uses_template(Template::has_choices).map_or(Ok(()), |template| {
            let message =
                format!("{task} is not defined on an MDP: the template {:?} has `choose` rows", template.name);
            Err(crate::Error::input(message).help("give those rows probabilities with `to`, or check Pmin and Pmax"))
        })
    }
}
