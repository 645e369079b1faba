//! The manual's commands that need S3 print what they show.

use super::{KEYS, server_url};
use crate::transcripts::{pages_that_need, play};

#[test]
fn the_transcripts_that_use_s3_are_true() {
    for page in pages_that_need("s3") {
        play(&page, &["s3"], &format!("export {KEYS} AWS_ENDPOINT_URL={}", server_url()));
    }
}
