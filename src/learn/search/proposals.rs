//! The moves worth a trial, found from what follows each edge.
//!
//! The edges into a state are taken singly and in groups: by source, by input, by the likeness of what follows them, and
//! all together, which makes a merge. A group may go to a copy of the state or to another state with its output.
//!
//! Cost: one pass over the steps into the state; then, for each group and rival state, a pass over the letters and a short
//! look ahead.

use itertools::{Either, Itertools};

use super::layout::{Layout, Move};
use crate::learn::automaton::ROOT;

/// The uses of a group, and the steps after each, by which rival states are ranked.
const PROBES: usize = 24;
const DEPTH: usize = 6;
/// The rivals that get a trial.
const RIVALS: usize = 2;
/// How much a move may lose on the very next step, and still get a trial for what it may gain later or save in edges.
const SLACK: f64 = 4.0;
/// Weighing a group takes a pass over the letters. So with many letters only the oddest groups are weighed: as many as
/// make this many letters, but no fewer than `FEWEST_GROUPS`.
const GROUP_LETTERS: usize = 4096;
const FEWEST_GROUPS: usize = 8;

/// An edge with the letters that follow it, and their counts.
struct Arrival {
    edge: usize,
    following: Vec<(usize, u32)>,
}

/// Adds up counts by letter, in time that does not grow with the letters that have none.
struct SparseSum(Vec<u32>);

impl SparseSum {
    fn new(letters: usize) -> Self {
        Self(vec![0; letters])
    }

    /// The positive sums of about `length` counts, sorted by letter.
    fn of(&mut self, counts: impl Iterator<Item = (usize, u32)> + Clone, length: usize) -> Vec<(usize, u32)> {
        counts.clone().for_each(|(letter, count)| self.0[letter] += count);
        let letters = match 8 * length < self.0.len() {
            true => Either::Left(counts.map(|pair| pair.0).sorted_unstable()),
            false => Either::Right(0..self.0.len()),
        };
        letters.map(|letter| (letter, std::mem::take(&mut self.0[letter]))).filter(|pair| pair.1 > 0).collect()
    }
}

pub struct Proposer<'a> {
    layout: &'a Layout<'a>,
    logs: Vec<f32>,
    /// The used edges into each state.
    incoming: Vec<Vec<usize>>,
    /// The states of each class.
    peers: Vec<Vec<usize>>,
    evidence: Vec<f64>,
}

impl<'a> Proposer<'a> {
    pub fn new(layout: &'a Layout<'a>) -> Self {
        let automaton = &layout.automaton;
        let (mut incoming, mut peers) = (vec![Vec::new(); automaton.len()], vec![Vec::new(); automaton.outputs + 1]);
        for (edge, &target) in automaton.next.iter().enumerate().filter(|&(edge, _)| !layout.visits(edge).is_empty()) {
            incoming[target as usize].push(edge);
        }
        automaton.classes.iter().enumerate().for_each(|(state, &class)| peers[class].push(state));
        let evidence = automaton.classes.iter().zip(layout.counts.chunks_exact(automaton.letters));
        let evidence = evidence.map(|(&class, counts)| layout.scorer.evidence(class, counts)).collect();
        Self { layout, logs: automaton.smoothed_logs(&layout.counts), incoming, peers, evidence }
    }

