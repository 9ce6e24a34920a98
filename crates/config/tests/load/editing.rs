//! Showing and changing the file: what stays, what is hidden, and what is refused.

use std::fs;

use moltbot_config::{Config, ConfigFile, Env, MASK, Paths};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

struct Scene {
    _home: tempfile::TempDir,
    config: Config,
}

impl Scene {
    fn new(text: impl AsRef<[u8]>) -> Self {
        let home = tempfile::tempdir().unwrap();
        let paths = Paths::in_home(home.path());
        paths.ensure_state_dir().unwrap();
        fs::write(paths.config_file(), text).unwrap();
        let included = "{ hooks: { token: 'included-secret' }, policy: { fs: { read: ['/a'] } } }";
        fs::write(paths.state_dir().join("more.json5"), included).unwrap();
        let env = Env::from_iter([("BOT_TOKEN", "from-the-environment")]);
        Self { _home: home, config: Config::load_with(paths, env, None).unwrap() }
    }

    fn file(&self) -> ConfigFile<'_> {
        ConfigFile::read(&self.config).unwrap()
    }

    fn patch(&self, changes: &str) -> Result<Vec<u8>, String> {
        self.file().patched(changes).and_then(|draft| draft.save()).map_err(|error| error.to_string())?;
        Ok(fs::read(self.config.paths.config_file()).unwrap())
    }
}

const SECRETIVE: &str = r#"{
  $include: "more.json5",
  // apiKey: "secret-1"
  env: { ANY_NAME: "secret-2" },
  channels: { telegram: { botToken: "${BOT_TOKEN}", proxy: "http://me:secret-3@proxy.test" }, irc: { password: 7654321 } },
  models: { providers: { p: {
    baseUrl: "http://p.test/secret-4-long/v1", apiKey: 'secret-4-long', // was secret-4-long
    headers: { "X-Odd": "secret-5" }, models: [{ id: "m", maxTokens: 4096 }],
  } } },
  policy: { env: { allow: ["TZ"] } },
}"#;

#[test]
fn no_view_shows_a_secret_and_every_mask_is_restored() {
    let scene = Scene::new(SECRETIVE);
    let views = scene.file().views();
    for view in [views.raw.clone().unwrap(), json!(views.parsed).to_string(), json!(views.merged).to_string()]
    {
        for hidden in ["secret", "7654321", "from-the-environment"] {
            assert!(!view.contains(hidden), "{hidden} in {view}");
        }
        for shown in ["${BOT_TOKEN}", "4096", "TZ"] {
            assert!(view.contains(shown), "no {shown} in {view}");
        }
    }
    scene.file().replaced(&views.raw.unwrap()).unwrap().save().unwrap();
    assert_eq!(scene.file().text(), Some(SECRETIVE));
}

#[test]
fn a_mask_follows_its_entry_and_needs_a_value_to_stand_for() {
    let scene = Scene::new("{ hooks: { list: [{ id: 'a', token: 'A' }, { id: 'b', token: 'B' }] } }");
    scene
        .file()
        .replaced(&format!("{{hooks:{{list:[{{id:'b',token:'{MASK}'}}]}}}}"))
        .unwrap()
        .save()
        .unwrap();
    assert_eq!(scene.file().text(), Some("{hooks:{list:[{id:'b',token:'B'}]}}"));
    let refusal = scene.patch(&format!("{{ gateway: {{ auth: {{ token: '{MASK}' }} }} }}")).unwrap_err();
    assert!(refusal.contains("gateway.auth.token: is masked"), "{refusal}");
}

#[test]
fn a_patch_keeps_the_encoding_the_line_ends_and_the_comments_in_a_list() {
    let before =
        "\u{feff}{\r\n  policy: { fs: { read: [\r\n    '/甲', // 税\r\n    '/b',\r\n  ] } },\r\n}\r\n";
    let (change, after) = ("{ policy: { fs: { read: ['/甲'] } } }", before.replace("    '/b',\r\n", ""));
    assert_eq!(String::from_utf8(Scene::new(before).patch(change).unwrap()).unwrap(), after);
    let wide = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    assert_eq!(Scene::new(wide(before)).patch(change).unwrap(), wide(&after));
}

