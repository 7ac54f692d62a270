//! The layers of a system and the steps between them, each built once, in the form that is predicted to cost least.
//!
//! The split form lists only halves, and runs on vector lanes and threads, but covers pairs of halves that may never
//! occur together. The unsplit form lists exactly the reachable states. It wins where those are a small part of the rest.

use std::rc::Rc;

use fearless_simd::Level;
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::budget::{Budget, Resources};
use super::half::{BACK, Half};
use super::layer::{Layer, Pick, Rectangle};
use super::letters::Outputs;
use super::program::Weights;
use super::shapes::{Shape, Shapes, Tuples};
use super::stages::Stages;
use super::step::{Actions, Link, Step};
use super::stepper::Stepper;
use super::system::System;
use super::vector::{Pool, Vector};
use crate::error::{Error, ErrorKind, Result};
use crate::logic::{Letter, Monitor};
use crate::syntax::Extreme;

/// A plan with less work than this is not worth a second opinion.
const NEGLIGIBLE_WORK: f64 = 2e7;
/// The unsplit form is given up once it has this many states, unless the split form has the second times as many.
const RIVALRY: [f64; 2] = [1000.0, 30.0];
/// From this many states on, a layer tells how large the later ones will be.
const TELLING: f64 = 20_000.0;
/// A quarter of the memory and of the work that a state usually costs: a forecast must not refuse what would fit.
const LEAST_BYTES: f64 = 4.0;
const LEAST_WORK: f64 = 2.0;
/// Layers that the split form builds before it concludes that the states grow too slowly for it.
const SPLIT_LAYERS: usize = 300;

/// Says whether a run goes on after a letter.
pub(super) type Live<'f> = &'f mut dyn FnMut(Letter, &mut Monitor) -> Result<bool>;

/// A step, and the layer that it is tied to.
pub(super) struct Transition {
    pub layers: [usize; 2],
    pub step: usize,
    pub link: Link,
}

pub(super) struct Space<'a> {
    pub system: &'a System,
    cut: usize,
    pub store: Shapes,
    pub layers: Vec<Layer<'a>>,
    pub steps: Vec<Step>,
    pub transitions: Vec<Transition>,
    /// The distinct last steps of units and atoms, rising. Between two of them nothing drops out.
    deadlines: Vec<u32>,
    known_layers: FxHashMap<[usize; 2], FxHashMap<Rc<[Rectangle]>, usize>>,
    known_steps: Vec<FxHashMap<Vec<bool>, usize>>,
    known_transitions: FxHashMap<(usize, usize), usize>,
    /// The states of each layer in turn, in this form and in the one that was tried before.
    sizes: Vec<f64>,
    rival: Vec<f64>,
    bytes: usize,
    lines: usize,
}

impl<'a> Space<'a> {
    fn new(system: &'a System, cut: usize, rival: Vec<f64>) -> Self {
        let deadlines = system.units.iter().map(|unit| unit.last_step).chain(system.atoms.iter().map(|atom| atom.1));
        Self {
            system,
            cut,
            store: Shapes::default(),
            layers: Vec::new(),
            steps: Vec::new(),
            transitions: Vec::new(),
            deadlines: deadlines.sorted_unstable().dedup().collect(),
            known_layers: FxHashMap::default(),
            known_steps: Vec::new(),
            known_transitions: FxHashMap::default(),
            sizes: Vec::new(),
            rival,
            bytes: 0,
            lines: 0,
        }
    }

    pub fn unsplit(system: &'a System) -> Self {
        Self::new(system, 0, Vec::new())
    }

    /// Runs `plan`, which gives a result and the work that it predicts, in the better form.
    pub fn best<T>(
        system: &'a System,
        resources: Resources,
        mut plan: impl FnMut(&mut Self, Resources) -> Result<(T, f64)>,
    ) -> Result<(Self, T)> {
        let mut first = Self::new(system, system.cut, Vec::new());
        let planned = plan(&mut first, resources);
        let allowance = match &planned {
            _ if system.cut == 0 => None,
            Ok((_, work)) => (*work > NEGLIGIBLE_WORK).then_some(work / 4.0),
            Err(error) => (error.kind() == ErrorKind::Limit).then(|| resources.budget.left()),
        };
        let Some(allowance) = allowance else { return Ok((first, planned?.0)) };
        let rival = if first.layers.len() < SPLIT_LAYERS { first.sizes.clone() } else { Vec::new() };
        let planned = planned.map(|planned| (first, planned));
        let (mut second, budget) = (Self::new(system, 0, rival), Budget::of(allowance.min(resources.budget.left())));
        let other = plan(&mut second, Resources { budget: &budget, ..resources });
        resources.spend(budget.spent())?;
        match (planned, other) {
            (Ok((_, (_, split))), Ok((result, whole))) if whole < split => Ok((second, result)),
            (Ok((first, (result, _))), _) => Ok((first, result)),
            (Err(_), Ok((result, _))) => Ok((second, result)),
            (Err(error), Err(_)) => Err(error),
        }
    }

    pub fn is_split(&self) -> bool {
        self.cut > 0
    }

