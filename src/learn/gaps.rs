//! Learning across gaps, by stochastic EM: draw the unknown letters from the current automaton, learn again, and repeat.
//!
//! Invariant: a drawn output carries the state across its gap, and never counts as data.
//!
//! Cost: one pass over the steps for each draw, times the number of states that are plausible after a gap.

use super::automaton::{Automaton, ROOT};
use super::sequences::{Gap, Sequences, Step};
use crate::error::Result;
use crate::simulate::Stream;

/// The states that a draw follows at once.
const BEAM: usize = 48;
/// The paths that a draw remembers before it settles for one.
const TRAIL: usize = 1 << 20;
/// Where a step's output is missing and it may have more letters than this, its input is drawn from the prior alone.
const MOST_LETTERS: usize = 256;

/// Learns an automaton with `improve`, which is handed the steps with their gaps filled, the automaton so far, and
/// whether those steps differ much from the ones that it last saw.
///
/// With `persist`, that goes on until the automaton settles. The sequences are left filled to suit the result.
pub fn learn_across<T>(
    sequences: &mut Sequences,
    start: Automaton,
    persist: bool,
    stream: Stream,
    improve: impl Fn(&[Step], Automaton, bool) -> Result<(Automaton, T)>,
) -> Result<(Automaton, T)> {
    if sequences.gaps.is_empty() {
        return improve(&sequences.steps, start, true);
    }
    // An early automaton draws letters that the true template forbids, and the steps just after them would look like
    // states of their own. So those steps stay silent at first, as far as that leaves half the data.
    let refill = |sequences: &mut Sequences, automaton: &Automaton, round: usize, span: usize| {
        fill(sequences, automaton, stream.child(round as u64));
        for span in (0..=span).rev() {
            silence(sequences, span);
            if 2 * sequences.steps.iter().filter(|step| step.weight() > 0).count() >= sequences.steps.len() {
                break;
            }
        }
    };
    refill(sequences, &start, 0, 4);
    let mut learned = improve(&sequences.steps, start, true)?;
    let has_many = sequences.gaps.len() * 30 > sequences.steps.len();
    let spans: &[usize] = if has_many { &[2, 1, 1, 1, 1, 1] } else { &[1] };
    for (round, &span) in (1..).zip(spans).filter(|_| persist) {
        refill(sequences, &learned.0, round, span);
        let states = learned.0.len();
        learned = improve(&sequences.steps, learned.0, has_many && round == 2)?;
        if round >= 3 && learned.0.len() == states {
            break;
        }
    }
    refill(sequences, &learned.0, spans.len() + 1, 0);
    Ok(learned)
}

/// Counts every step with an observed output, but for `span` steps from each gap on that is not nearly certain.
fn silence(sequences: &mut Sequences, span: usize) {
    let Sequences { steps, gaps, .. } = sequences;
    steps.iter_mut().for_each(|step| step.set_counted(true));
    for gap in gaps.iter().filter(|gap| !gap.has_output || gap.inputs.iter().all(|&(_, p)| p < 0.95)) {
        let span = span.max(usize::from(!gap.has_output));
        let after = steps[gap.at..].iter_mut().take(span).enumerate();
        after
            .take_while(|(distance, step)| *distance == 0 || !step.is_first())
            .for_each(|(_, step)| step.set_counted(false));
    }
}

/// One way to have reached a state.
#[derive(Clone, Copy)]
struct Path {
    state: usize,
    weight: f64,
    letter: usize,
    /// The position in the trail of the path that this one extends.
    parent: usize,
}

