//! Splits delimited text into rows and fields.
//!
//! Text whose quotes only wrap whole cells on one line is split 64 bytes at a time, and its fields stay where they are.
//! Any other goes through the general parser, into the same form.

use csv_core::ReadRecordResult;
use fearless_simd::{Level, dispatch, mask8x64, prelude::*, u8x64};
use fearless_simd_macros::simd;

/// The bytes that can be loaded from the start of any field.
const WINDOW: usize = 8;

/// The fields of some rows.
#[derive(Default)]
pub(super) struct Fields {
    /// Each field, with one byte after it; and then a [`WINDOW`] more.
    bytes: Vec<u8>,
    /// Where each field starts, and where one more would.
    starts: Vec<u32>,
    /// The bytes are the text itself, with its quotes and its empty lines.
    verbatim: bool,
}

/// One row of some [`Fields`].
#[derive(Clone, Copy)]
pub(super) struct Record {
    /// The position of its first field.
    pub first: u32,
    pub width: u32,
    /// The lines of the text before its last.
    pub line: u32,
}

impl Fields {
    /// Splits `text`, which starts and ends outside quotes.
    pub fn split(mut text: Vec<u8>, separator: u8) -> (Self, Vec<Record>) {
        let length = text.len();
        text.extend((!text.ends_with(b"\n")).then_some(b'\n'));
        text.resize((text.len() + WINDOW).next_multiple_of(64), 0);
        if let Some((starts, records)) = dispatch!(Level::new(), simd => split_plain(simd, &text, separator)) {
            return (Self { bytes: text, starts, verbatim: true }, records);
        }
        let mut records = Vec::new();
        let fields = Self::parse(&text[..length], separator, |_, record, _| {
            records.push(record);
            true
        });
        (fields, records)
    }

    /// Parses any `text`, for as long as `wants_more` says. That is given each row, and the bytes up to its end.
    pub fn parse(text: &[u8], separator: u8, mut wants_more: impl FnMut(&Self, Record, usize) -> bool) -> Self {
        let mut parser = csv_core::ReaderBuilder::new().delimiter(separator).build();
        let mut fields = Self { starts: vec![0], ..Self::default() };
        let (mut bytes, mut ends) = (vec![0; 1024], vec![0; 64]);
        let (mut at, mut written, mut width) = (0, 0, 0);
        loop {
            let (status, read, wrote, ended) =
                parser.read_record(&text[at..], &mut bytes[written..], &mut ends[width..]);
            (at, written, width) = (at + read, written + wrote, width + ended);
            match status {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::OutputFull => bytes.resize(2 * bytes.len(), 0),
                ReadRecordResult::OutputEndsFull => ends.resize(2 * ends.len(), 0),
                ReadRecordResult::End => break,
                ReadRecordResult::Record => {
                    let line = (parser.line() - 1 - u64::from(text[..at].ends_with(b"\n"))) as u32;
                    let record = Record { first: fields.starts.len() as u32 - 1, width: width as u32, line };
                    let mut start = 0;
                    for &end in &ends[..width] {
                        fields.bytes.extend(&bytes[std::mem::replace(&mut start, end)..end]);
                        fields.bytes.push(b'\n');
                        fields.starts.push(fields.bytes.len() as u32);
                    }
                    if !wants_more(&fields, record, at) {
                        break;
                    }
                    (written, width) = (0, 0);
                }
            }
        }
        fields.bytes.extend([0; WINDOW]);
        fields
    }

    /// Adds `count` empty fields, and gives the position of the first.
    pub fn add_empty(&mut self, count: usize) -> u32 {
        let (first, end) = (self.starts.len() - 1, self.starts[self.starts.len() - 1]);
        self.starts.extend((end + 1..).take(count));
        self.bytes.resize(self.bytes.len() + count, 0);
        first as u32
    }

    /// What gives a number for the field at a position that no other has, if it has fewer than eight bytes.
    #[inline(always)]
    pub fn short_keys(&self) -> impl Fn(usize) -> Option<u64> + Copy {
        let (starts, bytes) = (&self.starts[..], &self.bytes[..]);
        move |position| {
            let (next, start) = (starts[position + 1] as usize, starts[position] as usize);
            let window = u64::from_le_bytes(bytes[start..start + WINDOW].try_into().expect("it has that length"));
            // A bit just above its bytes tells its length.
            let above = 1 << (8 * (next - start - 1) % 64);
            (next - start <= WINDOW).then_some(window & (above - 1) | above)
        }
    }

    /// The field at a position, as it stands.
    #[inline(always)]
    pub fn raw(&self, position: usize) -> &[u8] {
        &self.bytes[self.starts[position] as usize..self.starts[position + 1] as usize - 1]
    }

    /// Whether the field at a position holds more than quotes and spaces.
    #[inline(always)]
    pub fn is_filled(&self, position: usize) -> bool {
        matches!(self.raw(position), [b'#'..=u8::MAX, ..]) || !self.get(position).is_empty()
    }

