//! What every other layer needs: the machine, errors, the console, and cleaning up after a job.

pub mod console;
pub mod diagnostic;
pub mod ids;
pub mod java;
pub mod meter;
pub mod notices;
pub mod os;
pub mod pages;
pub mod secrets;
pub mod shell;
pub mod supervisor;
pub mod terminal;
pub mod threads;
pub mod wording;
