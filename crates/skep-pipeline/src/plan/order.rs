//! The rules of order. `after` and the flow of rows must hold. Each later rule gives way to those before it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;
use skep_error::{Error, Result};
use skep_hiveql::lineage::Access;
use skep_warehouse::TableName;

use super::days::misses;
use super::footprint::{Footprint, Use};
use super::graph::Graph;
use super::{Task, Work};
use crate::file::Step;

#[derive(Clone, Copy)]
pub(super) enum Reason<'a> {
    After,
    Reads(&'a TableName),
    /// One of the rules that give way, and so are in no cycle.
    Preferred,
}

/// What one step is to one table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Role {
    /// Creates it, and neither fills nor reads it.
    Creator,
    Writer,
    Reader,
    /// Needs only that it exists.
    Describer,
    /// Drops it and leaves it so.
    Dropper,
}

struct User<'a> {
    step: usize,
    role: Role,
    uses: Vec<&'a Use>,
}

impl<'a> User<'a> {
    fn new(step: usize, uses: Vec<&'a Use>) -> Self {
        let has = |access: Access| uses.iter().any(|it| it.access == access);
        let role = match () {
            () if uses.iter().any(|it| it.adds_rows()) => Role::Writer,
            () if has(Access::Alter) && !has(Access::Create) => Role::Writer,
            () if uses.iter().any(|it| it.is_read()) => Role::Reader,
            () if has(Access::Create) => Role::Creator,
            () if has(Access::Drop) => Role::Dropper,
            () => Role::Describer,
        };
        Self { step, role, uses }
    }

    fn has(&self, access: &Access) -> bool {
        self.uses.iter().any(|it| it.access == *access)
    }

    /// Whether it may read what the other writes on the same day.
    fn sees(&self, writer: &Self) -> bool {
        let writes = || writer.uses.iter().filter(|it| it.adds_rows());
        let mut reads = self.uses.iter().filter(|it| it.is_read());
        writes().next().is_none() || reads.any(|read| writes().any(|write| !misses(read, write)))
    }
}

/// All three lists are in the order of the file. `missing` are the databases that do not exist yet.
pub(super) fn arrange<'a>(
    steps: &[Step],
    tasks: &[Task],
    footprints: &'a [Footprint],
    missing: &BTreeSet<&str>,
) -> Result<Graph<Reason<'a>>> {
    let mut tables = BTreeMap::<_, Vec<User>>::new();
    for (step, footprint) in footprints.iter().enumerate() {
        for (table, uses) in footprint.uses.iter().into_group_map_by(|it| &it.table) {
            tables.entry(table).or_default().push(User::new(step, uses));
        }
    }
    let mut order = Order { graph: Graph::new(steps.len()), steps, tasks, footprints };
    let places: HashMap<_, _> = steps.iter().enumerate().map(|(place, step)| (&step.name, place)).collect();
    for (place, step) in steps.iter().enumerate() {
        step.after.iter().try_for_each(|name| order.require(places[name], place, Reason::After))?;
    }
    for (table, users) in &tables {
        for (writer, reader) in with(users, Role::Writer).cartesian_product(with(users, Role::Reader)) {
            if reader.sees(writer) {
                order.require(writer.step, reader.step, Reason::Reads(table))?;
            }
        }
    }
    tables.values().for_each(|users| order.creators_first(users));
    order.databases_first();
    tables.values().for_each(|users| order.writers_in_turn(users));
    order.exports_before_their_checks();
    tables.values().for_each(|users| order.checks_before_readers(users));
    order.exports_before_imports();
    tables.values().for_each(|users| order.what_exists_first(users));
    order.imports_make_databases(missing);
    Ok(order.graph)
}

fn with<'a, 'b>(users: &'a [User<'b>], role: Role) -> impl Iterator<Item = &'a User<'b>> + Clone {
    users.iter().filter(move |user| user.role == role)
}

struct Order<'a, 'b> {
    graph: Graph<Reason<'a>>,
    steps: &'b [Step],
    tasks: &'b [Task],
    footprints: &'a [Footprint],
}

