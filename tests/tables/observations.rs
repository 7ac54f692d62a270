use std::fmt::Write as _;
use std::io::Write;

use ioanet::data::{Case, Column, Decimal, Frame, Table, TableOptions, Values};
use ioanet::{Context, ErrorKind, Model, Observations};

use crate::{assert_reads, assert_says, binned, file, noting, read, spelled};

const CLEAN: &str = "run,time,Canindé,03401\n1,0,0,2.5\n1,1,12,\n2,0,0.5,0\n";
const EXPECTED: &str = "03401: light ? | dry; Canindé: dry heavy | light";

#[test]
fn ordinary_variants_read_as_the_clean_table() {
    let variants = [
        CLEAN.into(),
        CLEAN.trim_end().into(),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', ";").replace('.', ","),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        CLEAN.replace("2.5", "\"2,5\""),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', " , "),
        CLEAN.replace("Canindé", " \"Canindé\""),
        CLEAN.replace("run,time", "RUN,Time"),
        CLEAN.replace('é', "e\u{301}"),
        format!("Rain, by gauge\n,,,\n# exported today\n\n{CLEAN}"),
        CLEAN.replace('\n', ",,\n\n") + ",,,\n",
        CLEAN.replace("12,", "12.0,NA").replace("\n1,1", "\n1.0,1.0"),
        CLEAN.replace("12,", "1.2E+01,#N/A"),
        CLEAN.replace("12,", "heavy,NaN"),
        "\"\",run,time,Canindé,03401\n\"7\",1,0,0,2.5\n8,1,1,12,\n9,2,0,0.5,0\n".into(),
        "run;time;Canindé;03401\n\"1\";1;0;0;2,5\n\"2\";1;1;12;NA\n\"3\";2;0;0,5;0\n".into(),
        "run,time,Canindé,03401\n2,0,0.5,0\n1,1,12,\n1,0,0,2.5\n".into(),
        "node,output,time,run\n03401,0,0,2\nCanindé,12,1,1\nCanindé,0,0,1\n03401,2.5,0,1\nCanindé,.5,0,2\n".into(),
    ];
    variants.iter().for_each(|text| assert_reads(text, &binned(), EXPECTED));
}

#[test]
fn encodings_and_compression_change_nothing() {
    let wide =
        |order: fn(u16) -> [u8; 2]| format!("\u{feff}{CLEAN}").encode_utf16().flat_map(order).collect::<Vec<_>>();
    assert_reads(wide(u16::to_le_bytes), &binned(), EXPECTED);
    assert_reads(wide(u16::to_be_bytes), &binned(), EXPECTED);
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(CLEAN.as_bytes()).unwrap();
    let packed = packer.finish().unwrap();
    assert_reads(&packed, &binned(), EXPECTED);
    assert_says(read(&packed[..packed.len() - 12], &binned()), &["cannot read"]);
    let latin: Vec<u8> = CLEAN.chars().map(|c| c as u8).collect();
    assert_says(read(&latin, &binned()), &["not valid UTF-8", ":1", "--encoding"]);
    assert_reads(latin, &TableOptions { encoding: Some("windows-1252".into()), ..binned() }, EXPECTED);
}

#[test]
fn columns_in_memory_read_as_a_file_does() {
    let column = |name: &str, values| Column { name: name.into(), values };
    let columns = vec![
        column("run", Values::Labels { codes: vec![1, 1, 0], labels: vec!["2".into(), "1".into()] }),
        column("time", Values::Integers(vec![0, 1, 0])),
        column("Canindé", Values::Numbers(vec![0.0, 12.0, 0.5])),
        column("03401", Values::Numbers(vec![2.5, f64::NAN, 0.0])),
    ];
    let frame = Table::from(Frame { name: "frame".into(), columns });
    assert_eq!(Observations::read(&frame, &binned(), &Context::default()).unwrap(), read(CLEAN, &binned()).unwrap());
}

