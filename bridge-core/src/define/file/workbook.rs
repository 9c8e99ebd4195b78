//! Workbooks of Excel and LibreOffice.

use std::io::Cursor;

use calamine::{Data, Reader as _, SheetType, SheetVisible};

use super::table::TableLine;
use crate::base::excerpt;

/// The lines of the first visible sheet that has any.
pub(super) fn lines(bytes: &[u8]) -> Result<Vec<TableLine>, String> {
    let unreadable = |error: calamine::Error| {
        format!("it cannot be read as a workbook: {}", excerpt(&error.to_string()))
    };
    let mut workbook =
        calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(unreadable)?;
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|one| one.visible == SheetVisible::Visible && one.typ == SheetType::WorkSheet);
    let mut lines = Vec::new();
    for sheet in sheets {
        let range = workbook.worksheet_range(&sheet.name).map_err(unreadable)?;
        let first = range.start().map_or(0, |(row, _)| u64::from(row)) + 1;
        for (number, row) in (first..).zip(range.rows()) {
            let cells: Result<Vec<_>, _> = row.iter().map(text).collect();
            let cells = cells.map_err(|error| format!("row {number} has the error {error}"))?;
            lines.extend(TableLine::new(number, cells));
        }
        if !lines.is_empty() {
            break;
        }
    }
    Ok(lines)
}

/// A cell's value as text, without the cell's format. Dates and times follow ISO 8601.
fn text(cell: &Data) -> Result<String, String> {
    Ok(match cell {
        Data::Error(error) => return Err(error.to_string()),
        // A spreadsheet shows 15 digits, and so 0.3 for 0.1 + 0.2.
        Data::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        Data::DateTime(moment) => {
            let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
            let (date, rest) =
                (format!("{year:04}-{month:02}-{day:02}"), format!("{minute:02}:{second:02}"));
            if moment.is_duration() || moment.as_f64() < 1.0 {
                format!("{:02}:{rest}", moment.as_f64().trunc() * 24.0 + f64::from(hour))
            } else if (hour, minute, second) == (0, 0, 0) {
                date
            } else {
                format!("{date}T{hour:02}:{rest}")
            }
        }
        other => other.to_string(),
    })
}
