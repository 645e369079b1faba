//! Recognizes a failure that comes from a temporary folder mounted `noexec`.

use std::ffi::OsStr;
use std::path::Path;

use super::command::names_file;
use super::environment::TaskEnv;
use crate::driver::base::os;
use crate::driver::base::supervisor::WORKSPACE_PREFIX;

/// The cause and the cure, if nothing in the job's temporary folder may be run.
pub fn hint(task_env: &TaskEnv) -> Option<String> {
    let is_workspace = |folder: &&Path| {
        folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(WORKSPACE_PREFIX))
    };
    let own = Path::new(task_env.variables.get(OsStr::new("TMPDIR"))?);
    let temporary = own.ancestors().find(is_workspace)?.parent()?;
    os::is_noexec(temporary).then(|| {
        format!(
            "the temporary folder {} is mounted noexec, so shipped programs and libraries cannot \
             run from it; give --tmp-dir a folder on another file system",
            temporary.display()
        )
    })
}

/// As [`hint`], for a program that started and then wrote `clues` on its standard error.
pub fn hint_from_clues(clues: &[&str], task_env: &TaskEnv) -> Option<String> {
    let hint = hint(task_env)?;
    let entries =
        task_env.folder.read_dir().ok()?.flatten().filter(|entry| entry.path().is_symlink());
    let shipped = Vec::from_iter(entries.filter_map(|entry| entry.file_name().into_string().ok()));
    let is_symptom = |line: &&str| {
        let is_denied = line.contains("Permission denied") || line.contains("EACCES");
        // The second is what the dynamic loader says of a library.
        is_denied && shipped.iter().any(|name| names_file(line, name))
            || line.contains("failed to map segment")
    };
    clues.iter().any(is_symptom).then_some(hint)
}
