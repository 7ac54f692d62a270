//! `ioanet._core`: one function for each call of the library. `python/ioanet` gives them their signatures.
//!
//! Each takes a job, which holds the resources, and a dictionary of options.

mod calls;
mod frames;
mod inputs;
mod job;
mod objects;

#[global_allocator]
static ALLOCATOR: ioanet::cli::Allocator = ioanet::cli::Allocator;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use super::calls::{
        check, demo, draw, export, forecast, influence, learn, main, score, simulate, simulate_to, work,
    };
    #[pymodule_export]
    use super::objects::{Model, Outcome, Picture};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
