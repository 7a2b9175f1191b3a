use super::Pattern;

fn matching(pattern: &str) -> Vec<&'static str> {
    let pattern = Pattern::new(Some(pattern)).unwrap();
    ["a_b", "a+b", "a%", "a\\", "订单"].into_iter().filter(|name| pattern.matches(name)).collect()
}

#[test]
fn patterns_have_wildcards_and_escapes_and_ignore_case() {
    assert_eq!(matching("A_B"), ["a_b", "a+b"]);
    assert_eq!(matching("a\\_b"), ["a_b"]);
    assert_eq!(matching("%\\%"), ["a%"]);
    assert_eq!(matching("a+b|_单"), ["a+b", "订单"]);
    assert_eq!([matching("a\\\\"), matching("a\\")], [["a\\"]; 2]);
    assert!(matching("a.b").is_empty() && matching("(").is_empty() && matching("a").is_empty());
    assert!(["", "%", "%%", "*", ".*"].iter().all(|pattern| matching(pattern).len() == 5));
}

#[test]
fn a_pattern_of_absurd_length_is_refused() {
    assert!(Pattern::new(Some(&"_%".repeat(100_000))).is_err());
}
