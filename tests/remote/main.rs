//! Jobs that read and write remote storage. `scripts/test-remote` starts the servers and runs these.

#[allow(dead_code)]
mod proxy;
mod s3;
#[allow(dead_code)]
#[path = "../driver/sandbox.rs"]
mod sandbox;
#[path = "../driver/transcripts.rs"]
mod transcripts;
