//! Splits an event over the parts of a chain that are not connected within its light cone.
//!
//! Probabilities of such parts multiply across a conjunction or a disjunction, and their counts at one step convolve.
//! `F (a & b)` does not split: the parts must meet at one step.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::budget::Resources;
use super::prepare::{Pin, REDUCIBLE, require_few};
use super::{Bounds, Event};
use crate::compiled::{Cone, each_distinct_test};
use crate::error::Result;
use crate::logic::Path;
use crate::model::{Condition, Model};

/// How the probability of an event follows from those of some leaves.
pub(super) enum Recipe {
    Leaf(usize),
    All(Vec<Recipe>),
    Any(Vec<Recipe>),
    /// For each part, the leaves for its count being 0, 1, …, the last for that or more; and the totals accepted.
    Count(Vec<Vec<usize>>, Vec<bool>),
}

pub(super) struct Splitter {
    cone: Cone,
    /// The part of each node of the cone.
    parts: Vec<u32>,
    is_whole: bool,
    pub leaves: IndexSet<Event, FxBuildHasher>,
}

impl Splitter {
    /// A splitter for `events`. Unless `enabled`, it leaves them whole.
    pub fn new(model: &Model, events: &[Event], enabled: bool, resources: Resources) -> Result<Self> {
        let mut conditions = Vec::new();
        events.iter().filter(|_| enabled).for_each(|it| it.path.each_condition(|it, step| conditions.push((it, step))));
        let mut asked = FxHashMap::default();
        each_distinct_test(conditions, |node, _, step| {
            asked.entry(node).and_modify(|last| *last = step.max(*last)).or_insert(step);
        });
        resources.budget.foresee(WORK_PER_PART * asked.len() as f64)?;
        let cone = Cone::new(model, asked);
        let moving = || cone.nodes().iter().zip(0..).filter(|(node, _)| cone.last_step(**node) > Some(0));
        let mut sets = UnionFind::<u32>::new(cone.nodes().len());
        for (&node, at) in moving() {
            let sources = model.reads(node).filter_map(|source| cone.nodes().binary_search(&source).ok());
            sources.for_each(|source| _ = sets.union(at, source as u32));
        }
        let parts = sets.into_labeling();
        let mut sizes = vec![0; parts.len()];
        moving().for_each(|(_, at)| sizes[parts[at as usize] as usize] += 1);
        require_few(sizes.into_iter().max().unwrap_or(0) / REDUCIBLE)?;
        Ok(Self { cone, is_whole: parts.iter().all_equal(), parts, leaves: IndexSet::default() })
    }

    /// The parts that `path` reads, sorted.
    pub fn parts_of(&self, path: &Path) -> Vec<u32> {
        let mut parts = Vec::new();
        if !self.is_whole {
            let mut add = |node, _| parts.extend(self.cone.nodes().binary_search(&node).map(|at| self.parts[at]));
            path.each_condition(|condition, _| condition.each_test(&mut add));
        }
        parts.into_iter().sorted_unstable().dedup().collect()
    }

    /// Gathers `paths` into groups that share no part.
    fn groups(&self, paths: Vec<Path>) -> Vec<Vec<Path>> {
        let (mut sets, mut first_with) = (UnionFind::<u32>::new(paths.len()), FxHashMap::default());
        for (path, at) in paths.iter().zip(0..) {
            self.parts_of(path).into_iter().for_each(|part| _ = sets.union(at, *first_with.entry(part).or_insert(at)));
        }
        let mut groups = IndexMap::<u32, Vec<Path>, FxBuildHasher>::default();
        sets.into_labeling().into_iter().zip(paths).for_each(|(set, path)| groups.entry(set).or_default().push(path));
        groups.into_values().collect()
    }

    fn leaf(&mut self, path: Path, pin: Pin) -> usize {
        self.leaves.insert_full(Event { path, pin }).0
    }

    pub fn split(&mut self, path: Path, pin: Pin, resources: Resources) -> Result<Recipe> {
        if self.parts_of(&path).len() < 2 {
            return Ok(Recipe::Leaf(self.leaf(path, pin)));
        }
        for negated in [false, true] {
            let signed = |path: Path| if negated { !path } else { path };
            let groups = self.groups(conjuncts(signed(path.clone())));
            if groups.len() > 1 {
                resources.spend(WORK_PER_PART * groups.len() as f64)?;
                let each = groups
                    .into_iter()
                    .map(|group| self.split(signed(Path::all(group)), pin, resources))
                    .try_collect()?;
                return Ok(if negated { Recipe::Any(each) } else { Recipe::All(each) });
            }
        }
        Ok(self.count(&path, pin, resources)?.unwrap_or_else(|| Recipe::Leaf(self.leaf(path, pin))))
    }

