//! `_SUCCESS` for a job with checks. Schedulers wait for that file, so Hadoop is told not to write
//! it, and it is written here once the checks have passed.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::hadoop::Call;
use crate::driver::base::console;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::hadoop::arguments::Arguments;
use crate::driver::hadoop::conf::Conf;
use crate::properties::{MARK_SUCCESS, OUTPUT_DIR};

const TIMEOUT: Duration = Duration::from_secs(90);

/// The command that writes the file.
pub struct Marker(Call);

impl Marker {
    /// Turns Hadoop's marker off in `job`. Returns `None` if the job has turned it off itself.
    pub fn take_over(
        job: &mut Vec<String>,
        given: &Arguments,
        conf: &Conf,
    ) -> Result<Option<Self>> {
        if !conf.flag(MARK_SUCCESS)? {
            return Ok(None);
        }
        // The last -D of a name wins, and any -jobconf wins over that.
        let off = format!("{MARK_SUCCESS}=false");
        if given.all("jobconf").any(|setting| setting.starts_with(MARK_SUCCESS)) {
            job.extend(["-jobconf".to_owned(), off.clone()]);
        }
        let at = job.len() - Arguments::default().read_generic(job)?.len();
        job.splice(at..at, ["-D".to_owned(), off]);

        let output = conf.text(OUTPUT_DIR)?;
        let path = format!("{}/_SUCCESS", escape_globs(output.trim_end_matches('/')));
        let words = ["fs"].into_iter().chain(file_system_options(given));
        Ok(Some(Self(Call::new("hadoop", words.chain(["-touchz", "--", &path])))))
    }

    pub fn shell_line(&self) -> String {
        let line = self.0.shell_line();
        format!("{line}{}", line.what_to_fill_in())
    }

    pub fn write(&self) -> Result<()> {
        let written = self.0.follow_for(TIMEOUT, || false, console::bare).and_then(|status| {
            ensure!(
                status == 0,
                diagnostic!("hadoop fs exited with status {status}").hint(self.shell_line())
            );
            Ok(())
        });
        written.context("cannot write _SUCCESS, though the job succeeded and passed its checks")
    }
}

/// The job's options that may choose the output's file system or give access to it, under the
/// names that `hadoop fs` knows.
fn file_system_options(given: &Arguments) -> impl Iterator<Item = &str> {
    let options = [
        ("conf", "-conf"),
        ("additionalconfspec", "-conf"),
        ("fs", "-fs"),
        ("dfs", "-fs"),
        ("libjars", "-libjars"),
        ("tokenCacheFile", "-tokenCacheFile"),
        ("D", "-D"),
        ("jobconf", "-D"),
    ];
    options
        .into_iter()
        .flat_map(|(name, word)| given.all(name).flat_map(move |value| [word, value]))
}

/// `-output` is a plain path, but `hadoop fs` reads a pattern.
fn escape_globs(path: &str) -> String {
    let escape = |letter| r"\*?[]{}".contains(letter).then_some('\\').into_iter().chain([letter]);
    path.chars().flat_map(escape).collect()
}
