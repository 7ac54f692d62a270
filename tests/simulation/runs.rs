use ioanet::data::TableOptions;
use ioanet::simulate::{Batch, Program, Ripple, Stream};
use ioanet::{Context, ErrorKind, Length, Model, Observations, SimulateOptions, Start};

use crate::{social, switches};

fn options(runs: u64, length: Length) -> SimulateOptions {
    SimulateOptions { runs, length, seed: 5, ..Default::default() }
}

fn named(observations: &Observations) -> Vec<&str> {
    observations.cells.iter().map(|&code| observations.outputs[usize::from(code)].as_str()).collect()
}

#[test]
fn a_file_holds_the_runs_that_memory_does_on_any_threads() {
    let (model, folder) = (social(), tempfile::tempdir().unwrap());
    let path = folder.path().join("runs.csv");
    // The second is too long for one block, and so is streamed.
    for options in [options(300, Length::Geometric(20.0)), options(2, Length::Fixed(450_000))] {
        let drawn = ioanet::simulate(&model, &options, &Context::default().with_threads(1)).unwrap();
        let made = ioanet::simulate_to(&model, &path, &options, &Context::default().with_threads(3)).unwrap();
        let read =
            Observations::read_for(&model, &(&path).into(), &TableOptions::default(), &Context::default()).unwrap();
        assert_eq!((made.rows as usize, &read.runs), (drawn.rows(), &drawn.runs));
        assert!(named(&read) == named(&drawn));
    }
}

#[test]
fn a_run_does_not_depend_on_how_it_was_played() {
    let (model, context) = (social(), Context::default());
    let side_by_side = ioanet::simulate(&model, &options(70, Length::Fixed(30)), &context).unwrap();
    let alone = ioanet::simulate(&model, &options(2, Length::Fixed(450_000)), &context).unwrap();
    assert_eq!(side_by_side.column(3)[30..60], alone.column(3)[450_000..450_030]);
}

#[test]
fn the_share_of_runs_on_guessed_rows_is_reported() {
    let folder = tempfile::tempdir().unwrap();
    let (model, options) = (switches(1, 0.5, ", seen = 0"), options(20_000, Length::Fixed(4)));
    let made = ioanet::simulate_to(&model, folder.path().join("runs.csv"), &options, &Context::default()).unwrap();
    assert!((made.guessed - 0.75).abs() < 0.012, "{}", made.guessed);
}

#[test]
fn a_ripple_is_the_batch_that_its_start_would_give() {
    let text = std::fs::read_to_string("examples/social/model.toml").unwrap();
    // A bin that starts past 255 takes the nodes out of the byte lanes.
    let wide = text.replace("3 <= many", "300 <= many");
    assert_ne!(text, wide);
    for model in [text, wide].map(|text| text.parse::<Model>().unwrap()) {
        let (mut start, context, source) = (Start::default(), Context::default(), model.network.named("u1").unwrap());
        let program = Program::whole(&model, &start, &context).unwrap();
        start.amend(&model, "u1=share").unwrap();
        let other = Program::whole(&model, &start, &context).unwrap();
        let nodes = model.network.ids().map(|node| (node, u32::from(node != source)..=30));
        let ripple = Ripple::new(&program, &start.of(&model, source), nodes);
        let ([mut given, mut plain, mut whole], mut altered) =
            ([&program, &program, &other].map(Batch::new), ripple.room());
        [&mut given, &mut plain, &mut whole].into_iter().for_each(|batch| batch.restart(Stream::new(3), u64::MAX));
        given.restart_ripple(&ripple, &mut altered);
        for _ in 0..30 {
            given.advance_ripple(&ripple, &mut altered);
            [&mut given, &mut plain, &mut whole].into_iter().for_each(Batch::advance);
            assert!(ripple.planes().iter().map(|&plane| &whole.planes()[plane as usize]).eq(altered.planes()));
            assert!(given.planes() == plain.planes() && given.planes() != whole.planes());
        }
    }
}

#[test]
fn senseless_sizes_are_refused() {
    let kind =
        |runs, length| ioanet::simulate(&social(), &options(runs, length), &Context::default()).unwrap_err().kind();
    for (runs, length) in [(0, Length::Fixed(1)), (1, Length::Fixed(0)), (1, Length::Geometric(f64::NAN))] {
        assert_eq!(kind(runs, length), ErrorKind::Input);
    }
    assert_eq!(kind(1 << 39, Length::Fixed(1 << 20)), ErrorKind::Limit);
}
