//! CSV, jq, YAML, XML, archives and documents.

use std::os::unix::fs::symlink;

use moltbot_testkit::home;

use super::{check, run};

#[test]
fn csv_reads_the_same_however_it_was_saved() {
    check(
        &home!(),
        r#"
        const rows = [{ 名: "甲, 乙", n: "1" }, { 名: 'a"b', n: "2" }];
        const saved = (mark, end = "\n") => [`名${mark}n`, `"甲, 乙"${mark}1`, `"a""b"${mark}2`].join(end);
        for (const content of [
          saved(","), saved(";", "\r\n"), saved("\t", "\r"), saved("|"), saved(", "), `\ufeff${saved(",")}\n\n,\n`,
          `sep=:\r\n${saved(":", "\r\n")}`, `\n${saved(",", ",,\n\n")}`, Buffer.from(`\ufeff${saved("\t")}`, "utf16le"),
        ]) same(csv.parse(content), rows);
        same(csv.parse(`Report\n${saved(";")}`, { skipLines: 1 }), rows);
        same(csv.parse("a,a\n1", { header: false }), [["a", "a"], ["1"]]);
        same(csv.parse('a;b;c\n"1.234,5";x;y\n;z', { columns: ["b"], numbers: ["a"], decimal: "," }),
          [{ a: 1234.5, b: "x" }, { a: null, b: "z" }]);
        same(csv.parse(""), []);

        fs.writeFileSync("gbk.csv", Buffer.from("610ab1b1bea9", "hex"));
        same(csv.read("gbk.csv", { encoding: "gbk" }), [{ a: "北京" }]);
        fails(/gbk.csv: line 2 is not UTF-8.*encoding/, () => csv.read("gbk.csv"));
        fails(/decoded wrongly/, () => csv.parse(fs.readFileSync("gbk.csv", "utf8")));
        fails(/is UTF-8/, () => csv.parse(Buffer.from("a\n北京"), { encoding: "gbk" }));
        fails(/utf-16le/, () => csv.parse(Buffer.from("a,b", "utf16le")));
        fails(/line 2 has 2 cells.*skipLines/, () => csv.parse(`Report\n${saved(";")}`));
        fails(/line 3 is never closed/, () => csv.parse('a,b\r\n\r\n1,"x\r\n2,y\r\n'));
        fails(/line 2 is never closed/, () => csv.parse('a,b\n"x,1\ny,2\n"z",3\nw,4\n'));
        same(csv.parse('a,b\n"x\n""y""" ,5" nail\n'), [{ a: 'x\n"y" ', b: '5" nail' }]);
        fails(/line 3 has 3 cells/, () => csv.parse("a,b\r1,2\r1,2,3\r"));
        same(csv.parse("1,5;2,5\n3,5;4,5", { header: false }), [["1,5", "2,5"], ["3,5", "4,5"]]);
        same(csv.parse("1,2,a;b", { header: false }), [["1", "2", "a;b"]]);
        same(csv.parse('"a\nb",c,d|e\n1,2,3|4'), [{ "a\nb": "1", c: "2", "d|e": "3|4" }]);
        fails(/"a" twice/, () => csv.parse("a,a\n1,2"));
        fails(/"1.234" in column "a" on line 2.*decimal/, () => csv.parse("a;b\n1.234;x", { numbers: ["a"] }));
        fails(/not a number/, () => csv.parse("a\n1.5", { numbers: ["a"], decimal: "," }));
        "#,
    );
}

#[test]
fn written_csv_keeps_text_as_text_and_reads_back() {
    check(
        &home!(),
        r#"
        const row = ["=1+1", "@x", "+A1", "\t=x", "-5", -5, null];
        same(csv.stringify([row]), "'=1+1,'@x,'+A1,'\t=x,-5,-5,\n");
        same(csv.stringify([["=1+1"]], { formulas: true, bom: true }), "\ufeff=1+1\n");
        same(csv.stringify([{ a: 1 }, { constructor: 2 }]), "a,constructor\n1,\n,2\n");
        csv.write("new/out.tsv", [{ a: 1 }, { b: 2 }]);
        same(fs.readFileSync("new/out.tsv", "utf8"), "a\tb\n1\t\n\t2\n");

        let seed = 7;
        const below = (bound) => (seed = (seed * 48271) % 2147483647) % bound;
        const cell = () => `x${Array.from({ length: below(6) }, () => '",;\t|\r\n 中'[below(9)]).join("")}`;
        for (let round = 0; round < 300; round++) {
          const rows = Array.from({ length: 1 + below(4) }, () => ({ a: cell(), b: cell() }));
          same(csv.parse(csv.stringify(rows, { delimiter: ",;\t|"[below(4)] })), rows);
        }
        "#,
    );
}

