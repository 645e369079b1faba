//! A task's program: finding it, starting it, serving its pipes and cleaning up after it.

mod child;
mod command;
mod environment;
mod stdin;
mod supervisor;

pub use self::child::{Drain, Drained, Launch};
pub use self::command::{BUNDLED, Command, bundled_task};
pub use self::environment::{TaskEnvironment, World};
pub use self::stdin::Stdin;
pub use self::supervisor::{Stopped, Supervisor, WATCHDOG_ARGUMENT, remove, watch};
