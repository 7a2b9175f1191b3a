//! Links lead somewhere.

use std::path::Path;

use pulldown_cmark::{Event, Tag, TagEnd};

use super::{Page, root, text_until};

/// The names that GitHub gives to a page's headings.
fn anchors(page: &Page) -> Vec<String> {
    let (mut events, mut anchors) = (page.events(), Vec::new());
    while let Some(event) = events.next() {
        if let Event::Start(Tag::Heading { level, .. }) = event {
            let mut name = text_until(&mut events, TagEnd::Heading(level)).to_lowercase().replace(' ', "-");
            name.retain(|character| character.is_alphanumeric() || "-_".contains(character));
            let mut names = [name.clone()].into_iter().chain((1..).map(|repeat| format!("{name}-{repeat}")));
            anchors.push(names.find(|name| !anchors.contains(name)).unwrap());
        }
    }
    anchors
}

fn leads_somewhere(page: &Page, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.name.clone() } else { page.name.parent().unwrap().join(file) };
    root().join(&target).exists() && (anchor.is_empty() || anchors(&Page::read(target)).iter().any(|it| it == anchor))
}

fn links(page: &Page) -> impl Iterator<Item = String> {
    page.events().filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url.to_string()),
        _ => None,
    })
}

#[test]
fn relative_links_and_their_anchors_resolve() {
    let mut broken = Vec::new();
    for page in Page::all() {
        let wrong = links(&page).filter(|link| !link.contains("://") && !leads_somewhere(&page, link));
        broken.extend(wrong.map(|link| format!("{}: {link}", page.name.display())));
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

#[test]
fn a_missing_file_or_heading_is_noticed() {
    let page = Page { name: "docs/new.md".into(), text: "# `skep x`: 用法\n# Again\n# Again".to_owned() };
    assert_eq!(anchors(&page), ["skep-x-用法", "again", "again-1"]);
    assert!(leads_somewhere(&page, "../README.md#skep"));
    assert!(!leads_somewhere(&page, "../README.md#nothing") && !leads_somewhere(&page, "nothing.md"));
}

#[test]
fn both_readmes_lead_to_every_page_of_the_manual() {
    let pages = Page::all();
    for readme in ["README.md", "README.zh-CN.md"] {
        let links: Vec<_> = links(&Page::read(readme)).collect();
        for Page { name, .. } in pages.iter().filter(|page| page.name.starts_with("docs")) {
            assert!(links.iter().any(|link| Path::new(link) == name), "{readme} lacks {}", name.display());
        }
    }
}
