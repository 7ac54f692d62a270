//! Conditions on one step, with their names resolved against a model.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Model, NodeId, Symbol};
use crate::error::{Error, Result};
use crate::limits;
use crate::syntax::{Comparison, Constants, Counted, Formula, Integer, Name, Source};

/// A test of the outputs at one step. Conjunctions and disjunctions are counts too.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Condition {
    /// Always, or never.
    Constant(bool),
    /// The node shows the output.
    Is(NodeId, Symbol),
    /// The opposite of a condition that is itself neither `Not` nor `Constant`.
    Not(Arc<Condition>),
    /// From `least` to `most` of the `terms` hold. No term is `Constant`.
    Count {
        /// What is counted.
        terms: Arc<[Condition]>,
        /// The fewest that may hold.
        least: u32,
        /// The most that may hold: no more than there are.
        most: u32,
    },
}

impl Condition {
    /// From `least` to `most` of `terms` hold.
    pub fn count(mut terms: Vec<Self>, least: i64, most: i64) -> Self {
        let certain = terms.iter().filter(|term| **term == Self::Constant(true)).count() as i64;
        terms.retain(|term| !matches!(term, Self::Constant(_)));
        Self::count_open(terms.into(), least.saturating_sub(certain), most.saturating_sub(certain))
    }

    /// The same, for `terms` of which none is `Constant`.
    fn count_open(terms: Arc<[Self]>, least: i64, most: i64) -> Self {
        let all = terms.len() as i64;
        let (least, most) = (least.max(0), most.min(all));
        match &terms[..] {
            _ if least > most => Self::Constant(false),
            _ if least == 0 && most == all => Self::Constant(true),
            [only] if least == 1 => only.clone(),
            [only] => !only.clone(),
            _ => Self::Count { terms, least: least as u32, most: most as u32 },
        }
    }

    /// Where from `least` to `most` of so many `terms` must hold: the count past which more change nothing.
    pub(crate) fn saturation(terms: usize, least: u32, most: u32) -> u32 {
        if most as usize == terms { least } else { most + 1 }
    }

    /// All of `terms` hold.
    pub fn all(terms: Vec<Self>) -> Self {
        let all = terms.len() as i64;
        Self::count(terms, all, all)
    }

    /// Some of `terms` holds.
    pub fn any(terms: Vec<Self>) -> Self {
        Self::count(terms, 1, i64::MAX)
    }

    /// The truth of it, given which nodes show which outputs.
    pub fn holds(&self, is: &impl Fn(NodeId, Symbol) -> bool) -> bool {
        match self {
            Self::Constant(value) => *value,
            Self::Is(node, output) => is(*node, *output),
            Self::Not(inner) => !inner.holds(is),
            Self::Count { terms, least, most } => {
                (*least..=*most).contains(&(terms.iter().filter(|term| term.holds(is)).count() as u32))
            }
        }
    }

    /// Calls `visit` with each test of a node's output.
    pub fn each_test(&self, visit: &mut impl FnMut(NodeId, Symbol)) {
        match self {
            Self::Constant(_) => {}
            Self::Is(node, output) => visit(*node, *output),
            Self::Not(inner) => inner.each_test(visit),
            Self::Count { terms, .. } => terms.iter().for_each(|term| term.each_test(visit)),
        }
    }
}

impl std::ops::Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::Constant(value) => Self::Constant(!value),
            Self::Not(inner) => Arc::unwrap_or_clone(inner),
            other => Self::Not(Arc::new(other)),
        }
    }
}

impl Model {
    /// For each label, whether it fits the network. It may name a node or an output that rewiring or learning took away.
    pub(crate) fn label_checks(&self) -> impl Iterator<Item = Result<()>> {
        let mut resolver = Resolver::new(self);
        self.labels.values().map(move |label| {
            let mut constants = Constants::new();
            label.formula.each_constant(&mut |name| _ = constants.insert(name.text.clone(), 0));
            if self.network.is_empty() {
                Ok(())
            } else {
                resolver.condition(&label.formula, &label.source, &constants).map(drop)
            }
        })
    }
}

/// Turns the names of parsed formulas into a model's ids, and constants into numbers.
pub struct Resolver<'a> {
    model: &'a Model,
    /// The labels that are being written out, outermost first.
    open_labels: Vec<&'a str>,
    /// The terms of `count(OUTPUT)`, which a sweep would otherwise build again for each value.
    showing: FxHashMap<Symbol, Arc<[Condition]>>,
    depth: usize,
    size: usize,
}

impl<'a> Resolver<'a> {
    /// A resolver for `model`.
    pub fn new(model: &'a Model) -> Self {
        Self { model, open_labels: Vec::new(), showing: FxHashMap::default(), depth: 0, size: 0 }
    }

    /// The value of `integer`, which stands in `source`.
    pub fn integer(integer: &Integer, source: &Source, constants: &Constants) -> Result<i64> {
        integer.value(constants).map_err(|Name { text, span }| {
            let error = Error::input(format!("the constant {text} has no value"));
            source.locate(
                error.help(format!("add --const {text}=10, or a sweep such as --const {text}=0:50")),
                span.clone(),
            )
        })
    }

