//! Turns the client's errors into ones that name the URI and the cure.

use std::io;

use hdfs_native::HdfsError;
use rustix::io::Errno;

use crate::driver::base::diagnostic::{Diagnostic, IO_AT_SUBMISSION, diagnostic};
use crate::driver::hadoop::conf::CONF_DIR;

/// Whether the name node was not reached or is not the active one, which may pass.
pub fn is_transient(error: &HdfsError) -> bool {
    match error {
        HdfsError::RPCError(class, _) | HdfsError::FatalRPCError(class, _) => {
            class.ends_with("StandbyException")
        }
        other => matches!(other, HdfsError::IOError(_) | HdfsError::LookupError(_)),
    }
}

/// What went wrong, without Java's stack trace or the client's dump of the data nodes.
pub fn reason(error: &HdfsError) -> String {
    let text = match error {
        HdfsError::IOError(error) => error.to_string(),
        HdfsError::PermissionDenied(text)
        | HdfsError::GSSAPIError(_, _, text)
        | HdfsError::RPCError(_, text)
        | HdfsError::FatalRPCError(_, text) => text.clone(),
        HdfsError::DataTransferError(text) if text.starts_with("All DataNodes failed") => {
            "no data node gives a sound copy of one of its blocks".to_owned()
        }
        other => other.to_string(),
    };
    text.lines().next().unwrap_or_default().to_owned()
}

/// The failures that callers act on get the same error number as on a disk.
pub fn to_io(error: &HdfsError, uri: &str) -> io::Error {
    let (class, reason) = (java_class(error), reason(error));
    let number = match error {
        HdfsError::FileNotFound(_) => Errno::NOENT,
        HdfsError::AlreadyExists(_) if class.is_empty() && !is_being_written(error) => Errno::EXIST,
        _ if class == "PathIsNotEmptyDirectoryException" => Errno::NOTEMPTY,
        _ if class == "ParentNotDirectoryException" || reason.contains("(is not a directory)") => {
            Errno::NOTDIR
        }
        _ => return io::Error::other(explain(error, uri).exit_code(IO_AT_SUBMISSION)),
    };
    number.into()
}

/// Whether another client holds the file's lease.
fn is_being_written(error: &HdfsError) -> bool {
    matches!(error, HdfsError::AlreadyExists(text) if text.contains("lease"))
}

fn java_class(error: &HdfsError) -> &str {
    match error {
        HdfsError::RPCError(class, _) | HdfsError::FatalRPCError(class, _) => {
            class.rsplit('.').next().unwrap_or_default()
        }
        _ => "",
    }
}

fn explain(error: &HdfsError, uri: &str) -> Diagnostic {
    let (class, reason) = (java_class(error), reason(error));
    let plain = diagnostic!("{uri}: {reason}");
    if is_transient(error) {
        diagnostic!("cannot reach an active name node for {uri}: {reason}")
            .hint(format!(
                "check that the name node is up and that this is its RPC port; a name service \
                 needs the cluster's settings in {CONF_DIR}"
            ))
            .abort_job()
    } else if class == "SafeModeException" || reason.contains("Name node is in safe mode") {
        diagnostic!("cannot change {uri}: the name node is in safe mode")
            .hint("wait until `hdfs dfsadmin -safemode get` says OFF, or write to another place")
            .abort_job()
    } else if is_about_authentication(error, &reason) {
        diagnostic!("cannot authenticate for {uri}: {reason}")
            .hint(format!(
                "point {CONF_DIR} at the cluster's settings, install libgssapi_krb5, and get a \
                 ticket with kinit"
            ))
            .abort_job()
    } else if matches!(error, HdfsError::PermissionDenied(_)) {
        let cure = "ask the owner for access, or set HADOOP_USER_NAME to your name on the cluster";
        plain.hint(cure).no_retry()
    } else if class.ends_with("QuotaExceededException") {
        plain.hint("free some space, or ask for a larger quota").abort_job()
    } else if reason.contains("encryption zone") {
        diagnostic!("{uri} lies in an encryption zone, which streamrun cannot read or write")
            .hint("run the job on the cluster with `streamrun submit`")
            .abort_job()
    } else if is_being_written(error) {
        diagnostic!("another program is writing {uri}").hint("wait until it closes the file")
    } else {
        plain
    }
}

fn is_about_authentication(error: &HdfsError, reason: &str) -> bool {
    use HdfsError::{GSSAPIError, NoSASLMechanism, SASLError};
    matches!(error, SASLError(_) | GSSAPIError(..) | NoSASLMechanism)
        || reason.contains("authentication is not enabled")
        || reason.contains("libgssapi")
}