    pub fn bytes(&self) -> usize {
        self.bytes + self.store.bytes()
    }

    /// The length of the longest vector.
    pub fn lines(&self) -> usize {
        self.lines
    }

    /// In how many of the unsplit layers from `first` on a state of theirs lies, on average.
    pub fn overlap(&mut self, first: usize) -> f64 {
        let shapes = self.layers[first..].iter().map(|layer| layer.shapes[BACK]);
        let all = shapes.clone().fold(Shape::EMPTY, |all, shape| self.store.union(all, shape));
        shapes.map(|shape| self.store.size(shape) as f64).sum::<f64>() / self.store.size(all) as f64
    }

    /// Tells the steps at which the same units and atoms matter, now and at the next step, from all others.
    pub fn epoch(&self, step: u32) -> [usize; 2] {
        [self.deadlines.partition_point(|&last| last < step), self.deadlines.partition_point(|&last| last <= step)]
    }

    /// The steps after `step` until something drops out.
    pub fn rest_of_epoch(&self, step: u32) -> u32 {
        self.deadlines.get(self.epoch(step)[0]).map_or(0, |last| last - step)
    }

    /// The start states, of the units that matter at `step`.
    pub fn start(&mut self, step: u32) -> Rectangle {
        let (front, back) = self.system.units.split_at(self.cut);
        [front, back].map(|units| {
            units.iter().filter(|unit| unit.last_step >= step).rfold(Shape::POINT, |rest, unit| {
                self.store.node(unit.start.iter().map(|&(state, _)| (state, rest)).sorted_unstable().dedup())
            })
        })
    }

    /// Refuses a layer of `states` that shows the job to be hopeless in this form, before the larger ones are built.
    fn admit(&mut self, states: f64, resources: Resources) -> Result<()> {
        if let Some(bound) = self.system.boxes.get(self.sizes.len()).filter(|_| states > TELLING) {
            // The states are some power of their box, and will be about the same power of the later boxes.
            let power = (states.ln() / bound.ln()).min(1.0);
            let expected = self.system.boxes[self.sizes.len()..].iter().map(|later| later.powf(power));
            resources.afford(LEAST_BYTES * expected.clone().fold(0.0, f64::max))?;
            resources.budget.foresee(LEAST_WORK * expected.sum::<f64>())?;
        }
        let rival = self.rival.get(self.sizes.len()).copied().unwrap_or(f64::INFINITY);
        self.sizes.push(states);
        let outdone = states > RIVALRY[0] && rival < RIVALRY[1] * states;
        if outdone || (self.is_split() && self.layers.len() == SPLIT_LAYERS) {
            return Err(Error::limit("the product is too large for an exact answer"));
        }
        Ok(())
    }

    /// The layer at `step` that covers `rectangles`, which are sorted.
    pub fn layer(
        &mut self,
        rectangles: &[Rectangle],
        step: u32,
        monitor: &mut Monitor,
        resources: Resources,
    ) -> Result<usize> {
        let epoch = self.epoch(step);
        if let Some(&known) = self.known_layers.get(&epoch).and_then(|layers| layers.get(rectangles)) {
            return Ok(known);
        }
        let [fronts, backs] = Layer::bounds(rectangles, &mut self.store).map(|shape| self.store.size(shape) as f64);
        let listed = (fronts + backs) * (12 + self.system.units.len()) as f64;
        resources.afford(self.bytes() as f64 + 8.0 * (fronts * backs + listed))?;
        if self.system.boxes.get(self.sizes.len()..self.sizes.len() + 2).is_some_and(|next| next[1] > 1.9 * next[0]) {
            // Listing runs on one thread, and the longer lists of the next layers come before any answer.
            resources.budget.foresee(400.0 * listed)?;
        }
        self.admit(fronts * backs, resources)?;
        resources.spend(2000.0 + 5.0 * listed)?;
        let layer = Layer::new(self.system, (self.cut, step), rectangles, &mut self.store, monitor, resources)?;
        self.bytes += layer.bytes();
        self.lines = self.lines.max(layer.lines());
        self.layers.push(layer);
        self.known_steps.push(FxHashMap::default());
        self.known_layers.entry(epoch).or_default().insert(rectangles.into(), self.layers.len() - 1);
        Ok(self.layers.len() - 1)
    }

    /// The step out of the states of `layer` whose letter is `live`.
    pub fn step(&mut self, layer: usize, live: &[bool], resources: Resources) -> Result<usize> {
        if let Some(&known) = self.known_steps[layer].get(live) {
            return Ok(known);
        }
        let held = self.bytes();
        let step = Step::new(&self.layers[layer], live, &mut self.store, held, resources)?;
        self.bytes += step.bytes;
        self.steps.push(step);
        self.known_steps[layer].insert(live.into(), self.steps.len() - 1);
        Ok(self.steps.len() - 1)
    }

    /// `step` out of the first of `layers`, tied to the second.
    pub fn transition(&mut self, step: usize, layers: [usize; 2]) -> usize {
        *self.known_transitions.entry((step, layers[1])).or_insert_with(|| {
            let link = self.steps[step].link(&self.layers[layers[1]], &self.store);
            self.transitions.push(Transition { layers, step, link });
            self.transitions.len() - 1
        })
    }

