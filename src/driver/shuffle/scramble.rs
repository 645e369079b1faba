//! Other orders for records whose keys compare equal. A cluster may produce any of them.

use std::fmt;
use std::hash::BuildHasher;

use anyhow::Result;
use foldhash::quality::FixedState;

#[derive(Clone, Copy, PartialEq)]
pub enum ValueOrder {
    Reversed,
    Seeded(u64),
}

impl fmt::Display for ValueOrder {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Reversed => formatter.write_str("reversed"),
            Self::Seeded(seed) => seed.fmt(formatter),
        }
    }
}

impl ValueOrder {
    pub fn parse(text: &str) -> Result<Self, String> {
        match text {
            "reversed" => Ok(Self::Reversed),
            seed => seed
                .parse()
                .map(Self::Seeded)
                .map_err(|_| "write reversed, or a number as a seed".to_owned()),
        }
    }

    /// The number by which a record sorts among those with an equal key. `map` is its split's place
    /// in input order.
    pub fn rank(self, map: usize, record: u64) -> u64 {
        let place = (map as u64) << 40 | record;
        match self {
            Self::Reversed => !place,
            Self::Seeded(seed) => FixedState::with_seed(seed).hash_one(place),
        }
    }
}
