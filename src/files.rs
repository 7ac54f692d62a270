//! Reading whole text files, and replacing files atomically.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

use crate::context::byte_size;
use crate::error::{Error, Result};
use crate::limits;

/// The text of a file: UTF-8, or UTF-16 with a byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let failed = |cause| Error::io("read", path, cause);
    let too_large = || {
        Error::limit(format!("{} is larger than the limit of {}", path.display(), byte_size(limits::TEXT_BYTES as f64)))
            .help("use a part of it; a large network can be given as --nodes and --edges tables")
    };
    let file = File::open(path).map_err(failed)?;
    let size = file.metadata().map_err(failed)?.len();
    if size > limits::TEXT_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(size as usize);
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    if (&mut decoder).take(limits::TEXT_BYTES + 1).read_to_end(&mut bytes).map_err(failed)? as u64 > limits::TEXT_BYTES
    {
        return Err(too_large());
    }
    String::from_utf8(bytes).map_err(|fault| {
        let valid = &fault.as_bytes()[..fault.utf8_error().valid_up_to()];
        Error::input("this line has bytes that are not valid UTF-8 text")
            .at(format!("{}:{}", path.display(), 1 + valid.iter().filter(|&&byte| byte == b'\n').count()))
            .help("save the file as UTF-8")
    })
}

/// The extension of `path` in lower case; empty if it has none.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Why the filling of a file stopped. `?` converts both causes.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    /// The file system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The job that makes the content failed.
    #[error(transparent)]
    Job(#[from] Error),
}

/// Writes a file through `fill`. Whatever goes wrong, `path` keeps its old content until the new one is whole.
pub fn replace<T>(path: &Path, fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<T, WriteError>) -> Result<T> {
    let write = || -> Result<T, WriteError> {
        // A link is followed, and a pipe or device is written in place: renaming would replace the thing itself.
        if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
            let mut out = BufWriter::new(File::options().write(true).open(path)?);
            let value = fill(&mut out)?;
            out.flush()?;
            return Ok(value);
        }
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let mut out = BufWriter::with_capacity(1 << 16, AtomicWriteFile::open(target)?);
        let value = fill(&mut out)?;
        out.into_inner().map_err(io::IntoInnerError::into_error)?.commit()?;
        Ok(value)
    };
    write().map_err(|fault| match fault {
        WriteError::Io(cause) => Error::io("write", path, cause),
        WriteError::Job(error) => error,
    })
}
