//! What the server says of itself. The kinds have the numbers of ODBC's `SQLGetInfo`.

use skep_error::{Error, Result};

use super::messages::{GetInfo, Info, InfoValue};
use crate::sessions::Sessions;

/// Drivers choose their SQL by it.
const HIVE_VERSION: &str = "3.1.3";
/// The reserved words of Hive 3.1 that ODBC does not reserve too.
const KEYWORDS: &str = "ARRAY,BIGINT,BINARY,BOOLEAN,CONF,CUBE,DATABASE,EXCHANGE,EXTENDED,FLOOR,FOLLOWING,FUNCTION,\
    GROUPING,IF,IMPORT,LATERAL,LESS,MACRO,MAP,MORE,OUT,OVER,PARTITION,PERCENT,PRECEDING,RANGE,READS,REDUCE,REGEXP,\
    RLIKE,ROLLUP,ROW,START,TABLESAMPLE,TRANSFORM,TRIGGER,TRUNCATE,UNBOUNDED,UNIQUEJOIN,WINDOW";

const DATA_SOURCE_NAME: i32 = 2;
const SERVER_NAME: i32 = 13;
const SEARCH_PATTERN_ESCAPE: i32 = 14;
const DBMS_NAME: i32 = 17;
const DBMS_VERSION: i32 = 18;
const ACCESSIBLE_TABLES: i32 = 19;
const ACCESSIBLE_PROCEDURES: i32 = 20;
const IS_READ_ONLY: i32 = 25;
const IDENTIFIER_CASE: i32 = 28;
const IDENTIFIER_QUOTE: i32 = 29;
const MAX_COLUMN_NAME: i32 = 30;
const MAX_SCHEMA_NAME: i32 = 32;
const MAX_TABLE_NAME: i32 = 35;
const TRANSACTIONS: i32 = 46;
const NULL_COLLATION: i32 = 85;
const MAX_STATEMENT: i32 = 105;
const HAS_CATALOGS: i32 = 10003;
const MAX_IDENTIFIER: i32 = 10005;
const ODBC_KEYWORDS: i32 = 10006;

const SQL_IC_LOWER: i16 = 2;
const SQL_TC_NONE: i16 = 0;
const SQL_NC_LOW: i16 = 1;

pub(super) fn get(sessions: &Sessions, request: &GetInfo) -> Result<Info> {
    request.session.find(sessions)?;
    let small = |value| Info::of(InfoValue { small: Some(value), ..InfoValue::default() });
    let length = |value| Info::of(InfoValue { length: Some(value), ..InfoValue::default() });
    Ok(match request.kind {
        SERVER_NAME | DATA_SOURCE_NAME => Info::text("Hive"),
        DBMS_NAME => Info::text("Apache Hive"),
        DBMS_VERSION => Info::text(HIVE_VERSION),
        ODBC_KEYWORDS => Info::text(KEYWORDS),
        SEARCH_PATTERN_ESCAPE => Info::text("\\"),
        IDENTIFIER_QUOTE => Info::text("`"),
        ACCESSIBLE_TABLES => Info::text("Y"),
        ACCESSIBLE_PROCEDURES | HAS_CATALOGS => Info::text("N"),
        IS_READ_ONLY => Info::text(if sessions.allows_writes() { "N" } else { "Y" }),
        IDENTIFIER_CASE => small(SQL_IC_LOWER),
        TRANSACTIONS => small(SQL_TC_NONE),
        NULL_COLLATION => small(SQL_NC_LOW),
        MAX_COLUMN_NAME | MAX_SCHEMA_NAME | MAX_TABLE_NAME | MAX_IDENTIFIER => length(128),
        MAX_STATEMENT => length(sessions.limits().message_bytes as i64),
        other => return Err(Error::unsupported(format!("the server has no information of the kind {other}"))),
    })
}

impl Info {
    pub(super) fn text(text: &str) -> Self {
        Self::of(InfoValue { text: Some(text.to_owned()), ..InfoValue::default() })
    }

    fn of(value: InfoValue) -> Self {
        Self { value, ..Self::default() }
    }
}
