//! What `information_schema` says of a table or view, on MariaDB and on MySQL from 5.7.

use mysql::Conn;
use mysql::prelude::{FromRow, Queryable};
use skep_error::{Error, Result};

use super::connect::error;

#[derive(Debug, Clone)]
pub(crate) struct TableSchema {
    pub(crate) is_mariadb: bool,
    pub(crate) is_view: bool,
    pub(crate) comment: Option<String>,
    /// `None` for a view.
    pub(crate) engine: Option<String>,
    /// Whether the engine has snapshots and rollback. False for a view, whose tables are not known.
    pub(crate) transactional: bool,
    /// The optimizer's figures, which can be far off. Zero for a view.
    pub(crate) estimated_rows: u64,
    pub(crate) estimated_bytes: u64,
    pub(crate) columns: Vec<ColumnSchema>,
    /// The primary key first, then the unique indexes, then the rest.
    pub(crate) indexes: Vec<Index>,
}

#[derive(Debug, Clone)]
pub(crate) struct ColumnSchema {
    pub(crate) name: String,
    pub(crate) mysql_type: MySqlType,
    /// The type as the server prints it, such as `int(10) unsigned`.
    pub(crate) declared: String,
    pub(crate) nullable: bool,
    pub(crate) has_default: bool,
    pub(crate) auto_increment: bool,
    pub(crate) generated: bool,
    /// `ON UPDATE CURRENT_TIMESTAMP`.
    pub(crate) stamped: bool,
    pub(crate) charset: Option<String>,
    pub(crate) collation: Option<String>,
    pub(crate) comment: Option<String>,
}

#[derive(Debug, Clone)]
pub(crate) struct Index {
    pub(crate) name: String,
    pub(crate) unique: bool,
    /// A B-tree, so that a range of its first column can be read alone.
    pub(crate) ordered: bool,
    /// Whether some part is only a prefix of its column, or an expression.
    pub(crate) partial: bool,
    /// The columns up to the first expression.
    pub(crate) columns: Vec<String>,
}

impl Index {
    pub(crate) fn is_primary(&self) -> bool {
        self.name == "PRIMARY"
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum MySqlType {
    /// Of 1, 2, 3, 4 or 8 bytes.
    Integer {
        bytes: u8,
        unsigned: bool,
    },
    Decimal {
        precision: u8,
        scale: u8,
        unsigned: bool,
    },
    Float,
    Double,
    /// The number of bits.
    Bit(u8),
    Year,
    Date,
    /// These three hold the number of digits after the second.
    DateTime(u8),
    Timestamp(u8),
    Time(u8),
    /// These two hold a length in characters.
    Char(u32),
    VarChar(u32),
    /// These four hold a length in bytes.
    Text(u32),
    Binary(u32),
    VarBinary(u32),
    Blob(u32),
    Enum(Vec<String>),
    Set(Vec<String>),
    /// MySQL's own. MariaDB's JSON is a `Text`.
    Json,
    Geometry,
    /// Such as MariaDB's `uuid` and `inet6`, which go to and fro as text.
    Other,
}

impl MySqlType {
    /// Reads `COLUMN_TYPE`.
    fn parse(declared: &str) -> Self {
        let (name, rest) = declared.split_at(declared.find(['(', ' ']).unwrap_or(declared.len()));
        let arguments = rest.strip_prefix('(').and_then(|rest| rest.rsplit_once(')')).map_or("", |(inside, _)| inside);
        let number = |index| arguments.split(',').nth(index).and_then(|text| text.parse().ok()).unwrap_or(0_u32);
        let small = |index| u8::try_from(number(index)).unwrap_or(u8::MAX);
        let unsigned = rest.contains("unsigned");
        let integer = |bytes| Self::Integer { bytes, unsigned };
        match name.to_ascii_lowercase().as_str() {
            "tinyint" => integer(1),
            "smallint" => integer(2),
            "mediumint" => integer(3),
            "int" => integer(4),
            "bigint" => integer(8),
            "decimal" => Self::Decimal { precision: small(0), scale: small(1), unsigned },
            "float" => Self::Float,
            "double" => Self::Double,
            "bit" => Self::Bit(small(0)),
            "year" => Self::Year,
            "date" => Self::Date,
            "datetime" => Self::DateTime(small(0)),
            "timestamp" => Self::Timestamp(small(0)),
            "time" => Self::Time(small(0)),
            "char" => Self::Char(number(0)),
            "varchar" => Self::VarChar(number(0)),
            "tinytext" => Self::Text(0xFF),
            "text" => Self::Text(0xFFFF),
            "mediumtext" => Self::Text(0xFF_FFFF),
            "longtext" => Self::Text(u32::MAX),
            "binary" => Self::Binary(number(0)),
            "varbinary" => Self::VarBinary(number(0)),
            "tinyblob" => Self::Blob(0xFF),
            "blob" => Self::Blob(0xFFFF),
            "mediumblob" => Self::Blob(0xFF_FFFF),
            "longblob" => Self::Blob(u32::MAX),
            "enum" => Self::Enum(members(arguments)),
            "set" => Self::Set(members(arguments)),
            "json" => Self::Json,
            "geometry" | "point" | "linestring" | "polygon" | "multipoint" | "multilinestring" | "multipolygon"
            | "geometrycollection" | "geomcollection" => Self::Geometry,
            _ => Self::Other,
        }
    }
}

/// The strings of `'a','it''s','back\\slash'`.
fn members(list: &str) -> Vec<String> {
    let mut members = Vec::new();
    let mut characters = list.chars().peekable();
    while characters.any(|character| character == '\'') {
        let mut member = String::new();
        while let Some(character) = characters.next() {
            member.push(match character {
                '\'' if characters.next_if_eq(&'\'').is_none() => break,
                '\\' => match characters.next() {
                    Some('0') => '\0',
                    Some('n') => '\n',
                    Some('r') => '\r',
                    other => other.unwrap_or('\\'),
                },
                other => other,
            });
        }
        members.push(member);
    }
    members
}

impl TableSchema {
    pub(crate) fn find(conn: &mut Conn, database: &str, table: &str) -> Result<Option<Self>> {
        // With both names given as constants the server looks the table up, so its own rule for case applies.
        let mut catalog = Catalog { conn, database, table };
        type Row = (String, String, Option<String>, bool, u64, u64, bool);
        let tables: Vec<Row> = catalog.select(
            "TABLE_TYPE, COALESCE(TABLE_COMMENT, ''), ENGINE,
             EXISTS (SELECT 1 FROM information_schema.ENGINES e WHERE e.ENGINE = t.ENGINE AND e.TRANSACTIONS = 'YES'),
             CAST(COALESCE(TABLE_ROWS, 0) AS UNSIGNED), CAST(COALESCE(DATA_LENGTH, 0) AS UNSIGNED),
             VERSION() LIKE '%MariaDB%'",
            "TABLES t",
            "1",
        )?;
        let Some((kind, comment, engine, transactional, estimated_rows, estimated_bytes, is_mariadb)) =
            tables.into_iter().next()
        else {
            return Ok(None);
        };
        let is_view = kind.ends_with("VIEW");
        Ok(Some(Self {
            is_mariadb,
            is_view,
            // A view's comment is the word VIEW.
            comment: Some(comment).filter(|comment| !comment.is_empty() && !is_view),
            engine,
            transactional,
            estimated_rows,
            estimated_bytes,
            columns: catalog.columns()?,
            indexes: catalog.indexes()?,
        }))
    }
}

/// The rows of `information_schema` that are about one table.
struct Catalog<'a> {
    conn: &'a mut Conn,
    database: &'a str,
    table: &'a str,
}

impl Catalog<'_> {
    fn select<T: FromRow>(&mut self, columns: &str, view: &str, order: &str) -> Result<Vec<T>> {
        let sql = format!(
            "SELECT {columns} FROM information_schema.{view} WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? ORDER BY {order}"
        );
        let rows = self.conn.exec_opt(sql, (self.database, self.table)).map_err(error)?;
        rows.into_iter()
            .map(|row| {
                row.map_err(|_| Error::external(format!("the server's description of {} is unreadable", self.table)))
            })
            .collect()
    }

