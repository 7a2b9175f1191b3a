//! XPath 1.0 on XML text. The parser reads no files and knows only XML's own five entities.

use std::sync::Arc;

use arrow::array::{ArrayBuilder, StringBuilder};
use skep_error::{Error, Result};
use skep_types::{HiveType, quote_value};
use sxd_document::dom::{ChildOfElement, Document, Text as TextNode};
use sxd_xpath::nodeset::Node;
use sxd_xpath::{Context, Factory, Value, XPath};

use super::strings::put;
use crate::Typed;
use crate::call::Call;
use crate::call::Parameter::Text;
use crate::kernel::Batch;
use crate::kernel::nested::Ends;
use crate::registry::Builder::Scalar;
use crate::registry::Entry;

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Entry] = &[
    ("xpath(xml, xpath)", "An array of the texts and attributes that an XPath selects.", Scalar(texts)),
    ("xpath_string(xml, xpath)", "The value of an XPath, as a string.", Scalar(string)),
    ("xpath_boolean(xml, xpath)", "Whether an XPath is true or selects anything.", Scalar(boolean)),
    ("xpath_short(xml, xpath)", "The value of an XPath, as a smallint.", Scalar(|call| number(call, HiveType::SmallInt))),
    ("xpath_int(xml, xpath)", "The value of an XPath, as an int.", Scalar(|call| number(call, HiveType::Int))),
    ("xpath_long(xml, xpath)", "The value of an XPath, as a bigint.", Scalar(|call| number(call, HiveType::BigInt))),
    ("xpath_float(xml, xpath)", "The value of an XPath, as a float.", Scalar(|call| number(call, HiveType::Float))),
    ("xpath_double|xpath_number(xml, xpath)", "The value of an XPath, as a double.",
        Scalar(|call| number(call, HiveType::Double))),
];

/// The library recurses through both.
const DEEPEST_XML: usize = 200;
const LONGEST_PATH: usize = 1000;
const MOST_BRACKETS: usize = 40;

fn texts(call: Call) -> Result<Typed> {
    checked(&call)?.kernel(&[Text], HiveType::Array(HiveType::String.into()), |batch| {
        let (mut reader, mut ends, mut texts) = (Reader::new(batch), Ends::new(batch.rows), StringBuilder::new());
        let (documents, paths) = (batch.text(0), batch.text(1));
        for row in 0..batch.rows {
            reader.read(row, |value| {
                let Value::Nodeset(nodes) = value else {
                    return batch.check(Err(Error::invalid("the XPath selects no nodes").hint("use xpath_string")));
                };
                let leaves =
                    nodes.document_order().into_iter().filter(|node| !matches!(node, Node::Element(_) | Node::Root(_)));
                leaves.for_each(|node| texts.append_value(node.string_value()));
                Some(())
            });
            ends.push(texts.len(), documents.at(row).and(paths.at(row)).is_some())?;
        }
        ends.finish(batch.result(), Arc::new(texts.finish()))
    })
}

fn string(call: Call) -> Result<Typed> {
    checked(&call)?.kernel(&[Text], HiveType::String, |batch| {
        let mut reader = Reader::new(batch);
        batch.written(|row, out| reader.read(row, |value| put(out, &value.into_string())))
    })
}

fn boolean(call: Call) -> Result<Typed> {
    checked(&call)?.kernel(&[Text], HiveType::Boolean, |batch| {
        let mut reader = Reader::new(batch);
        batch.booleans(|row| reader.read(row, |value| Some(value.boolean())))
    })
}

fn number(call: Call, to: HiveType) -> Result<Typed> {
    let double = checked(&call)?.kernel(&[Text], HiveType::Double, |batch| {
        let mut reader = Reader::new(batch);
        // The library would also read `1e3` and `inf`, which are not numbers in XPath.
        let has_letters = |value: &Value| {
            matches!(value, Value::String(_) | Value::Nodeset(_)) && value.string().contains(char::is_alphabetic)
        };
        let number = |value: Value| Some(value.number()).filter(|number| !number.is_nan() && !has_letters(&value));
        batch.numbers(|row| reader.read(row, |value| number(value).or(Some(f64::NAN))))
    })?;
    crate::cast(double, &to, call.env)
}

/// Refuses a constant path that cannot be read, before any row is.
fn checked<'c, 'a>(call: &'c Call<'a>) -> Result<&'c Call<'a>> {
    call.pattern(1, |path| if path.is_empty() { Ok(()) } else { compile(path, &mut Context::new()).map(drop) })?;
    Ok(call)
}

