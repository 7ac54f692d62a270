//! The names of runs. One that is a plain number stands for itself, so that a million runs need no dictionary.

use rustc_hash::FxHashMap;

use super::sequence::Changes;
use crate::data::table::{Cell, Dictionary, canonical};
use crate::error::Result;

/// The key of a run is its number, or this plus the code of its spelling.
pub const SPELLED: u32 = 1 << 31;

/// The key of a run that is named by a plain number.
#[inline]
pub fn numbered_run(cell: Cell) -> Option<u32> {
    let number = match cell {
        Cell::Whole(number) => number.try_into().ok()?,
        Cell::Text(digits @ ([b'0'] | [b'1'..=b'9', ..])) => str::from_utf8(digits).ok()?.parse().ok()?,
        _ => return None,
    };
    (number < SPELLED).then_some(number)
}

/// Turns the keys in `runs` into positions among the names that it gives. Two spellings of one name become one run.
pub(super) fn name(runs: &mut Changes<u32>, spellings: &mut Dictionary, origin: &str) -> Result<Vec<String>> {
    let mut keys = Vec::with_capacity(spellings.len());
    for code in 0..spellings.len() {
        let name = spellings.name(code, origin)?;
        let name = canonical(&name).filter(|number| !number.contains('.')).map_or(name, Into::into);
        keys.push(match numbered_run(Cell::Text(name.as_bytes())) {
            Some(number) => number,
            None if name.as_bytes() == spellings.spelling(code) => SPELLED + code as u32,
            None => {
                SPELLED + {
                    let name = name.into_owned();
                    spellings.intern(name.as_bytes(), 0)
                }
            }
        });
    }
    runs.map(|key| key.checked_sub(SPELLED).map_or(key, |code| keys[code as usize]));
    let (is_rising, mut positions, mut names) = (runs.values().is_sorted(), FxHashMap::default(), Vec::new());
    runs.map(|key| {
        let next = names.len() as u32;
        let position = if is_rising { next } else { *positions.entry(key).or_insert(next) };
        names.extend((position == next).then(|| match key.checked_sub(SPELLED) {
            Some(code) => String::from_utf8_lossy(spellings.spelling(code as usize)).into_owned(),
            None => key.to_string(),
        }));
        position
    });
    Ok(names)
}