    fn columns(&mut self) -> Result<Vec<ColumnSchema>> {
        type Row = (String, Vec<u8>, bool, bool, String, Option<String>, Option<String>, String);
        let rows: Vec<Row> = self.select(
            "COLUMN_NAME, COLUMN_TYPE, IS_NULLABLE = 'YES', COLUMN_DEFAULT IS NOT NULL, UPPER(COALESCE(EXTRA, '')),
             CHARACTER_SET_NAME, COLLATION_NAME, COALESCE(COLUMN_COMMENT, '')",
            "COLUMNS",
            "ORDINAL_POSITION",
        )?;
        let columns = rows.into_iter().map(|row| {
            let (name, declared, nullable, has_default, extra, charset, collation, comment) = row;
            let declared = String::from_utf8_lossy(&declared).into_owned();
            ColumnSchema {
                name,
                mysql_type: MySqlType::parse(&declared),
                declared,
                nullable,
                has_default,
                auto_increment: extra.contains("AUTO_INCREMENT"),
                // MySQL's DEFAULT_GENERATED, with no space, only marks a default that is an expression.
                generated: extra.contains(" GENERATED"),
                stamped: extra.contains("ON UPDATE"),
                charset,
                collation,
                comment: Some(comment).filter(|comment| !comment.is_empty()),
            }
        });
        Ok(columns.collect())
    }

    fn indexes(&mut self) -> Result<Vec<Index>> {
        let parts: Vec<(String, bool, bool, bool, Option<String>)> = self.select(
            "INDEX_NAME, NON_UNIQUE = 0, INDEX_TYPE = 'BTREE', SUB_PART IS NOT NULL, COLUMN_NAME",
            "STATISTICS",
            "INDEX_NAME <> 'PRIMARY', NON_UNIQUE, INDEX_NAME, SEQ_IN_INDEX",
        )?;
        let indexes = parts.chunk_by(|a, b| a.0 == b.0).filter_map(|parts| {
            let (name, unique, ordered, ..) = parts.first()?.clone();
            let partial = parts.iter().any(|(.., prefix, column)| *prefix || column.is_none());
            let columns = parts.iter().map_while(|(.., column)| column.clone()).collect();
            Some(Index { name, unique, ordered, partial, columns })
        });
        Ok(indexes.collect())
    }
}

#[cfg(test)]
mod tests {
    use super::MySqlType;

    #[test]
    fn reads_declared_types() {
        for (declared, expected) in [
            ("int(10) unsigned zerofill", MySqlType::Integer { bytes: 4, unsigned: true }),
            ("bigint", MySqlType::Integer { bytes: 8, unsigned: false }),
            ("decimal(65,30)", MySqlType::Decimal { precision: 65, scale: 30, unsigned: false }),
            ("datetime /* mariadb-5.3 */", MySqlType::DateTime(0)),
            ("time(6)", MySqlType::Time(6)),
            (r"enum('','it''s','a,b)','c\\d')", MySqlType::Enum(["", "it's", "a,b)", r"c\d"].map(Into::into).into())),
            ("inet6", MySqlType::Other),
        ] {
            assert_eq!(MySqlType::parse(declared), expected, "{declared}");
        }
    }
}
