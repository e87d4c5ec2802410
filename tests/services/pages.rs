use serde_json::json;

use crate::{
    browser::Browser,
    space,
    support::cluster::{failure, timeout},
};

const MARKUP: &str = "<img src=x onerror=alert(1)>";

#[test]
fn someone_finds_a_failure_adds_a_lesson_and_sees_it_on_a_repeat() {
    let space = space("walk").with_known_failure();
    let (ui, browser) = (space.ui(""), Browser::open());
    browser.visit(&ui.url);
    browser.fill("namespace", "walk");
    browser.fill("q", "debited\n");
    browser.sees("Failed/Reported");
    browser.visit(browser.evaluate("document.querySelector('#records a[href*=experiences]').href").as_str().unwrap());
    let lesson = format!("Never under 25 s. {MARKUP}");
    browser.fill("lesson", &lesson);
    browser.click("Save");
    browser.sees(&lesson);
    space.ok("kubectl get dexp payments-known -o jsonpath={.spec.lesson}").says(&lesson);
    browser.click("walk/payments");
    browser.sees("env.GATEWAY_TIMEOUT_MS at 20000 or less");

    browser.click("Check");
    browser.fill("manifest", &timeout(space.app(), 20_000).to_string());
    browser.fill("description", "\n");
    assert!(browser.sees("this change failed before").contains(&lesson));
    browser.click("How was this reached?");
    browser.sees("is now 30000 -> 20000");
    browser.click("Switch memory off");
    browser.fill("description", "\n");
    crate::support::eventually(|| {
        if browser.sees("Without memory").contains("With memory") { Err("memory is on".into()) } else { Ok(()) }
    });
    assert!(!browser.sees("nothing relevant is remembered").contains("Never under"));

    browser.click("Consumers");
    browser.fill("consumer", MARKUP);
    browser.evaluate("document.querySelector('form[method=post] [name=target]').value = 'walk/payments'");
    browser.click("Declare");
    assert!(browser.sees("Solid: declared").contains(MARKUP));
    space.ok("kubectl get cdep").says(MARKUP);
    assert_eq!(browser.console(), json!([]));
}

#[test]
fn two_people_editing_one_record_lose_nothing() {
    let space = space("rivals");
    space.apply(&[failure("image", "a", "b")]).exits(0);
    let (ui, browser) = (space.ui(""), Browser::open());
    browser.visit(&format!("{}/experiences/rivals/payments-known", ui.url));
    browser.fill("lesson", "Mine.");
    space.ok("precedent outcome payments-known --lesson Theirs.");
    browser.click("Save");
    assert!(browser.sees("someone else changed").contains("Theirs."));
    assert_eq!(browser.evaluate("document.querySelector('[name=lesson]').value"), "Mine.");
    browser.click("Save");
    space.until("kubectl get dexp payments-known -o jsonpath={.spec.lesson} | grep Mine");
}

#[test]
fn markup_in_any_field_shows_as_text_on_every_page() {
    let space = space("markup");
    let mut record = failure(MARKUP, MARKUP, MARKUP);
    let fields = ["summary", "description", "rootCause", "rootCauseClass", "lesson", "changedBy"]
        .map(|field| (field.to_owned(), json!(MARKUP)));
    record["spec"].as_object_mut().unwrap().extend(fields);
    (record["spec"]["outcome"]["detail"], record["spec"]["fixes"][0]["action"]) = (MARKUP.into(), MARKUP.into());
    space.apply(&[record]).exits(0);
    let (ui, browser) = (space.ui(""), Browser::open());
    for page in [
        "?namespace=markup",
        "experiences/markup/payments-known",
        "experiences/markup/payments-known/postmortem",
        "workloads/markup/deploy/payments",
        "ask?q=onerror",
        "incident?target=payments",
        "check?target=payments&description=onerror+alert",
    ] {
        browser.visit(&format!("{}/{page}", ui.url));
        browser.sees("onerror=alert(1)");
        assert_eq!(browser.evaluate("document.querySelectorAll('main img').length"), 0, "{page}");
    }
    assert_eq!(browser.console(), json!([]));
}
