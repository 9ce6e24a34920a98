//! `fetch` through `moltbot run`. A loopback proxy plays the public web, so nothing leaves the machine.

use moltbot_testkit::{Home, Page, PublicWeb, Site, home, json};

/// Prints the body of a response, or the code and message of the error.
const SHOW: &str = "const show = (url, init) => fetch(url, init).then((response) => response.text())
    .then(console.log, (error) => console.log(error.code, error.message));";

fn lines<const N: usize>(home: &Home, flags: &[&str], code: &str) -> [String; N] {
    let program = home.write("main.ts", format!("{SHOW}\n{code}"));
    let output = home.run(&[&["run", program.to_str().unwrap()], flags].concat()).success();
    output.lines().map(str::to_owned).collect::<Vec<_>>().try_into().unwrap()
}

#[track_caller]
fn assert_refused(line: &str, words: &str) {
    assert!(line.starts_with("EACCES") && line.contains(words), "{line}");
}

fn echoing_web() -> PublicWeb {
    PublicWeb::play(&["api.test", "other.test"], |visit| {
        let key = visit.header("authorization").unwrap_or("nobody");
        Page::ok(format!("{} {} 你好 {key}", visit.method, visit.host))
    })
}

#[test]
fn a_fresh_install_reads_public_pages_and_sends_nothing() {
    let web = echoing_web();
    let [plain, secure, post] = lines(
        &home!().with_web(&web),
        &[],
        "await show('http://news.test/');
         await show('https://api.test/');
         await show('https://api.test/', { method: 'POST', body: 'x' });",
    );
    assert_eq!([plain, secure], ["GET news.test 你好 nobody", "GET api.test 你好 nobody"]);
    assert_refused(&post, r#"add "api.test:443" to policy.net.allow"#);
    assert_eq!(web.visits().iter().map(|visit| visit.secure).collect::<Vec<_>>(), [false, true]);
}

#[test]
fn a_certificate_for_another_name_is_refused() {
    let web = echoing_web();
    let [line] = lines(&home!().with_web(&web), &[], "await show('https://impostor.test/')");
    assert!(line.contains("certificate"), "{line}");
    assert!(web.visits().is_empty());
}

#[test]
fn a_public_page_cannot_redirect_to_a_private_address_until_a_rule_names_it() {
    let private = Site::start(|_| Page::ok("private"));
    let location = private.url("/");
    let web = PublicWeb::play(&[], move |_| Page::redirect(302, &location));
    let home = home!().with_web(&web);
    let [refused] = lines(&home, &[], "await show('http://news.test/')");
    assert_refused(&refused, "private address");
    assert!(private.visits().is_empty());

    home.configure(json!({"policy": {"net": {"allow": [private.host()]}}}));
    assert_eq!(lines(&home, &[], "await show('http://news.test/')"), ["private"]);
}

#[test]
fn deny_comes_before_allow_and_a_dry_run_only_reads() {
    let web = echoing_web();
    let net = json!({"allow": ["*.test"], "deny": ["Other.test"]});
    let home = home!().with_web(&web).with_config(json!({"policy": {"net": net}}));
    let code = "await show('https://other.test./');
                await show('https://api.test/');
                await show('https://api.test/', { method: 'PUT' });";
    let [denied, _, put] = lines(&home, &[], code);
    assert_refused(&denied, "policy.net.deny");
    assert_eq!(put, "PUT api.test 你好 nobody");

    let [_, get, put] = lines(&home, &["--dry-run"], code);
    assert_eq!(get, "GET api.test 你好 nobody");
    assert_refused(&put, "dry run");
}

#[test]
fn a_key_goes_to_its_host_over_https_and_nowhere_else() {
    let web = echoing_web();
    let secrets = json!({"KEY": {"hosts": ["api.test"]}, "UNSET": {"hosts": ["api.test"]}});
    let home = home!().with_web(&web).with_config(json!({"policy": {"secrets": secrets}}));
    home.write(home.state().join("credentials/KEY"), "the-real-value\n");
    let [used, foreign, plain, unset] = lines(
        &home,
        &[],
        "const bearing = (name) => ({ headers: { Authorization: `Bearer ${process.env[name]}` } });
         await show('https://api.test/', bearing('KEY'));
         await show('https://other.test/', bearing('KEY'));
         await show('http://api.test/', bearing('KEY'));
         await show('https://api.test/', bearing('UNSET'));",
    );
    assert_eq!(used, "GET api.test 你好 Bearer [secret:KEY]");
    assert_refused(&foreign, "the secret KEY to other.test:443");
    assert_refused(&plain, "use https");
    assert!(unset.contains("the secret UNSET is not set"), "{unset}");

    let [visit] = &web.visits()[..] else { panic!("{:?}", web.visits()) };
    assert_eq!(visit.header("authorization"), Some("Bearer the-real-value"));
    let audit = home.run(&["audit", "--json"]).success();
    assert!(audit.contains("KEY to api.test:443") && !audit.contains("the-real-value"), "{audit}");
}
