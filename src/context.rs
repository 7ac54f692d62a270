//! What every long call is given: threads, a memory budget, a way to report, and a way to be stopped.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use crate::error::{Error, Result};
use crate::executor::Executor;
use crate::limits;

/// Receives what a job has to say while it runs. Calls may come from any thread.
pub trait Observer: Send + Sync {
    /// A remark that the user should see, such as "3 repeated edges count once".
    fn note(&self, _text: &str) {}

    /// `done` of `total` units of `task` are finished; `total` is 0 when it is unknown.
    fn progress(&self, _task: &str, _done: u64, _total: u64) {}
}

/// The resources of a job. The default uses every core and most of the free memory, and says nothing.
#[derive(Clone, Default)]
pub struct Context {
    threads: Option<usize>,
    pool: Arc<OnceLock<Result<rayon::ThreadPool>>>,
    memory: Arc<OnceLock<u64>>,
    observer: Option<Arc<dyn Observer>>,
    executor: Option<Arc<dyn Executor>>,
    cancelled: Arc<AtomicBool>,
}

impl Context {
    /// Uses this many threads. Results do not depend on it.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads: Some(threads.max(1)), pool: Arc::default(), ..self }
    }

    /// Refuses jobs that would need more than this many bytes.
    #[must_use]
    pub fn with_memory(self, bytes: u64) -> Self {
        Self { memory: Arc::new(bytes.into()), ..self }
    }

    /// Sends notes and progress to `observer`.
    #[must_use]
    pub fn with_observer(self, observer: Arc<dyn Observer>) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// Sends the parts of statistical checks, uncertainty and folds to `executor`. Results do not depend on it.
    #[must_use]
    pub fn with_executor(self, executor: Arc<dyn Executor>) -> Self {
        Self { executor: Some(executor), ..self }
    }

    pub(crate) fn executor(&self) -> Option<&dyn Executor> {
        self.executor.as_deref()
    }

    /// The same threads and memory, with notes and progress dropped: for the inner jobs of a larger one.
    #[must_use]
    pub fn quiet(&self) -> Self {
        Self { observer: None, executor: None, ..self.clone() }
    }

    /// Makes every job that runs with this context, or a clone of it, stop soon.
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Fails once the job is cancelled. Loops call this every few milliseconds.
    pub fn proceed(&self) -> Result<()> {
        if self.cancelled.load(Ordering::Relaxed) { Err(Error::cancelled()) } else { Ok(()) }
    }

    /// Runs `job` so that its parallel iterators use this context's threads.
    pub fn install<T: Send>(&self, job: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let Some(threads) = self.threads else { return job() };
        if threads > limits::THREADS {
            let message = format!("{threads} threads are more than the limit of {}", limits::THREADS);
            return Err(Error::limit(message).help("lower --threads"));
        }
        let pool = self.pool.get_or_init(|| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(|cause| {
                Error::limit(format!("cannot start {threads} threads: {cause}")).help("lower --threads")
            })
        });
        pool.as_ref().map_err(Error::clone)?.install(job)
    }

    /// How many parts of a job can be under way at once. Ask inside [`Self::install`].
    pub fn parallelism(&self) -> usize {
        self.executor().map_or_else(rayon::current_num_threads, |executor| executor.workers().max(1))
    }

    /// The memory budget in bytes.
    pub fn memory(&self) -> u64 {
        *self.memory.get_or_init(|| free_memory() / 5 * 4)
    }

    /// Fails if `bytes` for `what` exceed the budget. Call it before allocating.
    pub fn afford(&self, bytes: f64, what: &str) -> Result<()> {
        // Asking the system costs more than a small job does.
        let surely_fits = self.memory.get().is_none() && bytes < 32e6;
        if surely_fits || bytes <= self.memory() as f64 {
            return Ok(());
        }
        let (needed, budget) = (byte_size(bytes), byte_size(self.memory() as f64));
        let needed = if needed == budget { format!("more than {needed}") } else { format!("at least {needed}") };
        Err(Error::limit(format!("{what} needs {needed} of memory, and the budget is {budget}"))
            .help("raise --memory if the machine has more"))
    }

    /// Passes a remark to the observer.
    pub fn note(&self, text: impl AsRef<str>) {
        if let Some(observer) = &self.observer {
            observer.note(text.as_ref());
        }
    }

    /// Reports progress, and fails once the job is cancelled.
    pub fn progress(&self, task: &str, done: u64, total: u64) -> Result<()> {
        if let Some(observer) = &self.observer {
            observer.progress(task, done, total);
        }
        self.proceed()
    }

    /// A function that any thread calls when it has finished one of the `total` units of `task`.
    pub fn counter(&self, task: &'static str, total: u64) -> impl Fn() -> Result<()> + Sync {
        let done = AtomicU64::new(0);
        move || self.progress(task, done.fetch_add(1, Ordering::Relaxed) + 1, total)
    }
}

/// The least of what the machine, the container and the process's own limits leave.
fn free_memory() -> u64 {
    let Ok(mut system) = sysinfo::System::new() else { return u64::MAX };
    system.refresh_memory();
    // A container's page cache counts as used, but is given back on demand.
    let container = system.cgroup_limits().map_or(u64::MAX, |group| group.total_memory.saturating_sub(group.rss));
    #[cfg(unix)]
    let container = [rlimit::Resource::AS, rlimit::Resource::DATA]
        .into_iter()
        .filter_map(|resource| resource.get_soft().ok())
        .fold(container, |least, cap| least.min(cap / 4 * 3));
    system.available_memory().min(container)
}

/// A number of bytes as people write it.
pub fn byte_size(bytes: f64) -> String {
    match bytes {
        ..1e6 => format!("{:.0} kB", (bytes / 1e3).ceil()),
        ..1e9 => format!("{:.0} MB", bytes / 1e6),
        ..1e15 => format!("{:.1} GB", bytes / 1e9),
        _ => format!("{:.0e} GB", bytes.min(f64::MAX) / 1e9),
    }
}