#[test]
fn a_patch_that_an_include_would_defeat_is_refused() {
    let scene = Scene::new("{ $include: 'more.json5' }");
    for (changes, key) in
        [("{ hooks: null }", "hooks"), ("{ policy: { fs: { read: [] } } }", "policy.fs.read")]
    {
        let refusal = scene.patch(changes).unwrap_err();
        assert!(
            refusal.ends_with(&format!("{key}: is set in an included file; change it there")),
            "{refusal}"
        );
    }
}

#[test]
fn nesting_without_end_is_refused() {
    assert!(Scene::new("{}").patch(&"{a:".repeat(100_000)).is_err());
    assert!(Scene::new("{}").patch(&format!("{}1{}", "{a:".repeat(500), "}".repeat(500))).is_err());
}

fn any_json() -> impl Strategy<Value = Value> {
    let plain = prop_oneof![
        Just(Value::Null),
        (0..3).prop_map(Value::from),
        "[a\"\\\\\n甲]{0,2}".prop_map(Value::from)
    ];
    plain.prop_recursive(3, 16, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec(("a|b|id", inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

/// RFC 7386.
fn merge(target: &Value, patch: &Value) -> Value {
    let Value::Object(changes) = patch else { return patch.clone() };
    let mut fields = target.as_object().cloned().unwrap_or_default();
    for (key, change) in changes {
        match change {
            Value::Null => fields.remove(key),
            _ => fields.insert(key.clone(), merge(&target[key], change)),
        };
    }
    fields.into()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn patching_the_text_is_a_merge_patch(before in any_json(), change in any_json(), pretty: bool) {
        let (before, change) = (json!({ "meta": before }), json!({ "meta": change }));
        let scene = Scene::new(if pretty { format!("{before:#}") } else { before.to_string() });
        scene.patch(&change.to_string()).unwrap();
        prop_assert_eq!(scene.file().views().parsed, Some(merge(&before, &change)));
    }
}

#[test]
fn a_key_in_a_comment_is_masked_however_it_was_noted_down() {
    let cases = [
        ("apiKey: hunter2, for now", "apiKey: #, for now"),
        ("export OPENAI_API_KEY=hunter2", "export OPENAI_API_KEY=#"),
        ("was: token=hunter2", "was: token=#"),
        ("the old key was sk-ant-api03-abcdefgh.", "the old key was #."),
        ("旧密钥：sk-abcdefghijkl，已停用", "旧密钥：#，已停用"),
        ("bot 123456789:AAHdqTcvCH1vGWJxfSeofSAs0K5PALDsaw", "bot #"),
        ("Authorization: Bearer abcdefghij", "Authorization: #"),
        ("proxy: 'http://me:hunter2@proxy.test'", "proxy: 'http://me:#@proxy.test'"),
        ("url: 'https://a.test/?key=hunter2'", "url: 'https://a.test/?key=#'"),
        ("apiKey: '${KEY}', maxTokens: 4096", "apiKey: '${KEY}', maxTokens: 4096"),
        (
            "claude-sonnet-4-5-20250929, see http://a.test:80/b",
            "claude-sonnet-4-5-20250929, see http://a.test:80/b",
        ),
    ];
    for (comment, shown) in cases {
        let text = format!("{{ // {comment}\n}}");
        let scene = Scene::new(&text);
        let raw = scene.file().views().raw.unwrap();
        assert_eq!(raw.replace(MASK, "#"), format!("{{ // {shown}\n}}"));
        assert_eq!(scene.file().replaced(&raw).unwrap().file().text(), Some(text.as_str()));
    }
}

#[test]
fn commenting_out_a_masked_value_is_refused_rather_than_losing_it() {
    let scene = Scene::new("{ hooks: {\n  token: 'a-real-secret',\n} }");
    let edited = scene.file().views().raw.unwrap().replace("token", "// token");
    let refusal = scene.file().replaced(&edited).err().unwrap().to_string();
    assert!(refusal.contains("its secret would be lost"), "{refusal}");
}
