//! Each kind of question, on the product of a system's graph with the progression of its formulas.
//!
//! A run either reaches a verdict, or stays in an end component. Each outcome that a scheduler can bring about surely by
//! staying becomes one more edge out of that component, to the end for that outcome. Every question is then one of
//! reaching ends, and a scheduler can no more fail a condition on purpose in the graph than in the model.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::acceptance::{Component, Witness};
use super::analysis::{Analysis, Attractor};
use super::product::{Chain, Product};
use super::solver::{Aim, NO_REWARD, Solver};
use super::{ENDS, FAILED, Graph, HELD, VOID};
use crate::check::Question;
use crate::check::exact::Bounds;
use crate::check::exact::budget::Resources;
use crate::check::exact::odds::{self, Odds};
use crate::check::exact::outcome::{Memory, Outcome, Root};
use crate::error::Result;
use crate::logic::{Monitor, Residual};
use crate::syntax::Extreme;

pub(in crate::check::exact) struct Explicit<'a> {
    pub(super) chain: &'a Chain,
    pub(super) product: Product<Memory>,
    /// How to make good each edge that stands for staying, if a strategy is wanted.
    pub(super) witnesses: Option<FxHashMap<(u32, u32), Witness>>,
    /// The choice of each state that gave the last values.
    pub(super) policy: Vec<u32>,
    has_choices: bool,
    tolerance: f64,
    resources: Resources<'a>,
}

/// Values by vertex.
pub(in crate::check::exact) struct Values(Vec<Bounds>);

impl<'a> Explicit<'a> {
    /// The product from the start distribution for each of `starts`, and from every state for each of `everywhere`.
    pub fn new(
        chain: &'a Chain,
        starts: &[Root],
        everywhere: &[Residual],
        (has_choices, tolerance): (bool, f64),
        monitor: &mut Monitor,
        resources: Resources<'a>,
    ) -> Result<Self> {
        let states = ENDS..ENDS + chain.letters.len() as u32;
        let roots = starts.iter().map(|start| (chain.origin(start.pin), start.memory));
        let roots = roots.chain(states.cartesian_product(everywhere.iter().map(|&it| [it, Residual::TRUE])));
        let arrive = |memory, state| Outcome::of_memory(memory, chain.letter(state), monitor);
        let product = Product::new(&chain.graph, roots, |_| true, arrive, resources)?;
        Ok(Self { chain, product, witnesses: None, policy: Vec::new(), has_choices, tolerance, resources })
    }

    /// Makes the next question keep what a strategy is made from.
    pub fn keep_witnesses(&mut self) {
        self.witnesses = Some(FxHashMap::default());
    }

    pub(super) fn root(&self, Root { pin, memory, .. }: Root) -> u32 {
        self.product.find(self.chain.origin(pin), memory).expect("every start is a root of the product")
    }

    pub fn at_start(&self, values: &Values, start: Root) -> Bounds {
        values.0[self.root(start) as usize]
    }

    /// The values of one of the residuals that were asked for everywhere, by state.
    pub fn everywhere(&self, values: &Values, residual: Residual) -> impl Iterator<Item = Bounds> {
        let states = ENDS..ENDS + self.chain.letters.len() as u32;
        states
            .filter_map(move |state| self.product.find(state, [residual, Residual::TRUE]))
            .map(|it| values.0[it as usize])
    }

    /// Adds an edge to each of `ends` from each end component in which a scheduler can bring that outcome about.
    fn add_stays(&mut self, ends: &[u32], monitor: &mut Monitor) -> Result<()> {
        let (product, mut stays) = (&self.product, Vec::new());
        let graph = &product.graph;
        for members in Analysis::new(graph).end_components(self.resources.context)? {
            for &end in ends {
                let mut states = Vec::new();
                for &state in members.iter().filter(|&&vertex| graph.is_state(vertex)) {
                    let [formula, given] = product.pair(state).1;
                    let outcome = if end == HELD { formula } else { monitor.not(formula)? };
                    states.push((state, if end == VOID { monitor.not(given)? } else { monitor.and(outcome, given)? }));
                }
                let component = Component {
                    graph,
                    members: members.iter().copied().collect(),
                    has_choices: states.iter().any(|&(state, _)| graph.targets(state).len() > 1),
                    states,
                    letter: &|state| self.chain.letter(product.pair(state).0),
                    resources: self.resources,
                };
                if let Some(witness) = component.witness(monitor)? {
                    let state = witness.product.pair(witness.entry).0;
                    stays.push((state, end, 1.0));
                    self.witnesses.as_mut().and_then(|all| all.insert((state, end), witness));
                }
            }
        }
        if !stays.is_empty() {
            self.product.graph =
                Graph::from_edges(graph.is_state.clone(), graph.all_edges().chain(stays.iter().copied()));
        }
        Ok(())
    }

