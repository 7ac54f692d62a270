//! Feeds bytes to one of ioanet's readers. `fuzz/run` builds and starts it.
//!
//! No input may panic or hang, every refusal must have a remedy, and what is read must print as text that reads alike.

#![no_main]

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use ioanet::data::{TableOptions, Wiring, read_traces, training_set};
use ioanet::export::Format;
use ioanet::learn::Aggregation;
use ioanet::{
    Bins, CheckOptions, Context, Engine, ErrorKind, ExportOptions, LearnOptions, Model, Observations, Property, Report,
    Result, Start, Strategy, Sweep,
};

const RAIN: &str = include_str!("../../examples/rainfall/model.toml");
const CHOOSING: &str = include_str!("../../examples/social/choosing.toml");
const TABLE: &str = "run,time,a,b\n1,2020-01-01,0,x\n1,2020-01-02,1.5,y\n1,2020-01-04,NA,x\n2,2020-01-01 00:00,0,y\n";
const MODEL: &str = r#"format = 1
bins = "x <= 0 < y"
labels = { both = "a=x & b=x" }
nodes = { a = { template = "t", inputs = ["b"] }, b = { template = "t", inputs = ["a"] } }
[templates.t]
aggregate = [{ kind = "fraction", of = ["y"], bins = "few < 0.5 <= many" }]
initial = { x = 0.5, y = 0.5 }
states = { x = "x", y = "y" }
transitions = [{ from = "x", on = "few", to = "y", seen = 2 }, { from = "x", to = "x" }, { from = "y", to = { x = 0.1, y = 0.9 } }]
"#;
const PROPERTIES: &str = r#"// and # comments
"name": P>=0.5 [ (a=x U[1,L+2] X^3 "both") || G<=2 (count(y)>=1 => !(b!=y <=> true)) ];
Tmin=? [ F count(a=x, b=y & false)=1 | a=y ] S<1e-3 [ "a"=x ] Pmax=? [ (a=x W>2 b=y) R=3 F a=x ]"#;
const STRATEGY: &str = r#"{"format":1,"nodes":["friends","u1"],"initial_memory":0,"memories":["a","b"],"rules":[
{"memory":0,"state":["none","start"],"choose":{"friends":"many"},"next":1},
{"memory":1,"state":["many","login"],"totals":{"u1":[1]},"choose":{"friends":"few"},"next":0}]}"#;

type Target = fn(&[u8]) -> Result<()>;

/// Each target, with the inputs that it starts from.
const TARGETS: [(&str, Target, &[&str]); 9] = [
    ("properties", properties, &[PROPERTIES]),
    ("questions", questions, &["P=? [ (a=x U<=2 X b=y) || G F count(y)>=1 ]", "T=? [ F \"both\" ]", "S>0.1 [ a=x ]"]),
    ("bins", bins, &["dry <= 0 < \"light rain\" < 1e1 ≤ heavy"]),
    (
        "options",
        options,
        &["L=0:5:50,K=3", "a=x,\"*\"=y", "total x,\"y\": no < 1 <= yes", "0.5", "%Y-%m-%d", "2 hours"],
    ),
    ("model", model, &[MODEL, RAIN, CHOOSING]),
    ("drawings", drawings, &[MODEL, RAIN, CHOOSING]),
    ("traces", traces, &["o,i/p,j/o\no,i/o\n", "o,i,p,j,o\r\n"]),
    ("strategy", strategy, &[STRATEGY]),
    (
        "table",
        table,
        &[TABLE, "time;node;output\n1;a;0,5\n2;a;1\n1;\"b\";1\n", "source\ttarget\na\tb\n", "node,template\na,t\n"],
    ),
];

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| env::var_os("FUZZ_FOLDER").expect("fuzz/run sets it").into());
static CONTEXT: LazyLock<Context> = LazyLock::new(|| Context::default().with_threads(1).with_memory(2_000_000));
static PAIR: LazyLock<Model> = LazyLock::new(|| MODEL.parse().unwrap());
static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let found = TARGETS.into_iter().find(|target| env::var("FUZZ_TARGET").is_ok_and(|name| name == target.0));
    let (_, target, seeds) = found.unwrap_or_else(|| panic!("the targets are {:?}", TARGETS.map(|it| it.0)));
    seeds.iter().zip(0..).for_each(|(seed, number)| _ = file(&format!("corpus/seed{number}"), seed.as_bytes()));
    target
});

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&TARGET), |bytes: &[u8]| judge(TARGET(bytes)));

