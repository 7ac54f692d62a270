//! Arithmetic on rows, which lie one after another in a slice and have an entry for each output.

use smallvec::SmallVec;

/// The log-likelihood of `counts`, which are rows of `outputs` entries, under their own frequencies.
pub fn best_log_likelihood(counts: &[u32], outputs: usize) -> f64 {
    let spread = |count: u32| if count > 0 { f64::from(count) * f64::from(count).ln() } else { 0.0 };
    let row = |row: &[u32]| row.iter().map(|&count| spread(count)).sum::<f64>() - spread(row.iter().sum());
    counts.chunks_exact(outputs).map(row).sum()
}

/// The sum of rows of `outputs` entries.
pub fn pooled(counts: &[u32], outputs: usize) -> SmallVec<u32, 16> {
    let mut sums = SmallVec::from(&counts[..outputs]);
    for row in counts[outputs..].chunks_exact(outputs) {
        sums.iter_mut().zip(row).for_each(|(sum, count)| *sum += count);
    }
    sums
}

/// The number of outputs that some row shows.
pub fn shown(counts: &[u32], outputs: usize) -> u32 {
    pooled(counts, outputs).iter().filter(|&&count| count > 0).count() as u32
}

/// Scales `row` to sum to 1, unless it is all zeros.
#[inline]
pub fn normalise(row: &mut [f64]) {
    let sum: f64 = row.iter().sum();
    if sum > 0.0 {
        row.iter_mut().for_each(|p| *p /= sum);
    }
}
