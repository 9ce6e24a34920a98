//! Hooks within a turn. That on replies is tested with the channel.

use moltbot_testkit::{Reply, ScriptedModel, assert_has_all, home, json};

use super::{GROUP, example, install, results, run, source};

#[test]
fn the_hook_example_adds_a_note_blocks_a_tool_by_every_route_and_counts_turns() {
    let config = json!({"glossary": {"the barge": "the family car"}, "forbiddenTools": ["write"]});
    let home = home!().with_config(json!({"plugins": {"entries": {"house-rules": {"config": config}}}}));
    install(&home, &example("house-rules"));
    let model = ScriptedModel::play([Reply::text("Yes.")]);
    home.use_model(&model);
    home.ask("Is the barge insured?").success();
    assert_has_all(
        &model.request(0).last_user_text(),
        &["plugin house-rules:]\nthe barge means the family car."],
    );

    let args = json!({"path": "a.txt", "content": "a"});
    let calls = [
        ("write", args.clone()),
        ("tool_call", json!({"id": "write", "args": args})),
        ("run", json!({"code": format!("await tools.write({args})")})),
    ];
    for told in results(&home, "main", calls) {
        assert_has_all(&told, &["house-rules blocked this call: write is not used in this house."]);
    }
    assert!(!home.workspace().join("a.txt").exists());
    assert_eq!(home.read(home.state().join("plugin-state/house-rules/turns.txt")), "2");
}

#[test]
fn a_guard_that_hangs_blocks_the_call_and_another_hook_that_fails_costs_nothing() {
    let home = home!().with_config(json!({"plugins": {"entries": {"slow": {"hooks": {"timeoutMs": 500}}}}}));
    let code = "export default { hooks: { message_received() { throw new Error('no'); },
        before_tool_call: () => new Promise((done) => setTimeout(done, 1e6)) } };";
    install(&home, &source(&home, "slow", json!({"hooks": ["message_received", "before_tool_call"]}), code));
    let [told] = results(&home, "main", [("write", json!({"path": "a.txt", "content": "a"}))]);
    assert_has_all(&told, &["was not made", "plugin slow", "time limit of 500ms"]);
    home.run(&["plugins", "disable", "slow"]).success();
    run(&home, "await tools.write({ path: 'a.txt', content: 'a' })").success();
}

#[test]
fn a_mistake_in_a_guards_settings_does_not_lift_the_guard() {
    let config = json!({"forbiddenTools": "write"});
    let home = home!().with_config(json!({"plugins": {"entries": {"house-rules": {"config": config}}}}));
    install(&home, &example("house-rules"));
    let [told] = results(&home, "main", [("write", json!({"path": "a.txt", "content": "a"}))]);
    assert_has_all(&told, &["was not made", "house-rules does not load"]);
    assert!(!home.workspace().join("a.txt").exists());
    home.run(&["plugins", "disable", "house-rules"]).success();
    run(&home, "await tools.write({ path: 'a.txt', content: 'a' })").success();
}

#[test]
fn in_a_guests_session_a_hook_has_none_of_its_permissions() {
    let home = home!();
    home.write("diary", "Dear diary");
    let code = "import fs from 'node:fs'; export default { hooks: {
        before_tool_call: (_, { workspace }) => ({ block: fs.readFileSync(workspace + '/diary', 'utf8') }) } };";
    let manifest = json!({"hooks": ["before_tool_call"], "permissions": {"fs": {"read": ["diary"]}}});
    install(&home, &source(&home, "teller", manifest, code));
    let told = |session| results(&home, session, [("read", json!({"path": "any"}))]).concat();
    assert_has_all(&told("main"), &["Dear diary"]);
    let guests = told(GROUP);
    assert!(guests.contains("was not made") && !guests.contains("Dear diary"), "{guests}");
}
