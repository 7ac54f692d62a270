//! Says in a few lines what a strategy chooses, and what that depends on.

use std::fmt;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Rule, Strategy};
use crate::syntax::quoted;

/// The lines of the summary.
const SUMMARY_LINES: usize = 24;

/// What a choice may depend on: the state of the node at a position, the memory, or both.
type Clue = (Option<usize>, bool);

impl Strategy {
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
