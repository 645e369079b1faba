//! The stand-ins for `yarn application -status` and `yarn logs`.

use anyhow::Result;

use crate::driver::base::console::{print, printable, printable_lines};
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::commands::command::NO_ANSWER;
use crate::driver::commands::job;
use crate::driver::job::history;
use crate::driver::job::stats::{JobSummary, State};
use crate::driver::view::job_pages;

pub fn application(words: &[String]) -> Result<u8> {
    match words {
        [option, id] if option.trim_start_matches('-') == "status" => match job::open(id) {
            Ok(job) => print(&report(&job.summary)).map(|()| 0),
            Err(error) if history::find(id)?.is_some() => Err(error),
            Err(_) => {
                let answer = "doesn't exist in RM or Timeline Server.";
                print(&format!("Application with id '{id}' {answer}\n")).map(|()| NO_ANSWER)
            }
        },
        _ => Err(refusal("application", words, "-status ID")),
    }
}

pub fn logs(words: &[String]) -> Result<u8> {
    match words {
        [option, id] if option.trim_start_matches('-') == "applicationId" => {
            print(&job_pages::logs(&job::open(id)?, None).unwrap_or_default()).map(|()| 0)
        }
        _ => Err(refusal("logs", words, "-applicationId ID")),
    }
}

fn refusal(command: &str, words: &[String], answered: &str) -> anyhow::Error {
    diagnostic!("streamrun exec does not have `yarn {command} {}`", printable(&words.join(" ")))
        .hint(format!("it answers yarn {command} {answered}"))
        .exit_code(NO_ANSWER)
        .into()
}

/// The report of `ApplicationCLI`, without its lines about hosts and queue resources.
fn report(job: &JobSummary) -> String {
    // An application whose job failed has itself finished.
    let (state, progress, final_state) = match job.state {
        State::Running | State::Unknown => ("RUNNING", "0%", "UNDEFINED".to_owned()),
        State::Killed => ("KILLED", "100%", job.state.to_string()),
        _ => ("FINISHED", "100%", job.state.to_string()),
    };
    let fields = [
        ("Application-Id", job.id.application()),
        ("Application-Name", printable(&job.name)),
        ("Application-Type", "MAPREDUCE".to_owned()),
        ("User", printable(&job.user)),
        ("Queue", "default".to_owned()),
        ("Application Priority", "0".to_owned()),
        ("Start-Time", job.start.to_string()),
        ("Finish-Time", job.finish.to_string()),
        ("Progress", progress.to_owned()),
        ("State", state.to_owned()),
        ("Final-State", final_state),
        ("Diagnostics", printable_lines(&job.diagnostics())),
        ("Unmanaged Application", "false".to_owned()),
    ];
    let lines = fields.map(|(name, value)| format!("\t{name} : {value}\n"));
    format!("Application Report : \n{}\n", lines.concat())
}