impl<'a> Order<'a, '_> {
    fn require(&mut self, first: usize, second: usize, reason: Reason<'a>) -> Result<()> {
        if self.graph.add(first, second, reason) {
            return Ok(());
        }
        let cycle = [(second, first, &reason)].into_iter().chain(self.graph.path(second, first));
        let mut links = cycle.map(|(waiting, other, reason)| {
            let (Step { name, line, .. }, other) = (&self.steps[waiting], &self.steps[other].name);
            match reason {
                Reason::Reads(table) => format!("`{name}` (line {line}) reads {table}, which `{other}` writes"),
                Reason::After | Reason::Preferred => format!("`{name}` (line {line}) is to run after `{other}`"),
            }
        });
        Err(Error::invalid(links.join("; "))
            .context("the steps wait for each other in a cycle")
            .hint("if a step needs only earlier days, say so where it reads the table: where dt < '${date}'")
            .hint("or split a script in two, or join the steps into one script"))
    }

    fn prefer(&mut self, first: usize, second: usize) {
        self.graph.add(first, second, Reason::Preferred);
    }

    /// Has steps run one at a time, in this order where no other has been set.
    fn in_turn(&mut self, steps: &[usize]) {
        for (place, &second) in steps.iter().enumerate() {
            for &first in steps[..place].iter().rev() {
                if !self.graph.is_before(first, second) {
                    self.prefer(first, second);
                }
            }
        }
    }

    fn creators_first(&mut self, users: &[User]) {
        let creators: Vec<_> = with(users, Role::Creator).map(|it| it.step).collect();
        self.in_turn(&creators);
        for user in users.iter().filter(|it| !matches!(it.role, Role::Creator | Role::Dropper)) {
            creators.iter().for_each(|&creator| self.prefer(creator, user.step));
        }
    }

    fn databases_first(&mut self) {
        let footprints = self.footprints;
        for database in footprints.iter().flat_map(|it| it.defined_databases.keys()).unique() {
            let creates = |step: &usize| footprints[*step].defined_databases.get(database).copied();
            let creators: Vec<_> = (0..footprints.len()).filter(|step| creates(step) == Some(true)).collect();
            let others: Vec<_> = (0..footprints.len()).filter(|step| creates(step) == Some(false)).collect();
            self.in_turn(&creators);
            for user in (0..footprints.len()).filter(|step| footprints[*step].databases.contains(database)) {
                // One is enough, and the others may be long scripts.
                let is_served = creates(&user).is_some() || creators.iter().any(|it| self.graph.is_before(*it, user));
                if !is_served {
                    creators.iter().any(|&creator| self.graph.add(creator, user, Reason::Preferred));
                }
                others.iter().for_each(|&other| self.prefer(other.min(user), other.max(user)));
            }
        }
    }

    fn writers_in_turn(&mut self, users: &[User]) {
        self.in_turn(&with(users, Role::Writer).map(|it| it.step).collect::<Vec<_>>());
        for dropper in
            users.iter().filter(|it| it.has(&Access::Drop) && matches!(it.role, Role::Dropper | Role::Reader))
        {
            // One that stands before every writer clears the way. Any other tidies up.
            let is_last = dropper.role == Role::Reader
                || users.iter().any(|it| matches!(it.role, Role::Writer | Role::Creator) && it.step < dropper.step)
                || !users.iter().any(|it| matches!(it.role, Role::Writer | Role::Creator));
            for user in users {
                let (first, second) = if is_last { (user.step, dropper.step) } else { (dropper.step, user.step) };
                self.prefer(first, second);
            }
        }
    }

    fn checks_before_readers(&mut self, users: &[User]) {
        let (checks, readers): (Vec<_>, Vec<_>) = with(users, Role::Reader).partition(|it| self.is_check(it.step));
        for check in checks {
            with(users, Role::Writer).for_each(|writer| self.prefer(writer.step, check.step));
            readers.iter().for_each(|reader| self.prefer(check.step, reader.step));
        }
    }

    /// A step that reads only other days, or no rows, may still need the table that its writer makes.
    fn what_exists_first(&mut self, users: &[User]) {
        let is_created = with(users, Role::Creator).next().is_some();
        for user in users.iter().filter(|it| it.role == Role::Reader || (it.role == Role::Describer && !is_created)) {
            with(users, Role::Writer).for_each(|writer| self.prefer(writer.step, user.step));
        }
    }

    /// A check against a table that is exported, and not imported, is a check of that export.
    fn exports_before_their_checks(&mut self) {
        let (checks, imports): (Vec<_>, Vec<_>) = (0..self.steps.len()).partition(|step| self.is_check(*step));
        for (export, footprint) in self.footprints.iter().enumerate() {
            let Some(target) = &footprint.target else { continue };
            let names =
                |step: &usize| self.footprints[*step].sources.iter().any(|it| it.table.is_some() && it.covers(target));
            if !imports.iter().any(names) {
                let its_own: Vec<_> = checks.iter().copied().filter(names).collect();
                its_own.into_iter().for_each(|check| self.prefer(export, check));
            }
        }
    }

    fn exports_before_imports(&mut self) {
        for (export, footprint) in self.footprints.iter().enumerate() {
            let Some(target) = &footprint.target else { continue };
            for (step, other) in self.footprints.iter().enumerate().rev() {
                if other.sources.iter().any(|source| source.covers(target)) {
                    self.prefer(export, step);
                } else if step < export && other.target.as_ref().is_some_and(|it| it.covers(target)) {
                    self.in_turn(&[step, export]);
                }
            }
        }
    }

    fn imports_make_databases(&mut self, missing: &BTreeSet<&str>) {
        for &database in missing {
            let users = (0..self.steps.len()).filter(|step| self.footprints[*step].databases.contains(database));
            let (imports, others): (Vec<_>, Vec<_>) =
                users.partition(|it| matches!(self.tasks[*it].work, Work::Import { .. }));
            for other in others {
                if !imports.iter().any(|import| self.graph.is_before(*import, other)) {
                    imports.iter().any(|&import| self.graph.add(import, other, Reason::Preferred));
                }
            }
        }
    }

    fn is_check(&self, step: usize) -> bool {
        matches!(self.tasks[step].work, Work::Check(_))
    }
}
