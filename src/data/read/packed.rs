//! Numbers in as few bytes as their range allows, for cells that wait until the whole table is read.

use std::ops::Range;

use itertools::Itertools;

#[derive(Default)]
pub struct Packed {
    least: u32,
    /// The bytes of each number.
    width: usize,
    /// What each number exceeds the least by.
    bytes: Vec<u8>,
}

impl Packed {
    pub fn new<T: Copy + Ord + Default + Into<u32>>(numbers: &[T]) -> Self {
        let first = numbers.first().copied().unwrap_or_default();
        let (least, most) = numbers.iter().fold((first, first), |(least, most), &it| (least.min(it), most.max(it)));
        let (least, most) = (least.into(), most.into());
        let above = numbers.iter().map(|&number| number.into() - least);
        let (width, bytes) = match most - least {
            ..0x100 => (1, above.map(|it| it as u8).collect()),
            0x100..0x1_0000 => (2, above.map(|it| (it as u16).to_le_bytes()).collect_vec().into_flattened()),
            _ => (4, above.map(u32::to_le_bytes).collect_vec().into_flattened()),
        };
        Self { least, width, bytes }
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Fills `places` with what `convert` makes of the numbers from `start` on.
    #[inline(always)]
    pub fn unpack<T>(&self, start: usize, places: &mut [T], convert: impl Fn(u32) -> T) {
        let Range { start, end } = self.width * start..self.width * (start + places.len());
        let (bytes, places) = (&self.bytes[start..end], places.iter_mut());
        let put = |(place, above): (&mut T, u32)| *place = convert(self.least + above);
        match self.width {
            1 => places.zip(bytes.iter().map(|&it| it.into())).for_each(put),
            2 => places.zip(bytes.as_chunks().0.iter().map(|&it| u16::from_le_bytes(it).into())).for_each(put),
            _ => places.zip(bytes.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it))).for_each(put),
        }
    }
}
