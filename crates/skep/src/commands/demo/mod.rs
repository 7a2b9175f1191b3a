//! `skep demo`. It runs exactly the commands that it prints, and each can be run again.

use std::path::PathBuf;
use std::{env, fs};

use clap::Parser;
use skep_config::Config;
use skep_error::{Context, Error, Result};
use skep_terminal as terminal;

use super::Cli;

/// Run a whole nightly job on a generated SQLite shop. Your own warehouse is left alone
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skep demo\n  skep demo --dir playground")]
pub(super) struct Args {
    /// An empty folder for the shop and its warehouse [default: a new temporary one]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

const IMPORT_ORDERS: &str = "skep import sqlite://shop.db orders --into ods.orders \\
    --incremental created,updated --merge-key id --partition-by 'day=to_date(created)'";

const STEPS: [(&str, &str); 10] = [
    ("Copy the small tables whole.", "skep import sqlite://shop.db regions products --into ods --overwrite"),
    ("Copy the orders, into a partition for each day.", IMPORT_ORDERS),
    (
        "A day goes by in the shop: some orders are refunded, and new ones come in.",
        "sqlite3 shop.db \"
    update orders set status = 'refunded', updated = '2024-03-04 09:00:00' where id % 100 = 0 and id <= 28800;
    insert or ignore into orders
    select id + 28800, region_id, product_id, amount, 'paid', datetime(created, '3 days'), null
    from orders where id <= 5000\"",
    ),
    ("The same command now copies only the changes.", IMPORT_ORDERS),
    (
        "Build a daily summary.",
        "skep sql -e \"
    create database if not exists dw;
    create table if not exists dw.daily (orders bigint, refunds bigint, revenue decimal(14,2))
    partitioned by (day date) stored as parquet;
    insert overwrite table dw.daily partition (day)
    select count(*), sum(if(status = 'refunded', 1, 0)), sum(if(status = 'paid', amount, 0)), day
    from ods.orders group by day\"",
    ),
    ("Look at it.", "skep sql -e 'select day, orders, refunds, revenue from dw.daily order by day'"),
    (
        "Rank the top three products of each region.",
        "skep sql -e \"
    drop table if exists dw.top_products;
    create table dw.top_products stored as parquet as
    select * from (
        select r.name as region, p.name as product, sum(o.amount) as revenue,
               row_number() over (partition by r.name order by sum(o.amount) desc) as place
        from ods.orders o join ods.regions r on o.region_id = r.id join ods.products p on o.product_id = p.id
        where o.status = 'paid'
        group by r.name, p.name
    ) ranked where place <= 3\"",
    ),
    ("Look at them.", "skep sql -e 'select * from dw.top_products order by region, place'"),
    ("Send the summary back.", "skep export sqlite://shop.db daily --from dw.daily --replace"),
    ("And the ranking.", "skep export sqlite://shop.db top_products --from dw.top_products --replace"),
];

impl Args {
    pub(super) fn run(self) -> Result<()> {
        let folder = match self.dir {
            Some(folder) => std::path::absolute(folder)?,
            None => tempfile::Builder::new().prefix("skep-demo-").tempdir().context(|| "cannot make a folder")?.keep(),
        };
        let entered = fs::create_dir_all(&folder).and_then(|()| env::set_current_dir(&folder));
        entered.context(|| format!("cannot use the folder {}", folder.display()))?;
        if fs::read_dir(&folder)?.next().is_some() {
            return Err(Error::already_exists(format!("{} is not empty", folder.display())).hint("choose a new folder"));
        }
        in_shop(include_str!("shop.sql"))?;
        // The printed commands, typed again in a shell that points at a cluster, must not reach it.
        fs::create_dir("warehouse")?;
        fs::write("warehouse/config.toml", "[cluster]\nconf_dirs = []\n")?;
        let quoted = shlex::try_quote(&folder.to_string_lossy()).map_err(Error::invalid)?.into_owned();
        terminal::print("# This folder holds a generated shop, shop.db, and a warehouse of its own.")?;
        terminal::print(format!("$ cd {quoted}\n$ export SKEP_HOME={quoted}/warehouse"))?;

        for (remark, command) in STEPS {
            terminal::print(format!("\n# {remark}\n$ {command}"))?;
            let words = shlex::split(&command.replace("\\\n", "")).unwrap_or_default();
            match &words[..] {
                [program, _, sql] if program == "sqlite3" => in_shop(sql)?,
                _ => {
                    let cli = Cli::try_parse_from(words).map_err(Error::internal)?;
                    cli.run(&|| Config::load_from(&folder.join("warehouse")))?;
                }
            }
        }
        terminal::print(format!("\n# Done. Repeat any of these commands, or remove it all with: rm -r {quoted}"))
    }
}

fn in_shop(sql: &str) -> Result<()> {
    rusqlite::Connection::open("shop.db")
        .and_then(|shop| shop.execute_batch(sql))
        .map_err(|error| Error::external(error).context("cannot write shop.db"))
}
