//! Hadoop's variable-length integers (`WritableUtils.writeVLong`).
//!
//! ```text
//! -112..=127   | the number |
//! above        | -112 - n   | n bytes, big-endian |
//! below        | -120 - n   | n bytes of the complement |
//! ```

#[inline]
pub fn size(number: i64) -> usize {
    match number {
        -112..=127 => 1,
        _ => 9 - (number.max(!number).leading_zeros() / 8) as usize,
    }
}

pub fn write(number: i64, out: &mut Vec<u8>) {
    match size(number) - 1 {
        0 => out.push(number as u8),
        count => {
            out.push((if number < 0 { -120 } else { -112 } - count as i64) as u8);
            out.extend_from_slice(&number.max(!number).to_be_bytes()[8 - count..]);
        }
    }
}

/// The size of the number that starts with this byte.
pub fn size_from(first: u8) -> usize {
    match first as i8 {
        -112.. => 1,
        mark @ -120.. => (-111 - mark) as usize,
        mark => (-119 - mark) as usize,
    }
}

/// Takes a number off the front of `bytes`.
#[inline]
pub fn read(bytes: &mut &[u8]) -> Option<i64> {
    let first = *bytes.first()?;
    let rest = &bytes.split_off(..size_from(first))?[1..];
    let magnitude = rest.iter().fold(0, |number, &byte| number << 8 | i64::from(byte));
    Some(match first as i8 {
        small @ -112.. => small.into(),
        -120.. => magnitude,
        _ => !magnitude,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_size_read_back() {
        let edges = (0..63).flat_map(|bit| [1 << bit, (1 << bit) - 1]).chain([112, i64::MAX]);
        for number in edges.flat_map(|number: i64| [number, !number]) {
            let mut bytes = Vec::new();
            write(number, &mut bytes);
            assert_eq!((bytes.len(), read(&mut &bytes[..])), (size(number), Some(number)));
        }
        assert_eq!([127, 128, 255, 256, 65535, 65536].map(size), [1, 2, 2, 3, 3, 4]);
    }
}
