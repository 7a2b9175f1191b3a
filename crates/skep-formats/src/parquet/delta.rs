//! Strings in the delta encodings start with their own count, which the library allocates for unchecked.

use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::schema::types::ColumnDescriptor;

use super::thrift::Compact;

/// Whether a data page's values claim to be no more than its header says.
pub(super) fn counts_fit(page: &Page, column: &ColumnDescriptor) -> bool {
    // The lengths of the prefixes, if there are any, and then those of the rest.
    let sequences = match page.encoding() {
        Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
        Encoding::DELTA_BYTE_ARRAY => 2,
        _ => return true,
    };
    let Some(mut input) = values_of(page, column) else { return false };
    input.0.is_empty() || (0..sequences).all(|_| skip_sequence(&mut input, page.num_values().into()).is_some())
}

/// What follows the levels.
fn values_of<'a>(page: &'a Page, column: &ColumnDescriptor) -> Option<Compact<'a>> {
    let mut input = Compact(page.buffer());
    match *page {
        Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, .. } => {
            input.pass(u64::from(def_levels_byte_len) + u64::from(rep_levels_byte_len))?;
        }
        Page::DataPage { rep_level_encoding, def_level_encoding, num_values, .. } => {
            let levels = [(column.max_rep_level(), rep_level_encoding), (column.max_def_level(), def_level_encoding)];
            for (greatest, encoding) in levels.into_iter().filter(|(greatest, _)| *greatest > 0) {
                input.pass(match encoding {
                    Encoding::RLE => 4 + u64::from(u32::from_le_bytes(*input.0.first_chunk()?)),
                    _ => (u64::from(num_values) * u64::from(greatest.ilog2() + 1)).div_ceil(8),
                })?;
            }
        }
        Page::DictionaryPage { .. } => {}
    }
    Some(input)
}

/// Passes over up to `most` numbers: a first one, then blocks of differences, each in miniblocks of one bit width.
fn skip_sequence(input: &mut Compact<'_>, most: u64) -> Option<()> {
    let (block_values, miniblocks, count, _first) =
        (input.varint()?, input.varint()?, input.varint()?, input.varint()?);
    let per_miniblock = block_values.checked_div(miniblocks).filter(|_| count <= most)?;
    let mut left = count.saturating_sub(1);
    while left > 0 {
        input.varint()?;
        for width in input.0.split_off(..usize::try_from(miniblocks).ok()?)? {
            if left > 0 {
                // The last miniblock may lack its padding.
                input.pass((per_miniblock.checked_mul((*width).into())? / 8).min(input.0.len() as u64))?;
                left = left.saturating_sub(per_miniblock);
            }
        }
    }
    Some(())
}