#[test]
fn a_row_of_empty_cells_is_a_missing_step_where_nothing_else_places_rows() {
    assert_reads("a,b\nx,y\n,\ny,x\n,\n,\n", &TableOptions::default(), "a: x ? y; b: y ? x");
    assert_reads("a\nx\n\"\"\ny\n", &TableOptions::default(), "a: x ? y");
}

#[test]
fn without_times_the_rows_of_a_run_keep_their_order() {
    assert_reads("run,a\nq,1\np,2\np,3\nq,4\n", &TableOptions::default(), "a: 1 4 | 2 3");
}

#[test]
fn one_number_is_one_output_and_a_code_keeps_its_zeros() {
    assert_reads("a\n1\n1.0\n01\n2.50\nNone\n", &TableOptions::default(), "a: 1 1 01 2.5 None");
}

#[test]
fn faults_name_their_place_and_remedy() {
    let cases: [(&str, &[&str]); 11] = [
        ("", &["empty"]),
        ("time,a\n", &["no rows"]),
        ("time,a,a\n0,1,1\n", &["columns 2 and 3", ":1"]),
        ("time,a,b\n0,1,1\n\n1,1\n", &["2 cells", ":4"]),
        ("time,a\r\n0,1\r\n1,1,5\r\n", &["3 cells", ":3"]),
        ("time,a,,b\n0,1,7,1\n", &["without a name", ":2, column 3"]),
        ("time,a\n0,1\n1,about 2\n", &["\"about 2\"", ":3", "\"a\""]),
        ("time,a\n0,1\n1,\"2\n2,3\n", &["never closed", ":3"]),
        ("time,a\n0,1\n,2\n", &["no time", ":3"]),
        ("time,node,value\n0,a,1\n", &["--output-column"]),
        ("time,node,output\n0,a,1\n1,a,1\n0,a,2\n", &["two rows", "\"a\"", ":4"]),
    ];
    cases.iter().for_each(|(text, parts)| assert_says(read(text, &binned()), parts));
}

#[test]
fn names_that_differ_in_case_need_a_decision() {
    let text = "a\nrain\nRain\n";
    assert_says(read(text, &TableOptions::default()), &["\"Rain\"", ":3", "--case"]);
    assert_reads(text, &TableOptions { case: Some(Case::Ignore), ..Default::default() }, "a: rain rain");
    assert_reads(text, &TableOptions { case: Some(Case::Keep), ..Default::default() }, "a: rain Rain");
    let long = "time,node,output\n0,Boa Viagem,x\n1,Boa\u{a0}Viagem,x\n2,BOA VIAGEM,y\n";
    assert_says(read(long, &TableOptions::default()), &["\"BOA VIAGEM\"", ":4", "--case"]);
    assert_reads(long, &TableOptions { case: Some(Case::Ignore), ..Default::default() }, "Boa Viagem: x x y");
}

#[test]
fn a_mark_that_may_part_thousands_needs_evidence_or_a_decision() {
    let text = "a;b\n1,234;0\n";
    assert_says(read(text, &binned()), &["1,234", "--decimal"]);
    assert_reads(text, &TableOptions { decimal: Some(Decimal::Point), ..binned() }, "a: heavy; b: dry");
    assert_reads(text, &TableOptions { decimal: Some(Decimal::Comma), ..binned() }, "a: light; b: dry");
    assert_reads("a;b\n1,234;0,5\n1.234,5;1 234\n", &binned(), "a: light heavy; b: light heavy");
    assert_says(read("a;b\n1.234;0,5\n", &binned()), &["1.234", "--decimal"]);
    assert_reads("a,b\n1.234,\"1,234.5\"\n", &binned(), "a: light; b: heavy");
}

