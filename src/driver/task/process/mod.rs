//! A task's program: finding it, starting it, serving its pipes and cleaning up after it.

mod child;
mod clues;
mod command;
mod diagnosis;
mod environment;
mod for_shell;
mod monitor;
mod noexec;
mod shipped;
mod stdin;

pub use self::child::{Drain, Drained};
pub use self::command::{Command, has_word, head, names_file};
pub use self::diagnosis::{Exited, explain};
pub use self::environment::{Client, EnvRules, JAVA_GUARD, TaskEnv};
pub use self::for_shell::shell_mistake;
pub use self::monitor::{Container, Launch};
pub use self::shipped::Shipped;
pub use self::stdin::Stdin;