    /// All states that `from` leads to while the units of `step` matter, going on only after `live` letters.
    pub fn closure(
        &mut self,
        from: &[Rectangle],
        step: u32,
        monitor: &mut Monitor,
        live: Live,
        resources: Resources,
    ) -> Result<Vec<Rectangle>> {
        if !self.is_split() {
            return Ok(vec![[Shape::POINT, self.search(from, step, monitor, live, resources)?]]);
        }
        let (mut reached, mut met) = (from.to_vec(), rustc_hash::FxHashSet::default());
        loop {
            let layer = self.layer(&reached, step, monitor, resources)?;
            if !met.insert(layer) {
                return Ok(reached);
            }
            let step = self.live_step(layer, monitor, live, resources)?;
            reached = from.iter().chain(&self.steps[step].successors).copied().sorted_unstable().dedup().collect();
        }
    }

    /// The step out of the states of `layer` after which a run goes on.
    pub fn live_step(
        &mut self,
        layer: usize,
        monitor: &mut Monitor,
        live: Live,
        resources: Resources,
    ) -> Result<usize> {
        let flags = self.live_letters(layer, monitor, live)?;
        self.step(layer, &flags, resources)
    }

    /// For each letter of `layer`, whether a run goes on after it.
    pub fn live_letters(&self, layer: usize, monitor: &mut Monitor, live: Live) -> Result<Vec<bool>> {
        self.layers[layer].letters.all.iter().map(|&letter| live(letter, monitor)).collect()
    }

    /// Breadth first, from the new states only: a long line of states costs no more than its length.
    fn search(
        &mut self,
        from: &[Rectangle],
        step: u32,
        monitor: &mut Monitor,
        live: Live,
        resources: Resources,
    ) -> Result<Shape> {
        let [_, half] = Half::both(self.system, 0, step);
        let (mut outputs, length) = (Outputs::new(self.system), half.units.len());
        let mut seen = IndexSet::<Box<[u32]>, FxBuildHasher>::default();
        let from = Layer::bounds(from, &mut self.store)[BACK];
        let (mut stages, mut reached) = (Stages::new(half.movers()), from);
        while reached != Shape::EMPTY {
            let (found, known) = (self.store.size(reached) as f64, seen.len());
            resources.afford((found + known as f64) * (80 + 12 * length) as f64 + self.store.bytes() as f64)?;
            self.admit(found.max(known as f64), resources)?;
            resources.spend(found * (60 + 10 * length) as f64)?;
            for state in self.store.list(reached, length).iter() {
                if !seen.contains(state) {
                    seen.insert(state.into());
                }
            }
            let mut frontier = Vec::new();
            for state in &seen[known..] {
                outputs.set(&half, state);
                frontier.extend(live(outputs.letter(step, monitor), monitor)?.then_some(&**state));
            }
            let rows = Actions::new(&half, frontier.into_iter(), &[], &mut self.store, resources)?.rows;
            reached = stages.successors(&mut self.store, rows);
        }
        let mut all = Tuples::new(length);
        seen.iter().for_each(|state| all.push(state));
        Ok(self.store.collect(&all).0)
    }

    /// Memory for `vectors` vectors at once, and for the steps on them.
    pub fn stepper<'c>(
        &self,
        vectors: usize,
        extreme: Option<Extreme>,
        resources: Resources<'c>,
    ) -> Result<Stepper<'c>> {
        let used = self.transitions.iter().map(|transition| &self.steps[transition.step]);
        let workspaces = used.clone().map(|step| step.workspace(self.is_split(), &self.store));
        let [between, slots] =
            workspaces.fold([0; 2], |most, it| [most[0].max(it[0]), most[1].max(it[1])]).map(Pool::new);
        let pool = Pool::new(self.lines);
        let vectors = vectors + usize::from(!used.into_iter().all(Step::works_in_place));
        let threads = if slots.bytes() < 1e5 || !self.is_split() { 1 } else { rayon::current_num_threads() };
        let bytes = vectors as f64 * pool.bytes() + between.bytes() + threads as f64 * slots.bytes();
        resources.afford(self.bytes() as f64 + bytes)?;
        let (weights, context) = (Weights::Probabilities, resources.context);
        Ok(Stepper { vectors: pool, between, slots, weights, extreme, level: Level::new(), context })
    }

    /// The expected value one step on, where a state's value is that of the pick for its letter.
    ///
    /// `values` is spent; `Pick::Keep` takes from it.
    pub fn pull(&self, stepper: &Stepper, transition: usize, picks: &[Pick], values: Option<Vector>) -> Result<Vector> {
        let Transition { layers, step, link } = &self.transitions[transition];
        let layers = layers.map(|layer| &self.layers[layer]);
        let mut values = values.map_or_else(|| stepper.vectors.take(layers[1].lines()), Ok)?;
        layers[1].select(picks, &mut values);
        stepper.apply(&self.steps[*step], link, layers, values)
    }
}
