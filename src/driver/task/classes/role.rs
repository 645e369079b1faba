//! The place that a class has in a job.

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// `on_text` says whether the input format is `TextInputFormat`.
    Mapper { on_text: bool },
    /// A reducer or a combiner.
    Reducer,
}