#[test]
fn csv_rows_are_ordinary_objects_however_many_and_whatever_their_names() {
    check(
        &home!(),
        r#"
        const rows = Array.from({ length: 9000 }, (_, n) => [`${n}`, `城${n % 3}`, "x".repeat(n % 50)]);
        const text = ["__proto__,0,length", ...rows].join("\n");
        const expected = rows.map(([a, b, c]) => ({ ["__proto__"]: a, 0: b, length: c }));
        same(JSON.stringify(csv.parse(text)) === JSON.stringify(expected), true);
        same(JSON.stringify(csv.parse(text, { header: false }).slice(1)) === JSON.stringify(rows), true);
        "#,
    );
}

#[test]
fn jq_takes_values_or_json() {
    check(
        &home!(),
        r#"
        same(jq("map(.n * $by) | add", [{ n: 1 }, { n: 2.5 }], { args: { by: 2 } }), 7);
        same(jq.all(".a", Buffer.from('\ufeff{"a":1}\r\n{"a":"中"}')), [1, "中"]);
        same(jq("add", "1 2", { slurp: true }), 3);
        same([jq("empty", null), jq("nan", null)], [undefined, null]);
        same(jq("map(tonumber? // null)", ["2024-03-05", "12 kg", "", "true", "-1.5", 2]), [null, null, null, null, -1.5, 2]);
        fails(/not one JSON value/, () => jq(".[0] | fromjson", ["1 2"]));
        // A long array is filtered in pieces, unless the filter begins with a dot on its own.
        const long = Array.from({ length: 200 }, (_, n) => ({ n, to: { n: "x".repeat(1500) }, k: n ? "to" : "n" }));
        for (const filter of [
          "map(select(.n % 3 == 0) | .n / 2) | add", ".[].n", ".[] | .n | select(. > 190)", "[.[] | .n] | reverse",
          "map(nan) | map(isnan) | all", ".[][.[0].k]", "map(.n), length", "map(.n) | length, first",
          ".[] as $row | [$row.n, length]", ".[].n += 1 | last.n", "(.[] | .n) | . + 1",
        ]) same(jq.all(filter, long), jq.all(`. | ${filter}`, long));
        fails(/boom/, () => jq('map(if .n == 150 then error("boom") else .n end)', long));
        fails(/2 outputs.*jq.all/, () => jq(".[]", [1, 2]));
        fails(/no filter nothing/, () => jq("nothing", 1));
        fails(/invalid filter: expected/, () => jq(".[", 1));
        fails(/key 1 is not a string/, () => jq("map({(.id): .n})", [{ id: 1, n: "a" }]));
        fails(/key 1 is not a string/, () => jq("{(.): 2} | tojson", 1));
        same(jq("reduce .[] as $n ({}; .[$n] += 1) | [.[]]", [1.25, 1.75, 1.25]), [2, 1]);
        same(jq('[.[] | match("(?:(?<b>乙)|(甲))+").captures[].offset]', ["x甲乙"]), [2, 1]);
        same(jq('.[0] | gsub(""; "-")', ["你好"]), "-你-好-");
        fails(/look-around/, () => jq('.[0] | test("a(?=b)")', ["ab"]));
        fails(/not JSON/, () => jq(".", "{"));
        fails(/not available/, () => jq("now | localtime", null));
        "#,
    );
}

