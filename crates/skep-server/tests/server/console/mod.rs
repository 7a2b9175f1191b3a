//! The console's API, as a browser calls it.

mod login;
mod pipelines;
mod sql;
mod tables;

use serde_json::{Value, json};

use crate::site::{PASSWORD, Reply, Site};

const JSON: (&str, &str) = ("Content-Type", "application/json");

fn log_in(site: &Site, password: &str) -> Reply {
    site.http("POST /login", &[JSON], json!({ "password": password }).to_string().as_bytes())
}

/// A browser that has logged in.
struct Visitor<'a> {
    site: &'a Site,
    bearer: String,
}

impl<'a> Visitor<'a> {
    fn new(site: &'a Site) -> Self {
        let reply = log_in(site, PASSWORD);
        Self { site, bearer: format!("Bearer {}", reply.header("skep-token").unwrap()) }
    }

    fn ask(&self, path: &str) -> Reply {
        self.site.http(&format!("GET {path}"), &[("Authorization", &self.bearer)], b"")
    }

    fn get(&self, path: &str) -> Value {
        let reply = self.ask(path);
        assert_eq!(reply.status, 200, "{path}: {}", reply.text());
        serde_json::from_slice(&reply.body).unwrap()
    }
}

/// One field of each item.
fn each(items: &Value, field: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}
