//! The values of a graph's vertices under the best policy, one strongly connected component at a time.
//!
//! Within a component, policy iteration starts from a policy that leaves it surely, and only ever adopts another such.
//! So a policy never idles in a loop while its value looks right, and the value reported is that of the policy found.

use itertools::Itertools;

use super::ENDS;
use super::analysis::Analysis;
use super::components::Tarjan;
use super::linear::{Equations, Pair};
use crate::check::exact::budget::Resources;
use crate::error::Result;

/// A relative difference below this is rounding.
const ROUNDING: f64 = 1e-14;
/// The relative error to which policies are evaluated while they still change.
const ROUGH: f64 = 1e-4;

pub(super) const NO_REWARD: &dyn Fn(u32) -> Pair = &|_| [0.0; 2];

/// What a policy seeks.
#[derive(Clone, Copy)]
pub(super) enum Aim {
    /// The first of two probabilities that sum to 1. Whichever is smaller decides, as it has the more digits.
    Odds,
    /// The sum of the two values with these weights.
    Sum(Pair),
}

impl Aim {
    /// How much better `new` is than `old`, relative to their size.
    fn gain(self, new: Pair, old: Pair) -> f64 {
        let weights = match self {
            Self::Odds => [old[1], -old[0]],
            Self::Sum(weights) => weights,
        };
        let size = weights[0].abs() * (new[0] + old[0]) + weights[1].abs() * (new[1] + old[1]);
        let gain = (weights[0] * (new[0] - old[0]) + weights[1] * (new[1] - old[1])) / size;
        // An infinite time is never sought: the graph settles those vertices beforehand.
        if gain.is_nan() { -f64::from(size.is_infinite()) } else { gain }
    }
}

pub(super) struct Solver<'a> {
    analysis: &'a Analysis<'a>,
    pub policy: Vec<u32>,
    pub values: Vec<Pair>,
    /// The relative error of each value.
    pub errors: Vec<f64>,
    /// What each visit of a state adds.
    reward: &'a dyn Fn(u32) -> Pair,
    tolerance: f64,
    resources: Resources<'a>,
    tarjan: Tarjan,
    /// Scratch: the number of each vertex of the part at hand, and 0 for all others.
    numbers: Vec<u32>,
}

impl<'a> Solver<'a> {
    pub fn new(
        analysis: &'a Analysis<'a>,
        policy: Vec<u32>,
        values: Vec<Pair>,
        reward: &'a dyn Fn(u32) -> Pair,
        tolerance: f64,
        resources: Resources<'a>,
    ) -> Self {
        let count = values.len();
        let (errors, tarjan, numbers) = (vec![0.0; count], Tarjan::new(count), vec![0; count]);
        Self { analysis, policy, values, errors, reward, tolerance, resources, tarjan, numbers }
    }

    /// Finds the best policy on `open`, and its values. Other vertices keep theirs. The policy must leave `open` surely.
    pub fn optimise(&mut self, open: &[u32], aim: Aim) -> Result<()> {
        let graph = self.analysis.graph;
        for component in self.tarjan.components(open, |vertex| graph.targets(vertex)).iter() {
            if let [only] = *component {
                self.choose(only, aim, ROUNDING);
                self.settle(only);
            } else if component.iter().any(|&vertex| graph.is_state(vertex) && graph.targets(vertex).len() > 1) {
                self.iterate_policies(component, aim)?;
            } else {
                self.solve(component, None, self.tolerance)?;
            }
        }
        Ok(())
    }

    /// Finds the values of the policy on `part`, and gives the error that this adds.
    pub fn evaluate(&mut self, part: &[u32], tolerance: f64) -> Result<f64> {
        let (graph, mut error) = (self.analysis.graph, 0.0f64);
        for component in self.tarjan.components(part, |vertex| graph.followed(vertex, &self.policy)).iter() {
            match *component {
                [only] => self.settle(only),
                _ => error = error.max(self.solve(component, None, tolerance)?),
            }
        }
        Ok(error)
    }

    fn edges(&self, vertex: u32) -> impl Iterator<Item = (u32, f64)> {
        match self.analysis.graph.is_state(vertex) {
            true => itertools::Either::Left(std::iter::once((self.policy[vertex as usize], 1.0))),
            false => itertools::Either::Right(self.analysis.graph.edges(vertex)),
        }
    }

    fn own_reward(&self, vertex: u32) -> Pair {
        if self.analysis.graph.is_state(vertex) { (self.reward)(vertex) } else { [0.0; 2] }
    }

    /// The error that the targets of `vertex` pass on to it, whichever is chosen.
    fn inherited(&self, vertex: u32) -> f64 {
        self.analysis.graph.targets(vertex).iter().fold(0.0, |most, &target| self.errors[target as usize].max(most))
    }

    fn mixed(&self, vertex: u32) -> Pair {
        self.edges(vertex).fold(self.own_reward(vertex), |sum, (target, weight)| {
            [0, 1].map(|lane| sum[lane] + weight * self.values[target as usize][lane])
        })
    }

    fn settle(&mut self, vertex: u32) {
        (self.values[vertex as usize], self.errors[vertex as usize]) = (self.mixed(vertex), self.inherited(vertex));
    }

