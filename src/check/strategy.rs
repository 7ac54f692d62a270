//! Strategies: controllers that make the choices of an MDP, their file, and their summary.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::files;
use crate::syntax::quoted;

/// The version of the strategy file.
const FORMAT: u32 = 1;
/// The lines of the summary.
const SUMMARY_LINES: usize = 24;

/// What a choice may depend on: the state of the node at a position, the memory, or both.
type Clue = (Option<usize>, bool);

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

    /// What `clue` is in `rule`: a node's state and what the memory stands for, each if it is part of the clue.
    fn value<'a>(&'a self, (node, remembers): Clue, rule: &'a Rule) -> (Option<&'a str>, Option<&'a str>) {
        (node.map(|at| &*rule.state[at]), remembers.then(|| &*self.memories[rule.memory as usize]))
    }

    fn spell(&self, clue: Clue, rule: &Rule) -> String {
        let (state, memory) = self.value(clue, rule);
        let state = clue.0.zip(state).map(|(at, state)| format!("{} is in {}", quoted(&self.nodes[at]), quoted(state)));
        state.into_iter().chain(memory.map(|memory| format!("`{memory}` remains"))).join(" and ")
    }

    /// The simplest clue, if any, that tells which choice `node` makes in `rules`.
    fn deciding(&self, node: &str, rules: &[&Rule]) -> Option<Clue> {
        let by_node = |remembers| (0..self.nodes.len()).map(move |at| (Some(at), remembers));
        by_node(false).chain([(None, true)]).chain(by_node(true)).find(|&clue| {
            let mut choices = FxHashMap::default();
            rules.iter().all(|it| **choices.entry(self.value(clue, it)).or_insert(&it.choose[node]) == it.choose[node])
        })
    }

    fn summary(&self) -> Vec<String> {
        let mut situations = IndexMap::<(&str, &str), Vec<&Rule>, FxBuildHasher>::default();
        for (rule, (at, node)) in self.rules.iter().cartesian_product(self.nodes.iter().enumerate()) {
            if rule.choose.contains_key(&**node) {
                situations.entry((node, &rule.state[at])).or_default().push(rule);
            }
        }
        let mut lines = Vec::new();
        for ((node, state), rules) in situations.into_iter().take(SUMMARY_LINES + 1) {
            let choices = rules.iter().map(|rule| &rule.choose[node]).unique().collect_vec();
            let clue = (choices.len() > 1).then(|| self.deciding(node, &rules)).flatten();
            for &choice in &choices {
                let cases = rules.iter().filter(|rule| rule.choose[node] == *choice);
                let when = match clue {
                    _ if choices.len() == 1 => "always".into(),
                    Some(clue) => {
                        let cases = cases.unique_by(|rule| self.value(clue, rule)).collect_vec();
                        let mut spelled = cases.iter().map(|rule| self.spell(clue, rule));
                        match cases.len() {
                            ..=3 => format!("when {}", spelled.join(", or ")),
                            all => format!("when {}, or in {} more cases", spelled.take(2).join(", or "), all - 2),
                        }
                    }
                    None => format!("in {} of {} cases, by the states of several nodes", cases.count(), rules.len()),
                };
                lines.push(format!("{} in {} chooses {} {when}", quoted(node), quoted(state), quoted(choice)));
            }
        }
        lines
    }
}

/// What it chooses, and what that depends on.
impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "strategy (memories: {}, rules: {})", self.memories.len(), self.rules.len())?;
        let lines = self.summary();
        lines.iter().take(SUMMARY_LINES).try_for_each(|line| writeln!(f, "  {line}"))?;
        match lines.len() {
            0 => writeln!(f, "  no choice changes the value"),
            1..=SUMMARY_LINES => Ok(()),
            _ => writeln!(f, "  and more: the file has every rule"),
        }
    }
}