    /// The most that a scheduler can make of reaching `goals`; with `opposite`, what is left of 1 then.
    fn reach(&mut self, goals: &[u32], opposite: bool) -> Result<Values> {
        let analysis = Analysis::new(&self.product.graph);
        let (possibly, surely) = (analysis.possibly(goals, |_| true), analysis.surely(goals, self.resources.context)?);
        let vertices = analysis.graph.vertices().map(|vertex| vertex as usize);
        let is_open = |vertex: usize| possibly.contains[vertex] && !surely.contains[vertex];
        let policy =
            vertices.clone().map(|it| if surely.contains[it] { surely.policy[it] } else { possibly.policy[it] });
        let values = surely.contains.iter().map(|&sure| [f64::from(sure), f64::from(!sure)]);
        let mut solver =
            Solver::new(&analysis, policy.collect(), values.collect(), NO_REWARD, self.tolerance, self.resources);
        solver.optimise(&analysis.graph.vertices().filter(|&it| is_open(it as usize)).collect_vec(), Aim::Odds)?;
        let values = vertices.map(|it| {
            let value = solver.values[it][usize::from(opposite)];
            if is_open(it) {
                Bounds::around(value, solver.errors[it]).strictly_inside()
            } else {
                Bounds::exactly(value)
            }
        });
        let values = Values(values.collect());
        self.policy = solver.policy;
        Ok(values)
    }

    /// The extreme probability that the formula holds.
    pub fn probability(&mut self, extreme: Option<Extreme>, monitor: &mut Monitor) -> Result<Values> {
        let goal = if self.has_choices && extreme == Some(Extreme::Min) { FAILED } else { HELD };
        self.add_stays(&[goal], monitor)?;
        self.reach(&[goal], goal == FAILED)
    }

    /// The most probability that a run takes a guessed row before its verdict, if there is such a row.
    pub fn guessed(&mut self) -> Result<Option<Values>> {
        let vertices = ENDS..self.product.graph.len() as u32;
        let goals = vertices.filter(|&it| self.chain.guessed[self.product.pair(it).0 as usize]).collect_vec();
        let policy = std::mem::take(&mut self.policy);
        let values = (!goals.is_empty()).then(|| self.reach(&goals, false)).transpose();
        self.policy = policy;
        values
    }

    /// The extreme expected number of steps until the formula holds.
    pub fn steps(&mut self, extreme: Option<Extreme>, monitor: &mut Monitor) -> Result<Values> {
        let longest = self.has_choices && extreme == Some(Extreme::Max);
        if longest {
            self.add_stays(&[FAILED], monitor)?;
        }
        let analysis = Analysis::new(&self.product.graph);
        let mut finite = analysis.surely(&[HELD], self.resources.context)?;
        if longest {
            let endless = analysis.possibly(&[FAILED], |_| true);
            for vertex in endless.contains.iter().positions(|&endless| endless) {
                (finite.contains[vertex], finite.policy[vertex]) = (false, endless.policy[vertex]);
            }
        }
        let values = finite.contains.iter().map(|&finite| [if finite { 0.0 } else { f64::INFINITY }, 0.0]).collect();
        let open = (ENDS..analysis.graph.len() as u32).filter(|&it| finite.contains[it as usize]).collect_vec();
        let mut solver = Solver::new(&analysis, finite.policy, values, &|_| [1.0, 0.0], self.tolerance, self.resources);
        solver.optimise(&open, Aim::Sum([if longest { 1.0 } else { -1.0 }, 0.0]))?;
        let values =
            Values(solver.values.iter().zip(&solver.errors).map(|(it, &error)| Bounds::around(it[0], error)).collect());
        self.policy = solver.policy;
        Ok(values)
    }

    /// The extreme probability of the formula given its condition, over the schedulers that leave the condition possible.
    pub fn conditional(&mut self, start: Root, extreme: Option<Extreme>, monitor: &mut Monitor) -> Result<Bounds> {
        let opposite = extreme == Some(Extreme::Min);
        let [sought, shunned] = if opposite { [FAILED, HELD] } else { [HELD, FAILED] };
        self.add_stays(&[FAILED, HELD, VOID], monitor)?;
        let (root, analysis) = (self.root(start) as usize, Analysis::new(&self.product.graph));
        let safe = analysis.surely(&[sought, VOID], self.resources.context)?;
        let safely = analysis.possibly(&[sought], |vertex| safe.contains[vertex as usize]);
        let [possibly, otherwise, anyhow] =
            [&[sought][..], &[shunned], &[FAILED, HELD, VOID]].map(|it| analysis.possibly(it, |_| true));
        let blend = |first: &Attractor, second: &[u32]| {
            (0..second.len()).map(|it| if first.contains[it] { first.policy[it] } else { second[it] }).collect_vec()
        };
        if safely.contains[root] || !possibly.contains[root] {
            if !safely.contains[root] && !otherwise.contains[root] {
                return Err(Question::impossible_condition());
            }
            self.policy = if safely.contains[root] { blend(&safely, &safe.policy) } else { otherwise.policy };
            return Ok(Bounds::exactly(f64::from(safely.contains[root] != opposite)));
        }
        let mut values = vec![[0.0; 2]; analysis.graph.len()];
        (values[sought as usize], values[shunned as usize]) = ([1.0, 0.0], [0.0, 1.0]);
        let open = (ENDS..analysis.graph.len() as u32).collect_vec();
        let mut solver =
            Solver::new(&analysis, blend(&possibly, &anyhow.policy), values, NO_REWARD, 1e-14, self.resources);
        solver.evaluate(&open, 1e-14)?;
        let at_root = |solver: &Solver| Odds { pair: solver.values[root], error: solver.errors[root] };
        odds::best(at_root(&solver), opposite, |weights| {
            self.policy.clone_from(&solver.policy);
            solver.optimise(&open, Aim::Sum(weights))?;
            Ok(at_root(&solver))
        })
    }
}
