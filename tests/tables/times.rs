use ioanet::ErrorKind;
use ioanet::data::TableOptions;
use itertools::Itertools;

use crate::{assert_reads, assert_says, read};

/// A table of one node, whose outputs are the numbers of the rows.
fn table(times: &[&str]) -> String {
    format!("time,a\n{}", times.iter().enumerate().map(|(row, time)| format!("\"{time}\",{row}")).join("\n"))
}

#[test]
fn the_commonest_difference_is_the_step_and_a_skipped_time_is_missing() {
    let spellings = [
        ["10", "15", "20", "30"],
        ["-0.1", "0", "0.1", "0.30000000000000004"],
        ["0,5", "1", "1,5", "2,5"],
        ["2020-02-27", "2020-02-28", "2020-02-29", "2020-03-02"],
        ["20200227", "20200228", "20200229", "20200302"],
        ["27/02/2020", "28/02/2020", "29/02/2020", "02/03/2020"],
        ["2/27/2020", "2/28/2020", "2/29/2020", "3/2/2020"],
        ["2/27/20", "2/28/20", "2/29/20", "3/2/20"],
        ["27.02.2020 06:00", "28.02.2020 06:00", "29.02.2020 06:00", "02.03.2020 06:00"],
        ["2020/02/27", "2020/02/28", "2020/02/29", "2020/03/02"],
        ["27 Feb 2020", "28 Feb 2020", "29 Feb 2020", "2 Mar 2020"],
        ["1/13/2020 11:00 AM", "1/13/2020 12:00 PM", "1/13/2020 1:00 PM", "1/13/2020 3:00 PM"],
        ["9:45", "10:00", "10:15", "10:45"],
        ["2020-12-21", "2020-12-28", "2021-01-04", "2021-01-18"],
        ["2020-W52", "2020-W53", "2021-W01", "2021-W03"],
        ["2020-12-31", "2021-01-31", "2021-02-28", "2021-04-30"],
        ["2020-12", "2021-01", "2021-02", "2021-04"],
        ["202012", "202101", "202102", "202104"],
        ["2020-01-01", "2020-04-01", "2020-07-01", "2021-01-01"],
        ["2019-01-01", "2020-01-01", "2021-01-01", "2023-01-01"],
        ["2021-10-31T01:00+02:00", "2021-10-31T02:00+02:00", "2021-10-31T02:00+01:00", "2021-10-31 03:00:00Z"],
        ["2021-03-26T00:00+01:00", "2021-03-27T00:00+01:00", "2021-03-28T00:00+01:00", "2021-03-30T00:00+02:00"],
    ];
    for times in spellings {
        assert_reads(table(&times), &TableOptions::default(), "a: 0 1 2 ? 3");
        assert_eq!(read(table(&times), &TableOptions::default()).unwrap().row_at(times[3]).unwrap(), 4, "{times:?}");
    }
}

#[test]
fn dates_that_read_two_ways_need_a_format() {
    let text = table(&["03/04/2020", "04/04/2020", "05/04/2020", "07/04/2020"]);
    assert_says(read(&text, &TableOptions::default()), &["03/04/2020", ":2", "--time-format '%d/%m/%Y'"]);
    assert_reads(text, &TableOptions { time_format: Some("%d/%m/%Y".into()), ..Default::default() }, "a: 0 1 2 ? 3");
}

#[test]
fn a_zone_tells_where_the_clocks_change() {
    let zoned = TableOptions { time_zone: Some("Europe/Berlin".into()), ..Default::default() };
    let autumn = table(&["2021-10-31 01:00", "2021-10-31 02:00", "2021-10-31 02:00", "2021-10-31 03:00"]);
    assert_says(read(&autumn, &TableOptions::default()), &["two rows", ":4", "line 3", "--time-zone"]);
    assert_reads(autumn, &zoned, "a: 0 1 2 3");
    assert_reads(table(&["2021-03-28 00:00", "2021-03-28 01:00", "2021-03-28 03:00"]), &zoned, "a: 0 1 2");
}

