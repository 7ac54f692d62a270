//! The `ioanet` command.

fn main() -> std::process::ExitCode {
    ioanet::cli::run(std::env::args_os()).into()
}
