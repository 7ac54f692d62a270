//! Unbounded questions on large products, by repeating the staged step, with bounds that hold.
//!
//! A probability of reaching a verdict, or an expected time, is a series of terms `d[k+1] = P d[k]` with `P >= 0`. If
//! `l d[k] <= d[k+m] <= u d[k]` holds in every state, it holds ever after, so the rest of the series lies between two
//! geometric ones. The ratios `l` and `u` meet as fast as the chain forgets its start, however slowly it drains. A long-run
//! share lies between the least and the most of `P^k` times the condition's indicator.
//!
//! On an MDP, values are iterated from below. What they still lack is at most their last change times the longest expected
//! time to a verdict, which is bounded beforehand. That fails where a scheduler can put the verdict off for ever.
//!
//! This needs no graph and three vectors for each residual. Where it does not converge, the caller turns to the graph.

use itertools::Itertools;

use super::Bounds;
use super::budget::Resources;
use super::half::{BACK, FRONT};
use super::layer::{Layer, Pick};
use super::program::Weights;
use super::schedule::{Outcome, Root, explore};
use super::space::{Origin, Space};
use super::stepper::Stepper;
use super::vector::{LANES, Vector};
use crate::error::Result;
use crate::logic::Monitor;
use crate::syntax::Extreme;

/// The steps between two looks at the ratios. Periods of 2, 3 and 6 do no harm.
const STRIDE: usize = 6;
/// How many times longer an MDP is iterated, since its graph costs so much more than that of a chain.
const MDP_PATIENCE: usize = 10;
/// Smaller terms have lost their precision, and are too small to matter.
const NEGLIGIBLE: f64 = 1e-280;
/// The relative rounding error that a ratio is allowed.
const ROUNDING: f64 = 4e-15;

/// What the outcomes stand for: a false verdict, a true one, and an open residual unless it has a vector.
#[derive(Clone, Copy)]
struct Worth([f64; 3]);

impl Worth {
    const NOTHING: Self = Self([0.0; 3]);
    const FAILURE: Self = Self([1.0, 0.0, 0.0]);
    const SUCCESS: Self = Self([0.0, 1.0, 0.0]);
    const WAITING: Self = Self([0.0, 0.0, 1.0]);
}

pub(super) struct Series<'a> {
    space: &'a Space<'a>,
    transition: usize,
    layer: &'a Layer<'a>,
    stepper: Stepper<'a>,
    resources: Resources<'a>,
    origins: Vec<Origin>,
    /// The outcome of each letter: for each root, then for each residual.
    table: Vec<Outcome>,
    /// For each line of a vector, the lanes that a step gives a value.
    valid: Vec<u8>,
    /// The steps after which a series is given up.
    patience: usize,
}

impl<'a> Series<'a> {
    /// Prepares `roots` over a `transition` from a layer to itself. On an MDP, `extreme` is that of their becoming true.
    pub fn new(
        space: &'a Space<'a>,
        transition: usize,
        roots: &[Root],
        (patience, extreme): (usize, Option<Extreme>),
        monitor: &mut Monitor,
        resources: Resources<'a>,
    ) -> Result<Self> {
        let at = space.transitions[transition].layers[0];
        let layer = &space.layers[at];
        let (residuals, table) = explore(roots, &layer.letters.all, monitor, resources)?;
        let stepper =
            space.stepper((3 + usize::from(extreme.is_some())) * residuals.len().max(1), extreme, resources)?;
        let mut valid = vec![0u8; layer.lines()];
        for members in space.steps[space.transitions[transition].step].blocks() {
            for (&front, &back) in members[FRONT].iter().cartesian_product(&members[BACK]) {
                let index = layer.index(front as usize, back as usize);
                valid[index / LANES] |= 1 << (index % LANES);
            }
        }
        let origins = roots.iter().map(|root| space.origin(at, root.pin)).collect();
        Ok(Self { space, transition, layer, stepper, resources, origins, table, valid, patience })
    }

