//! The terminal that controls the driver.

use std::fs::File;
use std::io::{IsTerminal, stderr, stdin, stdout};

use rustix::process::getpgrp;
use rustix::termios::tcgetpgrp;

/// Whether the driver was started at a terminal, and its process group may read from it.
pub fn is_in_foreground() -> bool {
    (stdin().is_terminal() || stdout().is_terminal() || stderr().is_terminal())
        && File::open("/dev/tty").is_ok_and(|terminal| tcgetpgrp(terminal) == Ok(getpgrp()))
}
