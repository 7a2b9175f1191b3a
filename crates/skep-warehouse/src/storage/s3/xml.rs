//! The little XML that S3 needs.

use roxmltree::{Document, Node};
use skep_error::{Error, Result};

/// Reads an answer whose outermost element must be `root`, so that another server's page is not taken for an empty list.
pub(super) fn parse<'a>(body: &'a [u8], root: &str) -> Result<Document<'a>> {
    let document = str::from_utf8(body).ok().and_then(|text| Document::parse(text.trim_start()).ok());
    document.filter(|document| document.root_element().tag_name().name() == root).ok_or_else(|| lacks(root))
}

pub(super) fn lacks(what: &str) -> Error {
    Error::external(format!("the store's answer has no {what}")).hint("check that the endpoint is that of an S3 API")
}

pub(super) fn children<'a>(node: Node<'a, 'a>, name: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
    node.children().filter(move |child| child.tag_name().name() == name)
}

pub(super) fn text<'a>(node: Node<'a, 'a>, name: &'a str) -> Option<&'a str> {
    children(node, name).next()?.text()
}

pub(super) fn required<'a>(node: Node<'a, 'a>, name: &'a str) -> Result<&'a str> {
    text(node, name).ok_or_else(|| lacks(name))
}

pub(super) fn element(name: &str, text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '&' | '<' | '>' | '\0'..' ' => escaped += &format!("&#{};", u32::from(character)),
            _ => escaped.push(character),
        }
    }
    format!("<{name}>{escaped}</{name}>")
}
