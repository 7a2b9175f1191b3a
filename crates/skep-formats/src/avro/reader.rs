//! Reading an Avro file.

use arrow::array::{RecordBatch, new_null_array};
use skep_error::{Error, Result};

use super::binary::{Damaged, Input};
use super::container::{Blocks, CODEC_KEY, Metadata, SCHEMA_KEY};
use super::decode::Members;
use super::{AvroFormat, Record, blocks, hive};
use crate::adapt::adapt;
use crate::clock::{Clock, Shifted};
use crate::reader::{BATCH_BYTES, Declared};
use crate::{Batches, Codec, Selection, Split};

impl AvroFormat {
    pub(crate) fn read(&self, split: Split, selection: &Selection) -> Result<Batches> {
        let (metadata, blocks) = Blocks::open(split)?;
        let mark = |key: &str| metadata.get(key).map(String::as_str);
        let written = written_schema(&metadata)?;
        let wanted = selection.columns().map(|column| (column.name.as_str(), &column.hive_type));
        let declared = self.declared.as_ref().map_or(&[][..], |record| &record.fields);
        let mut reader = Reader {
            blocks,
            codec: mark(CODEC_KEY).map_or(Ok(Codec::None), blocks::codec_named)?,
            clock: Clock::new(mark, self.shift.zone(), Shifted::All),
            members: Members::new(&written.fields, wanted, declared)?,
            selection: selection.clone(),
            packed: Vec::new(),
            block: Block::default(),
        };
        Ok(Box::new(std::iter::from_fn(move || reader.next_batch().transpose())))
    }
}

pub(crate) fn declared(split: Split) -> Result<Declared> {
    let fields = written_schema(&Blocks::open(split)?.0)?.fields;
    Ok(fields.iter().map(|field| (field.name.clone(), hive::hive_type(&field.schema).ok())).collect())
}

fn written_schema(metadata: &Metadata) -> Result<Record> {
    Record::parse(metadata.get(SCHEMA_KEY).ok_or_else(|| Error::invalid("the file has no Avro schema"))?)
}

struct Reader {
    blocks: Blocks,
    codec: Codec,
    clock: Clock,
    members: Members,
    selection: Selection,
    packed: Vec<u8>,
    block: Block,
}

#[derive(Default)]
struct Block {
    bytes: Vec<u8>,
    bytes_left: usize,
    rows_left: u64,
    allowance: u64,
}

impl Reader {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let (most_rows, mut rows, mut bytes) = (self.selection.batch_rows.max(1), 0, 0);
        while rows < most_rows && bytes < BATCH_BYTES && self.fill_block()? {
            let block = &mut self.block;
            let rest = &block.bytes[block.bytes.len() - block.bytes_left..];
            let mut input = Input { rest, allowance: block.allowance };
            while block.rows_left > 0 && rows < most_rows && bytes + rest.len() - input.rest.len() < BATCH_BYTES {
                self.members.decode(&mut input)?;
                block.rows_left -= 1;
                rows += 1;
            }
            bytes += rest.len() - input.rest.len();
            (block.bytes_left, block.allowance) = (input.rest.len(), input.allowance);
        }
        if rows == 0 {
            return Ok(None);
        }
        let stored = self.members.finish(rows, None).map_err(Error::invalid)?;
        let batch = self.selection.batch(rows, |_, column| match stored.column_by_name(&column.name) {
            Some(array) => adapt(&self.clock.restore(array, self.selection.times)?, &column.hive_type),
            None => Ok(new_null_array(&column.hive_type.to_arrow(), rows)),
        });
        batch.map(Some)
    }

    /// Whether there is a block with a row left.
    fn fill_block(&mut self) -> Result<bool> {
        let block = &mut self.block;
        while block.rows_left == 0 {
            if block.bytes_left > 0 {
                return Err(Damaged.into());
            }
            let Some(rows) = self.blocks.next(&mut self.packed)? else { return Ok(false) };
            blocks::unpack(self.codec, &mut self.packed, &mut block.bytes)?;
            let mut input = Input::new(&block.bytes);
            input.allow(rows)?;
            (block.rows_left, block.bytes_left, block.allowance) = (rows, input.rest.len(), input.allowance);
        }
        Ok(true)
    }
}
