//! Excel workbooks. A value that a cell would change is written as text, and text is never a formula.

use std::io::Write;

use arrow::array::RecordBatch;
use rust_xlsxwriter::{Format, Worksheet, XlsxError};
use skep_error::{Error, Result};
use skep_types::calendar::{MICROS_PER_DAY, day_of};
use skep_types::{Column, HiveType, Printer, parse};

const MAX_ROWS: u32 = 1_048_576;
const MAX_COLUMNS: usize = 16_384;
/// Excel keeps no more of a number.
const MAX_DIGITS: usize = 15;
/// Nor does it show more after the point.
const MAX_SCALE: u8 = 30;

/// 1900-01-01, 1900-03-01 and 9999-12-31.
const FIRST_DAY: i32 = -25_567;
const FIRST_MARCH: i32 = -25_508;
const LAST_DAY: i32 = 2_932_896;

/// Rows wait in temporary files until it is saved.
#[derive(Default)]
pub struct Workbook(rust_xlsxwriter::Workbook);

pub struct Sheet<'a> {
    cells: &'a mut Worksheet,
    columns: Vec<(Column, Format)>,
    row: u32,
}

impl Workbook {
    pub fn add_sheet(&mut self, columns: &[Column], has_header: bool) -> Result<Sheet<'_>> {
        if columns.len() > MAX_COLUMNS {
            return Err(too_large(format!(
                "a sheet holds {MAX_COLUMNS} columns, and the result has {}",
                columns.len()
            )));
        }
        let cells = self.0.add_worksheet_with_constant_memory().map_err(library_error)?;
        for (place, column) in (0..).zip(columns) {
            // A number or a date that is wider than its column shows as ####.
            cells
                .set_column_width(place, if column.hive_type == HiveType::Timestamp { 20 } else { 17 })
                .map_err(library_error)?;
            if has_header {
                cells
                    .write_string_with_format(0, place, &column.name, &Format::new().set_bold())
                    .map_err(library_error)?;
            }
        }
        let columns = columns.iter().map(|column| (column.clone(), format_of(&column.hive_type))).collect();
        Ok(Sheet { cells, columns, row: has_header.into() })
    }

    pub fn save(mut self, out: impl Write + Send) -> Result<()> {
        self.0.save_to_writer(out).map_err(library_error)
    }
}

impl Sheet<'_> {
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        if batch.num_rows() > (MAX_ROWS - self.row) as usize {
            return Err(too_large(format!("a sheet holds {MAX_ROWS} rows with its header, and the result has more")));
        }
        let values = batch.columns().iter().map(|array| Printer::new(array)).collect::<Result<Vec<_>>>()?;
        let mut text = Vec::new();
        for row in 0..batch.num_rows() {
            for (place, (values, (column, format))) in (0..).zip(values.iter().zip(&self.columns)) {
                if !values.is_null(row) {
                    text.clear();
                    values.write(row, &mut text);
                    write_cell(self.cells, (self.row, place), &text, &column.hive_type, format).map_err(|error| {
                        error.context(format!("cannot write `{}` in row {}", column.name, self.row + 1))
                    })?;
                }
            }
            self.row += 1;
        }
        Ok(())
    }
}

fn write_cell(
    cells: &mut Worksheet,
    (row, place): (u32, u16),
    text: &[u8],
    hive_type: &HiveType,
    format: &Format,
) -> Result<()> {
    let written = match number(text, hive_type) {
        Some(number) => cells.write_number_with_format(row, place, number, format),
        None if *hive_type == HiveType::Boolean => cells.write_boolean(row, place, text == b"true"),
        None => {
            let refusal = |_| Error::refused("its bytes are not text").hint("select hex() or base64() of it");
            cells.write_string(row, place, str::from_utf8(text).map_err(refusal)?)
        }
    };
    written.map(drop).map_err(library_error)
}

/// The number that Excel keeps for a printed value, if that says all of it.
fn number(text: &[u8], hive_type: &HiveType) -> Option<f64> {
    match hive_type {
        HiveType::Date | HiveType::Timestamp => {
            let micros = parse::timestamp(text)?.value;
            let day = Some(day_of(micros)).filter(|day| (FIRST_DAY..=LAST_DAY).contains(day) && micros % 1000 == 0)?;
            // Excel counts a 29 February 1900.
            let serial = day - FIRST_DAY + 1 + i32::from(day >= FIRST_MARCH);
            Some(f64::from(serial) + micros.rem_euclid(MICROS_PER_DAY) as f64 / MICROS_PER_DAY as f64)
        }
        HiveType::Float | HiveType::Double => parse::floating(text).filter(|number: &f64| number.is_finite()),
        _ if hive_type.is_numeric() => {
            let padding =
                if text.contains(&b'.') { text.iter().rev().take_while(|&&it| it == b'0').count() } else { 0 };
            let digits = text[..text.len() - padding].iter().filter(|it| it.is_ascii_digit());
            parse::floating(text).filter(|_| digits.skip_while(|&&it| it == b'0').count() <= MAX_DIGITS)
        }
        _ => None,
    }
}

fn format_of(hive_type: &HiveType) -> Format {
    Format::new().set_num_format(match *hive_type {
        HiveType::Date => "yyyy-mm-dd".to_owned(),
        HiveType::Timestamp => "yyyy-mm-dd hh:mm:ss".to_owned(),
        HiveType::Decimal(_, scale @ 1..=MAX_SCALE) => format!("0.{}", "0".repeat(scale.into())),
        // Excel would show twelve digits or more with an exponent.
        HiveType::BigInt | HiveType::Decimal(_, 0) => "0".to_owned(),
        _ => return Format::new(),
    })
}

fn too_large(cause: String) -> Error {
    Error::refused(cause).hint("write a .csv or .parquet file, which has no such limit")
}

fn library_error(error: XlsxError) -> Error {
    match error {
        XlsxError::MaxStringLengthExceeded => too_large("a cell holds 32767 characters, and the value has more".into()),
        XlsxError::IoError(error) => error.into(),
        other => Error::external(other),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_excel_keeps_whole_is_a_number() {
        let cases = [
            ("999999999999999", HiveType::BigInt, Some(999_999_999_999_999.0)),
            ("1000000000000001", HiveType::BigInt, None),
            ("-0.500000000000000000", HiveType::Decimal(38, 18), Some(-0.5)),
            ("NaN", HiveType::Double, None),
            ("007", HiveType::String, None),
            ("1899-12-31", HiveType::Date, None),
            ("1900-02-28", HiveType::Date, Some(59.0)),
            ("1900-03-01 12:00:00", HiveType::Timestamp, Some(61.5)),
            ("9999-12-31", HiveType::Date, Some(2_958_465.0)),
            ("2024-03-01 00:00:00.000001", HiveType::Timestamp, None),
        ];
        for (text, hive_type, expected) in cases {
            assert_eq!(number(text.as_bytes(), &hive_type), expected, "{text}");
        }
    }
}
