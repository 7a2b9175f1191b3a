//! Guessing the name that was meant.

/// The candidate nearest to `name`, ignoring case, if it is near enough to be a typing slip.
pub fn closest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let name = name.to_lowercase();
    let length = name.chars().count();
    let tolerated = (length / 3).max(usize::from(length > 1));
    candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&name, &candidate.as_ref().to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= tolerated)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::closest;

    #[test]
    fn finds_slips_but_not_strangers() {
        let names = ["order_id", "user_id", "amount"];
        assert_eq!(closest("oder_id", names), Some("order_id"));
        assert_eq!(closest("AMUONT", names), Some("amount"));
        assert_eq!(closest("city", names), None);
    }
}