    fn count(&mut self, path: &Path, pin: Pin, resources: Resources) -> Result<Option<Recipe>> {
        let (steps, inner) = if let Path::Next(steps, inner) = path { (*steps, &**inner) } else { (0, path) };
        let Path::Now(condition) = inner else { return Ok(None) };
        let (negated, count) =
            if let Condition::Not(count) = condition { (true, &**count) } else { (false, condition) };
        let Condition::Count { terms, least, most } = count else { return Ok(None) };
        let groups = self.groups(terms.iter().cloned().map(Path::Now).collect());
        if groups.len() < 2 {
            return Ok(None);
        }
        require_few(groups.iter().map(Vec::len).max().unwrap_or(0))?;
        let cap = Condition::saturation(terms.len(), *least, *most);
        resources.spend(WORK_PER_PART * terms.len() as f64 + 2.0 * f64::from(cap) * terms.len() as f64)?;
        let leaves = groups.into_iter().map(|group| {
            let mut terms = Vec::new();
            group.iter().for_each(|term| term.each_condition(|condition, _| terms.push(condition.clone())));
            let last = i64::from(cap).min(terms.len() as i64);
            let exactly = |n| Condition::count(terms.clone(), n, if n == last { i64::MAX } else { n });
            (0..=last).map(|n| self.leaf(Path::Now(exactly(n)).after(steps), pin)).collect()
        });
        Ok(Some(Recipe::Count(leaves.collect(), (0..=cap).map(|n| (*least..=*most).contains(&n) != negated).collect())))
    }
}

const WORK_PER_PART: f64 = 40_000.0;

/// Formulas whose conjunction is `path`, as many as its form shows.
fn conjuncts(path: Path) -> Vec<Path> {
    let each = |terms: &[Condition], negated: bool| {
        terms.iter().flat_map(|term| conjuncts(Path::Now(if negated { !term.clone() } else { term.clone() }))).collect()
    };
    match path {
        Path::All(parts) => parts.into_iter().flat_map(conjuncts).collect(),
        Path::Next(steps, inner) => conjuncts(*inner).into_iter().map(|part| part.after(steps)).collect(),
        Path::Now(Condition::Count { ref terms, least, most }) if most == 0 || least as usize == terms.len() => {
            each(terms, most == 0)
        }
        Path::Now(Condition::Not(ref inner)) => match &**inner {
            Condition::Count { terms, least: 1, most } if *most as usize == terms.len() => each(terms, true),
            _ => vec![path],
        },
        Path::Not(ref inner) => match &**inner {
            Path::Until(window, pair) if pair[0] == Path::Now(Condition::Constant(true)) => {
                conjuncts(!pair[1].clone()).into_iter().map(|part| !(!part).eventually(*window)).collect()
            }
            _ => vec![path],
        },
        other => vec![other],
    }
}

impl Recipe {
    /// The bounds of the event. With `possibility`, every value stands only for being 0 or not.
    pub fn combine(&self, leaves: &[Bounds], possibility: bool) -> Bounds {
        let bounds = |of: fn(&Bounds) -> f64| self.value(&|leaf| of(&leaves[leaf]), possibility).min(1.0);
        let lower = bounds(|it| it.lower);
        let sharp = matches!(self, Self::Count(..));
        let [value, upper] = if sharp { [lower; 2] } else { [bounds(|it| it.value), bounds(|it| it.upper)] };
        // Below the normal numbers, products stop shrinking.
        let [value, lower, upper] = if upper < f64::MIN_POSITIVE { [0.0; 3] } else { [value, lower, upper] };
        Bounds { value, lower, upper, guessed: self.guessed(leaves) }
    }

    fn value(&self, leaf: &dyn Fn(usize) -> f64, possibility: bool) -> f64 {
        match self {
            Self::Leaf(at) => leaf(*at),
            Self::All(parts) => parts.iter().map(|part| part.value(leaf, possibility)).product(),
            Self::Any(parts) => parts.iter().map(|part| part.value(leaf, possibility)).fold(0.0, either),
            Self::Count(parts, accepted) => {
                let cap = accepted.len() - 1;
                let totals = parts.iter().fold(vec![1.0], |totals, part| {
                    let mut next = vec![0.0; totals.len() + part.len() - 1];
                    for (more, p) in part.iter().map(|&at| leaf(at)).enumerate() {
                        next[more..].iter_mut().zip(&totals).for_each(|(sum, total)| *sum += p * total);
                    }
                    let beyond: f64 = next.drain(next.len().min(cap + 1)..).sum();
                    next.last_mut().into_iter().for_each(|last| *last += beyond);
                    next.iter_mut().filter(|_| possibility).for_each(|ways| *ways = ways.min(1.0));
                    next
                });
                totals.iter().zip(accepted).filter(|(_, accepted)| **accepted).map(|(p, _)| p).sum::<f64>() + 0.0
            }
        }
    }

    fn guessed(&self, leaves: &[Bounds]) -> f64 {
        match self {
            Self::Leaf(at) => leaves[*at].guessed,
            Self::All(parts) | Self::Any(parts) => parts.iter().map(|part| part.guessed(leaves)).fold(0.0, either),
            Self::Count(parts, _) => parts.iter().map(|part| leaves[part[0]].guessed).fold(0.0, either),
        }
    }
}

/// The probability of either of two independent events.
fn either(a: f64, b: f64) -> f64 {
    a + (1.0 - a) * b
}