fn compile(path: &str, context: &mut Context) -> Result<XPath> {
    if path.len() > LONGEST_PATH || path.matches(['(', '[']).count().max(path.matches('-').count()) > MOST_BRACKETS {
        return Err(Error::unsupported(format!(
            "an XPath has at most {LONGEST_PATH} bytes, {MOST_BRACKETS} brackets and as many hyphens"
        )));
    }
    // As in Hive, a name with a prefix matches nothing. The library panics at a prefix that it was not told of.
    for (colon, _) in path.match_indices(':') {
        let name = path[..colon].char_indices().rev().take_while(|(_, character)| !"/[(@: ".contains(*character));
        name.for_each(|(start, _)| context.set_namespace(&path[start..colon], "none"));
    }
    let built =
        Factory::new().build(path).map_err(Error::invalid).and_then(|it| it.ok_or(Error::invalid("it is empty")));
    built.map_err(|error| error.context(format!("{} is not an XPath", quote_value(path))))
}

/// A compiled path cannot be shared between threads, so each batch keeps its last one.
struct Reader<'a> {
    batch: &'a Batch<'a>,
    last: Option<(&'a str, XPath)>,
}

impl<'a> Reader<'a> {
    fn new(batch: &'a Batch) -> Self {
        Self { batch, last: None }
    }

    /// `None` if either argument is NULL or empty.
    fn read<T>(&mut self, row: usize, take: impl FnOnce(Value) -> Option<T>) -> Option<T> {
        let batch = self.batch;
        let given = |index| batch.text(index).at(row).filter(|text| !text.is_empty());
        let (xml, path) = (given(0)?, given(1)?);
        let malformed = |cause| Error::invalid(cause).context(format!("{} is not XML", quote_value(xml)));
        batch.check(check_depth(written_depth(xml)))?;
        let package = batch.check(sxd_document::parser::parse(xml).map_err(malformed))?;
        let (document, mut context) = (package.as_document(), Context::new());
        batch.check(simplify(&document))?;
        if path.contains(':') || self.last.as_ref().is_none_or(|(last, _)| *last != path) {
            self.last = Some((path, batch.check(compile(path, &mut context))?));
        }
        take(batch.check(self.last.as_ref()?.1.evaluate(&context, document.root()).map_err(Error::invalid))?)
    }
}

fn check_depth(depth: usize) -> Result<()> {
    if depth > DEEPEST_XML {
        return Err(Error::unsupported(format!("the XML nests more than {DEEPEST_XML} levels deep")));
    }
    Ok(())
}

/// How deep the tags nest, found without the parser, which is very slow on deep documents.
fn written_depth(mut xml: &str) -> usize {
    const NOT_ELEMENTS: [(&str, &str); 4] = [("!--", "-->"), ("![CDATA[", "]]>"), ("?", "?>"), ("!", ">")];
    let (mut depth, mut deepest) = (0_usize, 0);
    while let Some((_, tag)) = xml.split_once('<') {
        if let Some((_, end)) = NOT_ELEMENTS.iter().find(|(start, _)| tag.starts_with(start)) {
            xml = tag.split_once(end).map_or("", |(_, rest)| rest);
            continue;
        }
        let mut quote = None;
        let Some(end) = tag.bytes().position(|byte| {
            match quote {
                None if matches!(byte, b'"' | b'\'') => quote = Some(byte),
                Some(open) if open == byte => quote = None,
                _ => {}
            }
            quote.is_none() && byte == b'>'
        }) else {
            break;
        };
        if tag.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if !tag[..end].ends_with('/') {
            depth += 1;
            deepest = deepest.max(depth);
        }
        xml = &tag[end + 1..];
    }
    deepest
}

/// Hive sees neither namespaces nor comments, and a text is not broken where it holds an entity.
fn simplify(document: &Document) -> Result<()> {
    let top = document.root().children().into_iter().filter_map(|child| child.element());
    let mut pending: Vec<_> = top.map(|element| (element, 1)).collect();
    while let Some((element, depth)) = pending.pop() {
        check_depth(depth)?;
        element.set_name(element.name().local_part());
        let (children, mut texts) = (element.children(), Vec::new());
        element.clear_children();
        let end_text = |texts: &mut Vec<TextNode>| {
            if !texts.is_empty() {
                let joined = texts.drain(..).fold(String::new(), |joined, text| joined + text.text());
                element.append_child(document.create_text(&joined));
            }
        };
        for child in children {
            match child {
                ChildOfElement::Text(text) => texts.push(text),
                ChildOfElement::Comment(_) => {}
                _ => {
                    end_text(&mut texts);
                    element.append_child(child);
                    pending.extend(child.element().map(|inner| (inner, depth + 1)));
                }
            }
        }
        end_text(&mut texts);
    }
    Ok(())
}
