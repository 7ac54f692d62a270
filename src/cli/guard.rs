//! Looks at the files that a command will write, before it does any work.

use std::path::PathBuf;

use clap::ArgMatches;

use crate::{Error, Model, Result};

/// The arguments that name a file to write. Every other path is read.
const WRITTEN: [&str; 3] = ["output", "plot", "strategy"];

/// Fails if one of them has no folder, or is a file that the command reads.
pub fn check_outputs(matches: &ArgMatches) -> Result<()> {
    let Some((command, matches)) = matches.subcommand() else { return Ok(()) };
    let paths = |id: &str| matches.try_get_many::<PathBuf>(id).into_iter().flatten().flatten();
    let outputs = WRITTEN.into_iter().flat_map(paths);
    if outputs.clone().any(|path| path == "-") {
        return Err(Error::input("`-` names no file to write").help("give the name of a file, or /dev/stdout"));
    }
    let is_homeless = |path: &&PathBuf| path.parent().is_some_and(|it| !it.is_empty() && !it.is_dir());
    if let Some(path) = outputs.clone().find(is_homeless) {
        return Err(Error::io("write", path, "its folder does not exist").help("make the folder first"));
    }
    let beside = outputs.clone().filter(|_| command == "export").map(|path| path.with_added_extension("props"));
    let written: Vec<PathBuf> = outputs.cloned().chain(beside).filter_map(|path| path.canonicalize().ok()).collect();
    let read = matches.ids().map(|id| id.as_str()).filter(|id| !WRITTEN.contains(id));
    let replaced = |path: &&PathBuf| path.is_file() && path.canonicalize().is_ok_and(|it| written.contains(&it));
    // A network that is still to be learned may be filled in where it stands.
    let is_outline = |path| Model::load(path).is_ok_and(|model| model.templates.iter().all(|it| it.states.is_empty()));
    let lost = read.flat_map(paths).filter(replaced).find(|&path| command != "learn" || !is_outline(path));
    lost.map_or(Ok(()), |path| {
        Err(Error::input(format!("the result would replace {}, which this command reads", path.display()))
            .help("write it to another file"))
    })
}
