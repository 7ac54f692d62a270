//! Unpacks gzip as it is read, up to the limits on what a file may unpack to.

use std::io::{self, Read, Take};

use flate2::read::MultiGzDecoder;

use crate::context::byte_size;
use crate::error::Error;
use crate::limits;

/// Past a limit, a read fails with an [`Error`] inside its `io::Error`.
pub(super) struct Unpacker<R> {
    /// The `Take` only counts the packed bytes.
    decoder: MultiGzDecoder<Take<R>>,
    unpacked: u64,
}

impl<R: Read> Unpacker<R> {
    pub fn new(input: R) -> Self {
        Self { decoder: MultiGzDecoder::new(input.take(u64::MAX)), unpacked: 0 }
    }
}

impl<R: Read> Read for Unpacker<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.decoder.read(buffer)?;
        self.unpacked += read as u64;
        let packed = u64::MAX - self.decoder.get_ref().limit();
        let [least, most] = limits::UNPACKED_BYTES;
        if self.unpacked > packed.saturating_mul(limits::PACKING_RATIO).clamp(least, most) {
            let ([least, most], ratio) = ([least, most].map(|it| byte_size(it as f64)), limits::PACKING_RATIO);
            let message =
                format!("the file unpacks past the limit: {ratio} times its size, between {least} and {most}");
            return Err(io::Error::other(Error::limit(message).help("unpack it first")));
        }
        Ok(read)
    }
}