fn judge<T>(outcome: Result<T>) {
    if let Err(error) = outcome {
        let text = error.to_string();
        assert!(error.remedy().is_some(), "no remedy: {text}");
    }
}

fn file(name: &str, bytes: &[u8]) -> PathBuf {
    let path = FOLDER.join(name);
    // A file that is cut short and written again is flushed to the disk; a new one is not.
    _ = fs::remove_file(&path);
    fs::write(&path, bytes).unwrap();
    path
}

/// Printing adds brackets, so it may take a formula past the limit on nesting.
fn reads_as<T: PartialEq + Debug>(text: &str, read: impl Fn(&str) -> Result<T>, value: &T) {
    match read(text) {
        Ok(again) => assert_eq!(&again, value, "{text}"),
        Err(error) => assert_eq!(error.kind(), ErrorKind::Limit, "{text}\n{error}"),
    }
}

fn reloads(model: &Model) {
    let text = model.to_string();
    reads_as(&text, |text| Ok(text.parse::<Model>()?.to_string()), &text);
}

fn export(model: &Model, format: Format, options: ExportOptions) {
    judge(ioanet::export(model, Path::new("/dev/null"), &ExportOptions { format: Some(format), ..options }, &CONTEXT));
}

fn check(model: &Model, property: &str, options: CheckOptions) -> Result<()> {
    let options = CheckOptions { engine: Engine::Exact, ..options };
    let checked = ioanet::check(model, &[property.parse()?], &options, &CONTEXT)?;
    assert!((0.0..=1.0).contains(&checked.results[0].value), "{checked}");
    Ok(())
}

fn properties(bytes: &[u8]) -> Result<()> {
    let (text, constants) = (String::from_utf8_lossy(bytes), [("L".into(), 3)].into());
    for property in Property::parse_all("file", &text)? {
        let meaning = |it: Property| (it.query, it.extreme, it.threshold);
        reads_as(&property.to_string(), |text| text.parse().map(meaning), &meaning(property.clone()));
        judge(ioanet::check::Question::resolve(&property, &constants, &mut ioanet::model::Resolver::new(&PAIR)));
    }
    Ok(())
}

/// A number of two digits in a step bound can rightly take long, so text with one is passed over.
fn questions(bytes: &[u8]) -> Result<()> {
    if bytes.array_windows().any(|pair: &[u8; 2]| pair.iter().all(u8::is_ascii_digit)) {
        return Ok(());
    }
    let properties = [String::from_utf8_lossy(bytes).parse()?];
    export(&PAIR, Format::Prism, ExportOptions { properties: properties.to_vec(), ..ExportOptions::default() });
    let options = CheckOptions { engine: Engine::Exact, ..CheckOptions::default() };
    let checked = ioanet::check(&PAIR, &properties, &options, &CONTEXT)?;
    assert!(checked.results.iter().all(|it| it.lower <= it.value && it.value <= it.upper), "{checked}");
    _ = ioanet::Picture::of_check(&checked).svg();
    Ok(())
}

fn bins(bytes: &[u8]) -> Result<()> {
    let bins: Bins = String::from_utf8_lossy(bytes).parse()?;
    reads_as(&bins.to_string(), str::parse, &bins);
    Ok(())
}