    /// Resolves `formula`, which stands in `source`. It must have no temporal operator.
    pub fn condition(&mut self, formula: &Formula, source: &Source, constants: &Constants) -> Result<Condition> {
        if self.depth == 0 {
            self.size = 0;
        }
        self.size += 1;
        if self.size > limits::FORMULA_SIZE || self.depth > 2 * limits::FORMULA_DEPTH {
            return Err(Error::limit("with its labels written out, the formula is past the limit on size or nesting")
                .help("use count(…) in place of long lists of cases"));
        }
        self.depth += 1;
        let resolved = self.resolve(formula, source, constants);
        self.depth -= 1;
        resolved
    }

    fn resolve(&mut self, formula: &Formula, source: &Source, constants: &Constants) -> Result<Condition> {
        let mut terms: Vec<_> =
            formula.operands().iter().map(|operand| self.condition(operand, source, constants)).try_collect()?;
        Ok(match formula {
            Formula::Constant(value) => Condition::Constant(*value),
            Formula::Is(node, output) => self.test(node, output, source)?,
            Formula::Label(name) => self.label(name, source, constants)?,
            Formula::Not(_) => !terms.remove(0),
            Formula::And(_) => Condition::all(terms),
            Formula::Or(_) => Condition::any(terms),
            Formula::Implies(_) => Condition::any(vec![!terms.remove(0), terms.remove(0)]),
            Formula::Iff(_) => !Condition::count(terms, 1, 1),
            Formula::Count(counted, relation, number) => {
                let n = Self::integer(number, source, constants)?;
                let (least, most) = match relation {
                    Comparison::Less => (0, n.saturating_sub(1)),
                    Comparison::AtMost => (0, n),
                    Comparison::Equal | Comparison::Unequal => (n, n),
                    Comparison::AtLeast => (n, i64::MAX),
                    Comparison::Greater => (n.saturating_add(1), i64::MAX),
                };
                let count = match counted {
                    Counted::Output(name) if let Some(terms) = self.showing(name) => {
                        Condition::count_open(terms, least, most)
                    }
                    Counted::Output(name) => Condition::count(self.unshown(name, source, constants)?, least, most),
                    _ => Condition::count(terms, least, most),
                };
                if *relation == Comparison::Unequal { !count } else { count }
            }
            _ => return Err(Error::input(format!("`{formula}` is not a condition on one step"))),
        })
    }

    fn test(&self, node: &Name, output: &Name, source: &Source) -> Result<Condition> {
        let model = self.model;
        let id = model.network.named(&node.text).map_err(|error| source.locate(error, node.span.clone()))?;
        let template = model.template_of(id);
        let symbol = model.symbols.find(&output.text);
        if template.states.is_empty() {
            return Ok(Condition::Constant(false));
        }
        if let Some(symbol) = symbol.filter(|&symbol| template.first_with(symbol).is_some()) {
            return Ok(Condition::Is(id, symbol));
        }
        let error = Error::input(format!("node {:?} has no output {:?}", node.text, output.text));
        let error = match template.states.iter().find(|state| state.name == output.text) {
            Some(state) => error.help(format!("that is a state; its output is {:?}", &model.symbols[state.output])),
            None => error.suggest(&output.text, template.outputs().into_iter().map(|symbol| &model.symbols[symbol])),
        };
        Err(source.locate(error, output.span.clone()))
    }

    fn label(&mut self, name: &Name, source: &Source, constants: &Constants) -> Result<Condition> {
        let Some((key, label)) = self.model.labels.get_key_value(&name.text) else {
            let error = Error::input(format!("the model has no label {:?}", name.text));
            let error = match self.model.labels.is_empty() {
                true => error.help("define it under [labels] in the model file, or write NODE=OUTPUT"),
                false => error.suggest(&name.text, self.model.labels.keys()),
            };
            return Err(source.locate(error, name.span.clone()));
        };
        if self.open_labels.contains(&key.as_str()) {
            let error = Error::input(format!("the label {key:?} is defined by itself")).help("break the circle");
            return Err(source.locate(error, name.span.clone()));
        }
        self.open_labels.push(key);
        let resolved = self.condition(&label.formula, &label.source, constants);
        self.open_labels.pop();
        resolved
    }

    /// The terms of `count(NAME)`: one for each observed node that can show the output, if there is any.
    fn showing(&mut self, name: &Name) -> Option<Arc<[Condition]>> {
        let (model, output) = (self.model, self.model.symbols.find(&name.text)?);
        let terms = self.showing.entry(output).or_insert_with(|| {
            let can: Vec<bool> = model.templates.iter().map(|it| it.first_with(output).is_some()).collect();
            let nodes = model.network.observed().filter(|&node| can[model.network.node(node).template.index()]);
            nodes.map(|node| Condition::Is(node, output)).collect()
        });
        (!terms.is_empty()).then(|| terms.clone())
    }

    /// The terms of `count(NAME)` where no node can show that output.
    fn unshown(&mut self, name: &Name, source: &Source, constants: &Constants) -> Result<Vec<Condition>> {
        let model = self.model;
        if model.labels.contains_key(&name.text) {
            return Ok(vec![self.label(name, source, constants)?]);
        }
        if model.require_learned().is_err() {
            return Ok(Vec::new());
        }
        let templates = model.network.observed().map(|node| model.network.node(node).template).unique();
        let outputs = templates.flat_map(|template| model.templates[template].outputs()).unique();
        let error = Error::input(format!("no observed node has the output {:?}", name.text))
            .suggest(&name.text, outputs.map(|symbol| &model.symbols[symbol]));
        Err(source.locate(error, name.span.clone()))
    }
}
