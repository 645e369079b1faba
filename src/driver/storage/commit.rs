//! How a job's output comes into being (Hadoop's `OutputCommitter`).

use anyhow::Result;

use super::stream::Writer;

/// Gathers the files of a job's attempts where no reader of the output sees them, and then
/// publishes them. Dropping a committer aborts the job: whatever is not published is discarded.
pub trait Committer: Sync {
    /// The URI of the folder in which an attempt's task may write side files. That is a folder
    /// on this machine, and it exists once the attempt has created its part.
    fn side_folder_uri(&self, attempt: &str) -> String;

    /// Starts the attempt's part file.
    fn create_part(&self, attempt: &str, name: &str) -> Result<Box<dyn Writer + '_>>;

    /// Makes the attempt's finished part and its side files belong to the job.
    fn commit_attempt(&self, attempt: &str) -> Result<()>;

    /// Discards whatever the attempt has not committed. This is called for every attempt.
    fn clean_up_attempt(&self, attempt: &str);

    /// Makes the committed files the output, with `_SUCCESS` if `marks_success`. If something is
    /// at the output's path by then, it is replaced only if `check_replaceable` succeeds.
    fn publish(
        &self,
        marks_success: bool,
        check_replaceable: &dyn Fn() -> Result<()>,
    ) -> Result<()>;
}
