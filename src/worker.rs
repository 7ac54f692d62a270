//! The worker's side of an [`Executor`](crate::Executor).

use std::ops::Range;

use crate::Context;
use crate::check::{statistical, uncertainty};
use crate::error::Result;
use crate::executor::{Purpose, decode, encode, open};
use crate::learn::score_fold;

/// Does one part of a task that an [`Executor`](crate::Executor) was given. A failure travels inside the result.
pub fn work(task: &[u8], part: Range<u64>, context: &Context) -> Vec<u8> {
    let done = context.install(|| {
        let (purpose, task) = open(task)?;
        Ok(match purpose {
            Purpose::Batches => encode(&statistical::play_batches(&decode(task)?, part, context)),
            Purpose::Replicates => encode(&statistical::play_replicates(decode(task)?, part, context)),
            Purpose::Draws => encode(&uncertainty::check_draws(&decode(task)?, part, context)),
            Purpose::Folds => {
                let (observations, network, options) = decode(task)?;
                encode(&score_fold(&observations, &network, &options, part.start, context))
            }
        })
    });
    done.unwrap_or_else(|error| encode(&Result::<()>::Err(error)))
}