    /// The field at a position, without the quotes and spaces around it.
    #[inline(always)]
    pub fn get(&self, position: usize) -> &[u8] {
        match self.raw(position) {
            field @ ([b'#'..=u8::MAX, .., b'!'..=u8::MAX] | [b'#'..=u8::MAX]) => field,
            field => match (field, field.trim_ascii()) {
                (_, [b'"', inner @ .., b'"']) if self.verbatim => inner.trim_ascii(),
                // To the parser, a quote after a space is an ordinary character.
                ([b' ', ..], [b'"', inner @ .., b'"']) => inner,
                (_, trimmed) => trimmed,
            },
        }
    }

    /// The fields of a row.
    #[inline(always)]
    pub fn of(&self, record: Record) -> impl DoubleEndedIterator<Item = &[u8]> + ExactSizeIterator + Clone {
        (record.first..record.first + record.width).map(|position| self.get(position as usize))
    }

    /// Whether `record` is a line with nothing on it, and so no row.
    pub fn is_empty_line(&self, record: Record) -> bool {
        self.verbatim && record.width == 1 && matches!(self.raw(record.first as usize), [] | [b'\r'])
    }
}

/// The starts of the fields of `text`, and its lines; unless a quote or a carriage return needs the general parser.
#[simd]
fn split_plain<S: Simd>(simd: S, text: &[u8], separator: u8) -> Option<(Vec<u32>, Vec<Record>)> {
    let (mut starts, mut records) = (Vec::with_capacity(text.len() / 3), Vec::new());
    starts.push(0);
    // The top bit of each: the byte before this block ended a field, closed a quote, was a return, or was in quotes.
    let (mut ended, mut closed, mut returned, mut quoted) = (u64::MAX, 0, 0, 0u64);
    let (mut first, places) = (0, u8x64::load_array_ref(simd, &std::array::from_fn(|at| at as u8 + 1)));
    for (block, base) in text.as_chunks::<64>().0.iter().zip((0u32..).step_by(64)) {
        let block = u8x64::load_array_ref(simd, block);
        let mut feeds = block.simd_eq(u8x64::splat(simd, b'\n')).to_bitmask();
        let mut ends = block.simd_eq(u8x64::splat(simd, separator)).to_bitmask() | feeds;
        let returns = block.simd_eq(u8x64::splat(simd, b'\r')).to_bitmask();
        let quotes = block.simd_eq(u8x64::splat(simd, b'"')).to_bitmask();
        if quotes | (quoted | closed) >> 63 != 0 {
            // A bit is set from an opening quote up to the byte before its closing one.
            quoted = (0..6).fold(quotes ^ quoted >> 63, |bits, power| bits ^ bits << (1 << power));
            ends &= !quoted;
            let opens_within = quotes & quoted & !(ends << 1 | ended >> 63);
            let closes_within = ((quotes & !quoted) << 1 | closed >> 63) & !(ends | returns);
            if opens_within | closes_within | feeds & quoted != 0 {
                return None;
            }
            closed = quotes & !quoted;
        }
        if (returns << 1 | returned >> 63) & !feeds != 0 {
            return None;
        }
        (ended, returned) = (ends, returns);
        let (known, count) = (starts.len(), ends.count_ones() as usize);
        while feeds != 0 {
            let next = known as u32 + (ends & (feeds - 1) & !feeds).count_ones();
            records.push(Record { first, width: next - first, line: records.len() as u32 });
            (first, feeds) = (next, feeds & (feeds - 1));
        }
        // More are written than there are, since a branch on their number would be guessed wrong once a block.
        let found = places.compress(mask8x64::from_bitmask(simd, ends)).to_array();
        starts.extend(found[..32].iter().map(|&place| base + u32::from(place)));
        if count > 32 {
            starts.extend(found[32..].iter().map(|&place| base + u32::from(place)));
        }
        starts.truncate(known + count);
    }
    Some((starts, records))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn rows(fields: &Fields, records: Vec<Record>) -> Vec<(u32, Vec<Vec<u8>>)> {
        let records = records.into_iter().filter(|&record| !fields.is_empty_line(record));
        records.map(|record| (record.line, fields.of(record).map(<[u8]>::to_vec).collect())).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::with_cases(3000) })]

        #[test]
        fn the_vector_splitter_agrees_with_the_general_parser(
            text in "(([ab ]{0,5}|\"[ab, ]{0,5}\")(,|,|\n|\r\n)){0,40}[\"\r\n ,a]{0,3}(a,|\"a\"\n){0,20}",
        ) {
            let mut records = Vec::new();
            let parsed = Fields::parse(text.as_bytes(), b',', |_, record, _| {
                records.push(record);
                true
            });
            let (split, found) = Fields::split(text.into_bytes(), b',');
            prop_assert_eq!(rows(&split, found), rows(&parsed, records));
        }
    }

    #[test]
    fn quotes_around_whole_cells_need_no_general_parser() {
        assert!(Fields::split("\"a,b\",\"\",c\r\n".repeat(30).into_bytes(), b',').0.verbatim);
    }
}
