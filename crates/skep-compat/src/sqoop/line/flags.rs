//! Every flag of every tool: its spelling, its value, what skep does about it, and the tools that take it.

use std::fmt;

use super::Tool;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    /// It is acted on.
    Must,
    /// It only steers the JVM or MapReduce.
    NoOp,
    /// It names a Java class. Those that come with Sqoop do what skep does anyway, and any other is refused.
    NoOpFor(&'static [&'static str]),
    /// With the way out.
    Refuse(&'static str),
}

/// What follows a flag.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Takes {
    Nothing,
    Text,
    /// Text that may run over several lines.
    Sql,
    /// Text that scripts build from variables, and that cannot be empty.
    Name,
    /// A path in the warehouse's file system.
    Path,
    /// A delimiter.
    Character,
}

const IMPORT: u16 = Tool::Import.bit();
const ALL_TABLES: u16 = Tool::ImportAllTables.bit();
const EXPORT: u16 = Tool::Export.bit();
const EVAL: u16 = Tool::Eval.bit();
const CODEGEN: u16 = Tool::Codegen.bit();
const CREATE: u16 = Tool::CreateHiveTable.bit();
const JOB: u16 = Tool::Job.bit();
const MERGE: u16 = Tool::Merge.bit();
const IMPORTS: u16 = IMPORT | ALL_TABLES;
const COPY: u16 = IMPORTS | EXPORT;
const CODE: u16 = COPY | CODEGEN;
const HCATALOG: u16 = CODE;
const HIVE: u16 = IMPORTS | CODEGEN | CREATE;
const DATABASE: u16 = CODE | CREATE | EVAL | Tool::ListDatabases.bit() | Tool::ListTables.bit();
const ANY: u16 = DATABASE | JOB | MERGE;

const MANAGERS: &[&str] =
    &["MySQLManager", "DirectMySQLManager", "PostgresqlManager", "DirectPostgresqlManager", "GenericJdbcManager"];
const KEY_STORE: &str = "Hadoop's key stores are not read: use --password-file";
const SEQUENCE_FILE: &str = "such files hold Java objects: use --as-parquetfile, --as-avrodatafile or --as-textfile";
const PROCEDURE: &str = "export into a table with --table, then call the procedure with `sqoop eval`";
const OTHER_STORE: &str = "skep writes files and Hive tables, not HBase or Accumulo";

