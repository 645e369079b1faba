//! Commands that check their operands and then do nothing, since the imitated HDFS has no owners,
//! replicas or trash.

use anyhow::{Result, ensure};

use super::item::WRONG_USE;
use super::shell::Shell;
use crate::driver::base::console;
use crate::driver::base::diagnostic::diagnostic;

pub fn change_owner(shell: &mut Shell, words: &[String]) -> Result<()> {
    refuse_if_real(shell)?;
    shell.each_match(&words[1..], |shell, item| {
        item.status()?;
        if item.location.is_local() {
            let (command, path) = (shell.name, console::printable(&item.shown));
            console::warn(format!(
                "-{command} left the local {path} as it is; use {command} itself"
            ));
        }
        Ok(())
    })
}

pub fn setrep(shell: &mut Shell, words: &[String]) -> Result<()> {
    refuse_if_real(shell)?;
    ensure!(
        words[0].parse::<i16>().is_ok_and(|count| count > 0),
        diagnostic!("replication must be a positive integer").exit_code(WRONG_USE)
    );
    shell.each_match(&words[1..], |_, item| item.status().map(drop))
}

pub fn expunge(shell: &mut Shell, _: &[String]) -> Result<()> {
    refuse_if_real(shell)
}

fn refuse_if_real(shell: &Shell) -> Result<()> {
    ensure!(
        !shell.is_real,
        diagnostic!("streamrun exec --real-storage does not have -{}", shell.name)
            .hint("run this step with the cluster's own client, outside streamrun exec")
    );
    Ok(())
}
