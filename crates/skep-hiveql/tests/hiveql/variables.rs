use skep_error::Result;
use skep_hiveql::substitute;

fn substituted(text: &str) -> Result<String> {
    let lookup = |name: &str| {
        match name {
            "day" | "hivevar:day" => Some("2024-03-01"),
            "env:HOME" => Some("/home/etl"),
            "which" => Some("day"),
            "path" => Some("${env:HOME}/${day}"),
            "loop" => Some("${loop}"),
            "bomb" => Some("${bomb}${bomb}${bomb}${bomb}"),
            _ => None,
        }
        .map(|value| if name == "bomb" { value.to_owned() + &" ".repeat(1 << 20) } else { value.to_owned() })
    };
    substitute(text, lookup).map(Into::into)
}

#[test]
fn variables_are_replaced_as_plain_text() {
    assert_eq!(substituted("'${day}' t_${hivevar:day}").unwrap(), "'2024-03-01' t_2024-03-01");
    assert_eq!(substituted("${path} ${hivevar:${which}}").unwrap(), "/home/etl/2024-03-01 2024-03-01");
}

#[test]
fn other_dollars_are_left_alone() {
    let text = r"f('$.a', '^a{2}$', '$1', '${', x, '}', '$\{name}', '${}', '${a b}') /* ${old} */ -- ${old}";
    assert_eq!(substituted(text).unwrap(), text);
}

#[test]
fn an_unknown_variable_is_named_with_its_place() {
    let text = "select '${day}', '${hivevar:dya}'";
    let error = substituted(text).unwrap_err();
    let span = error.span().unwrap();
    assert_eq!(&text[span.start..span.end], "${hivevar:dya}");
    assert!(error.to_string().contains("`hivevar:dya`") && error.hints()[0].contains("--var dya="));
}

#[test]
fn a_variable_that_names_itself_is_refused() {
    assert!(substituted("${loop}").unwrap_err().to_string().contains("`loop` never resolves"));
    assert!(substituted("${bomb}").unwrap_err().to_string().contains("more than 64 MB"));
}
