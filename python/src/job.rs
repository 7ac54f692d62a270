//! Runs one library call for Python.
//!
//! The call runs on a thread of its own, without the interpreter's lock. The calling thread waits, and does all that
//! needs Python: it passes on notes and progress, hands parts to the executor, and turns Ctrl-C into a cancellation.

use std::ops::Range;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use ioanet::{Context, Error, ErrorKind, Executor, Observer};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

pyo3::import_exception!(ioanet.errors, InputError);
pyo3::import_exception!(ioanet.errors, FileError);
pyo3::import_exception!(ioanet.errors, LimitError);

/// How often signals and progress are looked at.
const PULSE: Duration = Duration::from_millis(50);
/// As much as the main thread of the command has.
const STACK_BYTES: usize = 8 << 20;

/// The Python exception for `error`, with the text that the command would print.
pub fn exception(error: Error) -> PyErr {
    let text = error.to_string();
    match error.kind() {
        ErrorKind::Input => InputError::new_err(text),
        ErrorKind::Io => FileError::new_err(text),
        ErrorKind::Limit => LimitError::new_err(text),
        ErrorKind::Cancelled => PyKeyboardInterrupt::new_err(()),
    }
}

enum Message {
    Note(String),
    Parts(Vec<u8>, Vec<(u64, u64)>, Sender<Vec<Vec<u8>>>),
    Done,
}

/// The library's way to the calling thread.
struct Relay {
    messages: Sender<Message>,
    progress: Mutex<Option<(String, u64, u64)>>,
    workers: usize,
}

impl Observer for Relay {
    fn note(&self, text: &str) {
        _ = self.messages.send(Message::Note(text.into()));
    }

    fn progress(&self, task: &str, done: u64, total: u64) {
        if let Ok(mut latest) = self.progress.try_lock() {
            let mut name = latest.take().map(|(name, ..)| name).unwrap_or_default();
            task.clone_into(&mut name);
            *latest = Some((name, done, total));
        }
    }
}

impl Executor for Relay {
    fn workers(&self) -> usize {
        self.workers
    }

    fn run(&self, task: &[u8], parts: &[Range<u64>]) -> ioanet::Result<Vec<Vec<u8>>> {
        let (reply, results) = mpsc::channel();
        let parts = parts.iter().map(|part| (part.start, part.end)).collect();
        _ = self.messages.send(Message::Parts(task.into(), parts, reply));
        results.recv().map_err(|_| Error::cancelled())
    }
}

/// Tells the calling thread that the call has ended, even by a panic.
struct Ending(Sender<Message>);

impl Drop for Ending {
    fn drop(&mut self) {
        _ = self.0.send(Message::Done);
    }
}

/// Runs `call` with the resources of `job`, an `ioanet._job.Job`.
pub fn run<T: Send>(job: &Bound<PyAny>, call: impl FnOnce(&Context) -> ioanet::Result<T> + Send) -> PyResult<T> {
    let (messages, inbox) = mpsc::channel();
    let ending = Ending(messages.clone());
    let relay = Arc::new(Relay { messages, progress: Mutex::default(), workers: job.getattr("workers")?.extract()? });
    let context = context(job, &relay)?;
    let (py, job) = (job.py(), job.as_unbound());
    py.detach(|| {
        thread::scope(|scope| {
            let call = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || {
                let _ending = ending;
                call(&context)
            })?;
            let served = serve(job, &relay, inbox).inspect_err(|_| context.cancel());
            let result = call.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            served.and(result.map_err(exception))
        })
    })
}

fn context(job: &Bound<PyAny>, relay: &Arc<Relay>) -> PyResult<Context> {
    let mut context = Context::default().with_observer(relay.clone());
    if let Some(threads) = job.getattr("threads")?.extract()? {
        context = context.with_threads(threads);
    }
    if let Some(size) = job.getattr("memory")?.extract::<Option<String>>()? {
        context = context.with_memory(ioanet::cli::memory(&size).map_err(InputError::new_err)?);
    }
    Ok(if relay.workers > 0 { context.with_executor(relay.clone()) } else { context })
}

/// Serves the call until it ends or Python raises. Dropping `inbox` then releases whoever waits for parts.
fn serve(job: &Py<PyAny>, relay: &Relay, inbox: Receiver<Message>) -> PyResult<()> {
    loop {
        let message = match inbox.recv_timeout(PULSE) {
            Ok(Message::Done) | Err(RecvTimeoutError::Disconnected) => return Ok(()),
            message => message.ok(),
        };
        Python::attach(|py| {
            py.check_signals()?;
            if let Some(progress) = relay.progress.lock().ok().and_then(|mut latest| latest.take()) {
                job.call_method1(py, "report", progress)?;
            }
            match message {
                Some(Message::Note(text)) => drop(job.call_method1(py, "note", (text,))?),
                Some(Message::Parts(task, parts, reply)) => {
                    _ = reply.send(job.call_method1(py, "spread", (PyBytes::new(py, &task), parts))?.extract(py)?);
                }
                Some(Message::Done) | None => {}
            }
            PyResult::Ok(())
        })?;
    }
}
