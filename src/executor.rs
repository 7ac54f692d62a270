//! Sends the parts of a job to other processes or machines.
//!
//! A job is a task, which is sent as bytes, and numbered parts, each of which is a pure function of the task and its
//! numbers. So a part may be run anywhere, or twice, and the answer is the one that a single process gives.

use std::ops::Range;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Context;
use crate::error::{Error, Result};

/// Runs the parts of jobs somewhere else. Give one to [`Context::with_executor`].
pub trait Executor: Send + Sync {
    /// About how many parts it runs at once. Results do not depend on it.
    fn workers(&self) -> usize;

    /// Has [`work`](crate::work) called with `task` and each of `parts`, and gives the results in that order.
    fn run(&self, task: &[u8], parts: &[Range<u64>]) -> Result<Vec<Vec<u8>>>;
}

/// What a task is for.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Purpose {
    Batches,
    Replicates,
    Draws,
    Folds,
}

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A job whose parts go to the context's executor, if it has one.
pub(crate) struct Spread<'a>(Option<(&'a dyn Executor, Vec<u8>)>);

impl<'a> Spread<'a> {
    pub fn new(purpose: Purpose, task: &impl Serialize, context: &'a Context) -> Self {
        Self(context.executor().map(|executor| (executor, encode(&(VERSION, purpose, task)))))
    }

    /// The result of each part: from the executor, or else from `here`.
    pub fn run<T: DeserializeOwned>(
        &self,
        parts: &[Range<u64>],
        here: impl FnOnce(&[Range<u64>]) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let Some((executor, task)) = &self.0 else { return here(parts) };
        executor.run(task, parts)?.iter().map(|bytes| decode::<Result<T>>(bytes)?).collect()
    }
}

/// Cuts `range` into at most `count` parts of nearly one size.
pub(crate) fn cut(range: Range<u64>, count: usize) -> Vec<Range<u64>> {
    let (length, count) = (range.end - range.start, (range.end - range.start).min(count as u64));
    (0..count).map(|part| range.start + length * part / count..range.start + length * (part + 1) / count).collect()
}

/// The purpose of a task, and the bytes of the task itself.
pub(crate) fn open(task: &[u8]) -> Result<(Purpose, &[u8])> {
    let (version, rest): (&str, _) = postcard::take_from_bytes(task).map_err(damaged)?;
    if version != VERSION {
        return Err(Error::input(format!("a worker has ioanet {VERSION}, and the job comes from {version}"))
            .help("install the same version everywhere"));
    }
    postcard::take_from_bytes(rest).map_err(damaged)
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("tasks and results are plain data")
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(damaged)
}

fn damaged(cause: postcard::Error) -> Error {
    Error::input(format!("a message to or from a worker is damaged: {cause}")).help("pass the bytes on unchanged")
}
