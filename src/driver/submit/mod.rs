//! A job sent to a real cluster, through the user's own `hadoop`.
