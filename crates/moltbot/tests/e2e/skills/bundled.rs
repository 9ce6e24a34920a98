//! The bundled skills' programs, against stand-ins for their services.

use moltbot_testkit::{Home, Page, PublicWeb, Value, assert_has_all, home, json};

use super::{KEY, describe, named, results, rows};

fn run(home: &Home, program: &str, args: &[&str]) -> (&'static str, Value) {
    ("run", json!({"path": home.state().join("bundled-skills").join(program), "args": args}))
}

#[test]
fn weather_finds_the_place_in_its_region() {
    let web = PublicWeb::play(&["geocoding-api.open-meteo.com", "api.open-meteo.com"], |visit| {
        let answer = if visit.path.starts_with("/v1/search?name=paris&") {
            json!({"results": [
                {"name": "Paris", "latitude": 48.85, "longitude": 2.35, "country": "France"},
                {"name": "Paris", "latitude": 33.66, "longitude": -95.55, "admin1": "Texas"},
            ]})
        } else if visit.path.starts_with("/v1/forecast?latitude=33.66&longitude=-95.55&") {
            json!({
                "current": {"temperature_2m": 21.5, "weather_code": 3, "wind_speed_10m": 9},
                "current_units": {"temperature_2m": "°C", "wind_speed_10m": "km/h"},
                "daily": {"time": ["2030-01-09"], "weather_code": [61], "temperature_2m_min": [12],
                          "temperature_2m_max": [23], "precipitation_probability_max": [80]},
            })
        } else {
            json!({})
        };
        Page::ok(answer.to_string())
    });
    let home = home!().with_web(&web);
    let ask = |place| run(&home, "weather/weather.ts", &[place, "1"]);
    let told = results(&home, vec![describe("weather"), ask("Paris, Texas"), ask("Nowhere")]);
    assert_has_all(&told[0], &[ask("").1["path"].as_str().unwrap()]);
    assert_eq!(
        told[1],
        "Paris, Texas\nNow: overcast, 21.5°C, wind 9 km/h\n2030-01-09: rain, 12 to 23°C, 80% chance of rain or snow"
    );
    assert_has_all(&told[2], &["No place is called"]);
}

#[test]
fn github_follows_pages_and_sends_the_token_only_once_it_is_approved() {
    let web =
        PublicWeb::play(&["api.github.com"], |visit| match (visit.method.as_str(), visit.path.as_str()) {
            ("GET", "/repos/o/r/issues") => Page::ok(r#"[{"title": "One"}]"#)
                .with_header("link", "<https://api.github.com/repos/o/r/issues?page=2>; rel=\"next\""),
            ("GET", _) => Page::ok(r#"[{"title": "Two"}]"#),
            _ if visit.header("authorization") == Some(&format!("Bearer {KEY}")) => {
                Page::ok(visit.body.clone())
            }
            _ => Page::ok("Requires authentication").with_status(401),
        });
    let home = home!().with_web(&web).with_env("GITHUB_TOKEN", KEY);
    home.configure(json!({"policy": {"net": {"allow": ["api.github.com"]}}}));
    let list = run(&home, "github/github.ts", &["GET", "repos/o/r/issues", ".[].title"]);
    let create =
        run(&home, "github/github.ts", &["POST", "repos/o/r/issues", ".title", r#"{"title": "New"}"#]);
    let told = results(&home, vec![list, create.clone()]);
    assert_eq!(told[0], "One\nTwo");
    assert_has_all(&told[1], &["GitHub answered 401"]);
    home.run(&["skills", "approve", "github", "--yes"]).success();
    assert_eq!(results(&home, vec![create]), ["New"]);
}

pub fn pdf(text: &str) -> String {
    let content = format!("BT /F1 12 Tf 72 720 Td ({text}) Tj ET");
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R /Resources << /Font << /F1 5 0 R >> >> >>",
        &format!("<< /Length {} >>\nstream\n{content}\nendstream", content.len()),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ];
    let (mut file, mut table) = ("%PDF-1.4\n".to_owned(), "xref\n0 6\n0000000000 65535 f \n".to_owned());
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{table}trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n", file.len())
}

#[test]
fn summarize_gives_the_text_of_a_page_or_a_pdf_in_parts() {
    let web = PublicWeb::play(&["example.org"], |_| {
        Page::ok("<script>hidden()</script><p>Tides rise.</p>").with_header("content-type", "text/html")
    });
    let home = home!().with_web(&web);
    home.write("report.pdf", pdf("Sales rose."));
    home.write("long.txt", format!("{}end", "é".repeat(12_000)));
    let sources: [&[&str]; 3] = [&["https://example.org/"], &["report.pdf"], &["long.txt", "2"]];
    assert_eq!(
        results(&home, sources.map(|args| run(&home, "summarize/text.ts", args)).into()),
        ["Part 1 of 1\n\nTides rise.", "Part 1 of 1\n\n[Page 1]\nSales rose.", "Part 2 of 2\n\nend"]
    );
}

#[test]
fn the_example_of_the_skill_writer_loads_and_is_allowed_nothing() {
    let home = home!().with_env("PARCEL_KEY", KEY);
    let instructions = results(&home, vec![describe("skill-writer")]).remove(0);
    let example = instructions.split("```").nth(1).unwrap().trim_start_matches("markdown\n");
    results(&home, vec![("write", json!({"path": "skills/parcel-status/SKILL.md", "content": example}))]);
    let rows = rows(&home);
    let row = named(&rows, "parcel-status");
    assert_eq!((&row["eligible"], &row["permissions"][0]["approved"]), (&json!(true), &json!(false)));
}
