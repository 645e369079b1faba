//! Fuzz targets for the driver's parsers.

mod binary;
mod text;

use crate::fuzz::Target;

pub const TARGETS: &[Target] = &[
    binary::FRAMING,
    binary::SEQUENCE_FILE,
    binary::TYPED_BYTES,
    text::CLIENT_LOG,
    text::FAIL_IF,
    text::GLOB,
    text::KEY_SPEC,
    text::REGEX,
];

#[test]
fn the_parsers_keep_their_properties_on_damaged_input() {
    TARGETS.iter().for_each(Target::replay);
}
