//! The `moltbot` module, and the commands that `exec` serves from it.

mod commands;
mod formats;
mod search;

use moltbot_testkit::{Home, Output};

/// `fails` checks a call's error against a pattern.
const PRELUDE: &str = r#"
import fs from "node:fs";
import { deepStrictEqual as same, throws } from "node:assert";
import { csv, diff, glob, grep, gunzip, gzip, hash, hashFile, htmlToText, jq, pdfToText, xml, yaml, zip } from "moltbot";
const fails = (pattern, call) => throws(call, { message: pattern });
"#;

fn run(home: &Home, code: &str) -> Output {
    home.run(&["run", home.write(".main.ts", format!("{PRELUDE}{code}")).to_str().unwrap()])
}

/// Runs a program that asserts for itself, to its end.
#[track_caller]
fn check(home: &Home, code: &str) {
    assert_eq!(run(home, &format!("{code}\nconsole.log('checked');")).success(), "checked\n");
}

#[test]
fn a_package_or_an_option_from_elsewhere_names_what_to_use() {
    check(
        &moltbot_testkit::home!(),
        r#"
        fails(/import \{ csv \} from "moltbot"/, () => require("csv-parse/sync"));
        fails(/import \{ yaml \}/, () => require("js-yaml"));
        fails(/import \{ glob \}/, () => require("glob"));
        fails(/no option "separator". It has: encoding, delimiter/, () => csv.parse("a", { separator: ";" }));
        fails(/use csv.read/, () => csv.parse("sales.csv"));
        fails(/awaited/, () => jq(".", Promise.resolve(1)));
        same(await require("moltbot").jq(".a", { a: 1 }), 1);
        "#,
    );
}
