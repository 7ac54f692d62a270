//! The reachable product of a network, state by state, for tools that want to be handed all of it.
//!
//! Cost: one hash look-up and 16 bytes for each transition. A state's transitions are counted when it is first
//! reached, so a product that is too large is refused long before it is built.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::limits;
use crate::model::{AggregateKind, Local, Model, Next, NodeId, Part, Start, StateId, Symbol, Template};

/// A distribution over what one node remembers, by number.
type Move = SmallVec<(u32, f64), 4>;

type PerNode<T> = SmallVec<T, 16>;

/// States and their probabilities, in the order of the states.
pub type Distribution = Vec<(u32, f64)>;

/// The product of a network.
pub struct Explicit<'a> {
    model: &'a Model,
    /// All that any node has been seen to remember. It starts with each state without totals, in their order.
    locals: IndexSet<Local, FxBuildHasher>,
    /// For each template, the number of targets of a row, if all its rows have as many.
    fan_outs: Vec<Option<usize>>,
    /// Each state: for each node, a position in `locals`.
    states: IndexSet<Box<[u32]>, FxBuildHasher>,
    /// The transitions of all states so far reached.
    transitions: f64,
    /// The distribution at step 0.
    pub initial: Distribution,
    /// For each state, a distribution for each choice that the scheduler has there.
    pub choices: Vec<SmallVec<Distribution, 1>>,
}

impl<'a> Explicit<'a> {
    /// Builds all that `model` can reach from `start`.
    pub fn new(model: &'a Model, start: &Start, context: &Context) -> Result<Self> {
        let most = model.templates.iter().map(|it| it.states.len()).max().unwrap_or(0);
        let locals = (0..most).map(|state| Local::from(StateId::new(state))).collect();
        let fan_out = |it: &Template| it.rows().map(|row| row.next.targets().count()).all_equal_value().ok();
        let fan_outs = model.templates.iter().map(fan_out).collect();
        let (states, initial, choices) = Default::default();
        let mut product = Self { model, locals, fan_outs, states, transitions: 0.0, initial, choices };
        let first =
            |node| start.of(model, node).into_iter().map(|(local, p)| (product.number(node, local), p)).collect();
        let first: Vec<Move> = model.network.ids().map(first).collect();
        product.charge(first.iter().map(|it| it.len() as f64).product(), context)?;
        product.initial = product.combine(&first.iter().collect_vec(), context)?;
        let (mut state, mut options) = (Vec::new(), Vec::new());
        while let Some(next) = product.states.get_index(product.choices.len()) {
            next[..].clone_into(&mut state);
            options.clear();
            options.extend(model.network.ids().map(|node| product.options(node, &state)));
            let choices = if options.iter().all(|it| it.len() == 1) {
                [product.combine(&options.iter().flatten().collect::<PerNode<_>>(), context)?].into()
            } else {
                let choices = options.iter().map(|it| it.iter()).multi_cartesian_product();
                choices.map(|moves| product.combine(&moves, context)).collect::<Result<_>>()?
            };
            product.choices.push(choices);
            context.progress("building the product", product.choices.len() as u64, 0)?;
        }
        Ok(product)
    }

    /// What `node` shows in the state with this number.
    pub fn output(&self, state: usize, node: NodeId) -> Symbol {
        self.shown(&self.states[state], node)
    }

    fn local(&self, state: &[u32], node: NodeId) -> &Local {
        &self.locals[state[node.index()] as usize]
    }

    fn shown(&self, state: &[u32], node: NodeId) -> Symbol {
        self.model.template_of(node).states[self.local(state, node).state].output
    }

    /// The number of `local`, with each total capped where counting on changes nothing.
    fn number(&mut self, node: NodeId, local: Local) -> u32 {
        let aggregates = self.model.aggregates_of(node);
        if aggregates.is_empty() {
            return local.state.0;
        }
        let totals = aggregates.iter().enumerate().map(|(position, it)| match it.kind {
            AggregateKind::Total => local.total(position).min(it.bins.saturation()),
            AggregateKind::Count | AggregateKind::Fraction => 0,
        });
        self.locals.insert_full(Local { state: local.state, totals: totals.collect() }).0 as u32
    }

