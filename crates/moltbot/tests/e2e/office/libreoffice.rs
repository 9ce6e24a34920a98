//! Files exchanged with the real LibreOffice. `.ci/office` installs it.

use std::io::ErrorKind;
use std::process::Command;

use moltbot_testkit::{Home, Process, assert_has_all, home, json};

use super::{REPORT, evaluate};

/// Comma, double quote, UTF-8, every text cell quoted, values as shown, and a file for each sheet.
const CSV: &str = "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,true,true,true,false,false,-1";

fn home_with_libreoffice() -> Option<Home> {
    if Command::new("soffice")
        .arg("--version")
        .output()
        .is_err_and(|error| error.kind() == ErrorKind::NotFound)
    {
        moltbot_testkit::skip("LibreOffice is not installed; .ci/office installs it");
        return None;
    }
    Some(home!())
}

/// Has LibreOffice open `file` and save it in the workspace's folder `saved`.
fn convert(home: &Home, file: &str, format: &str) {
    let mut command = Command::new("soffice");
    command
        .current_dir(home.workspace())
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.env("HOME", home.path()).env("LANG", "C.UTF-8");
    Process::spawn(command.args(["--headless", "--convert-to", format, "--outdir", "saved", file]))
        .finish()
        .success();
}

#[test]
fn opens_a_document_and_saves_one_that_reads_the_same() {
    let Some(home) = home_with_libreoffice() else { return };
    evaluate(&home, &format!("docx.write('a.docx', {})", json!(REPORT)));
    convert(&home, "a.docx", "txt:Text (encoded):UTF8");
    let text = home.read("saved/a.txt");
    let lines: Vec<_> =
        text.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    assert_eq!(
        lines.join("¶"),
        "季度报告 & <1>¶Plain, bold, italic, both, gone, a*b and a link.¶注意：请在3~5天或7~9天内回复 😀¶\
         Second line: snake_case, 2 * 3, <w:p>.¶1. is not a list¶Lists¶• one¶◦ nested deep¶• two¶3. three¶4. four¶\
         1. inner¶A quotation.¶City¶Total¶北京 | 上海¶1,200¶a¶b¶if (a < b) {¶go();¶}"
    );
    convert(&home, "a.docx", "html");
    let html = home.read("saved/a.html");
    assert_has_all(
        &html,
        &["<h1", "<h2", "<b>bold</b>", "<i>italic</i>", "<b>注意：</b>", "<ul>", "<ol", "<thead>"],
    );

    convert(&home, "a.docx", "docx:MS Word 2007 XML");
    assert_eq!(evaluate(&home, "return docx.read('saved/a.docx')"), REPORT);
}

#[test]
fn a_document_of_its_own_making_is_read() {
    let Some(home) = home_with_libreoffice() else { return };
    home.write(
        "a.html",
        "<!doctype html><meta charset=utf-8><h1>会议纪要</h1><p>A <b>bold</b>, <em>stressed</em> and <strong>strong</strong> word.</p>
         <h3>10<sup>2</sup> steps</h3><ol><li>first<li>second<ul><li>detail</ul></ol>
         <table><tr><td>Name<td>Sum<tr><td colspan=2>张三</table>",
    );
    convert(&home, "a.html", "docx:MS Word 2007 XML");
    assert_eq!(
        evaluate(&home, "return docx.read('saved/a.docx')"),
        "# 会议纪要\n\nA **bold**, *stressed* and **strong** word.\n\n### 10<sup>2</sup> steps\n\n1. first\n2. second\n   - detail\n\n\
         | Name | Sum |\n| --- | --- |\n| 张三 |  |\n"
    );
}

#[test]
fn opens_a_workbook_and_calculates_only_its_formulas() {
    let Some(home) = home_with_libreoffice() else { return };
    let first = json!([
        ["=1+1", "+2", "@SUM(A1)", "007", "2024-03-05", "张三 <&> 😀", "_x0041_"],
        [],
        [1.5, true, null, {"date": "2024-03-05"}, {"date": "1999-12-31T23:59:59"}, {"value": 0.25, "format": "0.0%"}],
        [{"formula": "=A3*2"}, {"formula": "concat(D1,\"x\")"}, {"formula": "YEAR(D3)"}, {"formula": "'第 二'!A2+1"}, {"formula": "1/0"}],
    ]);
    let sheets =
        json!([{"name": "One", "rows": first}, {"name": "第 二", "rows": [{"n": 41, "odd": "a\u{7}b"}]}]);
    evaluate(&home, &format!("xlsx.write('a.xlsx', {sheets})"));
    convert(&home, "a.xlsx", CSV);
    assert_eq!(
        home.read("saved/a-One.csv"),
        "\"=1+1\",\"+2\",\"@SUM(A1)\",\"007\",\"2024-03-05\",\"张三 <&> 😀\",\"_x0041_\"\n,,,,,,\n\
         1.5,TRUE,,2024-03-05,1999-12-31 23:59:59,25.0%,\n3,\"007x\",2024,42,\"#DIV/0!\",,\n"
    );
    assert_eq!(home.read("saved/a-第 二.csv"), "\"n\",\"odd\"\n41,\"a\u{7}b\"\n");

    convert(&home, "a.xlsx", "xlsx");
    let rows = json!([
        first[0],
        [],
        [1.5, true, null, "2024-03-05", "1999-12-31T23:59:59", 0.25],
        [3, "007x", 2024, 42, "#DIV/0!"],
    ]);
    assert_eq!(
        evaluate(&home, "return xlsx.read('saved/a.xlsx')"),
        json!([{"name": "One", "rows": rows}, {"name": "第 二", "rows": [["n", "odd"], [41, "a\u{7}b"]]}])
    );
}

#[test]
fn calculates_with_whole_ranges_and_newer_functions() {
    let Some(home) = home_with_libreoffice() else { return };
    let formulas = ["SUM(A1:A3*A1:A3)", "MAX(IF(A1:A3<3,A1:A3))", "CEILING.MATH(2.5)", "unichar(65)"];
    let rows = json!([[3], [1], [2], formulas.map(|formula| json!({"formula": formula}))]);
    evaluate(&home, &format!("xlsx.write('a.xlsx', {{rows: {rows}}})"));
    convert(&home, "a.xlsx", "xlsx");
    assert_eq!(evaluate(&home, "return xlsx.read('saved/a.xlsx')[0].rows[3]"), json!([14, 2, 3, "A"]));
}

#[test]
fn a_workbook_of_its_own_making_is_read_in_both_epochs() {
    let Some(home) = home_with_libreoffice() else { return };
    for (start, flag) in [("1899-12-30", "false"), ("1904-01-01", "true")] {
        home.write("a.fods", include_str!("workbook.fods").replace("NULL_DATE", start));
        convert(&home, "a.fods", "xlsx:Calc MS Excel 2007 XML");
        let code = "return [String(zip.unpack('saved/a.xlsx')['xl/workbook.xml']), xlsx.read('saved/a.xlsx'),
                            xlsx.read('saved/a.xlsx', {detailed: true})[0].rows[3][1]]";
        let read = evaluate(&home, code);
        assert_has_all(read[0].as_str().unwrap(), &[&format!("date1904=\"{flag}\"")]);
        let rows = json!([["plain 粗体", 21, "2024-02-29"], [], [], [null, 42]]);
        assert_eq!(read[1], json!([{"name": "数据", "rows": rows}]));
        assert_eq!(read[2], json!({"value": 42, "formula": "B1*2"}));
    }
}