fn options(bytes: &[u8]) -> Result<()> {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| file("table.csv", TABLE.as_bytes()));
    let text = &*String::from_utf8_lossy(bytes);
    judge(text.parse::<Sweep>());
    judge(Sweep::range(text));
    judge(Start::default().amend(&PAIR, text));
    let read = |set: fn(&mut TableOptions) -> &mut Option<String>, value: Option<&str>| {
        let mut options = TableOptions::default();
        *set(&mut options) = value.map(Into::into);
        Observations::read_for(&PAIR, &PATH.as_path().into(), &options, &CONTEXT)
    };
    judge(read(|it| &mut it.time_format, Some(text)));
    judge(read(|it| &mut it.time_step, Some(text)));
    judge(read(|it| &mut it.time_zone, Some(text)));
    let observations = read(|it| &mut it.sheet, None).unwrap();
    judge(observations.row_at(text));
    let learn = |options| ioanet::learn(&observations, &PAIR, &options, &CONTEXT).map(|it| reloads(&it.model));
    let alergia = || LearnOptions { method: ioanet::learn::Method::Alergia, ..LearnOptions::default() };
    judge(text.parse().and_then(|epsilon| learn(LearnOptions { epsilon: Some(epsilon), ..alergia() })));
    judge(text.parse().and_then(|driver| learn(LearnOptions { driver, ..LearnOptions::default() })));
    let aggregate = text.parse()?;
    if let Aggregation::Given(rules) = &aggregate {
        rules.iter().for_each(|rule| reads_as(&rule.to_string(), str::parse, rule));
    }
    learn(LearnOptions { aggregate, ..alergia() })
}

fn model(bytes: &[u8]) -> Result<()> {
    let model: Model = String::from_utf8_lossy(bytes).parse()?;
    reloads(&model);
    judge(ioanet::simulate(&model, &Default::default(), &CONTEXT));
    let Some(node) = model.network.observed().next() else { return Ok(()) };
    let Some(state) = model.template_of(node).states.first() else { return Ok(()) };
    let [node, output] = [model.network.name(node), &model.symbols[state.output]].map(ioanet::syntax::quoted);
    check(&model, &format!("Pmax=? [ X^2 {node}={output} ]"), CheckOptions::default())
}

fn drawings(bytes: &[u8]) -> Result<()> {
    let model: Model = String::from_utf8_lossy(bytes).parse()?;
    _ = (ioanet::show(&model).to_string(), ioanet::draw::dot(&model).to_string(), Report::new("", &model).html());
    export(&model, Format::Prism, ExportOptions::default());
    export(&model, Format::Drn, ExportOptions::default());
    // With no template named, all but the first would go to files beside the given one.
    let template = model.templates.first().map(|it| it.name.clone());
    export(&model, Format::Aalpy, ExportOptions { template, ..ExportOptions::default() });
    Ok(())
}

fn traces(bytes: &[u8]) -> Result<()> {
    let (network, observations) = read_traces(&file("input", bytes), &CONTEXT)?;
    ioanet::learn(&observations, &network, &LearnOptions::default(), &CONTEXT).map(|it| reloads(&it.model))
}

fn strategy(bytes: &[u8]) -> Result<()> {
    static MDP: LazyLock<Model> = LazyLock::new(|| CHOOSING.parse().unwrap());
    let strategy = Strategy::load(file("input", bytes))?;
    _ = strategy.to_string();
    check(&MDP, "P=? [ F<=4 u1=share ]", CheckOptions { follow: Some(strategy), ..CheckOptions::default() })
}

fn table(bytes: &[u8]) -> Result<()> {
    let (table, options) = (file("input", bytes).into(), TableOptions::default());
    judge(training_set(&table, None, &Wiring::default(), &options, &CONTEXT));
    judge(Observations::read_for(&PAIR, &table, &options, &CONTEXT).and_then(|it| ioanet::score(&PAIR, &it, &CONTEXT)));
    for (edges, nodes) in [(Some(table.clone()), None), (None, Some(table))] {
        let rewired = Model { labels: Default::default(), ..PAIR.clone() }.rewire(
            &Wiring { edges, nodes, undirected: false },
            &options,
            &CONTEXT,
        );
        judge(rewired.map(|model| reloads(&model)));
    }
    Ok(())
}