    /// The row that `node` takes in `state`, and its totals after that step.
    fn step(&self, node: NodeId, state: &[u32]) -> (&'a Next, SmallVec<u32, 2>) {
        let (model, local) = (self.model, self.local(state, node));
        let (sources, mut totals) = (model.network.sources(node), SmallVec::new());
        let input = model.parts(node).enumerate().map(|(position, part)| match part {
            Part::Output(source) => self.shown(state, source),
            Part::Bin(aggregate) => {
                let count = sources.iter().filter(|&&it| aggregate.of.contains(&self.shown(state, it))).count() as u32;
                totals.push(local.total(position).saturating_add(count));
                let amount = if aggregate.kind == AggregateKind::Total { local.total(position) } else { count };
                aggregate.names[aggregate.bin(amount, sources.len())]
            }
        });
        let input: SmallVec<Symbol, 8> = input.collect();
        let row = model.template_of(node).states[local.state].row(&input);
        (&row.expect("a valid model has a row for each input that it can deliver").next, totals)
    }

    /// The moves of `node` in `state` among which the scheduler chooses.
    fn options(&mut self, node: NodeId, state: &[u32]) -> SmallVec<Move, 1> {
        let (next, totals) = self.step(node, state);
        let mut number = |state: StateId| self.number(node, Local { state, totals: totals.clone() });
        match next {
            Next::Random(targets) => SmallVec::from([targets.iter().map(|&(to, p)| (number(to), p)).collect()]),
            Next::Choice(targets) => targets.iter().map(|&to| Move::from([(number(to), 1.0)])).collect(),
        }
    }

    /// The distribution that one independent move of each node leads to.
    fn combine(&mut self, moves: &[&Move], context: &Context) -> Result<Distribution> {
        let (mut picks, mut state): (PerNode<usize>, PerNode<u32>) = moves.iter().map(|it| (0, it[0].0)).unzip();
        let random: PerNode<usize> = moves.iter().positions(|it| it.len() > 1).collect();
        let (picks, state, random) = (&mut picks[..], &mut state[..], &random[..]);
        let mut distribution = Vec::with_capacity(moves.iter().map(|it| it.len()).product());
        loop {
            let number = self.states.get_index_of(&*state).map_or_else(|| self.reach(state, context), Ok)?;
            distribution.push((number as u32, random.iter().map(|&node| moves[node][picks[node]].1).product()));
            let turned = random.iter().any(|&node| {
                picks[node] = (picks[node] + 1) % moves[node].len();
                state[node] = moves[node][picks[node]].0;
                picks[node] > 0
            });
            if !turned {
                distribution.sort_unstable_by_key(|&(state, _)| state);
                return Ok(distribution);
            }
        }
    }

    /// Numbers a new state.
    fn reach(&mut self, state: &[u32], context: &Context) -> Result<usize> {
        let targets = self.model.network.ids().map(|node| {
            let known = self.fan_outs[self.model.network.node(node).template.index()];
            known.unwrap_or_else(|| self.step(node, state).0.targets().count()) as f64
        });
        self.charge(targets.product(), context)?;
        Ok(self.states.insert_full(state.into()).0)
    }

    fn charge(&mut self, transitions: f64, context: &Context) -> Result<()> {
        const REMEDY: &str = "export --to prism, which writes a module for each node and not their product";
        self.transitions += transitions;
        let (states, most) = (self.states.len(), (limits::EXPLICIT_STATES, limits::EXPLICIT_TRANSITIONS));
        if states >= most.0 || self.transitions > most.1 as f64 {
            let message = format!("the product is past the limit of {} states or {} transitions", most.0, most.1);
            return Err(Error::limit(message).help(REMEDY));
        }
        let bytes = 16.0 * self.transitions + states as f64 * (100.0 + 4.0 * self.model.network.len() as f64);
        context.afford(bytes, "the product").map_err(|error| error.help(REMEDY))
    }
}
