//! The command line. It translates arguments into one library call, and the result into text or JSON.

mod allocator;
mod check;
mod completions;
mod demo;
mod engine;
mod estimate;
mod export;
mod forecast;
mod guard;
mod influence;
mod learn;
mod options;
mod score;
mod show;
mod simulate;
mod terminal;

use std::ffi::OsString;
use std::sync::Arc;

pub use allocator::Allocator;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
pub use options::memory;
use terminal::Terminal;

use crate::{Context, ErrorKind, Result};

/// Learn networks of probabilistic I/O automata from observations, and ask temporal-logic questions about them.
#[derive(Parser)]
#[command(name = "ioanet", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    /// Threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    threads: Option<u32>,
    /// Memory budget, such as 500MB or 8GB [default: most of what is free]
    #[arg(long, global = true, value_name = "SIZE", value_parser = options::memory)]
    memory: Option<u64>,
    /// Seed for all that is drawn at random
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    seed: u64,
}

const EXAMPLES: &str = "\
Examples:
  ioanet demo
  ioanet learn rain.csv --edges edges.csv --bins 'dry <= 0 < rain' -o rain.toml
  ioanet check rain.toml 'P=? [ X^3 Acopiara=rain || Barbalha=rain ]'

Exit status: 0; 1 when a threshold is false; 2 for bad input; 3 when a limit was reached or a threshold is undecided.";

#[derive(Subcommand)]
enum Command {
    Demo(demo::Demo),
    Learn(learn::Learn),
    Check(check::Check),
    Influence(influence::Influence),
    Forecast(forecast::Forecast),
    Score(score::Score),
    Simulate(simulate::Simulate),
    Show(show::Show),
    Export(export::Export),
    Completions(completions::Completions),
}

/// How a command ended. A later variant outranks an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Done = 0,
    False = 1,
    BadInput = 2,
    Limit = 3,
    Interrupted = 130,
}

/// What every command is given.
struct Invocation {
    context: Context,
    terminal: Arc<Terminal>,
    json: bool,
    seed: u64,
}

impl Invocation {
    /// Prints a result: `value` with `--json`, else what `text` gives.
    fn print<T: std::fmt::Display>(&self, value: &impl serde::Serialize, text: impl FnOnce() -> T) -> Result<()> {
        self.terminal.print(|out| {
            if self.json {
                serde_json::to_writer(&mut *out, value)?;
                writeln!(out)
            } else {
                writeln!(out, "{}", text().to_string().trim_end())
            }
        })
    }
}

impl Command {
    fn run(self, invocation: &Invocation) -> Result<Status> {
        match self {
            Self::Learn(command) => command.run(invocation),
            Self::Demo(command) => command.run(invocation),
            Self::Check(command) => command.run(invocation),
            Self::Influence(command) => command.run(invocation),
            Self::Forecast(command) => command.run(invocation),
            Self::Score(command) => command.run(invocation),
            Self::Simulate(command) => command.run(invocation),
            Self::Show(command) => command.run(invocation),
            Self::Export(command) => command.run(invocation),
            Self::Completions(command) => command.run(invocation),
        }
    }
}

/// Runs the command line in `arguments`, the program's name first, and gives the exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let matches = Arguments::command().try_get_matches_from(arguments);
    let parsed = matches.and_then(|matches| Ok((Arguments::from_arg_matches(&matches)?, matches)));
    let (Arguments { command, json, threads, memory, seed }, matches) = match parsed {
        Ok(parsed) => parsed,
        Err(usage) => {
            _ = usage.print();
            return usage.exit_code() as u8;
        }
    };
    let terminal = Arc::new(Terminal::new());
    let mut context = Context::default().with_observer(terminal.clone());
    if let Some(threads) = threads {
        context = context.with_threads(threads as usize);
    }
    if let Some(bytes) = memory {
        context = context.with_memory(bytes);
    }
    let invocation = Invocation { context, terminal, json, seed };
    let status = guard::check_outputs(&matches).and_then(|()| command.run(&invocation)).unwrap_or_else(|error| {
        invocation.terminal.say("error", &error);
        match error.kind() {
            ErrorKind::Input | ErrorKind::Io => Status::BadInput,
            ErrorKind::Limit => Status::Limit,
            ErrorKind::Cancelled => Status::Interrupted,
        }
    });
    invocation.terminal.clear();
    status as u8
}
