//! `-du`, `-count` and `-df`.

use std::ops::Range;

use itertools::Itertools;
use skep_error::Result;

use super::paths::{Reach, default_address, sort_as_stored};
use super::shell::Shell;

impl Shell<'_> {
    pub(super) fn size(&self, bytes: u64) -> String {
        if self.command.has("h") { abbreviate(bytes) } else { bytes.to_string() }
    }

    pub(super) fn disk_usage(&mut self) -> Result<()> {
        let (items, _guard) = self.read(Reach::Around)?;
        let mut rows = Vec::new();
        for item in items {
            let is_whole = self.command.has("s") || !item.entry.is_folder;
            let mut parts = if is_whole { vec![item] } else { item.children(self.warehouse)? };
            sort_as_stored(&mut parts);
            for part in parts {
                let Some(summary) = self.attempt(part.summary(self.warehouse)) else { continue };
                rows.push([self.size(summary.bytes), self.size(summary.stored_bytes), part.shown]);
            }
        }
        if self.command.has("v") && !rows.is_empty() {
            rows.insert(0, ["SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME"].map(str::to_owned));
        }
        self.table(&rows, 0..0);
        Ok(())
    }

    pub(super) fn count(&mut self) -> Result<()> {
        let (items, _guard) = self.read(Reach::Around)?;
        if self.command.has("v") {
            let quotas = ["QUOTA", "REM_QUOTA", "SPACE_QUOTA", "REM_SPACE_QUOTA"].map(str::to_owned);
            self.count_line(quotas, ["DIR_COUNT", "FILE_COUNT", "CONTENT_SIZE"].map(str::to_owned), "PATHNAME");
        }
        for item in items {
            let Some(summary) = self.attempt(item.summary(self.warehouse)) else { continue };
            let [names, names_left] = self.quota(summary.name_quota, summary.folders + summary.files);
            let [space, space_left] = self.quota(summary.space_quota, summary.stored_bytes);
            let counts = [summary.folders, summary.files, summary.bytes].map(|count| self.size(count));
            self.count_line([names, names_left, space, space_left], counts, &item.shown);
        }
        Ok(())
    }

    /// The limit, and what is left of it.
    fn quota(&self, limit: Option<u64>, used: u64) -> [String; 2] {
        let Some(limit) = limit else { return ["none", "inf"].map(str::to_owned) };
        [self.size(limit), format!("{}{}", if used > limit { "-" } else { "" }, self.size(limit.abs_diff(used)))]
    }

    fn count_line(&mut self, quotas: [String; 4], [folders, files, bytes]: [String; 3], path: &str) {
        if self.command.has("q") {
            self.text += &format!("{:>12} {:>15} {:>15} {:>15} ", quotas[0], quotas[1], quotas[2], quotas[3]);
        }
        self.line(format_args!("{folders:>12} {files:>12} {bytes:>18} {path}"));
    }

    pub(super) fn disk_free(&mut self) -> Result<()> {
        let mut rows = vec![["Filesystem", "Size", "Used", "Available", "Use%"].map(str::to_owned)];
        for item in self.items() {
            let space = self.warehouse.storage().space(item.location())?;
            let [total, used, available] = [space.total, space.used, space.available].map(|bytes| self.size(bytes));
            let share = format!("{:.0}%", space.used as f64 * 100.0 / space.total.max(1) as f64);
            let address = match item.location().address() {
                "file://" => "file:///",
                "" => default_address(self.warehouse.config()),
                address => address,
            };
            rows.push([address.to_owned(), total, used, available, share]);
        }
        if rows.len() > 1 {
            self.table(&rows, 1..5);
        }
        Ok(())
    }

    fn table<const N: usize>(&mut self, rows: &[[String; N]], right_aligned: Range<usize>) {
        let widths: [_; N] = std::array::from_fn(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
        for row in rows {
            let cell = |(column, (text, width)): (usize, (&String, usize))| match column {
                _ if right_aligned.contains(&column) => format!("{text:>width$}"),
                _ if column + 1 < N => format!("{text:<width$}"),
                _ => text.clone(),
            };
            self.line(row.iter().zip(widths).enumerate().map(cell).join("  "));
        }
    }
}

/// As in `1.5 K`. Only an exact multiple goes without its fraction.
fn abbreviate(number: u64) -> String {
    let units = (1..).zip("KMGTPE".chars()).map(|(power, letter)| (1_u64 << (10 * power), letter));
    // What would be rounded to 1024.0 takes the next unit.
    let reaches = |unit: u64| number >= unit || (unit > 1024 && number as f64 * 1024.0 / unit as f64 >= 1023.95);
    match units.take_while(|(unit, _)| reaches(*unit)).last() {
        None => number.to_string(),
        Some((unit, letter)) if number.is_multiple_of(unit) => format!("{} {letter}", number / unit),
        Some((unit, letter)) => format!("{:.1} {letter}", (number as f64 * 10.0 / unit as f64).round() / 10.0),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_are_abbreviated_as_in_hadoop() {
        let sizes = [0, 1023, 1024, 1025, 1280, (1 << 20) - 1, 3 << 30].map(super::abbreviate);
        assert_eq!(sizes, ["0", "1023", "1 K", "1.0 K", "1.3 K", "1.0 M", "3 G"]);
    }
}
