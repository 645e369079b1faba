//! Runs a real [`Task`](crate::Task), or a whole job, over memory, for unit tests.

mod feed;
mod job;

pub use self::feed::{Feed, Outcome, feed};
pub use self::job::{Job, job};