/// Draws the letters of all gaps from their distribution given `automaton` and everything that was observed.
///
/// This is forward filtering with backward sampling. Each state keeps one of the paths that reach it, drawn by weight,
/// so the backward pass only follows links.
fn fill(sequences: &mut Sequences, automaton: &Automaton, stream: Stream) {
    let Sequences { steps, gaps, .. } = sequences;
    let chances: Vec<f32> = automaton.smoothed_logs(&automaton.count(steps)).into_iter().map(f32::exp).collect();
    let priors = stream.child(0);
    let mut draws = (0..).map(|position| stream.uniform(position));
    let mut keeps_new = |new: f64, sum: f64| draws.next().is_some_and(|draw| draw * sum < new);
    let (mut trail, mut slots) = (Vec::<Path>::new(), vec![usize::MAX; automaton.len()]);
    let (mut gaps, mut state, mut at) = (gaps.iter().peekable(), ROOT, 0);
    while let Some(gap) = gaps.peek() {
        for step in &steps[at..gap.at] {
            state =
                automaton.next[if step.is_first() { ROOT } else { state } * automaton.letters + step.letter()] as usize;
        }
        at = gap.at;
        trail.clear();
        trail.push(Path { state: if steps[at].is_first() { ROOT } else { state }, weight: 1.0, letter: 0, parent: 0 });
        let mut front = 0..1;
        loop {
            let gap = gaps.next_if(|gap| gap.at == at);
            let draw = || priors.uniform(at as u64);
            for (letter, prior) in candidates(gap, steps[at].letter(), automaton.outputs, draw) {
                for parent in front.clone() {
                    let edge = trail[parent].state * automaton.letters + letter;
                    let (state, weight) =
                        (automaton.next[edge] as usize, trail[parent].weight * prior * f64::from(chances[edge]));
                    let path = Path { state, weight, letter, parent };
                    let Some(known) = trail.get_mut(slots[state]) else {
                        slots[state] = trail.len();
                        trail.push(path);
                        continue;
                    };
                    let sum = known.weight + weight;
                    *known = Path { weight: sum, ..if keeps_new(weight, sum) { path } else { *known } };
                }
            }
            trail[front.end..].iter().for_each(|path| slots[path.state] = usize::MAX);
            trail[front.end..].sort_by(|a, b| b.weight.total_cmp(&a.weight));
            let top = trail[front.end].weight;
            trail[front.end..].iter_mut().for_each(|path| path.weight /= top);
            trail.truncate(front.end + trail[front.end..].partition_point(|path| path.weight > 1e-7).min(BEAM));
            (front, at) = (front.end..trail.len(), at + 1);
            if front.len() == 1 || trail.len() > TRAIL || steps.get(at).is_none_or(|step| step.is_first()) {
                break;
            }
        }
        let (mut chosen, mut sum) = (front.start, 0.0);
        for index in front {
            sum += trail[index].weight;
            chosen = if keeps_new(trail[index].weight, sum) { index } else { chosen };
        }
        state = trail[chosen].state;
        let backwards =
            std::iter::successors(Some(chosen), |&index| Some(trail[index].parent)).take_while(|&it| it > 0);
        steps[..at].iter_mut().rev().zip(backwards).for_each(|(step, index)| step.set_letter(trail[index].letter));
    }
}

/// The letters that a step may have, with the probabilities of their inputs. `draw` gives a uniform number.
fn candidates(
    gap: Option<&Gap>,
    letter: usize,
    outputs: usize,
    draw: impl Fn() -> f64,
) -> impl Iterator<Item = (usize, f64)> {
    let shown = if gap.is_none_or(|gap| gap.has_output) { letter % outputs..letter % outputs + 1 } else { 0..outputs };
    let mut inputs = gap.map_or(&[][..], |gap| &gap.inputs);
    if shown.len() > 1 && inputs.len() * shown.len() > MOST_LETTERS {
        let mut left = draw();
        let drawn = inputs.iter().position(|&(_, p)| {
            left -= p;
            left < 0.0
        });
        inputs = &inputs[drawn.unwrap_or(0)..][..1];
    }
    let inputs = inputs.iter().copied().chain(gap.is_none().then_some((letter / outputs, 1.0)));
    inputs.flat_map(move |(input, p)| shown.clone().map(move |output| (input * outputs + output, p)))
}
