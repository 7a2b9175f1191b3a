//! Taking values out of a job's JSON, and accounting for the keys that nothing takes.

use std::cell::RefCell;
use std::fmt::Display;
use std::str::FromStr;

use skep_error::{Error, Result, Span, closest};
use skep_types::quote_value;

use crate::datax::json::{Member, Node, Value};
use crate::datax::variables::{Mention, Substituted};

/// A list of stray keys that is longer than this helps nobody.
const MAX_REMARKS: usize = 50;

/// Keys of one plugin that people carry over to another, where they are near to a key but no slip for it.
const CARRIED_OVER: [&str; 7] = ["fileFormat", "dateFormat", "nullFormat", "fileType", "fileName", "name", "type"];

/// What reading a job finds beside the job itself. Places are in the substituted text.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) remarks: Vec<(usize, String)>,
    pub(super) undefined: Vec<Mention>,
    pub(super) addresses: Vec<(usize, String)>,
}

#[derive(Clone, Copy)]
pub(super) struct Field<'j> {
    pub(super) key: &'j str,
    pub(super) node: &'j Node,
    pub(super) source: &'j Substituted<'j>,
    pub(super) findings: &'j RefCell<Findings>,
}

pub(super) struct Object<'j> {
    field: Field<'j>,
    members: &'j [Member],
}

impl<'j> Field<'j> {
    pub(super) fn place(self, error: Error) -> Error {
        error.at(Span::new(self.node.place.start, self.node.place.end))
    }

    /// `rest` follows the name of the key.
    pub(super) fn error(self, rest: impl Display) -> Error {
        self.place(Error::invalid(format!("`{}` {rest}", self.key)))
    }

    pub(super) fn unsupported(self, what: impl Display) -> Error {
        self.place(Error::unsupported(format!("{what} is not supported")))
    }

    pub(super) fn remark(self, remark: impl Display) {
        let remarks = &mut self.findings.borrow_mut().remarks;
        if remarks.len() < MAX_REMARKS {
            remarks.push((self.node.place.start, remark.to_string()));
        }
    }

