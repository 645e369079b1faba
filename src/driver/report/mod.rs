//! A job as one self-contained web page.

use super::stats::JobStats;

pub fn page(_job: &JobStats) -> String {
    unimplemented!()
}
