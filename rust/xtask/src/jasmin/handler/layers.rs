//! The functions inside the workers that are checked apart from their callers.
//!
//! A layer's one condition serves both sides: the layer is checked on all arguments that meet it,
//! and its stand-in is unsafe on any others. So a mistake here can only make a check fail, unless
//! it is in the condition of a kernel, which must be what that kernel's export cuts its counts to.

pub struct Layer {
    pub function: &'static str,
    pub condition: &'static str,
    /// The export of another build that checks it, if it is a kernel.
    pub export: Option<&'static str>,
}

const fn inner(function: &'static str, condition: &'static str) -> Layer {
    Layer { function, condition, export: None }
}

const fn kernel(function: &'static str, condition: &'static str, export: &'static str) -> Layer {
    Layer { function, condition, export: Some(export) }
}

const ANY: &str = "true";
const RECORD: &str = "record <= FAULTS - RECORD_BYTES";
const RECORD_AND_PLACE: &str = "record <= FAULTS - RECORD_BYTES && at <= LONG_SLOT";

pub const LAYERS: &[Layer] = &[
    inner(
        "move_bytes",
        "len <= STAGING_BYTES && target <= WORKSPACE_BYTES - len \
         && source <= WORKSPACE_BYTES - len",
    ),
    inner(
        "difference",
        "len <= STAGING_BYTES && first <= WORKSPACE_BYTES - len \
         && second <= WORKSPACE_BYTES - len",
    ),
    inner("gather_rows", ANY),
    inner("scatter_rows", ANY),
    inner("gather_keys", ANY),
    inner("gather_tags", ANY),
    inner("clear_blocks", "blocks <= STREAM_BLOCKS"),
    inner("hash_chunk", ANY),
    inner("seal_chunk", ANY),
    inner("open_chunk", ANY),
    inner("expand_chunk", ANY),
    inner("slice_record", RECORD),
    inner("multiply_record", RECORD),
    inner("expand_record", RECORD_AND_PLACE),
    inner("assemble_record", RECORD_AND_PLACE),
    kernel("shake256_lanes", "lanes <= HASH_LANES && len < HASH_STRIDE", "shake256"),
    kernel("seal_lanes", ANY, "seal"),
    kernel("open_lanes", ANY, "open"),
    kernel("xsalsa20_xor_lanes", "total <= STREAM_BLOCKS", "xsalsa20_xor"),
    // The export cuts `start` too. Here that is secret, so no branch or address depends on it.
    kernel("write_slice", "bits <= N", "error_slice"),
    kernel("multiply_block", ANY, "block_product"),
    kernel("add_block_rows", "rows <= V", "assemble_piece"),
];

/// An array that a kernel is given uninitialised, and never reads.
pub enum Output {
    /// The kernel writes all of it.
    Filled,
    /// It may write only some.
    Partial,
}

impl Layer {
    pub fn of(function: &str) -> Option<&'static Layer> {
        LAYERS.iter().find(|layer| layer.function == function)
    }

    pub fn output(&self, parameter: &str) -> Option<Output> {
        match (self.function, parameter) {
            ("multiply_block", "partial") => Some(Output::Filled),
            ("write_slice", "error") => Some(Output::Partial),
            _ => None,
        }
    }

    /// Whether the condition relates offsets to a length, which the checker follows only if told.
    pub fn is_relational(&self) -> bool {
        self.condition.contains("- len")
    }
}
