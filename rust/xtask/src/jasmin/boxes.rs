//! Splits the safety check of the boxes into layers.
//!
//! The checker relates all counters and addresses to each other, and takes about twice as long for
//! each one more. So each layer is checked alone, on any arguments, against the sizes of its
//! buffers. For the check of the layer above it gives way to a stand-in, which touches both ends of
//! each buffer, and reads an uninitialised variable if a count is more than the layer was checked
//! for. No branch or address depends on what a layer computes, which `jasmin-ct` shows.
//!
//! The checker takes a range that grows in a loop's first passes to go on growing. So the end of
//! each buffer is touched before the loops over the lanes, which can only widen what is reported.

use super::tree::Tree;
use anyhow::{Context, Result};
use mctiny_params::layout::Build;
use std::fs;
use tempfile::TempDir;

/// The name under which the scalar Poly1305 of one message is checked, as if it were an export.
pub const ONE_TAG: &str = "poly1305_tag_alone";
/// The same for a back end's Poly1305 of all lanes.
pub const ALL_TAGS: &str = "poly1305_lanes_alone";
/// The exports that call those.
const CALLERS: [&str; 3] = ["poly1305", "seal", "open"];

const AS_EXPORTS: &str = "
export fn poly1305_tag_alone(reg u64 keys messages start len) -> reg u64, reg u64 {
  reg u64 low high;
  low, high = poly1305_tag(keys, messages, start, len);
  return low, high;
}
export fn poly1305_lanes_alone(
  reg ptr u8[BOX_LANES * TAG_BYTES] tags,
  reg u64 keys messages lanes stride len
) -> reg ptr u8[BOX_LANES * TAG_BYTES] {
  reg u64 word = [keys + (STREAM_BYTES - 8)];
  word ^= [messages + (MAX_TEXT_BYTES - 8)];
  tags[:u64 0] = word;
  lanes = at_most(lanes, BOX_LANES);
  tags = poly1305_lanes(tags, keys, messages, lanes, stride, len);
  return tags;
}";

const FOR_ONE_TAG: &str = "
  reg u64 low = [keys], high = [messages];
  low ^= [keys + (STREAM_BYTES - 8)];
  high ^= [messages + (MAX_TEXT_BYTES - 8)];
  return low, high;";

const FOR_ALL_TAGS: &str = "
  reg u64 word;
  if (lanes <= BOX_LANES) { word = [keys]; }
  word ^= [keys + (STREAM_BYTES - 8)];
  word ^= [messages];
  word ^= [messages + (MAX_TEXT_BYTES - 8)];
  tags[:u64 0] = word;
  return tags;";

/// The export `xsalsa20_xor` is this layer's own check.
const FOR_STREAMS: &str = "
  reg u64 word;
  if (total <= STREAM_BLOCKS) { word = [input]; }
  word ^= [input + (STREAM_BYTES - 8)];
  [output] = word;
  [output + (STREAM_BYTES - 8)] = word;";

const END_OF_STAGING: &str = "[staging + (2 * STREAM_BYTES - 8)] = 0;";

/// The layers that are checked alone in a build of the symmetric kernels. Both back ends have the
/// same `poly1305_tag`.
pub fn layers(build: &Build) -> &'static [&'static str] {
    if build.backend == "scalar" { &[ONE_TAG, ALL_TAGS] } else { &[ALL_TAGS] }
}

/// What the checker is to read for `export`, if that is not `tree` itself.
pub fn split(tree: &Tree, build: &Build, export: &str) -> Result<Option<(Tree, TempDir)>> {
    if ![ONE_TAG, ALL_TAGS].contains(&export) && !CALLERS.contains(&export) {
        return Ok(None);
    }
    let (copy, scratch) = tree.copy()?;
    let path = copy.sources.join("symmetric.jazz");
    fs::write(&path, fs::read_to_string(&path)? + AS_EXPORTS)?;
    let own = |file: &str| format!("{}/{file}", build.backend);
    match export {
        ONE_TAG => {}
        ALL_TAGS => edit(&copy, "common/poly1305.jinc", "poly1305_tag", |_| FOR_ONE_TAG.into())?,
        _ => {
            edit(&copy, &own("poly1305.jinc"), "poly1305_lanes", |_| FOR_ALL_TAGS.into())?;
            edit(&copy, &own("salsa20.jinc"), "xsalsa20_xor_lanes", |_| FOR_STREAMS.into())?;
            let touch_first = |body: &str| format!("{END_OF_STAGING}{body}");
            edit(&copy, "common/secretbox.jinc", "clear_key_room", touch_first)?;
        }
    }
    Ok(Some((copy, scratch)))
}

/// Changes the body of `function`, which ends with the only brace that starts a line.
fn edit(tree: &Tree, file: &str, function: &str, change: impl Fn(&str) -> String) -> Result<()> {
    let path = tree.sources.join(file);
    let mut text = fs::read_to_string(&path)?;
    let after = |start: usize, pattern: &str| Some(start + text[start..].find(pattern)?);
    let range = after(0, &format!("fn {function}("))
        .and_then(|start| Some(after(start, "{")? + 1..after(start, "\n}")?))
        .with_context(|| format!("{file} must define {function}"))?;
    let body = change(&text[range.clone()]);
    text.replace_range(range, &body);
    Ok(fs::write(path, text)?)
}

/// What to call the check of `export`, if it is one of these.
pub fn title(export: &str) -> Option<String> {
    match export {
        ONE_TAG => Some("Poly1305 of one message".into()),
        ALL_TAGS => Some("Poly1305 of all lanes, around that of one message".into()),
        _ => CALLERS.contains(&export).then(|| format!("{export}, around XSalsa20 and Poly1305")),
    }
}
