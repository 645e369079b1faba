//! A mapper, combiner or reducer: a user's program and its surroundings, or one of Hadoop's classes.

pub mod bundled;
pub mod cache;
pub mod classes;
pub mod packages;
pub mod pipe;
pub mod process;
