//! The manual's commands that need a cluster print what they show.

use crate::Cluster;
use crate::transcripts::{pages_that_need, play};

#[test]
fn the_transcripts_that_use_a_cluster_are_true() {
    for page in pages_that_need("cluster") {
        // The Rust guide builds the program that it submits.
        play(&page, &["cluster", "cargo"], &Cluster::script(""));
    }
}
