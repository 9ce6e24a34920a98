//! The office skill, as a program meets it.

mod libreoffice;

use moltbot_testkit::{Home, Value, assert_has_all, home, json};

use crate::files::run;

/// Written as the skill reads it back.
const REPORT: &str = "# 季度报告 & <1>

Plain, **bold**, *italic*, ***both***, ~~gone~~, `a*b` and a [link](https://example.org/?a=1&b=2).

**注意：**请在3~5天或7~9天内回复 😀
Second line: snake_case, 2 \\* 3, \\<w:p>.

1\\. is not a list

## Lists

- one
  - nested **deep**
- two

3. three
4. four
   1. inner

> A quotation.

| City | Total |
| --- | ---: |
| 北京 \\| 上海 | **1,200** |
| a<br>b |  |

```
if (a < b) {
  go();
}
```
";

const IMPORTS: &str = r#"import fs from "node:fs"; import { zip } from "moltbot"; import { docx, xlsx } from "moltbot/office";"#;

/// Runs `code` with the skill imported, and gives what it returns.
#[track_caller]
fn evaluate(home: &Home, code: &str) -> Value {
    let program = format!("{IMPORTS}\nconsole.log(JSON.stringify((() => {{ {code} }})() ?? null));");
    serde_json::from_str(&run(home, &program).success()).unwrap()
}

/// Packs a main part and its companions, each given as its relationship's type and its content.
fn pack(home: &Home, path: &str, main: &str, parts: &[(&str, &str)]) {
    let relationship = |id: usize, kind: &str, target: &str| {
        format!(
            r#"<Relationship Id="r{id}" Type="http://purl.oclc.org/ooxml/officeDocument/relationships/{kind}" Target="{target}"/>"#
        )
    };
    let list = |items: String| format!("<Relationships>{items}</Relationships>");
    let mut files =
        json!({"_rels/.rels": list(relationship(0, "officeDocument", "/a/Main.xml")), "a/main.xml": main});
    let mut related = String::new();
    for (id, (kind, content)) in parts.iter().enumerate() {
        files[format!("b/{id}.xml")] = json!(format!("\u{feff}{content}"));
        related += &relationship(id, kind, &format!("../b/{id}.xml"));
    }
    files["a/_rels/main.xml.rels"] = json!(list(related));
    evaluate(home, &format!("fs.writeFileSync({path:?}, zip.pack({files}))"));
}

#[test]
fn the_skills_own_example_runs() {
    let manual = include_str!("../../../../skills/office/SKILL.md");
    assert!(manual.starts_with("---\nname: office\ndescription: "));
    let example = manual.split("```").nth(1).unwrap().trim_start_matches("ts");
    assert_has_all(&run(&home!(), example).success(), &["| Paris | 1,200 |", "[ '2024-03-05', 1200.5 ]"]);
}

#[test]
fn markdown_comes_back_from_a_document_as_it_went_in() {
    let home = home!();
    home.write("report.md", format!("\u{feff}{}", REPORT.replace('\n', "\r\n")));
    let code = r#"docx.write("out/a.docx", fs.readFileSync("report.md", "utf8"));
                  docx.write("odd.docx", "a\x00b\x1bc\ud83d\uffff [x](file:///etc)\n\n- [x] done\n-\n");
                  return [docx.read("out/a.docx"), docx.read(fs.readFileSync("odd.docx"))];"#;
    assert_eq!(evaluate(&home, code), json!([REPORT, "abc [x\\](file:///etc)\n\n- ☒ done\n"]));
}

#[test]
fn raised_text_entities_and_notes_keep_their_meaning() {
    let markdown = "10<sup>2</sup> H<sub>**2**</sub>O &copy;&nbsp;&lt;&mdash; R&D; [a](https://a.example/?b&amp;c)[^1]\n\n[^1]: Ibid.";
    let code = format!("docx.write('a.docx', {}); return docx.read('a.docx')", json!(markdown));
    assert_eq!(
        evaluate(&home!(), &code),
        "10<sup>2</sup> H<sub>**2**</sub>O ©\u{a0}<— R\\&D; [a](https://a.example/?b&c)[^1]\n\n[^1\\]: Ibid.\n"
    );
}

#[test]
fn an_array_formula_stays_one_and_a_plain_one_plain() {
    let row = json!([
        {"formula": "SUM(A2:A3*A2:A3)", "array": true},
        {"formula": "A2:A3*2", "array": false},
        {"formula": "TRANSPOSE(A2:A3)", "array": "C1:D1"},
        null,
        {"formula": "SUM(A2:A3,{1;2})&\"(A2:A3*;\""},
    ]);
    let code = format!(
        "xlsx.write('a.xlsx', {{rows: [{row}]}}); return xlsx.read('a.xlsx', {{detailed: true}})[0].rows[0]"
    );
    assert_eq!(evaluate(&home!(), &code), row);
}

#[test]
fn a_long_document_is_cut_into_sections_only_between_blocks() {
    let markdown = [REPORT, &format!("```\n{}end\n```\n", "# code\n\n".repeat(60))].join("\n");
    let markdown = [&*markdown; 5].join("\n");
    let code = format!("docx.write('a.docx', {}); return docx.read('a.docx')", json!(markdown));
    assert_eq!(evaluate(&home!(), &code), markdown);
}

#[test]
fn a_document_is_read_through_split_runs_styles_and_tracked_changes() {
    let home = home!();
    let body = r#"<w:document><w:body>
        <w:p><w:pPr><w:pStyle w:val="own"/></w:pPr><w:r><w:t>标题</w:t></w:r></w:p>
        <w:sdt><w:sdtContent><w:p><w:pPr><w:tabs><w:tab w:pos="9"/></w:tabs></w:pPr>
          <w:r><w:rPr><w:b/></w:rPr><w:t>Bo</w:t></w:r><w:proofErr/><w:r><w:rPr><w:rStyle w:val="s"/></w:rPr><w:t>ld </w:t></w:r>
          <w:del><w:r><w:delText>old</w:delText></w:r></w:del><w:ins><w:r><w:rPr><w:b w:val="0"/></w:rPr><w:t>new</w:t></w:r></w:ins>
          <w:r><w:rPr><w:vanish/></w:rPr><w:t>unseen</w:t></w:r><w:r><w:instrText>PAGE</w:instrText></w:r>
          <w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:footnoteReference w:id="7"/></w:r>
        </w:p></w:sdtContent></w:sdt>
        <w:tbl><w:tr><w:tc><w:tcPr><w:gridSpan w:val="2"/></w:tcPr><w:p><w:r><w:t>wide</w:t></w:r></w:p></w:tc>
          <w:tc><w:p><w:r><w:t>last</w:t></w:r></w:p></w:tc></w:tr></w:tbl>
        </w:body></w:document>"#;
    let styles = r#"<w:styles><w:style w:styleId="own"><w:basedOn w:val="2"/></w:style>
        <w:style w:styleId="2"><w:pPr><w:outlineLvl w:val="1"/></w:pPr></w:style>
        <w:style w:styleId="s"><w:basedOn w:val="s"/><w:rPr><w:b/></w:rPr></w:style></w:styles>"#;
    let notes = r#"<w:footnotes><w:footnote w:id="7"><w:p><w:r><w:t>Why.</w:t></w:r></w:p></w:footnote></w:footnotes>"#;
    pack(&home, "a.docx", body, &[("styles", styles), ("footnotes", notes)]);
    assert_eq!(
        evaluate(&home, "return docx.read('a.docx')"),
        "## 标题\n\n**Bold** new[^1]\n\n| wide |  | last |\n| --- | --- | --- |\n\n[^1] Why.\n"
    );
}

#[test]
fn a_workbook_is_read_in_every_form_that_the_format_allows() {
    let home = home!();
    let workbook = r#"<x:workbook><x:workbookPr date1904="1"/><x:sheets>
        <x:sheet name="表" sheetId="9" state="hidden" r:id="r0"/></x:sheets></x:workbook>"#;
    let sheet = r#"<x:worksheet><x:sheetData>
        <x:row><x:c t="s"><x:v>1</x:v></x:c><x:c t="inlineStr"><x:is><x:t>a_x000D_b</x:t></x:is></x:c>
          <x:c r="D1" t="b"><x:v>0</x:v></x:c><x:c t="e"><x:v>#N/A</x:v></x:c><x:c r="XFD1" s="1"/></x:row>
        <x:row r="3"><x:c s="1"><x:v>0</x:v></x:c><x:c s="2"><x:v>43894.604166666664</x:v></x:c><x:c s="3"><x:v>1.5</x:v></x:c>
          <x:c s="4"><x:v>2</x:v></x:c><x:c t="d"><x:v>2024-03-05T00:00:00Z</x:v></x:c><x:c s="5"><x:v>0.75</x:v></x:c></x:row>
        <x:row><x:c><x:f t="shared" si="0" ref="A4:B5">LOG10(Z1)+$A1+A$1+SUM(C:C,1:$2,'Q1 A1'!B2,Q1!B2)&amp;"A1"</x:f><x:v>1</x:v></x:c></x:row>
        <x:row><x:c r="B5" t="str"><x:f t="shared" si="0"/><x:v>two</x:v></x:c><x:c><x:f>A1</x:f></x:c></x:row>
        <x:row r="1048576"/></x:sheetData><x:rowBreaks/></x:worksheet>"#;
    let strings =
        "<sst><si/><si><r><rPr><b/></rPr><t>東</t></r><r><t> 京</t></r><rPh><t>とう</t></rPh></si></sst>";
    let styles = r#"<styleSheet><numFmts><numFmt numFmtId="164" formatCode="[Red]0 &quot;days&quot;"/></numFmts><cellXfs>
        <xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="31"/><xf numFmtId="46"/><xf numFmtId="164"/><xf numFmtId="20"/>
        </cellXfs></styleSheet>"#;
    pack(&home, "a.xlsx", workbook, &[("worksheet", sheet), ("sharedStrings", strings), ("styles", styles)]);
    let read =
        evaluate(&home, "return [xlsx.read('a.xlsx'), xlsx.read('a.xlsx', {detailed: true})[0].rows[4][1]]");
    let rows = json!([
        ["東 京", "a\rb", null, false, "#N/A"],
        [],
        ["1904-01-01", "2024-03-05T14:30:00", 1.5, 2, "2024-03-05", "18:00:00"],
        [1],
        [null, "two", {"formula": "A1"}],
    ]);
    assert_eq!(read[0], json!([{"name": "表", "rows": rows, "hidden": true}]));
    let formula = r#"LOG10(AA2)+$A2+B$1+SUM(D:D,2:$2,'Q1 A1'!C3,Q1!C3)&"A1""#;
    assert_eq!(read[1], json!({"value": "two", "formula": formula}));
}

#[test]
fn any_text_stays_that_text_in_a_cell() {
    let code = r#"
        const pieces = ["=", "+", "@", "A1", "_x0041_", "_x0041", "_", " ", "\r", "\n", "\t", "\0", "\x1b", "\uffff", "<", "&", "]]>", "</row>", "浏", "😀"];
        let seed = 1;
        const pick = () => pieces[(seed = (seed * 48271) % 2147483647) % pieces.length];
        const texts = Array.from({ length: 2000 }, (_, n) => Array.from({ length: n % 6 }, pick).join(""));
        xlsx.write("a.xlsx", { rows: texts.map((text) => [text]) });
        const [{ rows }] = xlsx.read("a.xlsx", { detailed: true });
        return [rows.length, texts.filter((text, n) => rows[n][0] !== text)];"#;
    assert_eq!(evaluate(&home!(), code), json!([2000, []]));
}

#[test]
fn a_row_that_lacks_a_column_inherits_nothing() {
    let code = "xlsx.write('a.xlsx', {rows: [{a: 1}, {a: 2, constructor: 3}]}); return xlsx.read('a.xlsx')[0].rows[1][1] ?? null";
    assert_eq!(evaluate(&home!(), code), Value::Null);
}

#[test]
fn a_date_is_the_day_that_was_meant_in_any_zone() {
    let code = r#"
        xlsx.write("a.xlsx", { rows: [
            [new Date("2024-03-05"), new Date(2024, 2, 5), new Date(2024, 2, 5, 8), { date: "1900-02-28" }],
            [null, null, new Date(2024, 2, 5, 9, 30), { date: "1900-03-01" }, { date: "23:59:59.250" }],
        ] });
        xlsx.write("b.xlsx", xlsx.read("a.xlsx", { detailed: true }));
        return xlsx.read("b.xlsx")[0].rows;"#;
    for zone in ["Asia/Shanghai", "America/New_York"] {
        assert_eq!(
            evaluate(&home!().with_env("TZ", zone), code),
            json!([
                ["2024-03-05", "2024-03-05", "2024-03-05T08:00:00", "1900-02-28"],
                [null, null, "2024-03-05T09:30:00", "1900-03-01", "23:59:59.250"],
            ])
        );
    }
}

#[test]
fn twenty_thousand_rows_fit_a_programs_memory() {
    let home = home!().with_config(json!({"policy": {"limits": {"timeMs": 600_000, "memoryMb": 128}}}));
    let code = r#"
        const row = (n) => ({ id: n, name: `客户 ${n}`, day: { date: "2024-03-05" }, paid: n % 2 === 0, total: n / 4 });
        xlsx.write("a.xlsx", { rows: Array.from({ length: 20000 }, (_, n) => row(n)) });
        const [{ rows }] = xlsx.read("a.xlsx");
        return [rows[0], rows[20000], rows.slice(1).every((cells, n) => cells[0] === n)];"#;
    assert_eq!(
        evaluate(&home, code),
        json!([
            ["id", "name", "day", "paid", "total"],
            [19_999, "客户 19999", "2024-03-05", false, 4999.75],
            true
        ])
    );
}

#[test]
fn what_cannot_be_read_or_written_is_named() {
    let home = home!();
    home.write("old.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1");
    home.write("text.xlsx", "a,b\n");
    let cases = [
        ("xlsx.read('old.xls')", "has a password, or is in the older binary format"),
        ("xlsx.read('text.xlsx')", "It may be CSV"),
        ("docx.write('a.docx', ''), xlsx.read('a.docx')", "a.docx is not a .xlsx file"),
        ("xlsx.write('a.xlsx', [[1]])", "takes a path and sheets"),
        ("xlsx.write('a.xlsx', {name: 'a/b', rows: []})", "cannot be called \"a/b\""),
        ("xlsx.write('a.xlsx', [{name: 'a', rows: []}, {name: 'A', rows: []}])", "Two sheets"),
        ("xlsx.write('a.xlsx', {rows: [[1, NaN]]})", "Sheet1!B1: a cell cannot hold the number NaN"),
        ("xlsx.write('a.xlsx', {rows: [[{date: '2023-02-29'}]]})", "is not a date"),
        ("xlsx.write('a.xlsx', {rows: [[{f: 'A1'}]]})", "a cell has no \"f\""),
        ("xlsx.write('a.xlsx', {rows: [['x'.repeat(32768)]]})", "at most 32767 characters"),
        ("xlsx.write('a.xlsx', {rows: [[Promise.resolve(1)]]})", "cannot hold this Promise"),
        ("xlsx.write('a.xlsx', {rows: [[{error: 'oops'}]]})", "such as #N/A"),
        ("xlsx.write('a.xlsx', {rows: [[{formula: 'SUM(B1;B2)'}]]})", "not semicolons"),
        ("xlsx.write('a.xlsx', {rows: [[{formula: 'SUM(B1'}]]})", "unmatched"),
        ("xlsx.write('a.xlsx', {rows: [[{formula: 'let(x,1,x)'}]]})", "LET cannot be written"),
        ("xlsx.write('a.xlsx', {rows: [[{formula: 'C1:C2', array: 'B1:B2'}]]})", "starts at A1"),
        ("xlsx.write('a.xlsx', {header: ['a'], rows: []})", "A sheet has no \"header\""),
        ("xlsx.read('text.xlsx', {details: true})", "it may have detailed"),
        ("docx.write('a.docx', '', {size: 'letter'})", "it may have paper"),
        ("docx.write('a.docx', '| a |\\n|---|\\n| 1 | 2 |')", "more cells than its table's header"),
        ("require('exceljs')", "moltbot/office"),
    ];
    let attempts: Vec<_> = cases.iter().map(|(code, _)| format!("() => ({code})")).collect();
    let code = format!(
        "return [{}].map((f) => {{ try {{ f() }} catch (e) {{ return e.message }} }})",
        attempts.join(",")
    );
    let messages = evaluate(&home, &code);
    for (index, (_, cause)) in cases.iter().enumerate() {
        assert_has_all(messages[index].as_str().unwrap_or("no error"), &[cause]);
    }
    assert!(!home.workspace().join("a.xlsx").exists());
}
