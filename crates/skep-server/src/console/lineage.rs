//! Which table feeds which: what the pipelines' latest runs recorded, and what the stored views read.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use skep_error::Result;
use skep_pipeline::{Flow, History, Node, NodeKind};
use skep_warehouse::TableName;

use super::reading::Asked;
use super::tables::names_in;
use crate::site::Site;

/// An edge is a pair of places in `nodes`. A pipeline or view that cannot be read is left out, and named in `unread`.
pub(super) fn graph(site: &Site, _: &Asked) -> Result<Value> {
    let warehouse = site.sessions.warehouse();
    let catalog = warehouse.catalog();
    let mut stored = BTreeMap::new();
    for database in catalog.database_names()? {
        stored.extend(names_in(catalog, &database)?);
    }
    let (mut flows, mut unread) = (Vec::new(), Vec::new());
    for pipeline in History::pipelines(warehouse)? {
        match History::open(warehouse, &pipeline).and_then(|history| history.flows()) {
            Ok(own) => flows.extend(own.into_iter().map(|flow| (Some(pipeline.clone()), flow))),
            Err(error) => unread.push((pipeline, error.to_string())),
        }
    }
    for (view, _) in stored.iter().filter(|(_, is_view)| **is_view) {
        match Flow::of_view(view, catalog) {
            Ok(flow) => flows.push((None, flow)),
            Err(error) => unread.push((view.to_string(), error.to_string())),
        }
    }

    let mut writers: BTreeMap<&Node, BTreeSet<(&str, &str)>> = BTreeMap::new();
    for (pipeline, flow) in &flows {
        writers.entry(&flow.to).or_default().extend(pipeline.as_deref().map(|it| (it, flow.step.as_str())));
        flow.from.iter().for_each(|node| _ = writers.entry(node).or_default());
    }
    let places: BTreeMap<_, _> = writers.keys().copied().zip(0_usize..).collect();
    let pairs = flows.iter().flat_map(|(_, flow)| flow.from.iter().map(|from| (places[from], places[&flow.to])));
    let edges: BTreeSet<_> = pairs.collect();
    let describe = |(node, writers): (&&Node, _)| {
        let kind = match (node.kind, stored.get(&TableName::new(&node.database, &node.name))) {
            (NodeKind::Table, Some(true)) => json!("view"),
            (NodeKind::Table, None) => json!("absent"),
            (kind, _) => json!(kind),
        };
        json!({ "kind": kind, "database": node.database, "name": node.name, "writers": writers })
    };
    Ok(json!({ "nodes": writers.iter().map(describe).collect::<Vec<_>>(), "edges": edges, "unread": unread }))
}