#[test]
fn the_order_of_the_file_tells_the_repeated_hours_apart() {
    let zoned = TableOptions { time_zone: Some("Europe/Berlin".into()), ..Default::default() };
    let times = ["01:00", "01:30", "02:00", "02:30", "02:00", "02:30", "03:00", "03:30"];
    let wide = |order: &[usize]| {
        order.iter().fold("time,a,b\n".to_owned(), |text, &at| text + &format!("2021-10-31 {},{at},{at}\n", times[at]))
    };
    let long = |order: &[usize], by_node: bool| {
        let mut cells: Vec<_> = order.iter().flat_map(|&at| ["a", "b"].map(|node| (node, at))).collect();
        cells.sort_by_key(|cell| by_node.then_some(cell.0));
        let row = |(node, at): (&str, usize)| format!("2021-10-31 {},{node},{at}\n", times[at]);
        "time,node,output\n".to_owned() + &cells.into_iter().map(row).collect::<String>()
    };
    for (order, expected) in [
        (&[0, 1, 2, 3, 4, 5, 6, 7][..], "0 1 2 3 4 5 6 7"),
        (&[7, 6, 5, 4, 3, 2, 1, 0], "0 1 2 3 4 5 6 7"),
        (&[0, 1, 2, 4, 3, 5, 6, 7], "0 1 2 3 4 5 6 7"),
        (&[0, 1, 3, 4, 6, 7], "0 1 ? 3 4 ? 6 7"),
    ] {
        for text in [wide(order), long(order, false), long(order, true)] {
            let options = TableOptions { time_step: Some("30 minutes".into()), ..zoned.clone() };
            assert_reads(text, &options, &format!("a: {expected}; b: {expected}"));
        }
    }
    let shuffled = [4, 0, 7, 2, 6, 5, 1, 3];
    for text in [wide(&shuffled), long(&shuffled, false)] {
        assert_says(read(text, &zoned), &["two rows", "sort by time"]);
    }
}

#[test]
fn a_time_off_the_grid_needs_a_step() {
    let text = table(&["0", "2", "4", "5"]);
    assert_says(read(&text, &TableOptions::default()), &["the time 5", ":5", "--time-step"]);
    assert_reads(text, &TableOptions { time_step: Some("1".into()), ..Default::default() }, "a: 0 ? 1 ? 2 3");
    let weekly = TableOptions { time_step: Some("1 week".into()), ..Default::default() };
    assert_reads(table(&["2020-01-01", "2020-01-15"]), &weekly, "a: 0 ? 1");
    let months = table(&["1617235200", "1619827200", "1622505600", "1627776000"]);
    assert_says(read(&months, &TableOptions::default()), &["--time-format %s"]);
    assert_reads(months, &TableOptions { time_format: Some("%s".into()), ..Default::default() }, "a: 0 1 2 ? 3");
}

#[test]
fn wrong_times_are_named() {
    let refused = |times| read(table(times), &TableOptions::default());
    assert_says(refused(&["2020-02-28", "2020-02-30"]), &["2020-02-30", ":3"]);
    assert_says(refused(&["1", "2", "Total"]), &["\"Total\"", ":4"]);
    assert_says(refused(&["2020-02-28", "3"]), &["another kind", ":3"]);
    let far = refused(&["1", "2", "3", "9000000000000"]).unwrap_err();
    assert!(far.kind() == ErrorKind::Limit && far.to_string().contains("9000000000000"), "{far}");
}

#[test]
fn dates_under_another_header_are_still_times() {
    for header in ["Date", ""] {
        let text = format!("{header},a\n2020-01-01,x\n2020-01-02,x\n2020-01-04,y\n");
        assert_reads(text, &TableOptions::default(), "a: x x ? y");
    }
}

#[test]
fn a_time_is_sought_in_the_last_run_that_has_it() {
    let observations = read("run,time,a\n1,0,x\n1,1,x\n1,2,x\n2,0,x\n2,1,x\n", &TableOptions::default()).unwrap();
    assert_eq!(["1", "2"].map(|time| observations.row_at(time).unwrap()), [4, 2]);
    assert_says(observations.row_at("7"), &["from 0 to 1"]);
}