#[test]
fn measurements_without_bins_are_refused_with_a_chain_that_works() {
    for rows in [100, 70_000] {
        let text = (0..rows).fold("a\n".to_owned(), |text, row| text + &format!("{row}.5\n"));
        let error = read(&text, &TableOptions::default()).unwrap_err();
        let chain = error.remedy().unwrap().split('\'').nth(1).unwrap();
        let observations =
            read(&text, &TableOptions { bins: Some(chain.parse().unwrap()), ..Default::default() }).unwrap();
        assert!((0..3).all(|bin| observations.cells.iter().filter(|&&cell| cell == bin).count() > rows / 5), "{chain}");
    }
    let codes = (0..30).fold("a\n".to_owned(), |text, row| text + &format!("{row}\n"));
    assert_eq!(read(codes, &TableOptions { categories: true, ..Default::default() }).unwrap().outputs.len(), 30);
}

#[test]
fn a_column_of_identifiers_is_refused_by_name() {
    let text = (0..300).fold("a,id\n".to_owned(), |text, row| text + &format!("dry,k{row}\n"));
    let error = read(text, &TableOptions::default()).unwrap_err().to_string();
    assert!(error.contains("identifiers") && error.contains("node \"id\""), "{error}");
}

#[test]
fn a_model_picks_its_columns_and_its_spelling() {
    let model: Model = r#"format = 1
        templates.t = { initial = "s", states = { s = "1.0" }, transitions = [{ from = "s", to = "s" }] }
        nodes = { Beta = { template = "t" }, alpha = { template = "t" } }"#
        .parse()
        .unwrap();
    let read = |text: &str| {
        noting(|context| Observations::read_for(&model, &Table::from(&file(text)), &Default::default(), context))
    };
    let (observations, notes) = read("ALPHA,remark,beta\n1,fine,1.00\n");
    assert_eq!(spelled(&observations.unwrap()), "Beta: 1.0; alpha: 1.0");
    assert!(notes.contains("\"remark\""));
    assert_says(read("alpha,Betta\n1,1\n").0, &["\"Beta\"", "\"Betta\""]);
}

/// Many blocks, with quoted line breaks across their ends, and names that later blocks meet first.
#[test]
fn a_large_table_reads_the_same_on_any_number_of_threads() {
    let output = |row: usize| format!("a long \"output\"\nnumber {}", row / 5000);
    let mut text = String::from("run,time,node,output\n");
    for row in 0..60_000 {
        writeln!(text, "r{},{},n{},\"{}\"", row / 600, row / 3 % 200, row % 3, output(row).replace('"', "\"\""))
            .unwrap();
    }
    let table = file(&text);
    let read = |context: Context| Observations::read(&Table::from(&table), &TableOptions::default(), &context);
    let observations = read(Context::default().with_threads(1)).unwrap();
    assert_eq!(observations.runs.len(), 100);
    assert!(
        (0..60_000).all(|row| observations.outputs[usize::from(observations.column(row % 3)[row / 3])] == output(row))
    );
    assert_eq!(read(Context::default().with_threads(5)).unwrap(), observations);
    assert_eq!(read(Context::default().with_memory(100_000)).unwrap_err().kind(), ErrorKind::Limit);
    assert_says(crate::read(text + "r0,x\n", &TableOptions::default()), &[":120002"]);
}

#[test]
fn line_ends_may_be_mixed() {
    let text = "time,a\n1,x\r2,y\r3,x\r4,y\r5,x\n";
    assert_reads(text, &TableOptions::default(), "a: x y x y x");
    assert_says(read(format!("{text}5,y\n"), &TableOptions::default()), &[":3", "line 2"]);
}

#[test]
fn names_of_every_length_stay_apart() {
    let names =
        (1..20).flat_map(|length| (0..length).map(move |at| "a".repeat(at) + "b" + &"a".repeat(length - at - 1)));
    let names: Vec<String> = names.collect();
    let text = names.iter().fold("time,node,output\n".to_owned(), |text, name| text + &format!("0,{name},{name}\n"));
    let observations = read(text, &TableOptions::default()).unwrap();
    assert!(observations.nodes.iter().eq(&names));
    assert!(observations.cells.iter().map(|&code| &observations.outputs[usize::from(code)]).eq(&names));
}