#[test]
fn yaml_and_xml_keep_their_meaning_and_refuse_bombs() {
    check(
        &home!(),
        r#"
        same(yaml.parse("\ufeffz: &x {n: 1}\r\nb:\r\n  <<: *x\r\nc: no\r\n200: [~, 1.5]\r\n"),
          { z: { n: 1 }, b: { n: 1 }, c: "no", 200: [null, 1.5] });
        const value = { text: ["no", "1", "", "null", "a: b", "两\n行\n"], n: 1, none: null, empty: {} };
        same(yaml.parse(yaml.stringify(value)), value);
        same([yaml.parseAll("1\n---\n2"), yaml.parse("")], [[1, 2], null]);
        same(yaml.parse("[10_000, 0644]"), [10000, 644]);
        fails(/parseAll/, () => yaml.parse("1\n---\n2"));
        const level = (n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`;
        fails(/too large or too complex/, () => yaml.parse(["a0: &a0 x", ...[...Array(12).keys()].map(level)].join("\n")));
        fails(/too large or too complex/, () => yaml.parse(`a: &a ${"x".repeat(1e6)}\nb: [${Array(5000).fill("*a")}]`));

        const source = '<w:p z="&quot;&#10;" a="1"> x &amp; 中<w:t>in</w:t><b/>\n</w:p>';
        const root = xml.parse(`<?xml version="1.0"?>\r\n<!-- c -->${source}\n`);
        same(xml.stringify(root, { declaration: false }), source);
        same([xml.text(root), xml.find(root, "w:t").children, xml.findAll(root, "b").length], [" x & 中in\n", ["in"], 1]);
        same(xml.parse("<a>1<![CDATA[<]]>&#x32;</a>").children, ["1<2"]);
        same(xml.text(xml.parse(Buffer.from('<?xml version="1.0" encoding="GBK"?><a>\xb1\xb1</a>', "latin1"))), "北");
        fails(/entity declarations/, () => xml.parse('<!DOCTYPE a [<!ENTITY x "xx">]><a>&x;</a>'));
        fails(/nested/, () => xml.parse("<a>".repeat(5000)));
        fails(/line 2.*<\/a>.*<\/b>/, () => xml.parse("<a>\n</b>"));
        same(xml.stringify({ name: "a", attributes: { b: null }, children: [undefined, "c", null] }, { declaration: false }), "<a>c</a>");
        fails(/would lose/, () => xml.stringify({ name: "a", text: "hi" }));
        fails(/before its elements are closed/, () => xml.parse("<a><b/>"));
        fails(/no XML name/, () => xml.stringify({ name: "a><b" }));
        fails(/U\+0001/, () => xml.stringify({ name: "a", children: ["\x01"] }));
        "#,
    );
}

#[test]
fn yaml_says_when_it_drops_a_tag() {
    let home = home!();
    let parse = |text: &str| run(&home, &format!("console.log(yaml.parse({text:?}).key)"));
    let (tagged, plain) = (parse("key: !secret db"), parse("key: !!str db"));
    assert!(
        tagged.stderr.contains("tags were dropped") && tagged.stderr.contains("!secret"),
        "{}",
        tagged.stderr
    );
    assert_eq!([tagged.stdout, plain.stdout, plain.stderr], ["db\n", "db\n", ""]);
}

#[test]
fn names_in_an_archive_are_read_in_the_encoding_that_is_named() {
    check(
        &home!(),
        r#"
        // Made with ASCII names, so that no entry is marked as UTF-8.
        const unmarked = (...names) => {
          const [raw, stand] = [names.map((name) => Buffer.from(name, "hex").toString("latin1")), (name, n) => `${n}`.padEnd(name.length, "~")];
          const archive = zip.pack(Object.fromEntries(raw.map((name, n) => [stand(name, n), ""]))).toString("latin1");
          return Buffer.from(raw.reduce((bytes, name, n) => bytes.replaceAll(stand(name, n), name), archive), "latin1");
        };
        const names = (archive, encoding) => zip.list(archive, { encoding }).map(({ name }) => name);
        same(names(unmarked("cdbcc6ac"), "gbk"), ["图片"]);
        same(names(unmarked("b1a8b8e6", "c4bfc2bc"), "gbk"), ["报告", "目录"]);
        same(names(unmarked("e59bbee78987"), "gbk"), ["图片"]);
        same(names(unmarked("636166c3a9", "e7ac94e8aeb0", "b1a8b8e6"), "gbk"), ["café", "笔记", "报告"]);
        same(names(zip.pack({ Отчёт: "" }), "gbk"), ["Отчёт"]);
        same(names(unmarked("4dc3bc6c6c6572"), "windows-1252"), ["Müller"]);
        same(names(unmarked("4d816c6c6572"), "CP437"), ["Müller"]);
        "#,
    );
}

#[test]
fn html_keeps_all_that_a_browser_shows() {
    check(
        &home!(),
        r#"
        const lines = (html) => htmlToText(html).split("\n").map((line) => line.match(/\w+/g)?.join(" ")).filter(Boolean);
        same(lines("<table><caption>Bill</caption><tfoot><tr><td>Total<td>5<tbody><tr><td>Tea<td>5</table>"), ["Bill", "Tea 5", "Total 5"]);
        same(lines("<dl><div><dt>Price</dt><dd>5</dd></div></dl>"), ["Price", "5"]);
        same(lines("<ol><li>a</li><ol><li>b</ol><li>c</ol>"), ["1 a", "1 b", "2 c"]);
        same(lines("<section>10</section><section>20</section>30<hr>40<select><option>50<option>60</select>"), ["10", "20", "30", "40", "50", "60"]);
        same(lines("<ol><li>a<details><li>b</li>c</details>d</ol>").join(" ").match(/[a-d]/g), ["a", "b", "c", "d"]);
        same(htmlToText("<pre>a\n  &lt;b&gt;</pre>"), "a\n  <b>\n");
        "#,
    );
}

#[test]
fn archives_round_trip_and_stay_inside_their_folder() {
    let home = home!();
    home.write("in/说明.txt", "你好");
    home.write("in/deep/b.txt", "b");
    let victim = home.write("elsewhere/b.txt", "kept");
    home.write("linked/other.txt", "");
    symlink(victim.parent().unwrap(), home.workspace().join("linked/deep")).unwrap();
    check(
        &home,
        r#"
        same(zip.create("a.zip", ".", { cwd: "in" }), ["deep/b.txt", "说明.txt"]);
        same(zip.list("a.zip"), [{ name: "deep/b.txt", size: 1 }, { name: "说明.txt", size: 6 }]);
        same(zip.extract("a.zip", "out"), ["out/deep/b.txt", "out/说明.txt"]);
        fails(/overwrite/, () => zip.extract("a.zip", "out"));
        zip.extract("a.zip", "out", { overwrite: true });
        fails(/is a file or a link/, () => zip.extract("a.zip", "linked", { overwrite: true }));
        fs.symlinkSync("nowhere", "dangling");
        for (const target of ["a.zip", "a.zip/", "dangling"]) fails(/is not a folder/, () => zip.extract("a.zip", target));
        fs.symlinkSync("out", "to-out");
        same(zip.extract("a.zip", "to-out", { overwrite: true }).length, 2);

        const renamed = (name) => {
          const stand = "x".repeat(name.length);
          return Buffer.from(zip.pack({ good: "", [stand]: "text" }).toString("latin1").replaceAll(stand, name), "latin1");
        };
        for (const name of ["../stray", "a\\..\\..\\stray", `${process.cwd()}/stray`])
          fails(/outside the folder/, () => zip.extract(renamed(name), "refused"));
        same(zip.unpack(renamed("\xb1\xb1\xbe\xa9"), { encoding: "gbk" }).北京.toString(), "text");
        fails(/encoding/, () => zip.unpack(renamed("\xb1\xb1\xbe\xa9")));

        const claiming = (size) => {
          const bytes = zip.pack({ a: "0".repeat(1e6) });
          bytes.writeUInt32LE(size, bytes.lastIndexOf("PK\x01\x02") + 24);
          return bytes;
        };
        fails(/more than 256 MB/, () => zip.unpack(claiming(2e9)));
        fails(/cannot unpack a/, () => zip.unpack(claiming(10)));
        fails(/no zip archive/, () => zip.unpack("in/说明.txt"));
        same(gunzip(gzip("你好")).toString(), "你好");
        "#,
    );
    assert_eq!([home.read("out/说明.txt"), home.read(victim)], ["你好", "kept"]);
    assert!(!home.workspace().join("refused").exists() && !home.workspace().join("stray").exists());
}

#[test]
fn hashes_diffs_and_the_text_of_documents() {
    check(
        &home!(),
        r##"
        same(hash("abc", "md5"), "900150983cd24fb0d6963f7d28e17f72");
        fs.writeFileSync("large", Buffer.alloc(5e6, "abc"));
        same(hashFile("large"), hash(fs.readFileSync("large")));
        same([diff("a\nb\n", "a\nc\n"), diff("a", "a")], ["--- before\n+++ after\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n", ""]);
        const [cells] = htmlToText("<table><tr><td>1<td>2</table>").match(/1.*2/);
        same([cells, htmlToText("<s>old</s>")], ["1│2", "old\n"]);
        same(htmlToText("<script>no()</script><h1>标题</h1><p>a &amp; b</p><ul><li>one</ul>"), "# 标题\n\na & b\n* one\n");

        const page = (content) => `<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents ${content} 0 R
          /Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>`;
        const stream = (text) => `<</Length ${text.length}>>stream\n${text}\nendstream`;
        const objects = ["<</Type/Catalog/Pages 2 0 R>>", "<</Type/Pages/Kids[3 0 R 4 0 R]/Count 2>>", page(5), page(6),
          stream("BT /F 9 Tf 9 9 Td (First) Tj ET"), stream("BT /F 9 Tf 9 9 Td (Second) Tj ET")];
        let [pdf, table] = ["%PDF-1.4\n", "xref\n0 7\n0000000000 65535 f \n"];
        objects.forEach((object, index) => {
          table += `${String(pdf.length).padStart(10, "0")} 00000 n \n`;
          pdf += `${index + 1} 0 obj\n${object}\nendobj\n`;
        });
        pdf += `${table}trailer\n<</Size 7/Root 1 0 R>>\nstartxref\n${pdf.length}\n%%EOF`;
        same(pdfToText(Buffer.from(pdf)), "First\n\fSecond");
        fails(/damaged/, () => pdfToText(Buffer.from(pdf.replaceAll("BT /F", "BT /G"))));
        fails(/no PDF/, () => pdfToText(Buffer.from("text")));
        "##,
    );
}
