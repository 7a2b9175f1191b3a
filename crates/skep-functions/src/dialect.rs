//! Whose answers a statement gives.

use serde::{Deserialize, Serialize};

/// Hive 3.1, or Spark 3.5 with ANSI mode off.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Dialect {
    #[default]
    Hive,
    Spark,
}

macro_rules! switches {
    ($($(#[$meaning:meta])+ $name:ident,)+) => {
        /// Every place where Spark's answer is not Hive's. Each is off for Hive and on for Spark.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
        pub struct Switches {
            $($(#[$meaning])+ pub $name: bool,)+
        }

        impl Dialect {
            pub fn switches(self) -> Switches {
                Switches { $($name: self == Self::Spark,)+ }
            }
        }
    };
}

switches! {
    /// `2.50` has two digits after its point.
    literals_keep_zeros,
    /// Those of `cast/spark.rs`, and a cast to `varchar` or `char` cuts nothing.
    spark_casts,
    /// A string is compared with an integer as that integer's type, and a float with a decimal as a double.
    spark_coercion,
    /// A UNION of strings with numbers or dates has strings.
    union_widens_to_string,
    /// `greatest`, `least` and `concat_ws` pass over NULL, wherever it stands.
    skips_nulls,
    /// The edge cases of `substr`, `lpad`, `rpad`, `ascii`, `rlike`, `replace`, `split`, `str_to_map`, `map_keys`,
    /// `map_values` and `get_json_object`.
    spark_strings,
    /// Calendar functions give dates, a month's end does not stick, days can be added with `+`, and `1 day` is no interval.
    spark_calendar,
    /// Date patterns are `DateTimeFormatter`'s: nothing rolls over, and none counts weeks.
    strict_date_patterns,
    /// `std`, `stddev` and `variance` are those of a sample.
    sample_statistics,
    /// No variance comes from plain sums, as Hive's optimizer makes it.
    aggregates_as_written,
    /// A string that is no number is NULL in `sum`, and not 0.
    sum_skips_words,
    /// `asin` and `acos` give NaN out of their range, and not NULL.
    arcs_give_nan,
    /// `percentile_approx` gives one of the values, and does not interpolate.
    percentile_picks_value,
    /// INTERSECT binds tighter than UNION and EXCEPT.
    intersect_first,
    /// A query of a WITH clause sees only those before it.
    with_looks_back,
    /// `hash` is Murmur3.
    murmur_hash,
    /// The star in `hash(*)` stands for a table's partition keys too.
    star_passes_keys,
    /// A number in GROUP BY is a position.
    groups_by_position,
    /// INSERT refuses a cast that could give NULL, and a value that overflows.
    safe_inserts,
    /// INSERT OVERWRITE on a table made with USING first removes every partition that its clause matches.
    static_overwrite,
    /// A table with a LOCATION is external.
    location_is_external,
}