    /// Moves for the edges into `state`. Without `may_split`, none adds a state.
    pub fn moves(&self, state: usize, may_split: bool) -> Vec<Move> {
        let Layout { automaton, scorer, .. } = self.layout;
        let (class, counts) = (automaton.classes[state], automaton.of(state, &self.layout.counts));
        let arrivals = self.arrivals(state);
        let has_loop = arrivals.iter().any(|it| it.edge / automaton.letters == state);
        let (mut moves, mut splits) = (Vec::new(), Vec::new());
        for group in self.groups(state, &arrivals) {
            let mut taken = vec![0; automaton.letters];
            group.iter().flat_map(|&it| &arrivals[it].following).for_each(|&(letter, count)| taken[letter] += count);
            let rest = counts.iter().zip(&taken).map(|(all, taken)| all - taken).collect_vec();
            let loss = self.evidence[state] - scorer.evidence(class, &rest);
            let (edges, is_all) =
                (group.iter().map(|&it| arrivals[it].edge).collect_vec(), group.len() == arrivals.len());
            // A merge also saves the edges of a whole state.
            let used = counts.iter().filter(|&&count| count > 0).count() as f64;
            let slack = if is_all { SLACK + 10.0 + 4.0 * used } else { SLACK };
            for rival in self.rivals(state, &edges, &taken, if is_all { RIVALS + 1 } else { RIVALS }) {
                let theirs = automaton.of(rival, &self.layout.counts);
                let joined = theirs.iter().zip(&taken).map(|(theirs, taken)| theirs + taken).collect_vec();
                if scorer.evidence(class, &joined) - self.evidence[rival] - loss > -slack {
                    // Where the newcomers outnumber the rival's own steps, its edge goes where theirs went.
                    let adopted =
                        (0..automaton.letters).filter(|&letter| taken[letter] > theirs[letter]).map(|letter| {
                            let (own, target) =
                                (state * automaton.letters + letter, automaton.of(state, &automaton.next)[letter]);
                            (
                                rival * automaton.letters + letter,
                                if edges.binary_search(&own).is_ok() { rival as u32 } else { target },
                            )
                        });
                    let adopted = adopted.filter(|&(edge, target)| automaton.next[edge] != target);
                    moves.push(Move::Redirect(adopted.chain(edges.iter().map(|&edge| (edge, rival as u32))).collect()));
                }
            }
            let promise = scorer.evidence(class, &taken) - loss;
            if may_split && !is_all && promise > 0.0 {
                splits.push((promise, edges));
            }
        }
        for (_, edges) in splits.into_iter().sorted_by(|a, b| b.0.total_cmp(&a.0)).take(6) {
            let variants = [false, true].into_iter().filter(|&keeps_loops| has_loop || !keeps_loops);
            moves.extend(variants.map(|keeps_loops| Move::Split { state, edges: edges.clone(), keeps_loops }));
        }
        moves
    }

    fn arrivals(&self, state: usize) -> Vec<Arrival> {
        let mut sum = SparseSum::new(self.layout.automaton.letters);
        let arrival = |&edge: &usize| {
            let following = self.layout.visits(edge).iter().filter_map(|&at| self.layout.steps.get(at as usize + 1));
            let counts = following.map(|step| (step.letter(), step.weight() * u32::from(!step.is_first())));
            Arrival { edge, following: sum.of(counts, self.layout.visits(edge).len()) }
        };
        self.incoming[state].iter().map(arrival).collect()
    }

    /// Sorted sets of positions in `arrivals`.
    fn groups(&self, state: usize, arrivals: &[Arrival]) -> Vec<Vec<usize>> {
        let automaton = &self.layout.automaton;
        let all = (0..arrivals.len()).collect_vec();
        let (source, letter) =
            (|at: usize| arrivals[at].edge / automaton.letters, |at: usize| arrivals[at].edge % automaton.letters);
        let mut groups = all.iter().map(|&at| vec![at]).collect_vec();
        let keys: [&dyn Fn(usize) -> usize; 3] = [&source, &letter, &|at| automaton.classes[source(at)]];
        for key in keys {
            let sorted = all.iter().copied().sorted_by_key(|&at| key(at)).collect_vec();
            groups.extend(sorted.chunk_by(|&a, &b| key(a) == key(b)).map(<[usize]>::to_vec));
        }
        groups = groups.into_iter().unique().collect();
        let most = (GROUP_LETTERS / automaton.letters).max(FEWEST_GROUPS);
        if groups.len() > most {
            let mut sum = SparseSum::new(automaton.letters);
            let weighed = groups.into_iter().map(|group| {
                let counts = group.iter().flat_map(|&at| &arrivals[at].following).copied();
                (self.oddness(state, &sum.of(counts.clone(), counts.count())), group)
            });
            groups = weighed.k_largest_by(most, |a, b| a.0.total_cmp(&b.0)).map(|pair| pair.1).collect();
        }
        if arrivals.len() > 2 {
            let oddness = |at: &usize| self.oddness(state, &arrivals[*at].following);
            let seeds = all.iter().map(|at| (oddness(at), *at)).sorted_by(|a, b| b.0.total_cmp(&a.0));
            for (_, seed) in seeds.take(2) {
                let (near, far) = self.bisect(state, arrivals, seed);
                groups.extend([near, far]);
            }
        }
        groups.push(all);
        groups.into_iter().filter(|group| !group.is_empty()).unique().collect()
    }

    /// How much better the letters `following` are explained by their own frequencies than by the state's, beyond chance.
    fn oddness(&self, state: usize, following: &[(usize, u32)]) -> f32 {
        let (outputs, logs) = (self.layout.automaton.outputs, self.layout.automaton.of(state, &self.logs));
        let row = |row: &[(usize, u32)]| {
            let size = row.iter().map(|it| it.1).sum::<u32>() as f32;
            row.iter()
                .map(|&(letter, count)| count as f32 * ((count as f32 / size).ln() - logs[letter]) - 0.5)
                .sum::<f32>()
        };
        following.chunk_by(|a, b| a.0 / outputs == b.0 / outputs).map(row).sum()
    }

