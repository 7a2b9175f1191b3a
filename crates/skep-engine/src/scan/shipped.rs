//! A scan on its way to an executor.
//!
//! Its files go as a leaf of their own, with a row for each partition. The scheduler slices that without reading it, and
//! each task is sent only its share.

use std::sync::Arc;

use arrow::array::{AsArray, BinaryArray, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::ScalarValue;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfig, FileScanConfigBuilder};
use datafusion::datasource::projection::SplitProjection;
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::physical_expr::projection::{ProjectionExpr, ProjectionExprs};
use datafusion::physical_plan::ExecutionPlan;
use datafusion_proto::protobuf;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use skep_formats::{FileFormat, Properties};
use skep_warehouse::{Layout, Location, Storage, Table};

use super::folders::Folder;
use super::row_groups::Pruner;
use super::source::TableFiles;
use super::splits::{self, DataFile};
use crate::remote::codec::{Proto, damaged, read, write};

type Plan = Arc<dyn ExecutionPlan>;

#[derive(Serialize, Deserialize)]
pub(crate) struct ShippedScan {
    table: Table,
    /// Most tables have one for all their folders.
    kinds: Vec<(Layout, FileFormat)>,
    projection: Vec<(Proto, String)>,
    filters: Vec<Proto>,
    pruning: Option<Proto>,
    limit: Option<usize>,
    keeps_order: bool,
}

/// A folder, and what one partition of the scan reads in it.
#[derive(Serialize, Deserialize)]
struct Share {
    location: Location,
    kind: usize,
    values: Vec<Proto>,
    /// Each with the size of its file, its start and its end.
    parts: Vec<(Place, u64, u64, u64)>,
}

#[derive(Serialize, Deserialize)]
enum Place {
    In(String),
    At(Location),
}

impl ShippedScan {
    /// With the leaf that holds its files.
    pub(crate) fn of(node: &Plan) -> Result<Option<(Self, Plan)>> {
        let config =
            node.downcast_ref::<DataSourceExec>().and_then(|it| it.data_source().downcast_ref::<FileScanConfig>());
        let Some(config) = config else { return Ok(None) };
        let Some(source) = config.file_source.downcast_ref::<TableFiles>() else { return Ok(None) };
        // Properties may hold passwords, and the formats have what they need of them.
        let table =
            Table { layout: bare(&source.table.layout), properties: Properties::new(), ..Table::clone(&source.table) };
        let column = |column: &ProjectionExpr| Ok((Proto::of_expr(&column.expr)?, column.alias.clone()));
        let mut scan = Self {
            table,
            kinds: Vec::new(),
            projection: source.projection.source.iter().map(column).collect::<Result<_>>()?,
            filters: source.filters.iter().map(Proto::of_expr).try_collect()?,
            pruning: source.pruner.as_ref().map(|pruner| Proto::of_expr(pruner.filter())).transpose()?,
            limit: config.limit,
            keeps_order: config.preserve_order,
        };
        let schema = Arc::new(Schema::new(vec![Field::new("files", DataType::Binary, false)]));
        let mut partitions = Vec::new();
        for group in &config.file_groups {
            let mut bytes = Vec::new();
            write(&scan.shares(group)?, &mut bytes)?;
            let files = Arc::new(BinaryArray::from_iter_values([bytes]));
            partitions.push(vec![RecordBatch::try_new(Arc::clone(&schema), vec![files])?]);
        }
        Ok(Some((scan, MemorySourceConfig::try_new_exec(&partitions, schema, None)?)))
    }