    /// Solves the strongly connected `part`, and gives the error that this adds. A return to `renewal` ends a run.
    pub fn solve(&mut self, part: &[u32], renewal: Option<u32>, tolerance: f64) -> Result<f64> {
        part.iter().zip(ENDS..).for_each(|(&vertex, number)| self.numbers[vertex as usize] = number);
        part.iter().for_each(|&vertex| (self.values[vertex as usize], self.errors[vertex as usize]) = ([0.0; 2], 0.0));
        let mut equations = Equations::new();
        for &vertex in part {
            let mut exit = 0.0;
            for (target, weight) in self.edges(vertex) {
                match self.numbers[target as usize] {
                    number if number == 0 || Some(target) == renewal => exit += weight,
                    number => equations.graph.push_edge(number, weight),
                }
            }
            equations.graph.close_vertex(false);
            equations.gains.push(self.mixed(vertex));
            equations.exits.push(exit);
        }
        let inherited = part.iter().fold(0.0, |most, &vertex| self.inherited(vertex).max(most));
        let (values, error) = equations.solve(tolerance, self.resources)?;
        for (&vertex, &value) in part.iter().zip(&values[ENDS as usize..]) {
            (self.values[vertex as usize], self.errors[vertex as usize]) = (value, inherited + error);
            self.numbers[vertex as usize] = 0;
        }
        Ok(error)
    }

    /// Moves a state to its best other target, if that gains more than `least`.
    fn choose(&mut self, vertex: u32, aim: Aim, least: f64) -> bool {
        let (graph, current) = (self.analysis.graph, self.policy[vertex as usize]);
        let others = graph.targets(vertex).iter().filter(|&&target| graph.is_state(vertex) && target != current);
        let value = |target: u32| self.values[target as usize];
        let best =
            others.copied().reduce(|best, other| if aim.gain(value(other), value(best)) > 0.0 { other } else { best });
        let better = best.filter(|&best| aim.gain(value(best), value(current)) > least);
        self.policy[vertex as usize] = better.unwrap_or(current);
        better.is_some()
    }

    /// Gives the vertices from which the policy cannot leave `part` their `old` choice, under which they can.
    fn keep_leaving(&mut self, part: &[u32], old: &[(u32, Pair)]) {
        let (graph, policy, trapped) = (self.analysis.graph, &mut self.policy, &mut self.numbers);
        part.iter().for_each(|&vertex| trapped[vertex as usize] = 1);
        let leaves = |&vertex: &u32| graph.followed(vertex, policy).iter().any(|&target| trapped[target as usize] == 0);
        let leaving = part.iter().copied().filter(leaves).collect_vec();
        leaving.iter().for_each(|&vertex| trapped[vertex as usize] = 0);
        self.analysis.spread(leaving, |source, target| {
            (!graph.is_state(source) || policy[source as usize] == target)
                && std::mem::take(&mut trapped[source as usize]) == 1
        });
        for (&vertex, &(choice, _)) in
            part.iter().zip(old).filter(|(vertex, _)| std::mem::take(&mut trapped[**vertex as usize]) == 1)
        {
            policy[vertex as usize] = choice;
        }
    }

    fn iterate_policies(&mut self, part: &[u32], aim: Aim) -> Result<()> {
        part.iter().for_each(|&vertex| self.errors[vertex as usize] = 0.0);
        let inherited = part.iter().fold(0.0, |most, &vertex| self.inherited(vertex).max(most));
        // Early policies are soon replaced, so only the last ones are worth every digit.
        let mut slack = ROUNDING + 4.0 * self.evaluate(part, ROUGH)?;
        while self.improve(part, aim, ROUGH, &mut slack, false)? {}
        if slack > ROUNDING {
            slack = ROUNDING + 4.0 * self.evaluate(part, ROUNDING)?;
        }
        while self.improve(part, aim, ROUNDING, &mut slack, false)?
            || self.improve(part, aim, ROUNDING, &mut slack, true)?
        {}
        part.iter().for_each(|&vertex| self.errors[vertex as usize] = inherited + slack - ROUNDING);
        Ok(())
    }

    /// Tries other choices, and keeps them if the values then gain more than `slack`.
    ///
    /// In a slow loop, a much better choice gains less than rounding in one step. So `probing` tries those that look tied.
    fn improve(&mut self, part: &[u32], aim: Aim, tolerance: f64, slack: &mut f64, probing: bool) -> Result<bool> {
        self.resources.spend(20.0 * part.len() as f64)?;
        let old = part.iter().map(|&vertex| (self.policy[vertex as usize], self.values[vertex as usize])).collect_vec();
        let mut changed = false;
        if probing {
            part.iter().for_each(|&vertex| changed |= self.choose(vertex, aim, -*slack));
        } else {
            // Values are updated on the way, in both directions, so that a gain travels the length of a line at once.
            for &vertex in part.iter().chain(part.iter().rev()) {
                changed |= self.choose(vertex, aim, *slack);
                self.values[vertex as usize] = self.mixed(vertex);
            }
        }
        let mut gained = false;
        if changed {
            self.keep_leaving(part, &old);
            *slack = slack.max(ROUNDING + 4.0 * self.evaluate(part, tolerance)?);
            for (&vertex, &(choice, value)) in part.iter().zip(&old) {
                match aim.gain(self.values[vertex as usize], value) > *slack {
                    true => gained = true,
                    false if probing => self.policy[vertex as usize] = choice,
                    false => {}
                }
            }
        }
        if !gained {
            for (&vertex, &old) in part.iter().zip(&old) {
                (self.policy[vertex as usize], self.values[vertex as usize]) = old;
            }
        } else if probing {
            self.keep_leaving(part, &old);
            self.evaluate(part, tolerance)?;
        }
        Ok(gained)
    }
}
