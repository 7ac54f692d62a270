//! Tables as people save them: each gives what the clean one gives, or a message that names the cause.

mod observations;
mod times;
mod wiring;
mod written;

use std::sync::{Arc, Mutex};

use ioanet::data::{MISSING, Table, TableOptions};
use ioanet::{Context, Observations, Observer, Result};
use itertools::Itertools;
use tempfile::NamedTempFile;

fn file(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

fn read(bytes: impl AsRef<[u8]>, options: &TableOptions) -> Result<Observations> {
    Observations::read(&Table::from(&file(bytes)), options, &Context::default())
}

fn binned() -> TableOptions {
    TableOptions { bins: Some("dry <= 0 < light < 10 <= heavy".parse().unwrap()), ..TableOptions::default() }
}

/// Each node with its outputs: `|` between runs, and `?` for a missing cell.
fn spelled(observations: &Observations) -> String {
    let output = |&code: &u16| if code == MISSING { "?" } else { &observations.outputs[usize::from(code)] };
    let columns = observations.nodes.iter().enumerate().map(|(column, node)| {
        let runs = observations.runs.iter().map(|run| &observations.column(column)[run.rows.clone()]);
        format!("{node}: {}", runs.map(|cells| cells.iter().map(output).join(" ")).join(" | "))
    });
    columns.sorted().join("; ")
}

#[track_caller]
fn assert_reads(bytes: impl AsRef<[u8]>, options: &TableOptions, expected: &str) {
    let text = String::from_utf8_lossy(bytes.as_ref()).into_owned();
    let observations = read(bytes, options).unwrap_or_else(|error| panic!("{text}\n{error}"));
    assert_eq!(spelled(&observations), expected, "{text}");
}

#[track_caller]
fn assert_says<T: std::fmt::Debug>(result: Result<T>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} are not all in: {message}");
}

#[derive(Default)]
struct Notes(Mutex<String>);

impl Observer for Notes {
    fn note(&self, text: &str) {
        self.0.lock().unwrap().push_str(text);
    }
}

/// What `job` gives, and what it notes.
fn noting<T>(job: impl FnOnce(&Context) -> T) -> (T, String) {
    let notes = Arc::new(Notes::default());
    let value = job(&Context::default().with_observer(notes.clone()));
    (value, notes.0.lock().unwrap().clone())
}