    fn picks<'v>(&self, row: usize, vectors: &'v [Vector], Worth(worth): Worth) -> Vec<Pick<'v>> {
        let letters = self.layer.letters.all.len();
        let pick = |outcome: &Outcome| match *outcome {
            Outcome::Verdict(holds) => Pick::Constant(worth[usize::from(holds)]),
            Outcome::Open(residual) => vectors.get(residual as usize).map_or(Pick::Constant(worth[2]), Pick::From),
        };
        self.table[row * letters..][..letters].iter().map(pick).collect()
    }

    fn pull(&self, picks: &[Pick]) -> Result<Vector> {
        let step = &self.space.steps[self.space.transitions[self.transition].step];
        self.resources.spend(step.work + self.layer.lines() as f64)?;
        self.space.pull(&self.stepper, self.transition, picks, None)
    }

    /// The vector of each residual one step further back.
    fn advance(&self, vectors: &[Vector], worth: Worth) -> Result<Vec<Vector>> {
        let rows = self.origins.len()..self.table.len() / self.layer.letters.all.len();
        rows.map(|row| self.pull(&self.picks(row, vectors, worth))).collect()
    }

    fn release(&self, vectors: Vec<Vector>) {
        vectors.into_iter().for_each(|vector| self.stepper.vectors.give(vector));
    }

    fn at_roots(&self, vectors: &[Vector], worth: Worth) -> Vec<f64> {
        let each = self.origins.iter().enumerate();
        each.map(|(root, it)| it.expect(self.layer, &self.picks(root, vectors, worth), self.stepper.weights)).collect()
    }

    /// The numbers of `vectors` that mean something.
    fn entries<'v>(&'v self, vectors: &'v [Vector]) -> impl Iterator<Item = f64> {
        let lines = vectors.iter().flat_map(|vector| vector.iter().zip(&self.valid));
        lines.flat_map(|(line, &valid)| (0..LANES).filter(move |lane| valid >> lane & 1 == 1).map(|lane| line.0[lane]))
    }

    /// The least and the most that an entry has grown by.
    fn ratios(&self, old: &[Vector], new: &[Vector]) -> [f64; 2] {
        let (mut least, mut most) = ([f64::INFINITY; LANES], [0.0f64; LANES]);
        for (old, new, &valid) in
            old.iter().zip(new).flat_map(|(old, new)| itertools::izip!(old.iter(), new.iter(), &self.valid))
        {
            for lane in 0..LANES {
                let (counts, ratio) = (valid >> lane & 1 == 1, new.0[lane] / old.0[lane]);
                least[lane] =
                    if counts && old.0[lane] > NEGLIGIBLE && ratio < least[lane] { ratio } else { least[lane] };
                most[lane] = if counts && new.0[lane] > NEGLIGIBLE && ratio > most[lane] { ratio } else { most[lane] };
            }
        }
        let most = most.into_iter().fold(0.0, f64::max);
        [least.into_iter().fold(most, f64::min) * (1.0 - ROUNDING), most * (1.0 + ROUNDING)]
    }

    /// Sums the series that starts from `first`, until `enough` accepts each root's bounds or `steps` are done.
    fn sum(
        &self,
        first: Vec<Vector>,
        mut totals: Vec<f64>,
        enough: impl Fn(usize, [f64; 2]) -> bool,
    ) -> Result<Vec<[f64; 2]>> {
        let (mut terms, mut bounds) = (first, Vec::new());
        for round in 0..self.patience.div_ceil(STRIDE) {
            self.resources.context.progress("iterating", (round * STRIDE) as u64, 0)?;
            let (mut window, mut latest) =
                (self.at_roots(&terms, Worth::NOTHING), self.advance(&terms, Worth::NOTHING)?);
            for _ in 1..STRIDE {
                window.iter_mut().zip(self.at_roots(&latest, Worth::NOTHING)).for_each(|(sum, term)| *sum += term);
                let next = self.advance(&latest, Worth::NOTHING)?;
                self.release(std::mem::replace(&mut latest, next));
            }
            let ratios = self.ratios(&terms, &latest);
            self.release(std::mem::replace(&mut terms, latest));
            totals.iter_mut().zip(&window).for_each(|(total, window)| *total += window);
            let rest =
                |window: f64, ratio: f64| if ratio < 1.0 { window * ratio / (1.0 - ratio) } else { f64::INFINITY };
            let each = totals.iter().zip(window);
            bounds = each
                .map(|(total, window)| {
                    [total + rest(window, ratios[0].min(1.0 - 1e-13)), total + rest(window, ratios[1])]
                })
                .collect();
            if bounds.iter().enumerate().all(|(root, &bounds)| enough(root, bounds)) {
                break;
            }
        }
        self.release(terms);
        Ok(bounds)
    }

    /// The least vectors above `floor` that a step with `worth` does not raise, unless they are too far off.
    fn fixpoint(&self, floor: &[Vector], worth: Worth) -> Result<Option<Vec<Vector>>> {
        let (mut vectors, mut count) = (Vec::new(), None);
        for _ in 0..self.patience {
            let mut next = self.advance(&vectors, worth)?;
            for (vector, floor) in next.iter_mut().zip(floor) {
                vector
                    .numbers_mut()
                    .iter_mut()
                    .zip(floor.numbers())
                    .for_each(|(entry, floor)| *entry = floor.max(*entry));
            }
            self.release(std::mem::replace(&mut vectors, next));
            let raised = Some(self.entries(&vectors).filter(|&entry| entry > 0.0).count());
            if raised == std::mem::replace(&mut count, raised) {
                return Ok(Some(vectors));
            }
        }
        Ok(None)
    }

    /// For each root, by the graph alone: whether it can become true, and whether it surely does. On an MDP that holds
    /// only if no scheduler can put the verdict off for ever, and so a bound on the expected steps comes with it.
    fn qualities(&mut self) -> Result<Option<(Vec<[bool; 2]>, f64)>> {
        let extreme = self.stepper.extreme;
        self.stepper.weights = Weights::Ones;
        let Some(mut hopeless) = self.fixpoint(&[], Worth::SUCCESS)? else { return Ok(None) };
        let possible = self.at_roots(&hopeless, Worth::SUCCESS);
        hopeless.iter_mut().flat_map(Vector::numbers_mut).for_each(|entry| *entry = f64::from(*entry == 0.0));
        self.stepper.extreme = extreme.map(Extreme::opposite);
        let Some(at_risk) = self.fixpoint(&hopeless, Worth::FAILURE)? else { return Ok(None) };
        let risks = self.at_roots(&at_risk, Worth::FAILURE);
        self.release(at_risk);
        (self.stepper.weights, self.stepper.extreme) = (Weights::Probabilities, extreme);
        let longest = if extreme.is_some() { self.longest_wait(&hopeless)? } else { Some(0.0) };
        self.release(hopeless);
        let qualities = possible.into_iter().zip(risks).map(|(can, risk)| [can > 0.0, risk == 0.0]);
        Ok(longest.map(|longest| (qualities.collect(), longest)))
    }

    /// A bound on the expected steps, under any scheduler, until a verdict or a `hopeless` state.
    fn longest_wait(&mut self, hopeless: &[Vector]) -> Result<Option<f64>> {
        let extreme = self.stepper.extreme.replace(Extreme::Max);
        let (mut waiting, mut longest) = (Vec::new(), None);
        for step in 1..=self.patience {
            let mut next = self.advance(&waiting, Worth::WAITING)?;
            for (vector, hopeless) in next.iter_mut().zip(hopeless) {
                vector.numbers_mut().iter_mut().zip(hopeless.numbers()).for_each(|(entry, out)| *entry *= 1.0 - out);
            }
            self.release(std::mem::replace(&mut waiting, next));
            let most = if step % STRIDE == 0 { self.entries(&waiting).fold(0.0, f64::max) } else { 1.0 };
            if most < 0.9 {
                longest = Some(step as f64 / (1.0 - most));
                break;
            }
        }
        self.release(waiting);
        self.stepper.extreme = extreme;
        Ok(longest)
    }

    /// Iterates the values of an MDP, in which each step adds `reward`, until `enough` accepts each root's bounds.
    fn iterate(
        &self,
        worth: Worth,
        reward: f64,
        longest: f64,
        enough: impl Fn(usize, [f64; 2]) -> bool,
    ) -> Result<Vec<[f64; 2]>> {
        let (mut values, mut bounds) = (Vec::new(), Vec::new());
        for step in 1..=MDP_PATIENCE * self.patience {
            self.resources.context.progress("iterating", step as u64, 0)?;
            let mut next = self.advance(&values, worth)?;
            if reward > 0.0 {
                next.iter_mut().flat_map(Vector::numbers_mut).for_each(|entry| *entry += reward);
            }
            let changes = self.entries(&next).zip(self.entries(&values)).map(|(new, old)| new - old + ROUNDING * new);
            let lacking = (step % (2 * STRIDE) == 0).then(move || longest * changes.fold(0.0, f64::max));
            self.release(std::mem::replace(&mut values, next));
            if let Some(lacking) = lacking {
                bounds = self.at_roots(&values, worth).into_iter().map(|value| [value, value + lacking]).collect();
                if bounds.iter().enumerate().all(|(root, &bounds)| enough(root, bounds)) {
                    break;
                }
            }
        }
        self.release(values);
        Ok(bounds)
    }

    /// The probability that each root becomes true, or where `opposite`, that it never does.
    pub fn probabilities(&mut self, opposite: &[bool], tolerance: f64) -> Result<Option<Vec<Bounds>>> {
        let Some((qualities, longest)) = self.qualities()? else { return Ok(None) };
        let settle = |root: usize, [lower, upper]: [f64; 2]| {
            let [can, must] = qualities[root];
            let [lower, upper] = if must || !can { [f64::from(must); 2] } else { [lower.min(1.0), upper.min(1.0)] };
            let rounding = if can && !must { 1e-15 } else { 0.0 };
            let bounds = if opposite[root] {
                Bounds::between(1.0 - upper - rounding, 1.0 - lower + rounding)
            } else {
                Bounds::between(lower, upper)
            };
            if can && !must { bounds.strictly_inside() } else { bounds }
        };
        let enough = |root, bounds| settle(root, bounds).is_within(tolerance);
        let mut bounds = vec![[0.0, 1.0]; opposite.len()];
        if qualities.iter().any(|&[can, must]| can && !must) {
            bounds = match self.stepper.extreme {
                None => self.sum(self.advance(&[], Worth::SUCCESS)?, self.at_roots(&[], Worth::SUCCESS), enough)?,
                Some(_) => self.iterate(Worth::SUCCESS, 0.0, longest, enough)?,
            };
        }
        Ok(bounds.into_iter().enumerate().map(|(root, it)| enough(root, it).then(|| settle(root, it))).collect())
    }

    /// The expected steps until the one root becomes true.
    pub fn steps(&mut self, tolerance: f64) -> Result<Option<Bounds>> {
        let Some((qualities, _)) = self.qualities()? else { return Ok(None) };
        if !qualities[0][1] {
            return Ok(Some(Bounds::exactly(f64::INFINITY)));
        }
        let enough = |_, [low, high]: [f64; 2]| high.is_finite() && Bounds::between(low, high).is_within(tolerance);
        let bounds = if self.stepper.extreme.is_none() {
            self.sum(self.advance(&[], Worth::WAITING)?, self.at_roots(&[], Worth::WAITING), enough)?[0]
        } else {
            // The scheduler that is surest to arrive was asked for so far, but the time is that of the opposite one.
            self.stepper.extreme = self.stepper.extreme.map(Extreme::opposite);
            let Some(longest) = self.longest_wait(&[])? else { return Ok(None) };
            self.iterate(Worth::NOTHING, 1.0, longest, enough)?[0]
        };
        Ok(enough(0, bounds).then(|| Bounds::between(bounds[0], bounds[1])))
    }

    /// The long-run share of the steps in which the one root, a condition, is true.
    pub fn share(&self, tolerance: f64) -> Result<Option<Bounds>> {
        let mut values = self.pull(&self.picks(0, &[], Worth::SUCCESS))?;
        let keep = vec![Pick::Keep; self.layer.letters.all.len()];
        for step in 0..self.patience {
            self.resources.context.progress("iterating", step as u64, 0)?;
            if step % STRIDE == 0 {
                let range = self
                    .entries(std::slice::from_ref(&values))
                    .fold([1.0, 0.0], |[a, b]: [f64; 2], it| [a.min(it), b.max(it)]);
                let bounds = Bounds::between(range[0], range[1]);
                // A share of 0 or 1 is for the graph to decide.
                if bounds.is_within(tolerance) {
                    return Ok((bounds.lower > 0.0 && bounds.upper < 1.0 - 1e-12).then_some(bounds));
                }
            }
            values = self.space.pull(&self.stepper, self.transition, &keep, Some(values))?;
        }
        Ok(None)
    }

    /// The probability that a run takes a guessed row before each root's verdict, to two digits or from below.
    pub fn guessed(&mut self) -> Result<Vec<f64>> {
        if !self.space.steps[self.space.transitions[self.transition].step].has_guesses() {
            return Ok(vec![0.0; self.origins.len()]);
        }
        self.stepper.weights = Weights::GuessesWin;
        if self.stepper.extreme.is_some() {
            (self.stepper.extreme, self.patience) = (Some(Extreme::Max), self.patience / MDP_PATIENCE);
            return Ok(self
                .iterate(Worth::NOTHING, 0.0, 1e4, |_, [low, high]| high <= 1.001 * low)?
                .iter()
                .map(|it| it[0])
                .collect());
        }
        let first = self.advance(&[], Worth::NOTHING)?;
        self.stepper.weights = Weights::GuessesLose;
        let bounds = self.sum(first, vec![0.0; self.origins.len()], |_, [lower, upper]| upper <= 1.001 * lower)?;
        self.stepper.weights = Weights::Probabilities;
        Ok(bounds.into_iter().map(|[lower, _]| lower.min(1.0)).collect())
    }
}
