//! The hour that local clocks show twice. Only the order of the file tells its two passes apart.

use std::hash::Hash;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::clock::DAY;

/// The local times that a table has in such hours: for the earlier instant of each, the later one.
#[derive(Default)]
pub struct Repeated(pub FxHashMap<i64, i64>);

/// The readings of one run, or of one node in it.
struct Series<T> {
    last: i64,
    rises: usize,
    falls: usize,
    doubtful: Vec<(i64, T)>,
}

impl Repeated {
    /// The readings of the second pass, with their true times. Each comes with its series and its earlier instant, in the
    /// order of the file. A series that neither mostly rises nor mostly falls has none, so its repeats are refused.
    pub fn late<K: Hash + Eq, T>(&self, readings: impl Iterator<Item = (K, i64, T)>) -> Vec<(T, i64)> {
        let mut all = FxHashMap::<K, Series<T>>::default();
        for (key, time, item) in readings.take_while(|_| !self.0.is_empty()) {
            let series = all.entry(key).or_insert(Series { last: time, rises: 0, falls: 0, doubtful: Vec::new() });
            if !(self.0.contains_key(&time) && self.0.contains_key(&series.last)) {
                series.rises += usize::from(time > series.last);
                series.falls += usize::from(time < series.last);
            }
            series.doubtful.extend(self.0.contains_key(&time).then_some((time, item)));
            series.last = time;
        }
        let mut late = Vec::new();
        for Series { rises, falls, mut doubtful, .. } in all.into_values().filter(Series::is_ordered) {
            if falls > rises {
                doubtful.reverse();
            }
            let (mut seen, mut last, mut has_turned) = (FxHashSet::default(), 0i64, false);
            let counts = doubtful.iter().map(|reading| reading.0).counts();
            for (time, item) in doubtful {
                has_turned = time.abs_diff(last) < DAY as u64 && (has_turned || time < last);
                if !seen.insert(time) || (has_turned && counts[&time] == 1) {
                    late.push((item, self.0[&time]));
                }
                last = time;
            }
        }
        late
    }
}

impl<T> Series<T> {
    fn is_ordered(&self) -> bool {
        10 * self.rises.min(self.falls) <= self.rises.max(self.falls)
    }
}
