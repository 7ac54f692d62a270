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

/// The first sample has at least this many steps, and each later one `GROWTH` times more.
const FIRST_SAMPLE: usize = 1 << 16;
const GROWTH: usize = 6;
/// The monitors that may fail in a row, and those that may succeed.
const PATIENCE: usize = 2;
const MONITORS: usize = 8;
/// A gain for each step that is too small to go on for: with another round, and with another monitor.
const NEGLIGIBLE: f64 = 1e-4;
const MODEST: f64 = 2e-3;
/// A product is worth a climb if it promises this much for each step; or has this few edges, or edges times steps.
const STRONG: f64 = 0.01;
const CHEAP_EDGES: usize = 1000;
const CHEAP_WORK: usize = 100_000_000;

/// How hard a search tries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Up to the nearest local optimum: enough to compare two choices of inputs, or to follow a small change of the data.
    Climb,
    /// Beyond it, with monitors.
    Explore,
}

/// The best automaton that the search finds for `steps`, starting from `automaton`, and its score.
pub fn search(steps: &[Step], mut automaton: Automaton, effort: Effort, context: &Context) -> Result<(Automaton, f64)> {
    let is_fresh = automaton.len() == automaton.outputs + 1;
    let smaller = |size: &usize| Some(size / GROWTH).filter(|&size| is_fresh && size >= FIRST_SAMPLE);
    let sizes: Vec<usize> = std::iter::successors(Some(steps.len()), smaller).collect();
    let (most, mut score) = (automaton.most_states(), 0.0);
    for &size in sizes.iter().rev() {
        let steps = &steps[..size];
        let climber = Climber { steps, repeats: layout::repeats(steps), most, context };
        let (mut best, scorer) = climber.climb_either_way(automaton)?;
        if effort == Effort::Explore {
            best = climber.explore(&scorer, best)?;
        }
        (automaton, score) = best;
    }
    Ok((automaton, score))
}

/// An automaton and its score.
type Scored = (Automaton, f64);

struct Climber<'a> {
    steps: &'a [Step],
    repeats: Vec<u8>,
    /// The states that an automaton may have.
    most: usize,
    context: &'a Context,
}

impl Climber<'_> {
    /// Climbs with tilts or without, whichever scores better, and gives the scorer that won.
    fn climb_either_way(&self, start: Automaton) -> Result<(Scored, Scorer)> {
        let counts = start.count(self.steps);
        let plain = Scorer::new(&start, &counts);
        let mut scorer = plain.clone();
        // With one state for each output a tilt is the state's own rows, and the two scores tie.
        if start.letters > start.outputs && start.len() > start.outputs + 1 {
            let tilting = plain.with_tilts(&start, &counts);
            if tilting.score(&start, &counts) > plain.score(&start, &counts) {
                scorer = tilting;
            }
        }
        let best = self.climb(&scorer, start, f64::NEG_INFINITY)?;
        if best.0.letters == best.0.outputs {
            return Ok((best, scorer));
        }
        let counts = best.0.count(self.steps);
        let other = if scorer.has_tilts() { plain } else { plain.with_tilts(&best.0, &counts) };
        if other.score(&best.0, &counts) < best.1 - 10.0 {
            return Ok((best, scorer));
        }
        let found = self.climb(&other, best.0.clone(), best.1)?;
        Ok(if found.1 > best.1 { (found, other) } else { (best, scorer) })
    }

    /// Climbs from products of `best` with monitors, while that leads higher.
    fn explore(&self, scorer: &Scorer, mut best: Scored) -> Result<Scored> {
        for _ in 0..MONITORS {
            let before = best.1;
            let promising = monitors::promising(self.steps, scorer, &best.0);
            let products = promising.iter().filter_map(|(promise, monitor)| {
                // In a cycle a changed path may never rejoin the old one, so that every trial reads all the steps.
                let edges = if monitor.is_cyclic && *promise < MODEST { 0 } else { CHEAP_EDGES };
                let cheap = (edges.max(CHEAP_WORK / self.steps.len()) / best.0.letters).min(self.most);
                monitor.product(&best.0, if *promise > STRONG { self.most } else { cheap })
            });
            for product in products.take(PATIENCE) {
                let found = self.climb(scorer, product.tidied(&product.count(self.steps)), best.1)?;
                if found.1 > best.1 + 1e-3 {
                    best = found;
                    break;
                }
            }
            if best.1 - before <= MODEST * self.steps.len() as f64 {
                break;
            }
        }
        Ok(best)
    }

    /// Makes rounds of moves until they stall, or are too slow to catch up with the score `rival`.
    fn climb(&self, scorer: &Scorer, mut automaton: Automaton, rival: f64) -> Result<Scored> {
        let mut record = f64::NEG_INFINITY;
        loop {
            self.context.progress("searching; states so far:", automaton.len() as u64 - 1, 0)?;
            self.context.afford(automaton.next.len() as f64 * 80.0, "the search for a template")?;
            let states = automaton.len();
            let mut layout = Layout::new(self.steps, &self.repeats, scorer, automaton);
            let before = layout.score();
            self.round(&mut layout)?;
            automaton = layout.tidied();
            let (score, is_steady) = (layout.score(), automaton.len() >= states);
            // Tidying moves silent steps, which can undo a gain: so each round must beat all earlier ones.
            let gain = score - before.max(record);
            if gain <= 0.0
                || rival - score > 2.0 * gain + 30.0
                || (is_steady && gain < NEGLIGIBLE * self.steps.len() as f64)
            {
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
