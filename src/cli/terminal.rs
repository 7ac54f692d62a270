//! Results on standard output; notes, errors and a progress bar on standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::{Error, Observer, Result};

/// A job that ends sooner than this shows no bar.
const PATIENCE: Duration = Duration::from_millis(300);

pub struct Terminal {
    /// When the command began, if a person is watching.
    watched_since: Option<Instant>,
    bar: OnceLock<ProgressBar>,
}

impl Terminal {
    pub fn new() -> Self {
        Self { watched_since: io::stderr().is_terminal().then(Instant::now), bar: OnceLock::new() }
    }

    /// Takes the progress bar off the screen.
    pub fn clear(&self) {
        self.bar.get().inspect(|bar| bar.finish_and_clear());
    }

    /// Writes to standard output. A reader that has left, as `head` does, is no error.
    pub fn print(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        self.clear();
        let mut out = BufWriter::new(io::stdout().lock());
        match write(&mut out).and_then(|()| out.flush()) {
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::io("write", Path::new("standard output"), cause))
            }
            _ => Ok(()),
        }
    }

    /// Writes a line to standard error.
    pub fn say(&self, level: &str, text: impl Display) {
        let write = || _ = writeln!(io::stderr(), "{level}: {text}");
        self.bar.get().map_or_else(write, |bar| bar.suspend(write));
    }
}

impl Observer for Terminal {
    fn note(&self, text: &str) {
        self.say("note", text);
    }

    fn progress(&self, task: &str, done: u64, total: u64) {
        if self.watched_since.is_none_or(|start| start.elapsed() < PATIENCE) {
            return;
        }
        let bar = self.bar.get_or_init(|| ProgressBar::new(0));
        if bar.length() != Some(total) || bar.message() != task {
            let layout = if total == 0 { "{spinner} {msg} {human_pos}" } else { "{msg} {wide_bar} {percent}% {eta}" };
            bar.set_style(ProgressStyle::with_template(layout).expect("the layout is valid"));
            bar.set_message(task.to_owned());
            bar.set_length(total);
            bar.reset();
        }
        bar.set_position(done);
    }
}
