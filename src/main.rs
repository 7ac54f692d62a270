//! The `ioanet` command.

#[global_allocator]
static ALLOCATOR: ioanet::cli::Allocator = ioanet::cli::Allocator;

fn main() -> std::process::ExitCode {
    ioanet::cli::run(std::env::args_os()).into()
}
