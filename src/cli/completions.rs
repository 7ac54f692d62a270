//! `ioanet completions`.

use clap::{Args, CommandFactory};
use clap_complete::{Generator, Shell};

use super::{Arguments, Invocation, Status};
use crate::Result;

/// Print a script with which a shell completes commands and options
#[derive(Args)]
#[command(after_help = "\
Examples:
  ioanet completions bash > ~/.local/share/bash-completion/completions/ioanet
  ioanet completions fish > ~/.config/fish/completions/ioanet.fish")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(self, invocation: &Invocation) -> Result<Status> {
        let mut command = Arguments::command().bin_name("ioanet");
        command.build();
        // Some of the generators panic when a write fails, as it does on a closed pipe.
        let mut script = Vec::new();
        self.shell.generate(&command, &mut script);
        invocation.terminal.print(|out| out.write_all(&script))?;
        Ok(Status::Done)
    }
}
