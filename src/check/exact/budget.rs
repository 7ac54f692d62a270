//! A count of work, which decides what `--engine auto` attempts. It is no clock: the same job always counts the same.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::context::Context;
use crate::error::{Error, Result};

/// The work that the exact engine may still do, in units of about a nanosecond of one core.
#[derive(Debug)]
pub struct Budget {
    limit: f64,
    spent: AtomicU64,
}

impl Budget {
    /// The budget of each of so many `jobs`, which cost `overhead` each beside the work that they count. Jobs differ
    /// in size, so each may take twice the mean. Fails if the overhead alone is too much.
    pub fn share(&self, jobs: usize, overhead: f64) -> Result<impl Fn() -> Self + Sync + use<>> {
        self.foresee(jobs as f64 * overhead)?;
        let each = self.left() / (jobs as f64 / 2.0).max(1.0);
        Ok(move || Self::of(each))
    }

    /// No limit.
    pub fn unlimited() -> Self {
        Self::of(f64::INFINITY)
    }

    /// About ten seconds on two cores.
    pub fn interactive() -> Self {
        Self::of(16e9)
    }

    pub(crate) const fn of(limit: f64) -> Self {
        Self { limit, spent: AtomicU64::new(0) }
    }

    pub(super) fn spent(&self) -> f64 {
        self.spent.load(Ordering::Relaxed) as f64
    }

    pub(super) fn left(&self) -> f64 {
        self.limit - self.spent()
    }

    /// Fails if `work` is more than is left.
    pub(super) fn foresee(&self, work: f64) -> Result<()> {
        if work <= self.left() { Ok(()) } else { Err(Error::limit("an exact answer would take over ten seconds")) }
    }
}

/// What every part of the engine draws on.
#[derive(Clone, Copy)]
pub(super) struct Resources<'a> {
    pub context: &'a Context,
    pub budget: &'a Budget,
}

/// For side results, which must not change the choice of engine.
static UNMETERED: Budget = Budget::of(f64::INFINITY);

impl Resources<'_> {
    pub fn unmetered(self) -> Self {
        Self { budget: &UNMETERED, ..self }
    }

    /// Counts `work` before it is done. Fails if it is too much, or the job is cancelled.
    pub fn spend(self, work: f64) -> Result<()> {
        self.budget.foresee(work)?;
        self.budget.spent.fetch_add(work.min(1e15) as u64, Ordering::Relaxed);
        self.context.proceed()
    }

    /// Fails if the product would need more than the memory budget.
    pub fn afford(self, bytes: f64) -> Result<()> {
        self.context.afford(bytes, "the product of the network")
    }
}