macro_rules! flags {
    ($($flag:ident: $name:literal, $takes:ident, $class:expr, $tools:expr;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum Flag { $($flag,)* }

        impl Flag {
            pub(crate) const ALL: &[Self] = &[$(Self::$flag,)*];

            fn facts(self) -> (&'static str, Takes, Class, u16) {
                use Class::{Must, NoOp, NoOpFor, Refuse};
                match self { $(Self::$flag => ($name, Takes::$takes, $class, $tools),)* }
            }
        }
    };
}

flags! {
    // Where the database is
    Connect: "connect", Sql, Must, DATABASE;
    Username: "username", Text, Must, DATABASE;
    Password: "password", Text, Must, DATABASE;
    AskPassword: "P", Nothing, Must, DATABASE;
    PasswordFile: "password-file", Path, Must, DATABASE;
    PasswordAlias: "password-alias", Text, Refuse(KEY_STORE), DATABASE;
    ConnectionParamFile: "connection-param-file", Text, Must, DATABASE;
    Driver: "driver", Text, Must, DATABASE;
    ConnectionManager: "connection-manager", Text, NoOpFor(MANAGERS), DATABASE;
    RelaxedIsolation: "relaxed-isolation", Nothing, NoOp, DATABASE;
    MetadataTransactionIsolationLevel: "metadata-transaction-isolation-level", Text, NoOp, DATABASE;
    OracleEscapingDisabled: "oracle-escaping-disabled", Text, NoOp, DATABASE;
    Verbose: "verbose", Nothing, Must, ANY;
    Help: "help", Nothing, Must, ANY;
    // Hadoop's generic options, and the JVM
    FileSystem: "fs", Text, Must, ANY;
    Conf: "conf", Text, Must, ANY;
    JobTracker: "jt", Text, NoOp, ANY;
    Files: "files", Text, NoOp, ANY;
    Libjars: "libjars", Text, NoOp, ANY;
    Archives: "archives", Text, NoOp, ANY;
    HadoopHome: "hadoop-home", Text, NoOp, DATABASE;
    HadoopMapredHome: "hadoop-mapred-home", Text, NoOp, DATABASE;
    HiveHome: "hive-home", Text, NoOp, HIVE | EXPORT;
    HcatalogHome: "hcatalog-home", Text, NoOp, HCATALOG;
    TemporaryRootdir: "temporary-rootdir", Text, NoOp, DATABASE;
    MapreduceJobName: "mapreduce-job-name", Text, NoOp, COPY;
    SkipDistCache: "skip-dist-cache", Nothing, NoOp, DATABASE;
    ThrowOnError: "throw-on-error", Nothing, NoOp, ANY;
    // The generated class
    Outdir: "outdir", Text, Must, CODE;
    Bindir: "bindir", Text, NoOp, CODE;
    PackageName: "package-name", Name, Must, CODE;
    ClassName: "class-name", Name, Must, CODE | MERGE;
    JarFile: "jar-file", Text, Must, COPY | MERGE;
    EscapeMappingColumnNames: "escape-mapping-column-names", Text, NoOp, CODE;
    MapColumnJava: "map-column-java", Text, Must, CODE;
    // What to copy
    Table: "table", Name, Must, IMPORT | EXPORT | CODEGEN | CREATE;
    Columns: "columns", Text, Must, IMPORT | EXPORT;
    Where: "where", Sql, Must, IMPORT;
    Query: "query", Sql, Must, IMPORT | EVAL | CODEGEN;
    ExcludeTables: "exclude-tables", Text, Must, ALL_TABLES;
    NumMappers: "num-mappers", Text, Must, COPY;
    SplitBy: "split-by", Text, Must, IMPORT;
    AutoresetToOneMapper: "autoreset-to-one-mapper", Nothing, Must, IMPORTS;
    BoundaryQuery: "boundary-query", Sql, Must, IMPORT;
    SplitLimit: "split-limit", Text, NoOp, IMPORT;
    FetchSize: "fetch-size", Text, NoOp, IMPORTS;
    InlineLobLimit: "inline-lob-limit", Text, NoOp, IMPORTS;
    Direct: "direct", Nothing, Must, COPY;
    DirectSplitSize: "direct-split-size", Text, NoOp, IMPORTS;
    Incremental: "incremental", Text, Must, IMPORT;
    CheckColumn: "check-column", Text, Must, IMPORT;
    LastValue: "last-value", Name, Must, IMPORT;
    MergeKey: "merge-key", Text, Must, IMPORT | MERGE;
    Validate: "validate", Nothing, Must, IMPORT | EXPORT;
    Validator: "validator", Text, NoOpFor(&["RowCountValidator"]), IMPORT | EXPORT;
    ValidationThreshold: "validation-threshold", Text, NoOpFor(&["AbsoluteValidationThreshold"]), IMPORT | EXPORT;
    ValidationFailureHandler: "validation-failurehandler", Text, NoOpFor(&["AbortOnFailureHandler"]), IMPORT | EXPORT;
    // Files
    TargetDir: "target-dir", Path, Must, IMPORT | MERGE;
    WarehouseDir: "warehouse-dir", Path, Must, IMPORTS;
    DeleteTargetDir: "delete-target-dir", Nothing, Must, IMPORT;
    Append: "append", Nothing, Must, IMPORT;
    AsTextfile: "as-textfile", Nothing, Must, IMPORTS;
    AsParquetfile: "as-parquetfile", Nothing, Must, IMPORTS;
    AsAvrodatafile: "as-avrodatafile", Nothing, Must, IMPORTS;
    AsSequencefile: "as-sequencefile", Nothing, Refuse(SEQUENCE_FILE), IMPORTS;
    Compress: "compress", Nothing, Must, IMPORTS;
    CompressionCodec: "compression-codec", Text, Must, IMPORTS;
    // Text
    FieldsTerminatedBy: "fields-terminated-by", Character, Must, CODE | CREATE;
    LinesTerminatedBy: "lines-terminated-by", Character, Must, CODE | CREATE;
    EscapedBy: "escaped-by", Character, Must, CODE | CREATE;
    EnclosedBy: "enclosed-by", Character, Must, CODE | CREATE;
    OptionallyEnclosedBy: "optionally-enclosed-by", Character, Must, CODE | CREATE;
    MysqlDelimiters: "mysql-delimiters", Nothing, Must, CODE | CREATE;
    NullString: "null-string", Text, Must, CODE;
    NullNonString: "null-non-string", Text, Must, CODE;
    InputFieldsTerminatedBy: "input-fields-terminated-by", Character, Must, CODE;
    InputLinesTerminatedBy: "input-lines-terminated-by", Character, Must, CODE;
    InputEscapedBy: "input-escaped-by", Character, Must, CODE;
    InputEnclosedBy: "input-enclosed-by", Character, Must, CODE;
    InputOptionallyEnclosedBy: "input-optionally-enclosed-by", Character, Must, CODE;
    InputNullString: "input-null-string", Text, Must, CODE;
    InputNullNonString: "input-null-non-string", Text, Must, CODE;
    // Hive and HCatalog
    HiveImport: "hive-import", Nothing, Must, HIVE;
    HiveTable: "hive-table", Name, Must, HIVE;
    HiveDatabase: "hive-database", Name, Must, HIVE;
    HiveOverwrite: "hive-overwrite", Nothing, Must, HIVE;
    CreateHiveTable: "create-hive-table", Nothing, Must, HIVE;
    HivePartitionKey: "hive-partition-key", Name, Must, HIVE | EXPORT;
    HivePartitionValue: "hive-partition-value", Name, Must, HIVE | EXPORT;
    HiveDropImportDelims: "hive-drop-import-delims", Nothing, Must, HIVE;
    HiveDelimsReplacement: "hive-delims-replacement", Text, Must, HIVE;
    MapColumnHive: "map-column-hive", Text, Must, HIVE | EXPORT;
    ExternalTableDir: "external-table-dir", Path, Must, HIVE;
    HcatalogTable: "hcatalog-table", Name, Must, HCATALOG;
    HcatalogDatabase: "hcatalog-database", Name, Must, HCATALOG;
    HcatalogPartitionKeys: "hcatalog-partition-keys", Name, Must, HCATALOG;
    HcatalogPartitionValues: "hcatalog-partition-values", Name, Must, HCATALOG;
    CreateHcatalogTable: "create-hcatalog-table", Nothing, Must, IMPORTS;
    DropAndCreateHcatalogTable: "drop-and-create-hcatalog-table", Nothing, Must, IMPORTS;
    HcatalogStorageStanza: "hcatalog-storage-stanza", Sql, Must, IMPORTS;
    // Export
    ExportDir: "export-dir", Path, Must, EXPORT;
    UpdateKey: "update-key", Text, Must, EXPORT;
    UpdateMode: "update-mode", Text, Must, EXPORT;
    StagingTable: "staging-table", Name, Must, EXPORT;
    ClearStagingTable: "clear-staging-table", Nothing, Must, EXPORT;
    Batch: "batch", Nothing, NoOp, EXPORT;
    Call: "call", Text, Refuse(PROCEDURE), EXPORT;
    // Saved jobs, and merge
    Create: "create", Name, Must, JOB;
    Exec: "exec", Name, Must, JOB;
    Show: "show", Name, Must, JOB;
    Delete: "delete", Name, Must, JOB;
    List: "list", Nothing, Must, JOB;
    MetaConnect: "meta-connect", Text, Must, JOB;
    NewData: "new-data", Path, Must, MERGE;
    Onto: "onto", Path, Must, MERGE;
    // Other stores
    HbaseTable: "hbase-table", Text, Refuse(OTHER_STORE), IMPORTS;
    ColumnFamily: "column-family", Text, Refuse(OTHER_STORE), IMPORTS;
    HbaseRowKey: "hbase-row-key", Text, Refuse(OTHER_STORE), IMPORTS;
    HbaseCreateTable: "hbase-create-table", Nothing, Refuse(OTHER_STORE), IMPORTS;
    HbaseBulkload: "hbase-bulkload", Nothing, Refuse(OTHER_STORE), IMPORTS;
    AccumuloCreateTable: "accumulo-create-table", Nothing, Refuse(OTHER_STORE), IMPORTS;
    AccumuloTable: "accumulo-table", Text, Refuse(OTHER_STORE), IMPORTS;
    AccumuloColumnFamily: "accumulo-column-family", Text, Refuse(OTHER_STORE), IMPORTS;
    AccumuloRowKey: "accumulo-row-key", Text, Refuse(OTHER_STORE), IMPORTS;
    AccumuloVisibility: "accumulo-visibility", Text, Refuse(OTHER_STORE), IMPORTS;
    AccumuloBatchSize: "accumulo-batch-size", Text, Refuse(OTHER_STORE), IMPORTS;
    AccumuloMaxLatency: "accumulo-max-latency", Text, Refuse(OTHER_STORE), IMPORTS;
    AccumuloZookeepers: "accumulo-zookeepers", Text, Refuse(OTHER_STORE), IMPORTS;
    AccumuloInstance: "accumulo-instance", Text, Refuse(OTHER_STORE), IMPORTS;
    AccumuloUser: "accumulo-user", Text, Refuse(OTHER_STORE), IMPORTS;
    AccumuloPassword: "accumulo-password", Text, Refuse(OTHER_STORE), IMPORTS;
}

impl Flag {
    /// By its name without hyphens, long or short.
    pub(crate) fn named(name: &str) -> Option<Self> {
        match name {
            "m" => Some(Self::NumMappers),
            "e" => Some(Self::Query),
            "z" => Some(Self::Compress),
            _ => Self::ALL.iter().copied().find(|flag| flag.name() == name),
        }
    }

    pub(crate) fn name(self) -> &'static str {
        self.facts().0
    }

    pub(crate) fn takes(self) -> Takes {
        self.facts().1
    }

    pub(crate) fn class(self) -> Class {
        self.facts().2
    }

    pub(crate) fn is_for(self, tool: Tool) -> bool {
        self.facts().3 & tool.bit() != 0
    }
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.name().len() == 1 { "-" } else { "--" }, self.name())
    }
}
