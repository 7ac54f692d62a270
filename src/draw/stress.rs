//! Places a connected graph so that distances on the page follow distances along its edges.
//!
//! This is stress minimisation by stochastic gradient descent (Zheng, Pawar and Goodman). Cost: O(n²) for each of a
//! fixed number of rounds.

use std::collections::VecDeque;

use itertools::Itertools;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::canvas::{Point, distance};

const ROUNDS: i32 = 30;

/// The nodes that can be reached from `start`, each with its distance in edges.
pub fn reach(neighbours: &[Vec<usize>], start: usize) -> Vec<(usize, u32)> {
    let (mut seen, mut queue, mut found) = (vec![false; neighbours.len()], VecDeque::from([(start, 0)]), Vec::new());
    seen[start] = true;
    while let Some((node, hops)) = queue.pop_front() {
        found.push((node, hops));
        let new = neighbours[node].iter().filter(|&&next| !std::mem::replace(&mut seen[next], true));
        queue.extend(new.map(|&next| (next, hops + 1)));
    }
    found
}

/// Sets the `places` of the `members` of one component. An edge is about 1 long, and the longer axis lies level.
pub fn place(neighbours: &[Vec<usize>], members: &[usize], places: &mut [Point]) {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    members.iter().for_each(|&node| places[node] = (random.random(), random.random()));
    let later = |&a: &usize| {
        reach(neighbours, a).into_iter().filter(move |&(b, _)| a < b).map(move |(b, hops)| (a, b, f64::from(hops)))
    };
    let mut pairs = members.iter().flat_map(later).collect_vec();
    let widest = pairs.iter().map(|pair| pair.2).fold(1.0, f64::max);
    for round in 0..ROUNDS {
        // The step falls from one that satisfies the farthest pair at once to a fiftieth for neighbours.
        let rate = widest.powi(2) * (0.02 / widest.powi(2)).powf(f64::from(round) / f64::from(ROUNDS - 1));
        pairs.shuffle(&mut random);
        for &(a, b, hops) in &pairs {
            let (p, q) = (places[a], places[b]);
            let apart = distance(p, q).max(1e-9);
            let share = (rate / (hops * hops)).min(1.0) * (apart - hops) / (2.0 * apart);
            let shift = (share * (q.0 - p.0), share * (q.1 - p.1));
            (places[a], places[b]) = ((p.0 + shift.0, p.1 + shift.1), (q.0 - shift.0, q.1 - shift.1));
        }
    }
    level(members, places);
}

fn level(members: &[usize], places: &mut [Point]) {
    let mean =
        |of: &dyn Fn(Point) -> f64| members.iter().map(|&node| of(places[node])).sum::<f64>() / members.len() as f64;
    let (x, y) = (mean(&|p| p.0), mean(&|p| p.1));
    let (skew, excess) = (mean(&|p| (p.0 - x) * (p.1 - y)), mean(&|p| (p.0 - x).powi(2) - (p.1 - y).powi(2)));
    let (sin, cos) = ((2.0 * skew).atan2(excess) / 2.0).sin_cos();
    for &node in members {
        let (dx, dy) = (places[node].0 - x, places[node].1 - y);
        places[node] = (dx * cos + dy * sin, dy * cos - dx * sin);
    }
}
