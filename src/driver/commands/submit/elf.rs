//! Whether a file would run on a cluster's Linux nodes.

const PT_INTERP: u64 = 3;
const EM_X86_64: u64 = 62;

pub struct Executable {
    pub linking: Linking,
    /// The processor that it is built for, unless that is x86-64.
    pub other_processor: Option<&'static str>,
}

#[derive(PartialEq)]
pub enum Linking {
    Static,
    Dynamic,
}

/// `None` unless `file` is a Linux executable. A dynamic one names its loader in a segment.
pub fn parse(file: &[u8]) -> Option<Executable> {
    // The last byte matched is the OS ABI, which is 0 for System V and 3 for Linux.
    let &[0x7f, b'E', b'L', b'F', class @ (1 | 2), order @ (1 | 2), _, 0 | 3, ..] = file else {
        return None;
    };
    let number = |at: u64, length: usize| {
        let bytes = file.get(usize::try_from(at).ok()?..)?.get(..length)?.iter();
        let push = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        Some(if order == 1 { bytes.rfold(0, push) } else { bytes.fold(0, push) })
    };
    let (table, sizes) = if class == 1 { (number(28, 4)?, 42) } else { (number(32, 8)?, 54) };
    let (entry_size, entries) = (number(sizes, 2)?, number(sizes + 2, 2)?);
    let kind_of = |entry| number(table.checked_add(entry * entry_size)?, 4);
    let segments: Vec<_> = (0..entries).map(kind_of).collect::<Option<_>>()?;
    let linking = if segments.contains(&PT_INTERP) { Linking::Dynamic } else { Linking::Static };
    let other_processor = match number(18, 2)? {
        EM_X86_64 => None,
        3 => Some("32-bit x86"),
        20 | 21 => Some("PowerPC"),
        22 => Some("IBM Z"),
        40 => Some("32-bit Arm"),
        183 => Some("64-bit Arm"),
        243 => Some("RISC-V"),
        _ => Some("an unknown processor"),
    };
    // A fixed executable is of type 2, and a position-independent one of type 3.
    matches!(number(16, 2)?, 2 | 3).then_some(Executable { linking, other_processor })
}
