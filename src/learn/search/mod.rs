//! The default learner: a local search for the automaton with the best Bayesian score on all the data.
//!
//! A round proposes moves for every state, tries them in parallel, and then makes those that still gain, best first.
//! When rounds stall, a product with a monitor offers memory that single moves cannot reach. Large data is searched on
//! a growing sample, so that most rounds are cheap and only the last few read everything.
//!
//! Invariant: trials see one frozen layout and are ordered by their gain alone, so threads never change the result.

mod layout;
mod monitors;
mod proposals;
mod score;

use layout::Layout;
use proposals::Proposer;
use rayon::prelude::*;
use score::Scorer;

use super::automaton::Automaton;
use super::sequences::Step;
use crate::context::Context;
use crate::error::Result;
use crate::limits;

/// The first sample has at least this many steps, and each later one `GROWTH` times more.
const FIRST_SAMPLE: usize = 1 << 16;
const GROWTH: usize = 6;
/// The monitors that may fail in a row, and those that may be tried in all.
const PATIENCE: usize = 2;
const MONITORS: usize = 8;
/// A gain for each step that is too small to go on for.
const NEGLIGIBLE: f64 = 5e-5;

/// The best automaton that the search finds for `steps`, starting from `automaton`, and its score.
pub fn search(steps: &[Step], mut automaton: Automaton, context: &Context) -> Result<(Automaton, f64)> {
    let is_fresh = automaton.len() == automaton.outputs + 1;
    let smaller = |size: &usize| Some(size / GROWTH).filter(|&size| is_fresh && size >= FIRST_SAMPLE);
    let sizes: Vec<usize> = std::iter::successors(Some(steps.len()), smaller).collect();
    let mut score = 0.0;
    for &size in sizes.iter().rev() {
        let most = (limits::LEARNED_EDGES / automaton.letters).min(limits::STATES);
        (automaton, score) = Climber { steps: &steps[..size], most, context }.explore(automaton)?;
    }
    Ok((automaton, score))
}

struct Climber<'a> {
    steps: &'a [Step],
    /// The states that an automaton may have.
    most: usize,
    context: &'a Context,
}

impl Climber<'_> {
    fn explore(&self, start: Automaton) -> Result<(Automaton, f64)> {
        let plain = Scorer::new(&start, &start.count(self.steps));
        let mut best = self.climb(&plain, start)?;
        let (mut scorer, has_inputs) = (plain.clone(), best.0.letters > best.0.outputs);
        for _ in (0..2).filter(|_| has_inputs) {
            let counts = best.0.count(self.steps);
            let tilting = plain.with_tilts(&best.0, &counts);
            if layout::score(&tilting, &best.0, &counts) < best.1 - 10.0 {
                break;
            }
            let found = self.climb(&tilting, best.0.clone())?;
            if found.1 <= best.1 {
                break;
            }
            (best, scorer) = (found, tilting);
        }
        for _ in 0..MONITORS {
            let before = best.1;
            let promising = monitors::promising(&Layout::new(self.steps, &scorer, best.0.clone()));
            for product in promising.iter().filter_map(|it| it.product(&best.0, self.most)).take(PATIENCE) {
                let found = self.climb(&scorer, product.tidied(&product.count(self.steps)))?;
                if found.1 > best.1 + 1e-3 {
                    best = found;
                    break;
                }
            }
            if best.1 - before <= 10.0 * NEGLIGIBLE * self.steps.len() as f64 {
                break;
            }
        }
        Ok(best)
    }

    /// Makes rounds of moves until they stall.
    fn climb(&self, scorer: &Scorer, mut automaton: Automaton) -> Result<(Automaton, f64)> {
        let mut record = f64::NEG_INFINITY;
        loop {
            self.context.progress("searching; states so far:", automaton.len() as u64 - 1, 0)?;
            self.context.afford(automaton.next.len() as f64 * 80.0, "the search for a template")?;
            let states = automaton.len();
            let mut layout = Layout::new(self.steps, scorer, automaton);
            let before = layout.score();
            self.round(&mut layout)?;
            automaton = layout.tidied();
            let (score, is_steady) = (layout.score(), automaton.len() >= states);
            // Tidying moves silent steps, which can undo a gain: so each round must beat all earlier ones.
            let gain = score - before.max(record);
            if gain <= 0.0 || (is_steady && gain < NEGLIGIBLE * self.steps.len() as f64) {
                return Ok((automaton, score));
            }
            record = score;
        }
    }

    fn round(&self, layout: &mut Layout) -> Result<()> {
        let (states, proposer) = (layout.automaton.len(), Proposer::new(layout));
        let moves: Vec<_> =
            (1..states).into_par_iter().flat_map_iter(|it| proposer.moves(it, states < self.most)).collect();
        let trials = moves.into_par_iter().with_min_len(8).map_init(
            || layout.bench(),
            |bench, change| self.context.proceed().map(|()| (layout.gain(bench, &change), change)),
        );
        let mut trials = trials.collect::<Result<Vec<_>>>()?;
        trials.retain(|trial| trial.0 > 0.0);
        trials.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut bench = layout.bench();
        for (_, change) in &trials {
            self.context.proceed()?;
            if layout.automaton.len() < self.most || matches!(change, layout::Move::Redirect(_)) {
                layout.improve(&mut bench, change);
            }
        }
        Ok(())
    }
}
