//! One whole act of learning, from a plan to a model: wiring, then each template's inputs and structure, then the driver.

use itertools::Itertools;
use rayon::prelude::*;

use super::assemble::assemble;
use super::corpus::Corpus;
use super::draft::Lesson;
use super::driver::{self, Reader};
use super::plan::Plan;
use super::student::Student;
use super::{LearnOptions, Learned, wiring};
use crate::context::Context;
use crate::data::{Columns, Observations};
use crate::error::Result;
use crate::model::Model;
use crate::simulate::Stream;

/// Learns `network` from `observations`, with every choice made on them alone.
pub fn fit(network: &Model, observations: &Observations, options: &LearnOptions, context: &Context) -> Result<Learned> {
    let mut plan = Plan::new(network, observations, options)?;
    let columns = Columns::bind(&plan.model, observations, context)?;
    if let Some(most) = options.find_inputs {
        wiring::rewire(&mut plan.model, &columns, most, context)?;
    }
    let (corpus, stream) = (Corpus::new(&plan.model, columns), Stream::new(options.seed));
    let lessons = plan.groups(options.share).into_par_iter().map(|members| {
        let stream = stream.child(members[0].0.into());
        Student { corpus: &corpus, members: &members, options, stream, context }.learn()
    });
    let mut lessons = lessons.collect::<Result<Vec<_>>>()?;
    let mut driver = None;
    if let Some(wanted) = &plan.driver {
        let reads = |it: &&mut Lesson| wanted.is_read_by[plan.model.network.node(it.members[0]).template.index()];
        let driven = lessons.iter_mut().filter(reads).collect_vec();
        let readers = driven.iter().map(|it| Reader { tally: &it.tally, rows: &it.rows }).collect_vec();
        driver = driver::fit(&readers, &observations.runs, wanted.regimes, stream.child(u64::MAX), context)?;
        let tables = driver.iter_mut().flat_map(|fit| fit.rows.drain(..).zip(fit.counts.drain(..)));
        driven.into_iter().zip(tables).for_each(|(lesson, tables)| lesson.driven = Some(tables));
    }
    assemble(plan, &lessons, driver.as_ref(), options, context)
}
