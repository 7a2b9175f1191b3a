//! Reading a Parquet file.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, new_null_array};
use arrow::datatypes::UInt32Type;
use parquet::file::metadata::RowGroupMetaData;
use skep_error::Result;

use super::ParquetFormat;
use super::footer::Footer;
use super::pages::{Chunks, start_of};
use super::row_groups::Statistics;
use super::source::Source;
use super::stored::StoredBatches;
use crate::adapt::{adapt, find_name};
use crate::panics::guarded;
use crate::{Batches, Prune, Selection, Split, spelled_out};

/// From the name of a wanted column to its position in the file.
pub(super) type Roots = BTreeMap<String, usize>;

impl ParquetFormat {
    pub(crate) fn read(&self, split: Split, selection: &Selection, prune: Prune<'_>) -> Result<Batches> {
        let mut reader = guarded(|| self.open(split, selection, prune))?;
        Ok(Box::new(std::iter::from_fn(move || guarded(|| reader.next_batch()).transpose())))
    }

    fn open(&self, split: Split, selection: &Selection, prune: Prune<'_>) -> Result<Reader> {
        let source = Source::new(split.content, split.bytes);
        let footer = Arc::new(Footer::read(&source, self.shift.zone())?);
        let roots = self.roots(&footer, selection);
        let kept = prune(&Statistics { footer: &footer, roots: &roots });
        let groups = footer.metadata.row_groups().iter().enumerate().filter(|(index, group)| {
            let middle = group.columns().first().map_or(0, start_of).saturating_add(stored_bytes(group) / 2);
            split.range.contains(&middle.min(split.bytes - 1))
                && kept.as_ref().is_none_or(|kept| kept.get(*index) != Some(&false))
        });
        let chunks = Chunks { source, groups: groups.map(|(index, _)| index).collect(), footer };

        let mut order: Vec<_> = roots.values().copied().collect();
        order.sort_unstable();
        order.dedup();
        let batches = StoredBatches::new(&chunks, &order, selection.batch_rows)?;
        Ok(Reader {
            batches,
            footer: chunks.footer,
            roots,
            order,
            selection: selection.clone(),
            dictionaries: BTreeMap::new(),
        })
    }

    fn roots(&self, footer: &Footer, selection: &Selection) -> Roots {
        let names = footer.schema.fields().iter().map(|field| field.name().as_str());
        let roots = selection.wanted.iter().filter_map(|(position, column)| {
            let root = if self.by_position { *position } else { find_name(names.clone(), &column.name)? };
            (root < names.len()).then(|| (column.name.clone(), root))
        });
        roots.collect()
    }
}

struct Reader {
    batches: StoredBatches,
    footer: Arc<Footer>,
    roots: Roots,
    /// The columns of the file that the batches have.
    order: Vec<usize>,
    selection: Selection,
    /// The latest dictionary of each column, as stored and as converted.
    dictionaries: BTreeMap<String, (ArrayRef, ArrayRef)>,
}

impl Reader {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let Some(stored) = self.batches.next()? else { return Ok(None) };
        let rows = stored.num_rows();
        let batch = self.selection.batch(rows, |_, column| {
            match self.roots.get(&column.name).and_then(|root| self.order.binary_search(root).ok()) {
                Some(index) => {
                    let convert = |array: &ArrayRef| {
                        adapt(&self.footer.clock.restore(array, self.selection.times)?, &column.hive_type)
                    };
                    let stored = stored.column(index);
                    let Some(coded) = stored.as_dictionary_opt::<UInt32Type>() else { return convert(stored) };
                    let values = match self.dictionaries.get(&column.name) {
                        Some((before, after)) if Arc::ptr_eq(before, coded.values()) => Arc::clone(after),
                        _ => convert(coded.values())?,
                    };
                    self.dictionaries.insert(column.name.clone(), (Arc::clone(coded.values()), Arc::clone(&values)));
                    let coded: ArrayRef = Arc::new(coded.with_values(values));
                    if self.selection.keeps_dictionaries { Ok(coded) } else { spelled_out(&coded) }
                }
                None => Ok(new_null_array(&column.hive_type.to_arrow(), rows)),
            }
        });
        batch.map(Some)
    }
}

fn stored_bytes(group: &RowGroupMetaData) -> u64 {
    group.columns().iter().fold(0, |bytes, chunk| bytes.saturating_add(chunk.compressed_size().cast_unsigned()))
}
