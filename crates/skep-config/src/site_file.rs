//! Reads one of Hadoop's XML files, with the files that it includes.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use roxmltree::{Document, Node, ParsingOptions};
use skep_error::{Context, Error, Kind, Result};

use crate::Origin;

const MAX_MEGABYTES: u64 = 16;
/// With all that it includes. This also ends a file that includes itself.
const MAX_FILES: usize = 32;
/// The parser calls itself for each level.
const MAX_DEPTH: usize = 100;
const INCLUDE: &str = "http://www.w3.org/2001/XInclude";

pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) value: String,
    pub(crate) is_final: bool,
    pub(crate) origin: Origin,
}

pub(crate) fn read(path: &Path) -> Result<Vec<Entry>> {
    let mut reader = Reader::default();
    reader.file(path)?;
    Ok(reader.entries)
}

#[derive(Default)]
struct Reader {
    entries: Vec<Entry>,
    files: usize,
}

struct Source<'a> {
    path: &'a Path,
    /// Where each line starts in the parsed text. The lines that were cut from its front start at 0.
    line_starts: Vec<usize>,
}

impl Source<'_> {
    fn line(&self, node: Node) -> usize {
        self.line_starts.partition_point(|&start| start <= node.range().start)
    }
}

impl Reader {
    fn file(&mut self, path: &Path) -> Result<()> {
        self.files += 1;
        let read = text_of(path).and_then(|whole| {
            let text = whole.trim_start();
            let cut_lines = whole[..whole.len() - text.len()].matches('\n').count();
            require_shallow(text)?;
            let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
            let document = Document::parse_with_options(text, options).map_err(|e| malformed(&e, text, cut_lines))?;
            let later_lines = text.match_indices('\n').map(|(at, _)| at + 1);
            let source =
                Source { path, line_starts: std::iter::repeat_n(0, cut_lines + 1).chain(later_lines).collect() };
            let root = document.root_element();
            if !["configuration", "property"].contains(&root.tag_name().name()) {
                return Err(Error::invalid(format!("line {}: expected <configuration>", source.line(root))));
            }
            self.element(root, &source)
        });
        read.context(|| format!("cannot read {}", path.display()))
    }

    fn element(&mut self, node: Node, source: &Source) -> Result<()> {
        match node.tag_name().name() {
            "property" => self.property(node, source),
            "include" if node.tag_name().namespace() == Some(INCLUDE) => self.include(node, source),
            _ => node.children().filter(Node::is_element).try_for_each(|child| self.element(child, source)),
        }
    }

    fn property(&mut self, node: Node, source: &Source) -> Result<()> {
        let line = source.line(node);
        let fields = |name: &'static str| node.children().filter(move |child| child.tag_name().name() == name);
        if fields("name").count() > 1 || fields("property").next().is_some() {
            return Err(Error::invalid(format!("line {line}: one <property> holds several"))
                .hint("give each <name> and <value> a <property> of their own"));
        }
        let field = |name| {
            let text = |field: Node| field.children().filter(Node::is_text).filter_map(|it| it.text()).collect();
            let text: Option<String> =
                fields(name).next_back().map(text).or_else(|| node.attribute(name).map(Into::into));
            text.unwrap_or_default().trim().to_owned()
        };
        let (name, origin) = (field("name"), Origin::File { path: source.path.to_owned(), line });
        if !name.is_empty() {
            self.entries.push(Entry { name, value: field("value"), is_final: field("final") == "true", origin });
        }
        Ok(())
    }

    fn include(&mut self, node: Node, source: &Source) -> Result<()> {
        let (line, href) = (source.line(node), node.attribute("href").unwrap_or_default().trim());
        let name = href.strip_prefix("file://").or_else(|| href.strip_prefix("file:")).unwrap_or(href);
        if name.is_empty() || name.contains("://") {
            return Err(Error::unsupported(format!("line {line}: only a local file can be included")));
        }
        if self.files >= MAX_FILES {
            return Err(Error::invalid(format!("line {line}: more than {MAX_FILES} files are included"))
                .hint("see whether a file includes itself"));
        }
        let fallback = node.children().find(|child| child.has_tag_name((INCLUDE, "fallback")));
        match (self.file(&source.path.with_file_name("").join(name)), fallback) {
            (Err(error), Some(fallback)) if error.kind() == Kind::NotFound => self.element(fallback, source),
            (included, _) => included.context(|| format!("line {line}")),
        }
    }
}

fn text_of(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take((MAX_MEGABYTES << 20) + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_MEGABYTES << 20 {
        return Err(Error::invalid(format!("it is larger than {MAX_MEGABYTES} MB")));
    }
    // A byte order mark outranks the declaration.
    let (text, encoding, is_damaged) = declared_encoding(&bytes).unwrap_or(UTF_8).decode(&bytes);
    if is_damaged {
        let line = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default().matches('\n').count() + 1;
        return Err(Error::invalid(format!("line {line} is not {} text", encoding.name()))
            .hint("save the file as UTF-8, or name its encoding: <?xml version=\"1.0\" encoding=\"GBK\"?>"));
    }
    Ok(text.into_owned())
}

fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let declaration = bytes.trim_ascii_start().strip_prefix(b"<?xml")?.split(|&byte| byte == b'>').next()?;
    let label = str::from_utf8(declaration).ok()?.split_once("encoding")?.1.split(['"', '\'']).nth(1)?;
    // A declaration that reads as ASCII is not in UTF-16, whatever it says.
    Encoding::for_label(label.as_bytes()).map(Encoding::output_encoding)
}

fn require_shallow(text: &str) -> Result<()> {
    let uncommented = text.split("<!--").map(|piece| piece.split_once("-->").map_or(piece, |(_, after)| after));
    let mut depth = 0_usize;
    for tag in uncommented.flat_map(|piece| piece.split('<').skip(1)) {
        let tag = tag.split('>').next().unwrap_or_default();
        if tag.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if !tag.starts_with(['?', '!']) && !tag.ends_with('/') {
            depth += 1;
        }
        if depth > MAX_DEPTH {
            return Err(Error::invalid(format!("its elements are nested more than {MAX_DEPTH} deep")));
        }
    }
    Ok(())
}

/// The library's own messages quote the text, which may be part of a password.
fn malformed(error: &roxmltree::Error, text: &str, cut_lines: usize) -> Error {
    use roxmltree::Error as E;
    let at = |line: usize, cause: &str| Error::invalid(format!("line {}: {cause}", line + cut_lines));
    let line = error.pos().row as usize;
    match error {
        E::UnknownEntityReference(..) | E::MalformedEntityReference(_) => {
            at(line, "an `&` starts no known entity").hint("in XML, write & as &amp;")
        }
        E::UnexpectedCloseTag(..) => at(line, "a closing tag does not match the element that is open"),
        E::InvalidComment(_) => at(line, "a comment holds `--`"),
        E::UnknownNamespace(..) => at(line, "a prefix has no xmlns declaration"),
        E::NoRootNode => at(line, "expected <configuration>"),
        E::UnclosedRootNode | E::UnexpectedEndOfStream => at(text.lines().count(), "the file ends inside an element"),
        _ => at(line, "this is not well-formed XML").hint("in a value, write < as &lt;"),
    }
}