    /// Two-means clustering of the arrivals by likelihood: those like `seed`, and the others.
    fn bisect(&self, state: usize, arrivals: &[Arrival], seed: usize) -> (Vec<usize>, Vec<usize>) {
        const PRIOR: f32 = 3.0;
        let automaton = &self.layout.automaton;
        let mean = automaton.of(state, &self.logs).iter().map(|log| PRIOR * log.exp()).collect_vec();
        let logs_of = |side: &[usize]| {
            let mut weights = mean.clone();
            side.iter()
                .flat_map(|&at| &arrivals[at].following)
                .for_each(|&(letter, count)| weights[letter] += count as f32);
            for row in weights.chunks_exact_mut(automaton.outputs) {
                let sum: f32 = row.iter().sum();
                row.iter_mut().for_each(|weight| *weight = (*weight / sum).ln());
            }
            weights
        };
        let mut sides: (Vec<usize>, Vec<usize>) = (0..arrivals.len()).partition(|&at| at == seed);
        for _ in 0..5 {
            let (near, far) = (logs_of(&sides.0), logs_of(&sides.1));
            let odds = |&(letter, count): &(usize, u32)| count as f32 * (near[letter] - far[letter]);
            let next = (0..arrivals.len()).partition(|&at| arrivals[at].following.iter().map(odds).sum::<f32>() > 0.0);
            if std::mem::replace(&mut sides, next) == sides {
                break;
            }
        }
        sides
    }

    /// The other states from which the steps after `edges` look most likely, and those that sibling edges lead to.
    fn rivals(&self, state: usize, edges: &[usize], taken: &[u32], wanted: usize) -> Vec<usize> {
        let Layout { automaton, steps, before, .. } = self.layout;
        let mut rivals = self.peers[automaton.classes[state]].iter().copied().filter(|&it| it != state).collect_vec();
        if rivals.len() <= wanted {
            return rivals;
        }
        let uses: usize = edges.iter().map(|&edge| self.layout.visits(edge).len()).sum();
        // The next step alone narrows the field, and the more so the more often it was seen.
        let field = if uses < 100 { 16 } else { 5 };
        if rivals.len() > field {
            let taken = taken.iter().enumerate().filter(|(_, count)| **count > 0).collect_vec();
            let fit = |logs: &[f32]| taken.iter().map(|&(letter, &count)| count as f32 * logs[letter]).sum::<f32>();
            let fits = rivals.iter().map(|&rival| (fit(automaton.of(rival, &self.logs)), rival));
            rivals = fits.k_largest_by(field, |a, b| a.0.total_cmp(&b.0)).map(|pair| pair.1).collect();
        }
        let stride = uses.div_ceil(PROBES * if edges.len() > 1 { 2 } else { 1 });
        let probes = edges.iter().flat_map(|&edge| self.layout.visits(edge)).step_by(stride).collect_vec();
        let advantage = |rival: usize| {
            let mut sum = 0.0;
            for &&from in &probes {
                let mut state = rival;
                for at in (from as usize + 1..steps.len()).take(DEPTH) {
                    let (old, letter) = (before[at] as usize, steps[at].letter());
                    if old == state || old == ROOT {
                        break;
                    }
                    let edge = state * automaton.letters + letter;
                    sum += steps[at].weight() as f32 * (self.logs[edge] - self.logs[old * automaton.letters + letter]);
                    state = automaton.next[edge] as usize;
                }
            }
            sum
        };
        let ranked = rivals.iter().map(|&rival| (advantage(rival), rival)).sorted_by(|a, b| b.0.total_cmp(&a.0));
        rivals = ranked.take(wanted).map(|pair| pair.1).collect();
        if let &[edge] = edges {
            let first = edge - edge % automaton.letters + edge % automaton.outputs;
            let siblings = (first..).step_by(automaton.outputs).take(automaton.letters / automaton.outputs);
            let others = siblings.filter(|&it| self.layout.counts[it] > 0 && automaton.next[it] as usize != state);
            let usual = others.max_by_key(|&it| self.layout.counts[it]).map(|it| automaton.next[it] as usize);
            rivals.extend(usual.filter(|usual| !rivals.contains(usual)));
        }
        rivals
    }
}
