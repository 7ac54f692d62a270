//! Splits delimited text into rows and fields.

use std::ops::ControlFlow;

use csv_core::ReadRecordResult;
use memchr::{memchr, memchr_iter};

use crate::error::Result;

/// The fields of one row.
pub(super) struct Record<'a> {
    bytes: &'a [u8],
    ends: &'a [usize],
    /// The bytes between two fields: 1 where they still stand in the text.
    gap: usize,
}

impl<'a> Record<'a> {
    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// A field without the spaces around it; empty past the last.
    #[inline(always)]
    pub fn field(&self, column: usize) -> &'a [u8] {
        let Some(&end) = self.ends.get(column) else { return &[] };
        let field = &self.bytes[column.checked_sub(1).map_or(0, |before| self.ends[before] + self.gap)..end];
        match field {
            [b'!'..=u8::MAX, .., b'!'..=u8::MAX] | [b'!'..=u8::MAX] => field,
            // To the parser, a quote after a space is an ordinary character.
            [b' ', ..] if let [b'"', inner @ .., b'"'] = field.trim_ascii() => inner,
            _ => field.trim_ascii(),
        }
    }

    #[inline]
    pub fn is_blank(&self) -> bool {
        (0..self.len()).all(|column| self.field(column).is_empty())
    }
}

/// Whole rows of text.
pub(in crate::data) struct Chunk {
    pub(super) bytes: Vec<u8>,
    pub(super) separator: u8,
    pub(super) first_line: u64,
}

impl Chunk {
    /// Calls `visit` with the line and the fields of each row.
    #[inline]
    pub(super) fn each(&self, mut visit: impl FnMut(u64, Record) -> Result<()>) -> Result<()> {
        if memchr(b'"', &self.bytes).is_none()
            && memchr_iter(b'\r', &self.bytes).all(|at| self.bytes.get(at + 1) == Some(&b'\n'))
        {
            return self.each_unquoted(visit);
        }
        records(&self.bytes, self.separator, |line, _, record| {
            visit(self.first_line + line, record).map_or_else(ControlFlow::Break, ControlFlow::Continue)
        })
        .map_or(Ok(()), Err)
    }

    /// Without quotes, every separator and line feed ends a field, and they can be found 64 bytes at a time.
    #[inline]
    fn each_unquoted(&self, mut visit: impl FnMut(u64, Record) -> Result<()>) -> Result<()> {
        let (text, mut line, mut start, mut ends) = (&self.bytes[..], self.first_line, 0, Vec::new());
        let (blocks, rest) = text.as_chunks::<64>();
        let mut last = [0; 64];
        last[..rest.len()].copy_from_slice(rest);
        last[rest.len()] = b'\n';
        for (index, block) in blocks.iter().chain([&last]).enumerate() {
            let mut marks = marks(block, self.separator);
            while marks != 0 {
                let offset = marks.trailing_zeros() as usize;
                marks &= marks - 1;
                ends.push(64 * index + offset - start);
                if block[offset] == b'\n' {
                    let bytes = &text[start..64 * index + offset];
                    if !matches!(bytes, [] | [b'\r']) {
                        visit(line, Record { bytes, ends: &ends, gap: 1 })?;
                    }
                    (line, start) = (line + 1, start + bytes.len() + 1);
                    ends.clear();
                }
            }
        }
        Ok(())
    }
}

/// Calls `visit` with each row, the lines before its last, and the bytes up to its end.
#[inline]
pub(super) fn records<B>(
    text: &[u8],
    separator: u8,
    mut visit: impl FnMut(u64, usize, Record) -> ControlFlow<B>,
) -> Option<B> {
    let mut parser = csv_core::ReaderBuilder::new().delimiter(separator).build();
    let (mut bytes, mut ends) = (vec![0; 1024], vec![0; 64]);
    let (mut at, mut written, mut fields) = (0, 0, 0);
    loop {
        let (status, read, wrote, ended) = parser.read_record(&text[at..], &mut bytes[written..], &mut ends[fields..]);
        (at, written, fields) = (at + read, written + wrote, fields + ended);
        match status {
            ReadRecordResult::InputEmpty => {}
            ReadRecordResult::OutputFull => bytes.resize(2 * bytes.len(), 0),
            ReadRecordResult::OutputEndsFull => ends.resize(2 * ends.len(), 0),
            ReadRecordResult::End => return None,
            ReadRecordResult::Record => {
                let line = parser.line() - 1 - u64::from(text[..at].ends_with(b"\n"));
                if let ControlFlow::Break(reason) =
                    visit(line, at, Record { bytes: &bytes, ends: &ends[..fields], gap: 0 })
                {
                    return Some(reason);
                }
                (written, fields) = (0, 0);
            }
        }
    }
}

/// A bit for each byte of `block` that is `separator` or a line feed. The comparisons become vector instructions.
#[inline(always)]
fn marks(block: &[u8; 64], separator: u8) -> u64 {
    let mut flags = [0; 64];
    for (flag, &byte) in flags.iter_mut().zip(block) {
        *flag = u8::from(byte == separator) | u8::from(byte == b'\n');
    }
    // The product gathers the low bits of eight bytes in its top byte.
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |marks, eight| marks << 8 | gather(eight))
}
