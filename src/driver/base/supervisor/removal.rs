//! Removes what a job leaves on disk.

use std::fs::{
    Permissions, {self},
};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Removes a folder or a link, as far as it can. A task may have made its folders read-only.
pub fn remove(path: &Path) {
    fn make_writable(folder: &Path) {
        let _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
        let entries = folder.read_dir().into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .for_each(|entry| make_writable(&entry.path()));
    }
    if fs::remove_dir_all(path).is_err()
        && path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
    {
        make_writable(path);
        let _ = fs::remove_dir_all(path);
    }
}
