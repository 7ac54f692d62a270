//! Probabilities, expected times and long-run shares, as sums of series.
//!
//! A probability of reaching a verdict, or an expected time, is a series of terms `d[k+1] = P d[k]` with `P >= 0`. If
//! `l d[k] <= d[k+m] <= u d[k]` holds in every state, it holds ever after, so the rest of the series lies between two
//! geometric ones. The ratios `l` and `u` meet as fast as the chain forgets its start, however slowly it drains. A long-run
//! share lies between the least and the most of `P^k` times the condition's indicator.
//!
//! On an MDP, values are iterated from below. What they still lack is at most their last change times the longest expected
//! time to a verdict, which is bounded beforehand. That fails where a scheduler can put the verdict off for ever.

use super::qualities::Qualities;
use super::{STRIDE, Series, Worth, combine};
use crate::check::exact::Bounds;
use crate::check::exact::layer::Pick;
use crate::check::exact::program::Weights;
use crate::check::exact::vector::{LANES, Vector};
use crate::error::Result;
use crate::logic::Monitor;
use crate::syntax::Extreme;

/// How many times longer an MDP is iterated, since its graph costs so much more than that of a chain.
const MDP_PATIENCE: usize = 10;
/// Smaller terms have lost their precision, and are too small to matter.
const NEGLIGIBLE: f64 = 1e-280;
/// The relative rounding error that a ratio is allowed.
const ROUNDING: f64 = 4e-15;

/// The bounds of a root with these qualities, or of its `opposite`, if a sum puts it between `lower` and `upper`.
fn settle([can, must]: [bool; 2], opposite: bool, [lower, upper]: [f64; 2]) -> Bounds {
    if must || !can {
        return Bounds::exactly(f64::from(must != opposite));
    }
    let [lower, upper] = [lower.min(1.0), upper.min(1.0)];
    let [lower, upper] = if opposite { [1.0 - upper - 1e-15, 1.0 - lower + 1e-15] } else { [lower, upper] };
    Bounds::between(lower, upper).strictly_inside()
}

/// Whether the bounds that a sum gives a root are tight enough.
type Enough<'a> = &'a dyn Fn(usize, [f64; 2]) -> bool;

/// The probability of each root, from its `qualities` and if those leave some open, the sums that `find` gives.
fn settled(
    qualities: &[[bool; 2]],
    opposite: &[bool],
    tolerance: f64,
    find: impl FnOnce(Enough) -> Result<Vec<[f64; 2]>>,
) -> Result<Option<Vec<Bounds>>> {
    let bounds = |root: usize, sum| settle(qualities[root], opposite[root], sum);
    let is_open = qualities.contains(&[true, false]);
    let sums = if is_open {
        find(&|root, sum| bounds(root, sum).is_within(tolerance))?
    } else {
        vec![[0.0; 2]; opposite.len()]
    };
    Ok(sums
        .into_iter()
        .enumerate()
        .map(|(root, sum)| Some(bounds(root, sum)).filter(|it| it.is_within(tolerance)))
        .collect())
}

impl Series<'_> {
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

    /// Sums the series that starts from `first`, until `enough` accepts each root's bounds or patience runs out.
    /// Entries that are 0 in `open` get no later terms.
    fn sum(
        &self,
        first: Vec<Vector>,
        open: &[Vector],
        mut totals: Vec<f64>,
        enough: impl Fn(usize, [f64; 2]) -> bool,
    ) -> Result<Vec<[f64; 2]>> {
        let advance = |terms: &[Vector]| {
            let mut next = self.advance(terms, Worth::NOTHING)?;
            combine(&mut next, open, |term, open| term * open);
            Result::<_>::Ok(next)
        };
        let (mut terms, mut bounds) = (first, Vec::new());
        for round in 0..self.patience.div_ceil(STRIDE) {
            self.resources.context.progress("iterating", (round * STRIDE) as u64, 0)?;
            let (mut window, mut latest) = (self.at_roots(&terms, Worth::NOTHING), advance(&terms)?);
            for _ in 1..STRIDE {
                window.iter_mut().zip(self.at_roots(&latest, Worth::NOTHING)).for_each(|(sum, term)| *sum += term);
                let next = advance(&latest)?;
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
        let Some((qualities, longest)) = self.verdicts()? else { return Ok(None) };
        settled(&qualities, opposite, tolerance, |enough| match self.stepper.extreme {
            None => self.sum(self.advance(&[], Worth::SUCCESS)?, &[], self.at_roots(&[], Worth::SUCCESS), enough),
            Some(_) => self.iterate(Worth::SUCCESS, 0.0, longest, enough),
        })
    }

    /// The probability that a run of a chain satisfies each root, with a verdict or without.
    pub fn satisfied(&mut self, tolerance: f64, monitor: &mut Monitor) -> Result<Option<Vec<Bounds>>> {
        let Some(Qualities { roots, at_risk, .. }) = self.satisfaction(monitor)? else { return Ok(None) };
        self.space.stepper(4 * at_risk.len(), None, self.resources)?;
        let found = settled(&roots, &vec![false; roots.len()], tolerance, |enough| {
            let mut first = self.advance(&[], Worth::SUCCESS)?;
            combine(&mut first, &at_risk, |term, at_risk| if at_risk > 0.0 { term } else { 1.0 });
            self.sum(first, &at_risk, self.at_roots(&[], Worth::SUCCESS), enough)
        });
        self.release(at_risk);
        found
    }

    /// The expected steps until the one root becomes true.
    pub fn steps(&mut self, tolerance: f64) -> Result<Option<Bounds>> {
        let Some((qualities, _)) = self.verdicts()? else { return Ok(None) };
        if !qualities[0][1] {
            return Ok(Some(Bounds::exactly(f64::INFINITY)));
        }
        let enough = |_, [low, high]: [f64; 2]| high.is_finite() && Bounds::between(low, high).is_within(tolerance);
        let bounds = if self.stepper.extreme.is_none() {
            self.sum(self.advance(&[], Worth::WAITING)?, &[], self.at_roots(&[], Worth::WAITING), enough)?[0]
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
        let bounds = self.sum(first, &[], vec![0.0; self.origins.len()], |_, [lower, upper]| upper <= 1.001 * lower)?;
        self.stepper.weights = Weights::Probabilities;
        Ok(bounds.into_iter().map(|[lower, _]| lower.min(1.0)).collect())
    }
}
