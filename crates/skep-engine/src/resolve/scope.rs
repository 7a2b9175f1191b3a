//! What the names in an expression mean.

use std::collections::HashMap;
use std::ptr;

use datafusion::logical_expr::{Expr, LogicalPlan};
use itertools::Itertools;
use recursive::recursive;
use skep_error::{Error, Reason, Result, Span};
use skep_functions::Typed;
use skep_hiveql::ast::{self, ExprKind};

use super::{Relation, syntax};

/// A plan that is being built, and the names that stand for its columns.
pub(super) struct Rows<'q> {
    pub plan: LogicalPlan,
    pub scope: Scope<'q>,
}

impl Rows<'_> {
    pub(super) fn new(table: Option<&str>, relation: Relation) -> Self {
        Self { plan: relation.plan, scope: Scope::new(table, relation.outputs) }
    }
}

#[derive(Clone)]
pub(super) struct Field {
    /// In lower case, as is `name`.
    pub table: Option<String>,
    pub name: String,
    pub value: Typed,
    /// A column that USING has merged can only be reached through its table's name.
    pub merged: bool,
    /// `*` leaves it out.
    pub is_virtual: bool,
    pub is_partition_key: bool,
}

#[derive(Clone, Default)]
pub(super) struct Scope<'q> {
    /// The columns of the FROM clause.
    pub fields: Vec<Field>,
    /// Expressions whose values the plan already holds.
    pub computed: Vec<(&'q ast::Expr, Typed)>,
    /// Set once rows have been merged, after which only some of the `fields` still have a value.
    pub groups: Option<Groups>,
    /// Conditions from within the FROM clause that need the outer query's columns, and so are not yet applied.
    pub correlated: Vec<Expr>,
    /// Names from the select list.
    pub aliases: Vec<(String, Typed)>,
    /// Whether an alias hides a column of the same name, as it does in ORDER BY.
    pub aliases_first: bool,
}

#[derive(Clone)]
pub(super) struct Groups {
    /// The value of each field that is a key, by the field's own value.
    pub columns: HashMap<Expr, Expr>,
    pub cause: Cause,
}

#[derive(Clone, Copy)]
pub(super) enum Cause {
    GroupBy,
    /// A GROUP BY that holds a number, which was probably meant as a position.
    GroupByNumber,
    Distinct,
}

/// `column` or `table.column`.
#[derive(Clone, Copy)]
pub(super) struct ColumnName<'q> {
    pub table: Option<&'q ast::Ident>,
    pub column: &'q ast::Ident,
}

impl<'q> ColumnName<'q> {
    pub(super) fn of(expr: &'q ast::Expr) -> Option<Self> {
        match &expr.kind {
            ExprKind::Name(column) => Some(Self { table: None, column }),
            ExprKind::Field { base, field } => match &base.kind {
                ExprKind::Name(table) => Some(Self { table: Some(table), column: field }),
                _ => None,
            },
            _ => None,
        }
    }

    pub(super) fn span(self) -> Span {
        self.table.map_or(self.column.span, |table| table.span.to(self.column.span))
    }
}

impl Field {
    pub(super) fn new(table: Option<&str>, name: &str, value: Typed) -> Self {
        let (table, name) = (table.map(str::to_owned), name.to_lowercase());
        Self { table, name, value, merged: false, is_virtual: false, is_partition_key: false }
    }

    fn belongs_to(&self, table: Option<&ast::Ident>) -> bool {
        table.map_or(!self.merged, |table| self.table.as_ref() == Some(&table.name))
    }

    fn full_name(&self) -> String {
        self.table.iter().chain([&self.name]).join(".")
    }
}

impl<'q> Scope<'q> {
    pub(super) fn new(table: Option<&str>, columns: Vec<(String, Typed)>) -> Self {
        let field = |(name, value): (String, Typed)| Field::new(table, &name, value);
        Self { fields: columns.into_iter().map(field).collect(), ..Self::default() }
    }

    pub(super) fn has_table(&self, table: &ast::Ident) -> bool {
        self.fields.iter().any(|field| field.belongs_to(Some(table)))
    }

    pub(super) fn field(&self, name: ColumnName) -> Result<Option<&Field>> {
        let found = self.fields.iter().filter(|field| field.name == name.column.name && field.belongs_to(name.table));
        // Of several columns with one name, only those that are keys are left after grouping.
        let is_key = |field: &&Field| self.groups.as_ref().is_some_and(|it| it.columns.contains_key(&field.value.expr));
        if let Ok(key) = found.clone().filter(is_key).exactly_one() {
            return Ok(Some(key));
        }
        found.at_most_one().map_err(|fields| {
            let error = Error::invalid(format_args!("column `{}` is ambiguous", name.column))
                .because(Reason::AmbiguousColumn)
                .at(name.span());
            let choices: Vec<_> = fields.map(|field| format!("`{}`", field.full_name())).collect();
            if choices.iter().all_unique() {
                error.hint(format_args!("write {}", choices.join(" or ")))
            } else {
                error.hint("give the columns, or the tables that hold them, different names with AS")
            }
        })
    }