    fn shares(&mut self, group: &FileGroup) -> Result<Vec<Share>> {
        let parts: Vec<_> =
            group.iter().map(|part| DataFile::of(part).map(|file| (file, part.range()))).try_collect()?;
        let share = |parts: &[(&DataFile, (u64, u64))]| {
            let Folder { location, layout, format, values } = &*parts[0].0.folder;
            let known = self.kinds.iter().position(|kind| kind.0.columns == layout.columns && kind.1 == *format);
            let kind = known.unwrap_or_else(|| {
                self.kinds.push((bare(layout), format.clone()));
                self.kinds.len() - 1
            });
            let part = |&(file, (start, end)): &(&DataFile, _)| {
                let name = file.location.name();
                let is_inside = location.join(name) == file.location;
                let place = if is_inside { Place::In(name.to_owned()) } else { Place::At(file.location.clone()) };
                (place, file.bytes, start, end)
            };
            let values = values.iter().map(|value| Ok(Proto::of(&protobuf::ScalarValue::try_from(value)?)));
            let values = values.collect::<Result<_>>()?;
            Ok(Share { location: location.clone(), kind, values, parts: parts.iter().map(part).collect() })
        };
        parts.chunk_by(|one, next| Arc::ptr_eq(&one.0.folder, &next.0.folder)).map(share).collect()
    }

    pub(crate) fn over(self, inputs: &[Plan], storage: &Arc<dyn Storage>, context: &TaskContext) -> Result<Plan> {
        let kinds = self.kinds.into_iter().map(|(layout, format)| (Arc::new(layout), format)).collect_vec();
        let leaf = inputs.first().and_then(in_memory).ok_or_else(|| damaged("a scan has no files"))?;
        let rows = leaf.partitions().iter().flatten().flat_map(RecordBatch::columns);
        let rows = rows.filter_map(|files| files.as_binary_opt::<i32>()).flatten().flatten();
        let groups = rows.map(|shares| group(read(shares)?, &kinds)).try_collect()?;

        let mut source = TableFiles::new(Arc::clone(storage), Arc::new(self.table), None);
        let schema = Arc::clone(source.schema.table_schema());
        let expr = |encoded: &Proto| encoded.expr(&schema, context);
        let columns = self.projection.iter().map(|(column, name)| expr(column).map(|it| ProjectionExpr::new(it, name)));
        let columns = ProjectionExprs::new(columns.collect::<Result<Vec<_>>>()?);
        source.projection = SplitProjection::new(source.schema.file_schema(), &columns);
        source.filters = self.filters.iter().map(expr).try_collect()?;
        let pruning = self.pruning.as_ref().map(expr).transpose()?;
        source.pruner = pruning.and_then(|filter| Pruner::of_compiled(&source.table, &schema, filter));
        let config = FileScanConfigBuilder::new(ObjectStoreUrl::local_filesystem(), Arc::new(source))
            .with_file_groups(groups)
            .with_limit(self.limit)
            .with_preserve_order(self.keeps_order);
        Ok(DataSourceExec::from_data_source(config.build()))
    }
}

fn group(shares: Vec<Share>, kinds: &[(Arc<Layout>, FileFormat)]) -> Result<FileGroup> {
    let (mut files, mut ranges) = (Vec::new(), Vec::new());
    for Share { location, kind, values, parts } in shares {
        let (layout, format) = kinds.get(kind).cloned().ok_or_else(|| damaged("a folder has no format"))?;
        let values = values.iter().map(|value| Ok(ScalarValue::try_from(&value.message::<protobuf::ScalarValue>()?)?));
        let folder = Arc::new(Folder { location, layout, format, values: values.collect::<Result<_>>()? });
        for (place, bytes, start, end) in parts {
            let location = match place {
                Place::In(name) => folder.location.join(&name),
                Place::At(location) => location,
            };
            files.push((Arc::clone(&folder), location, bytes));
            ranges.push((start, end));
        }
    }
    Ok(splits::in_order(files).iter().zip(ranges).map(|(file, (start, end))| file.part(start, end)).collect())
}

fn bare(layout: &Layout) -> Layout {
    Layout::new(layout.columns.clone(), layout.stored_as, Properties::new())
}

pub(crate) fn in_memory(leaf: &Plan) -> Option<&MemorySourceConfig> {
    leaf.downcast_ref::<DataSourceExec>()?.data_source().downcast_ref()
}
