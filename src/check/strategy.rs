//! Strategies: controllers that make the choices of an MDP, and their file.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::error::{Error, Result};
use crate::files;

/// The version of the strategy file.
const FORMAT: u32 = 1;

/// A controller with finite memory.
///
/// At each step it takes the rule for its memory and the states of its nodes, makes that rule's choices, and goes on with
/// that rule's next memory. From the first step with no rule on, and for nodes that it does not name, every choice is the
/// first one listed: the value no longer depends on them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Strategy {
    /// The version of the file.
    pub format: u32,
    /// The property that it was made for.
    #[serde(default)]
    pub property: String,
    /// The nodes whose states the rules test.
    pub nodes: Vec<String>,
    /// The memory at step 0.
    pub initial_memory: u32,
    /// What each memory stands for: the formula that remains, with its step bounds counted down.
    pub memories: Vec<String>,
    /// At most one for each memory and state.
    #[serde(deserialize_with = "sharing_names")]
    pub rules: Vec<Rule>,
}

/// What a [`Strategy`] does with one memory in one state of the network.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// The memory before this step.
    pub memory: u32,
    /// The state of each of the strategy's nodes.
    pub state: Vec<Arc<str>>,
    /// The totals of the nodes that have any, each counted no further than its last bin.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub totals: IndexMap<Arc<str>, Vec<u32>, FxBuildHasher>,
    /// The next state of each node that has a choice.
    pub choose: IndexMap<Arc<str>, Arc<str>, FxBuildHasher>,
    /// The memory after this step.
    pub next: u32,
}

/// Reads rules so that they hold each state's name once. A file has millions of them.
fn sharing_names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Rule>, D::Error> {
    struct Rules;

    impl<'de> Visitor<'de> for Rules {
        type Value = Vec<Rule>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a list of rules")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Vec<Rule>, A::Error> {
            let (mut rules, mut names) = (Vec::new(), IndexSet::<Arc<str>, FxBuildHasher>::default());
            while let Some(rule) = list.next_element::<Rule>()? {
                let mut shared = |name| {
                    let at = names.insert_full(name).0;
                    names[at].clone()
                };
                let state = rule.state.iter().cloned().map(&mut shared).collect();
                let choose = rule.choose.into_iter().map(|(node, target)| (shared(node), shared(target))).collect();
                rules.push(Rule { state, choose, ..rule });
            }
            Ok(rules)
        }
    }

    deserializer.deserialize_seq(Rules)
}

impl Default for Strategy {
    fn default() -> Self {
        let memories = vec!["true".into()];
        Self {
            format: FORMAT,
            property: String::new(),
            nodes: Vec::new(),
            initial_memory: 0,
            memories,
            rules: Vec::new(),
        }
    }
}

impl Strategy {
    /// Reads a strategy file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let strategy: Self = serde_json::from_str(&files::read_text(path)?).map_err(|fault| {
            Error::input(format!("this is no strategy file: {fault}"))
                .at(format!("{}:{}", path.display(), fault.line()))
                .help("write one with: ioanet check MODEL 'Pmax=? [ … ]' --strategy FILE")
        })?;
        strategy.validate().map_err(|error| error.at(path.display().to_string()))?;
        Ok(strategy)
    }

    /// Writes the strategy file, atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        files::replace(path.as_ref(), |out| {
            serde_json::to_writer(&mut *out, self).map_err(std::io::Error::from)?;
            Ok(writeln!(out)?)
        })
    }

    /// Checks all that needs no model.
    pub(super) fn validate(&self) -> Result<()> {
        let fault = |message: String| Err(Error::input(message).help("write the strategy again with --strategy"));
        let mut memories = self.rules.iter().flat_map(|rule| [rule.memory, rule.next]).chain([self.initial_memory]);
        if self.format != FORMAT {
            return fault(format!("the strategy has format {}, and this ioanet reads format {FORMAT}", self.format));
        }
        if let Some(unknown) = memories.find(|&memory| memory as usize >= self.memories.len()) {
            return fault(format!("the strategy uses memory {unknown}, but lists only {}", self.memories.len()));
        }
        if let Some(twice) = self.nodes.iter().duplicates().next() {
            return fault(format!("the strategy lists node {twice:?} twice"));
        }
        match self.rules.iter().position(|rule| rule.state.len() != self.nodes.len()) {
            Some(rule) => {
                fault(format!("rule {} does not give one state for each of the {} nodes", rule + 1, self.nodes.len()))
            }
            None => Ok(()),
        }
    }
}