    pub(super) fn value(&self, name: ColumnName) -> Result<Option<Typed>> {
        let alias = || if name.table.is_none() { self.alias(name.column) } else { Ok(None) };
        if self.aliases_first
            && let Some(value) = alias()?
        {
            return Ok(Some(value));
        }
        let column = self.field(name).and_then(|field| field.map(|field| self.read(field, name.span())).transpose());
        match column {
            Ok(Some(_)) => column,
            _ => alias()?.map_or(column, |value| Ok(Some(value))),
        }
    }

    pub(super) fn alias(&self, name: &ast::Ident) -> Result<Option<Typed>> {
        let values = self.aliases.iter().filter(|(alias, _)| *alias == name.name).map(|(_, value)| value);
        values.unique_by(|value| &value.expr).at_most_one().map(|value| value.cloned()).map_err(|_| {
            Error::invalid(format_args!("`{name}` is ambiguous: the select list has several columns of that name"))
                .hint("give them different names with AS")
                .at(name.span)
        })
    }

    /// The value that a field has now.
    pub(super) fn read(&self, field: &Field, span: Span) -> Result<Typed> {
        let Some(groups) = &self.groups else { return Ok(field.value.clone()) };
        if let Some(key) = groups.columns.get(&field.value.expr) {
            return Ok(Typed { expr: key.clone(), hive_type: field.value.hive_type.clone() });
        }
        let name = &field.name;
        let ungrouped = Error::invalid(format_args!("column `{name}` is neither in GROUP BY nor inside an aggregate"));
        let error = match groups.cause {
            Cause::GroupBy => {
                ungrouped.hint(format_args!("add it to GROUP BY, or pick one value, as in `max({name})`"))
            }
            Cause::GroupByNumber => ungrouped
                .hint("a number in GROUP BY is a constant; for positions, SET hive.groupby.position.alias=true"),
            Cause::Distinct => Error::invalid(format_args!("SELECT DISTINCT cannot be sorted by `{name}`"))
                .hint("add the column to the select list"),
        };
        Err(error.because(Reason::NotGrouped).at(span))
    }

    /// The columns that `*` or `table.*` stands for.
    pub(super) fn expand(&self, table: Option<&ast::Ident>, span: Span) -> Result<Vec<&Field>> {
        let fields: Vec<_> = self.fields.iter().filter(|field| field.belongs_to(table) && !field.is_virtual).collect();
        match table {
            _ if !fields.is_empty() => Ok(fields),
            Some(table) => Err(self.unknown_table(table)),
            None => Err(Error::invalid("`*` needs a FROM clause").at(span)),
        }
    }

    pub(super) fn computed(&self, expr: &ast::Expr) -> Option<&Typed> {
        self.computed.iter().find(|(known, _)| self.same(known, expr)).map(|(_, value)| value)
    }

    /// Whether the two are one expression, apart from how their columns are qualified.
    #[recursive]
    pub(super) fn same(&self, left: &ast::Expr, right: &ast::Expr) -> bool {
        if ptr::eq(left, right) {
            return true;
        }
        if syntax::last_name(left) != syntax::last_name(right) {
            return false;
        }
        if let (Some(left), Some(right)) = (self.field_of(left), self.field_of(right)) {
            return left.value.expr == right.value.expr;
        }
        syntax::same_operation(left, right) && {
            let (left, right) = (syntax::children(left), syntax::children(right));
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| self.same(left, right))
        }
    }

    /// The field that `expr` names, if it is no more than a name.
    pub(super) fn field_of(&self, expr: &ast::Expr) -> Option<&Field> {
        self.field(ColumnName::of(expr)?).ok()?
    }

    pub(super) fn unknown_column(&self, name: ColumnName) -> Error {
        let column = &name.column.name;
        if ["block__offset__inside__file", "row__offset__inside__block", "row__id"].contains(&column.as_str()) {
            return Error::unsupported(format_args!("the virtual column `{column}` is not supported")).at(name.span());
        }
        let fields = self.fields.iter().filter(|field| field.belongs_to(name.table)).map(|field| &field.name);
        let error = match name.table {
            None => Error::not_found(format_args!("there is no column `{column}`"))
                .because(Reason::UnknownName)
                .suggest(column, fields.chain(self.aliases.iter().map(|(alias, _)| alias))),
            Some(table) => {
                let error =
                    Error::not_found(format_args!("`{table}` has no column `{column}`")).because(Reason::UnknownColumn);
                match self.fields.iter().find(|field| field.name == *column) {
                    Some(elsewhere) => error.hint(format_args!("did you mean `{}`?", elsewhere.full_name())),
                    None => error.suggest(column, fields),
                }
            }
        };
        error.at(name.column.span)
    }

    pub(super) fn unknown_table(&self, table: &ast::Ident) -> Error {
        let error = Error::not_found(format_args!("there is no table or alias `{table}` here"))
            .because(Reason::UnknownName)
            .at(table.span);
        let tables: Vec<_> = self.fields.iter().filter_map(|field| field.table.as_deref()).unique().collect();
        let error = error.suggest(&table.name, &tables);
        if error.hints().is_empty() && !tables.is_empty() {
            return error.hint(format_args!("the names here are `{}`", tables.join("`, `")));
        }
        error
    }
}
