//! Text as Java reads it: escapes, and files of properties.

/// The character that a backslash and `name` stand for.
pub(crate) fn escaped(name: char) -> Option<char> {
    Some(match name {
        't' => '\t',
        'n' => '\n',
        'r' => '\r',
        'b' => '\u{8}',
        '"' | '\'' | '\\' => name,
        _ => return None,
    })
}

/// An escape that Java lacks stays as it is, so `\N` means what it says.
pub(crate) fn unescape(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('\\') {
        let code = |range, radix| char::from_u32(u32::from_str_radix(after.get(range)?, radix).ok()?);
        let octal_digits = after.bytes().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
        let (found, length) = match after.chars().next() {
            Some('u') => (code(1..5, 16), 5),
            Some('0'..='7') => (code(0..octal_digits, 8), octal_digits),
            name => (name.and_then(escaped), 1),
        };
        plain.push_str(before);
        plain.push(found.unwrap_or('\\'));
        rest = if found.is_some() { &after[length..] } else { after };
    }
    plain + rest
}

/// The keys and values of a `.properties` file, in order.
pub(crate) fn properties(text: &str) -> Vec<(String, String)> {
    let (mut properties, mut entry) = (Vec::new(), String::new());
    for line in text.trim_start_matches('\u{feff}').lines().map(str::trim_start).chain([""]) {
        if entry.is_empty() && (line.is_empty() || line.starts_with(['#', '!'])) {
            continue;
        }
        entry.push_str(line);
        if (line.len() - line.trim_end_matches('\\').len()) % 2 == 1 {
            entry.pop();
            continue;
        }
        let (name, value) = entry.split_at(entry.find(['=', ':', ' ', '\t']).unwrap_or(entry.len()));
        let value = value.trim_start();
        let value = value.strip_prefix(['=', ':']).unwrap_or(value).trim_start();
        // `Properties.store` escapes these too.
        let plain = |part: &str| {
            unescape(&"=:#! ".chars().fold(part.to_owned(), |it, c| it.replace(&format!("\\{c}"), &c.to_string())))
        };
        properties.push((name.to_owned(), value.split(r"\\").map(plain).collect::<Vec<_>>().join("\\")));
        entry.clear();
    }
    properties
}
