//! The READMEs and the manual, held against the program.

pub(crate) mod commands;
mod links;
mod readme;

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

struct Page {
    /// From the root of the repository.
    name: PathBuf,
    text: String,
}

struct Block {
    language: String,
    text: String,
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

impl Page {
    fn read(name: impl Into<PathBuf>) -> Self {
        let name = name.into();
        Self { text: fs::read_to_string(root().join(&name)).unwrap(), name }
    }

    fn all() -> Vec<Self> {
        let in_folder = |folder: &'static str| {
            let names = fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().file_name());
            names.map(move |name| Path::new(folder).join(name))
        };
        let names = ["", "docs", "examples", "examples/shop"].into_iter().flat_map(in_folder);
        names.filter(|name| name.extension().is_some_and(|ending| ending == "md")).map(Self::read).collect()
    }

    fn events(&self) -> Parser<'_> {
        Parser::new_ext(&self.text, Options::ENABLE_TABLES)
    }

    fn blocks(&self) -> Vec<Block> {
        let (mut events, mut blocks) = (self.events(), Vec::new());
        while let Some(event) = events.next() {
            if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) = event {
                blocks.push(Block { language: language.to_string(), text: text_until(&mut events, TagEnd::CodeBlock) });
            }
        }
        blocks
    }
}

fn text_until(events: &mut Parser, end: TagEnd) -> String {
    let text = |event| match event {
        Event::Text(text) | Event::Code(text) => Some(text.to_string()),
        _ => None,
    };
    events.take_while(|event| *event != Event::End(end)).filter_map(text).collect()
}