    /// Text in which `$name` may be meant as it stands, though `${name}` may not.
    pub(super) fn text(self) -> Result<&'j str> {
        self.checked(|mention| mention.has_braces)
    }

    /// A path, an address or a name.
    pub(super) fn name(self) -> Result<&'j str> {
        self.checked(|_| true).map(str::trim)
    }

    /// Here `$1`, `$tag$` and `$$begin` are not variables.
    pub(super) fn sql(self) -> Result<&'j str> {
        let text = &self.source.text;
        let sql = self.checked(|Mention { name, place, has_braces }| {
            let is_sql = name.starts_with(|c: char| c.is_ascii_digit())
                || text[place.end..].starts_with('$')
                || text[..place.start].ends_with('$');
            *has_braces || !is_sql
        })?;
        Ok(sql.trim().trim_end_matches([';', '；']).trim_end())
    }

    /// Only a password that is nothing but a variable is taken for one, so that no part of a real one is shown.
    pub(super) fn password(self) -> Result<&'j str> {
        self.checked(|mention| mention.has_braces && mention.place.len() + 2 == self.node.place.len())
    }

    /// Text whose variables are not DataX's.
    pub(super) fn verbatim(self) -> Result<&'j str> {
        self.checked(|_| false)
    }

    fn checked(self, is_variable: impl Fn(&Mention) -> bool) -> Result<&'j str> {
        let Value::Scalar(text) = &self.node.value else { return Err(self.error("must be one value")) };
        let undefined = self.source.undefined_in(&self.node.place).iter().filter(|mention| is_variable(mention));
        self.findings.borrow_mut().undefined.extend(undefined.cloned());
        Ok(text)
    }

    pub(super) fn number<T: FromStr>(self) -> Result<T> {
        let text = self.name()?;
        text.parse().map_err(|_| self.error(format!("cannot be {}: it is not a number in range", quote_value(text))))
    }

    pub(super) fn choice<T: Clone>(self, choices: &[(&str, T)]) -> Result<T> {
        let (text, names) = (self.name()?, choices.iter().map(|(name, _)| *name).collect::<Vec<_>>());
        let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        chosen.map(|(_, value)| value.clone()).ok_or_else(|| {
            let error = self.error(format!("cannot be {}", quote_value(text))).suggest(text, &names);
            error.hint(format!("it is one of {}", names.join(", ")))
        })
    }

    pub(super) fn flag(self) -> Result<bool> {
        self.choice(&[("true", true), ("false", false)])
    }

    /// One value is a list of one.
    pub(super) fn list(self) -> Vec<Self> {
        match &self.node.value {
            Value::List(items) => items.iter().map(|node| Self { node, ..self }).collect(),
            _ => vec![self],
        }
    }

    pub(super) fn is_object(self) -> bool {
        matches!(self.node.value, Value::Object(_))
    }

    pub(super) fn is_blank(self) -> bool {
        match &self.node.value {
            Value::Null => true,
            Value::Scalar(text) => text.trim_matches(' ').is_empty(),
            Value::List(_) => self.list().into_iter().all(Self::is_blank),
            Value::Object(members) => members.is_empty(),
        }
    }

    /// An object whose other keys are not ours to judge.
    pub(super) fn open_object(self) -> Result<Object<'j>> {
        match &self.node.value {
            Value::Object(members) => Ok(Object { field: self, members }),
            _ => Err(self.error("must be an object, in { }")),
        }
    }

    /// `weighty` keys decide what is copied, so a slip in one is refused. Any other stray key gets a remark.
    pub(super) fn object(self, weighty: &[&str], light: &[&str]) -> Result<Object<'j>> {
        let object = self.open_object()?;
        let known = [weighty, light].concat();
        // A slip with a quote or a colon makes a key of the password.
        let has_login = known.contains(&"password") || known.contains(&"jdbcUrl");
        for Member { key, start, node } in object.members.iter().filter(|it| !known.contains(&it.key.as_str())) {
            let stray = Self { key, node, ..self };
            let meant = closest(key.trim(), &known).filter(|_| !CARRIED_OVER.contains(&key.as_str()));
            let meant = match meant {
                Some(&meant) if meant != "password" => meant,
                Some(_) => {
                    stray.remark("a key is ignored: did you mean `password`?");
                    continue;
                }
                None => {
                    let is_safe = !has_login && key.chars().all(|it| it.is_ascii_alphabetic());
                    let shown = if is_safe { format!("`{key}`") } else { "a key".to_owned() };
                    stray.remark(format_args!("{shown} means nothing in `{}`, and is ignored", self.key));
                    continue;
                }
            };
            let is_default = matches!(&node.value, Value::Scalar(mode) if meant == "writeMode" && mode == "insert");
            if weighty.contains(&meant) && object.raw(meant).is_none() && !stray.is_blank() && !is_default {
                return Err(Error::refused(format!("`{key}` is not a key, and ignoring it could change the data"))
                    .at(Span::new(*start, node.place.end))
                    .hint(format!("did you mean `{meant}`? DataX ignores `{key}`, so remove it to do as DataX did")));
            }
            stray.remark(format_args!("`{key}` is ignored: did you mean `{meant}`?"));
        }
        Ok(object)
    }
}

impl<'j> Object<'j> {
    /// The last of that name, even if it is blank.
    pub(super) fn raw(&self, key: &str) -> Option<Field<'j>> {
        let member = self.members.iter().rfind(|member| member.key == key);
        let member = member.filter(|member| !matches!(member.node.value, Value::Null))?;
        Some(Field { key: &member.key, node: &member.node, ..self.field })
    }

    /// Templates leave `""` and `[]` for the keys that are not used.
    pub(super) fn get(&self, key: &str) -> Option<Field<'j>> {
        self.raw(key).filter(|field| !field.is_blank())
    }

    /// Every key that has a value.
    pub(super) fn fields(&self) -> impl Iterator<Item = Field<'j>> {
        let fields = self.members.iter().map(|member| Field { key: &member.key, node: &member.node, ..self.field });
        fields.filter(|field| !field.is_blank())
    }

    pub(super) fn need(&self, key: &str) -> Result<Field<'j>> {
        self.get(key).ok_or_else(|| self.missing(key))
    }

    pub(super) fn missing(&self, key: &str) -> Error {
        self.field.error(format!("needs a value for `{key}`"))
    }

    pub(super) fn read<T>(&self, key: &str, read: impl FnOnce(Field<'j>) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// The items of a list, which may be missing.
    pub(super) fn each<T>(&self, key: &str, read: impl FnMut(Field<'j>) -> Result<T>) -> Result<Vec<T>> {
        self.get(key).into_iter().flat_map(Field::list).filter(|item| !item.is_blank()).map(read).collect()
    }

    /// Follows keys through objects whose other keys are not ours to judge.
    pub(super) fn find(&self, path: &[&str]) -> Option<Field<'j>> {
        path.iter().try_fold(self.field, |field, key| field.open_object().ok()?.get(key))
    }
}
