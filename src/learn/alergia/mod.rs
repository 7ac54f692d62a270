//! IOAlergia, the method of Mao and Jaeger: state merging on a prefix tree, with a Hoeffding test at a threshold ε.

mod merging;
mod tree;

use itertools::Itertools;
use rayon::prelude::*;
use tree::Tree;

use super::Epsilon;
use super::automaton::Automaton;
use super::rows::{best_log_likelihood, pooled};
use super::sequences::Step;
use crate::context::Context;
use crate::data::FLOOR;
use crate::error::{Error, Result};

/// The thresholds to choose from. Of two that do equally well the first wins, which merges more readily.
const CANDIDATES: [f64; 16] =
    [1e-16, 1e-11, 1e-8, 1e-6, 1e-4, 1e-3, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0];
/// The folds of cross-validation.
const FOLDS: usize = 4;

/// The automaton that IOAlergia finds for `steps`, and its ε.
pub fn learn(steps: &[Step], first_order: &Automaton, epsilon: Epsilon, context: &Context) -> Result<(Automaton, f64)> {
    let starts = steps.iter().positions(|step| step.is_first()).collect_vec();
    let candidates = match epsilon {
        Epsilon::Fixed(epsilon) => vec![epsilon],
        Epsilon::CrossValidation if starts.len() > 1 => {
            vec![cross_validate(steps, &starts, first_order, context)?]
        }
        Epsilon::Bic | Epsilon::CrossValidation => CANDIDATES.to_vec(),
    };
    let size = steps.iter().map(|step| f64::from(step.weight())).sum::<f64>().max(1.0);
    let price = 0.5 * size.ln() * (first_order.letters - first_order.letters / first_order.outputs) as f64;
    let mut tried = merge_at_each(steps, &candidates, first_order, context)?.into_iter().zip(candidates).collect_vec();
    tried.dedup_by(|later, first| later.0 == first.0);
    let has_rivals = tried.len() > 1;
    let bic = |it: &Automaton| best_log_likelihood(&it.count(steps), it.outputs) - price * it.len() as f64;
    let scored = |(it, epsilon): (Option<_>, _)| it.map(|it| (if has_rivals { bic(&it) } else { 0.0 }, it, epsilon));
    let tried: Vec<_> = tried.into_par_iter().filter_map(scored).collect();
    let best = tried.into_iter().rev().max_by(|a, b| a.0.total_cmp(&b.0));
    best.map(|(_, automaton, epsilon)| (automaton, epsilon)).ok_or_else(|| {
        let most = first_order.most_states();
        Error::limit(format!("IOAlergia made more than the limit of {most} states for this alphabet"))
            .help("lower --epsilon, or use --method search")
    })
}

/// The automaton at each of `epsilons`, unless it has too many states. Neighbouring ones are often the same.
fn merge_at_each(
    steps: &[Step],
    epsilons: &[f64],
    first_order: &Automaton,
    context: &Context,
) -> Result<Vec<Option<Automaton>>> {
    let tree = Tree::new(steps);
    epsilons.par_iter().map(|&epsilon| merging::merge(&tree, first_order, epsilon, context)).collect()
}

/// The candidate with the best likelihood on held-out blocks of the sequences, which begin at `starts`.
fn cross_validate(steps: &[Step], starts: &[usize], first_order: &Automaton, context: &Context) -> Result<f64> {
    let folds = FOLDS.min(starts.len());
    let border = |fold: usize| starts.get(fold * starts.len() / folds).copied().unwrap_or(steps.len());
    let mut sums = [0.0; CANDIDATES.len()];
    for held in (0..folds).map(|fold| border(fold)..border(fold + 1)) {
        let training = [&steps[..held.start], &steps[held.end..]].concat();
        let automata = merge_at_each(&training, &CANDIDATES, first_order, context)?;
        let log = |it: &Automaton| held_out_log(it, &training, &steps[held.clone()]);
        let alike = automata.par_chunk_by(|a, b| a == b);
        let logs =
            alike.flat_map_iter(|it| std::iter::repeat_n(it[0].as_ref().map_or(f64::NEG_INFINITY, log), it.len()));
        sums.iter_mut().zip(logs.collect::<Vec<_>>()).for_each(|(sum, log)| *sum += log);
    }
    Ok(sums.into_iter().zip(CANDIDATES).rev().max_by(|a, b| a.0.total_cmp(&b.0)).map_or(1.0, |best| best.1))
}

/// The log-likelihood of `held` under the frequencies of `training`; an input that a state never met takes its pool.
fn held_out_log(automaton: &Automaton, training: &[Step], held: &[Step]) -> f64 {
    let (known, tested, outputs) = (automaton.count(training), automaton.count(held), automaton.outputs);
    let mut log = 0.0;
    for (known, tested) in known.chunks_exact(automaton.letters).zip(tested.chunks_exact(automaton.letters)) {
        let pool = pooled(known, outputs);
        for (known, tested) in known.chunks_exact(outputs).zip(tested.chunks_exact(outputs)) {
            let row = if known.iter().any(|&count| count > 0) { known } else { &pool };
            let size = f64::from(row.iter().sum::<u32>().max(1));
            let cost = |(&count, &times): (&u32, &u32)| f64::from(times) * (f64::from(count) / size).max(FLOOR).ln();
            log += row.iter().zip(tested).map(cost).sum::<f64>();
        }
    }
    log
}
