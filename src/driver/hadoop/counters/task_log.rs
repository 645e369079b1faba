//! The plain lines of an attempt's standard error, in bounded memory.

use std::collections::VecDeque;

/// This many bytes of the start of the log are kept, and as many of its end.
const KEPT: usize = 16 << 10;

#[derive(Default)]
pub struct TaskLog {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    left_out: usize,
}

impl TaskLog {
    pub fn push_line(&mut self, line: &[u8]) {
        if self.tail.is_empty() && self.head.len() + line.len() < KEPT {
            self.head.extend_from_slice(line);
            self.head.push(b'\n');
            return;
        }
        self.tail.extend(line);
        self.tail.push_back(b'\n');
        let excess = self.tail.len().saturating_sub(KEPT);
        self.tail.drain(..excess);
        self.left_out += excess;
    }

    pub fn text(&self) -> String {
        let gap = if self.left_out > 0 {
            format!("[{} bytes left out]\n", self.left_out)
        } else {
            String::new()
        };
        let (older, newer) = self.tail.as_slices();
        String::from_utf8_lossy(&[&self.head, gap.as_bytes(), older, newer].concat()).into_owned()
    }
}
