use serde::{Deserialize, Serialize};
use skep_config::Connection;
use skep_databases::{Relation, Selection, Source, execute};
use skep_error::Result;
use skep_jobs::transfer::{Databases, Input, Intake, Limits, Recipe};
use skep_types::Column;
use tempfile::NamedTempFile;

use crate::support::{Site, assert_refused};

#[derive(Clone, Serialize, Deserialize)]
struct AsTheyAre(Vec<Column>);

impl Recipe for AsTheyAre {
    const NAME: &str = "test";

    fn columns(&self) -> Vec<Column> {
        self.0.clone()
    }

    fn rows<'a>(&mut self, databases: Databases, intake: &mut Intake<'a>) -> Result<Option<Input<'a>>> {
        intake.read_databases(databases.snapshot(Some(1))?).map(Some)
    }
}

fn part(file: &NamedTempFile, tables: &[(&str, &str)]) -> (Source, Vec<Selection>) {
    let connection = Connection::Sqlite(file.path().to_owned());
    for (name, query) in tables {
        execute(&connection, &format!("CREATE TABLE {name} AS {query}"), |_| Ok(())).unwrap();
    }
    let selections = tables.iter().map(|(name, _)| Relation::Table((*name).to_owned()).into());
    (Source::connect(&connection).unwrap(), selections.collect())
}

#[test]
fn the_rows_of_several_databases_follow_one_another_in_types_that_hold_all() {
    let (site, files) = (Site::new(""), [(); 2].map(|()| NamedTempFile::new().unwrap()));
    let first = [("a", "SELECT CAST(1 AS int) v"), ("b", "SELECT CAST(2 AS int) v")];
    let parts = || vec![part(&files[0], &first), part(&files[1], &[("c", "SELECT CAST('007' AS text) other")])];
    let read = site.consume(Limits::default(), |transfer| {
        let databases = Databases::new(parts())?;
        let mut recipe = AsTheyAre(databases.description().columns.clone());
        Ok(transfer.copy(databases, &mut recipe)?.unwrap())
    });
    assert_eq!(read.unwrap().0, ["007", "1", "2"]);

    let uneven = part(&files[0], &[("one", "SELECT CAST(1 AS int) v"), ("two", "SELECT 'a' v, 'b' w")]);
    assert_refused(Databases::new(vec![uneven]), &["`two` gives 2 columns"]);
}
